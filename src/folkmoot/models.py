"""The values that every layer shares: an item goes in, ballots and a verdict make it a case."""

from __future__ import annotations

import math
import re
import unicodedata
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    computed_field,
    field_validator,
)
from pydantic_core import CoreSchema, PydanticSerializationError, from_json, to_json

from folkmoot.errors import InputError

MAX_NAME = 256
MAX_TEXT = 2_000_000
MAX_DATA_BYTES = 2_000_000
MAX_DATA_DEPTH = 32
MAX_OPTIONS = 1_000
MAX_POSITION = 2_000
MAX_ROUNDS = 10

Status = Literal["pending", "decided", "review", "resolved", "cancelled", "expired"]
BallotState = Literal["voted", "abstained", "failed", "skipped"]
Recheck = Literal["sample", "second"]
# By its status, the standing of a case that has its decision and is in the queue for one more answer.
RECHECKED = {"decided": "decided_recheck", "resolved": "resolved_recheck"}
Alignment = Literal["aligned", "partial", "conflict"]
DebateEnd = Literal["agreed", "settled", "rounds", "time", "spend", "failed"]

Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00-\x1f\x7f]+$")]
Position = Annotated[str, StringConstraints(max_length=MAX_POSITION, pattern=r"\S")]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]

_NUMBER = re.compile(r"([-+]?)([1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.(\d+))?")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def normalise(answer: str) -> str:
    """The form in which open answers are compared: "Paris." is "paris", and "1,200.50" is "1200.5"."""
    # Only full-width forms are folded: NFKC on the whole would turn ten squared into 102.
    text = " ".join(unicodedata.normalize("NFC", answer.translate(_NARROW)).casefold().split())
    text = text.rstrip(".!\u3002").strip("\"'`\u201c\u201d ").rstrip(".") or text
    if number := _NUMBER.fullmatch(text):
        sign, whole, fraction = number.groups("")
        return f"{sign.strip('+')}{whole.replace(',', '')}.{fraction.rstrip('0')}".rstrip(".")
    return text


def category_key(category: str | None) -> str:
    """The form in which categories are compared, so that "Refund" and "refund" are one. None gives ""."""
    return _category_key(category) if category else ""


_category_key = lru_cache(10_000)(normalise)


def _distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(options)) < len(options):
        raise ValueError("an option is listed twice; list each once")
    return options


Options = Annotated[
    tuple[Position, ...], Field(min_length=2, max_length=MAX_OPTIONS), AfterValidator(_distinct)
]


# Options as a program may give them. Numbers and booleans are kept as text.
GivenOptions = Iterable[str | float] | Mapping[Any, str]


def as_word(value: Any) -> Any:
    """A number or a boolean, NumPy's included, as the text that JSON has for it. All else is unchanged."""
    if value is None or isinstance(value, str):
        return value
    plain = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(plain, int):
        return str(plain).lower() if isinstance(plain, bool) else str(int(plain))
    return str(value).removesuffix(".0") if isinstance(plain, float) and math.isfinite(plain) else value


def options_and_meanings(options: GivenOptions | None) -> dict[str, Any]:
    """The fields for options that are given as a list, or as a mapping to their meanings."""
    if isinstance(options, (list, tuple, range)) or getattr(options, "ndim", None) == 1:
        return {"options": [word if type(word) is str else as_word(word) for word in cast("Any", options)]}
    if isinstance(options, Mapping):
        meanings = {as_word(option): meaning for option, meaning in options.items() if meaning}
        return {"options": tuple(map(as_word, options)), "meanings": meanings or None}
    return {"options": options}


class Value(BaseModel):
    """A frozen value that refuses unknown fields and reports bad ones as `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        self._validate(fields)

    def _validate(self, fields: dict[str, Any]) -> None:
        """Fill in a new value. Passing `fields` on as keywords would cost as much as validating them."""
        try:
            self.__pydantic_validator__.validate_python(fields, self_instance=self)
        except ValidationError as error:
            raise InputError.from_validation(error) from None

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /
    ) -> CoreSchema:
        """Validate JSON and nested values without `__init__`, so that each error keeps its exact location."""
        schema = handler(source)
        model: Any = handler.resolve_ref_schema(schema)
        while model["type"] != "model":  # each model validator wraps the model's own schema
            model = model["schema"]
        model["custom_init"] = False
        return schema

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. The new values are not validated."""
        return self.model_copy(update=fields)


class Item(Value):
    """What is to be decided. Without options of its own or from its task, it asks for an open answer.

    `options` may be a mapping to their meanings, which are then kept in `meanings`. `private` is like
    `data`, but only rules and reviewers see it, never an agent. A case keeps the part of it that rules read.
    `compare` lists the options that are rival answers, whose meanings are their texts. Each agent sees those
    in its own order, under neutral names.
    """

    id: Name = Field(default_factory=lambda: uuid.uuid4().hex)
    text: Text
    options: Options | None = None
    meanings: dict[str, Text] | None = None
    compare: Options | None = None
    task: Name | None = None
    category: Name | None = None
    data: dict[str, Any] = Field(default_factory=dict)
    private: dict[str, Any] | None = None
    urgency: int = Field(default=0, ge=-1000, le=1000)

    def __init__(
        self,
        id: str | int | None = None,
        text: str | None = None,
        options: GivenOptions | None = None,
        category: str | None = None,
        data: Mapping[str, Any] | None = None,
        **more: Any,
    ) -> None:
        more.update(options_and_meanings(options), text=text, category=category)
        if id is not None:
            more["id"] = id if isinstance(id, (str, bool)) else as_word(id)
        if data is not None:
            more["data"] = data
        self._validate(more)

    @field_validator("compare")
    @classmethod
    def _among_options(cls, compare: tuple[str, ...] | None, info: ValidationInfo) -> tuple[str, ...] | None:
        others = set(options := info.data.get("options") or ()) - set(compare or ())
        if compare and not set(compare) <= set(options):
            raise ValueError("list only the item's own options, given as a mapping to their texts")
        if compare and any(re.fullmatch(r"response \d+", normalise(option)) for option in others):
            raise ValueError('agents see the answers as "Response 1" and so on; rename the other options')
        return compare

    @field_validator("data", "private")
    @classmethod
    def _as_stored(cls, data: dict[str, Any] | None) -> dict[str, Any] | None:
        """Agents see the data as JSON gives it back, so a resumed case sees what a fresh one does."""
        if not data:
            return data
        _check_json(data.values(), MAX_DATA_DEPTH)
        try:
            encoded = to_json(data, fallback=_from_numpy)
        except (PydanticSerializationError, TypeError):
            raise ValueError("use only text, numbers, dates, lists and dicts") from None
        if len(encoded) > MAX_DATA_BYTES:
            raise ValueError(f"over {MAX_DATA_BYTES:,} bytes as JSON; send only what the agents need")
        stored: dict[str, Any] = from_json(encoded)
        return stored

    def key(self, position: str) -> str:
        """Two positions on this item are the same when their keys are equal."""
        return position if self.options else normalise(position)

    def match(self, position: str) -> str | None:
        """The option that `position` spells, or None if it spells none or several."""
        if not self.options or position in self.options:
            return position
        wanted = normalise(position)
        found = [option for option in self.options if normalise(option) == wanted]
        return found[0] if len(found) == 1 else None

    def same_as(self, other: Item) -> bool:
        """Whether both ask the same question. The order of options makes no difference."""
        if set(self.options or ()) != set(other.options or ()):
            return False
        if set(self.compare or ()) != set(other.compare or ()):
            return False
        if (self.text, self.task, self.meanings) != (other.text, other.task, other.meanings):
            return False
        if self.private and other.private:  # a stored item has only the private fields that rules read
            shared = self.private.keys() & other.private.keys()
            if not all(_same(self.private[name], other.private[name]) for name in shared):
                return False
        return category_key(self.category) == category_key(other.category) and _same(self.data, other.data)


def _same(one: Any, other: Any) -> bool:
    """Equality as JSON has it, where true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _from_numpy(value: Any) -> Any:
    """The plain number or list in a NumPy scalar or array."""
    if getattr(getattr(value, "dtype", None), "kind", "-") not in "biufU":
        raise TypeError
    _check_json([plain := value.tolist()], MAX_DATA_DEPTH)
    return plain


def _check_json(values: Iterable[object], depth: int) -> None:
    if depth == 0:
        raise ValueError(f"nested more than {MAX_DATA_DEPTH} deep; flatten it")
    for value in values:
        if isinstance(value, dict):
            _check_json(value.values(), depth - 1)
        elif isinstance(value, (list, tuple)):
            _check_json(value, depth - 1)
        elif isinstance(value, float) and not math.isfinite(value):
            raise ValueError("NaN and infinity cannot be stored; use None or text")


class Vote(Value):
    """One agent's opinion. `position=None` abstains."""

    position: Position | None = None
    confidence: Share | None = None
    reasoning: Text = ""

    def __init__(
        self,
        position: str | float | None = None,
        confidence: float | None = None,
        reasoning: str | None = None,
        **more: Any,
    ) -> None:
        word = as_word(position)
        self._validate({"position": word, "confidence": confidence, "reasoning": reasoning or "", **more})


class Failure(Value):
    """Why an agent gave no vote."""

    cause: Name
    message: str = ""
    fix: str = ""


class Usage(Value):
    """What an agent's calls used. `cost` is in US dollars, and None when a price is unknown."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class Ballot(Value):
    """What became of one seated agent in one case: its vote, its failure, or neither if skipped.

    `order` is that in which it was shown the answers that the item compares.
    """

    agent: str
    version: str = "1"
    state: BallotState
    weight: float = 1.0
    vote: Vote | None = None
    failure: Failure | None = None
    usage: Usage | None = None
    order: tuple[str, ...] | None = None

    @property
    def position(self) -> str | None:
        return self.vote.position if self.vote else None


class Verdict(Value):
    """What a policy made of the ballots, after the council's guards and spot check.

    `reason` is one short word for programs and `rationale` a sentence for people. `figures` holds
    numbers that the policy wants back when it learns; they outlive an erasure.
    """

    recommendation: str | None = None
    automatic: bool = False
    reason: str
    rationale: str = ""
    policy: str | None = None
    alignment: Alignment | None = None
    share: Share | None = None
    probability: Share | None = None
    lead: str | None = None
    check_chance: Share = 0.0
    blind_chance: Share = 0.0
    figures: dict[str, float] | None = None


class Transcript(Value):
    """A council's debate: the ballots of each round, then the arbiter's, and what came of it.

    `ended` is None while it runs. Once it has ended, a `recommendation` of None means a split panel.
    """

    rounds: tuple[tuple[Ballot, ...], ...] = ()
    arbiter: Ballot | None = None
    ended: DebateEnd | None = None
    recommendation: str | None = None

    @property
    def ballots(self) -> list[Ballot]:
        spoken = [ballot for ballots in self.rounds for ballot in ballots]
        return [*spoken, self.arbiter] if self.arbiter else spoken


class Answer(Value):
    """A person's decision. `blind` says that the votes were hidden when it was given."""

    decision: Position
    reviewer: Name
    at: datetime
    blind: bool = False
    note: Text = ""


class Check(Value):
    """A label for a case that already has its decision. It changes no decision and is never delivered.

    `source` is "sample" or "second" for a reviewer's answer, and "outcome" for a truth that a backend
    reported. `after_answers` is how many answers the case had by then, which orders it among them.
    """

    source: Literal["sample", "second", "outcome"]
    decision: Position
    by: Name
    at: datetime
    blind: bool = False
    note: Text = ""
    after_answers: int = 0


class Guards(Value):
    """What the process that took a case in demands of it. Every process that judges the case obeys it.

    `objection` says why a rule holds the case. `vetoes` maps each seated holder to the options it can stop.
    """

    objection: str | None = None
    vetoes: dict[str, tuple[str, ...]] | None = None
    quorum: int | None = None
    shadow: bool | None = None


class Earlier(Value):
    """What became of a run's row before it got this case, because its content or its agents changed.

    `case` is the id under which the row's decision was first delivered, or else that of its last case.
    `decision` is the row's last decision. `needs_person` says that the panel may not decide the row again,
    and `votes_seen` that some of this case's votes were on show before.
    """

    case: str
    decision: str | None = None
    needs_person: bool = False
    votes_seen: bool = False


class Case(Value):
    """An item and all that has happened to it. `revision` counts its events.

    `run` names the run whose row it is. A `held` review stays out of the queue until its run offers it.
    `votes_seen` says that it was retried or rechecked with votes on show, and can never be blind again.
    `text_scores` are the text model's probabilities by option. Options left out share what remains.
    `recheck` says why a case that has its decision is in the queue: it was drawn in a sample, or it waits
    for a second reviewer. Those answers go to `checks`, as do outcomes that were reported later.
    `history` says that it was given to `learn` with its answer, and was never a live case.
    `later_ballots` are what other versions of the agents said about it in `qualify`, oldest first.
    `submitter` names the token that sent it to the service.
    `resumes` counts how often it was taken over from a process that had stopped, and `tried_alone` says
    that it has had its last try, apart from other such cases.
    """

    id: str
    status: Status
    decision: str | None = None
    item: Item
    ballots: tuple[Ballot, ...] = ()
    text_scores: dict[str, float] | None = None
    verdict: Verdict | None = None
    debate: Transcript | None = None
    answers: tuple[Answer, ...] = ()
    recheck: Recheck | None = None
    checks: tuple[Check, ...] = ()
    blind: bool = False
    votes_seen: bool = False
    run: str | None = None
    held: bool = False
    history: bool = False
    earlier: Earlier | None = None
    submitter: str | None = None
    seated_everyone: bool = False
    erased: bool = False
    revision: int = 1
    created_at: datetime
    updated_at: datetime
    salt: str = Field(default="", exclude=True, repr=False)
    guards: Guards | None = Field(default=None, exclude=True, repr=False)
    later_ballots: tuple[Ballot, ...] = Field(default=(), exclude=True, repr=False)
    resumes: int = Field(default=0, exclude=True, repr=False)
    tried_alone: bool = Field(default=False, exclude=True, repr=False)
    # For each correction that came with an idempotency key: that key, and its place in `answers`.
    correction_keys: tuple[tuple[str, int], ...] = Field(default=(), exclude=True, repr=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def turnout(self) -> str | None:
        """Such as "3 of 5 voted", or None while there are no ballots to show."""
        return turnout(self.ballots) if self.ballots else None

    @property
    def recommendation(self) -> str | None:
        """The panel's advice to a reviewer: the outcome of its debate, or else of its first votes."""
        if self.debate and self.debate.ended:
            return self.debate.recommendation
        return self.verdict.recommendation if self.verdict else None

    @property
    def usage(self) -> Usage:
        """All that the case's calls used, its debate included."""
        return total_usage([*self.ballots, *(self.debate.ballots if self.debate else ())])

    @property
    def last_ballots(self) -> tuple[Ballot, ...]:
        """Where each agent stands after any debate. Policies and trust use `ballots`, the first votes."""
        return self._after(None)

    def changes(self, round: int) -> list[str]:
        """The agents that changed their position in this round of the debate, counting from 1."""
        key = self.item.key
        pairs = zip(self._after(round - 1), self._after(round), strict=True)
        return [new.agent for old, new in pairs if key(old.position or "") != key(new.position or "")]

    def _after(self, rounds: int | None) -> tuple[Ballot, ...]:
        """An agent that fails in a round keeps the vote that it had."""
        past = self.debate.rounds[:rounds] if self.debate else ()
        later = {ballot.agent: ballot for ballots in past for ballot in ballots if ballot.vote}
        return tuple([later.get(ballot.agent, ballot) for ballot in self.ballots])

    @property
    def standing(self) -> str:
        """What a store files the case under: its status, "held", "history", or one marked for a recheck."""
        if self.history:
            return "history"
        if self.recheck:
            return RECHECKED[self.status]
        return "held" if self.held and self.status == "review" else self.status

    def awaits(self, reviewer: str) -> bool:
        """Whether this person can `resolve` the case. A second answer must come from someone new to it."""
        if self.recheck == "second":
            return all(answer.reviewer != reviewer for answer in self.answers)
        return self.status == "review" or self.recheck is not None

    @property
    def hidden(self) -> bool:
        """Whether a reviewer must not see the votes yet."""
        return self.status == "pending" or (self.blind and self.status == "review")

    def for_reviewer(self) -> Case:
        """The case as a reviewer may see it: without votes or verdict until a blind review is answered.

        A case that waits for a recheck looks like any other review, so it shows no decision either.
        """
        if not self.recheck:
            return self.for_backend()
        unanswered = {"status": "review", "decision": None, "answers": (), "checks": (), "recheck": None}
        return self.replace(**unanswered, blind=not self.votes_seen).for_backend()

    def for_backend(self) -> Case:
        """The case for a program that acts on it. A blind review has no votes; a decision always shows."""
        if self.erased and not self.item.options and not self.hidden:
            # Only their digests are left, and nobody may act on those.
            return self.replace(decision=None, earlier=self.earlier and self.earlier.replace(decision=None))
        if not self.hidden:
            return self
        # How many steps the voting took, and how long, would tell whether the agents agreed.
        hidden = {"ballots": (), "text_scores": None, "verdict": None, "debate": None, "earlier": None}
        return self.replace(**hidden, revision=1, updated_at=self.created_at)


def history_id(item_id: str) -> str:
    """The id of the case that holds an item of history. It leaves the item's own id free for a live case."""
    id = f"history~{item_id}"
    return id if len(id) <= MAX_NAME else f"history~{sha256(id.encode(errors='replace')).hexdigest()}"


def total_usage(ballots: Iterable[Ballot]) -> Usage:
    return sum([ballot.usage for ballot in ballots if ballot.usage], Usage(cost=0.0))


def turnout(ballots: Sequence[Ballot]) -> str:
    return f"{sum([ballot.state == 'voted' for ballot in ballots])} of {len(ballots)} voted"
