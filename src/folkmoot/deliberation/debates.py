"""The record of a debate: opened on conflicts, carried on in rounds, and concluded once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from folkmoot.deliberation.conflicts import Conflict
from folkmoot.errors import ConflictError, InputError
from folkmoot.models import MAX_ROUNDS, MAX_TEXT, Name, Text, Value

_Words = Annotated[str, StringConstraints(max_length=MAX_TEXT, pattern=r"\S")]


class Round(Value):
    """One contribution to a debate. `rebuts` is the id of an earlier round that it answers.

    `ruling` marks an arbiter's, which is given once the debate has ended.
    """

    id: Name
    author: Name
    claim: _Words
    evidence: tuple[Text, ...] = ()
    rebuts: Name | None = None
    ruling: bool = False


class Debate(Value):
    """The rounds of a debate and its conclusion.

    It is immutable: each method returns a new debate. `conflicts` and `resolved` hold ids of conflicts.
    """

    problem: Name
    conflicts: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    max_rounds: int = Field(default=MAX_ROUNDS, ge=1)
    conclusion: _Words | None = None
    resolved: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if len(self.rounds) > self.max_rounds:
            raise ValueError(f"it may have {self.max_rounds} rounds at most; conclude it")
        earlier: set[str] = set()
        for round in self.rounds:
            if round.id in earlier:
                raise ValueError(f"two rounds have the id {round.id!r}; give each its own")
            if round.rebuts is not None and round.rebuts not in earlier:
                raise ValueError(f"there is no earlier round {round.rebuts!r} to rebut; check the id")
            earlier.add(round.id)
        if not set(self.resolved) <= set(self.conflicts if self.conclusion else ()):
            raise ValueError("only its conclusion resolves conflicts, and only those that it was opened on")
        return self

    @classmethod
    def open(cls, conflicts: Iterable[Conflict], *, max_rounds: int = MAX_ROUNDS) -> Debate:
        held = list(conflicts)
        if not all(isinstance(one, Conflict) for one in held) or len({one.problem for one in held}) != 1:
            raise InputError("A debate opens on one or more conflicts of one problem, from find_conflicts.")
        return cls(problem=held[0].problem, conflicts=tuple(one.id for one in held), max_rounds=max_rounds)

    def add(
        self,
        author: str,
        claim: str,
        evidence: str | Iterable[str] = (),
        *,
        rebuts: str | None = None,
        id: str | None = None,
    ) -> Debate:
        """This debate with one more round, whose id defaults to its number: "1", "2" and so on."""
        cited = (evidence,) if isinstance(evidence, str) else tuple(evidence)
        id = str(len(self.rounds) + 1) if id is None else id
        round = Round(id=id, author=author, claim=claim, evidence=cited, rebuts=rebuts)
        return self._then(rounds=(*self.rounds, round))

    def conclude(self, conclusion: str, *, resolved: Iterable[Conflict | str] = ()) -> Debate:
        """End the debate. Conflicts that are not named in `resolved` stay open."""
        ids = [one.id if isinstance(one, Conflict) else one for one in resolved]
        return self._then(conclusion=conclusion or "", resolved=ids)

    def _then(self, **fields: object) -> Debate:
        if self.conclusion is not None:
            raise ConflictError("This debate has been concluded. Open another.")
        return Debate(**{**vars(self), **fields})
