"""What a run is to measure, and what it found. This needs no NumPy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from folkmoot.errors import ConfigError, ConflictError, InputError
from folkmoot.models import Item, Value, normalise
from folkmoot.ranges import Range
from folkmoot.runs.recognition import PAGE
from folkmoot.store.draws import goal_of, set_goal
from folkmoot.store.sql import SqlStore

# The margin of a run that is given neither a margin nor a number of reviews, as a share of the values' range.
DEFAULT_MARGIN = 0.03

_VALUE = Range(float, "a number from -1e12 to 1e12", ge=-1e12, le=1e12)
_MARGIN = Range(float, "a number above 0, such as 0.03", gt=0)


class Mean(Value):
    """The mean that people would have given these `rows`, with its 95% interval. They gave `answers`."""

    mean: float
    low: float
    high: float
    rows: int
    answers: int


class Measured(Mean):
    """The mean of a whole run, and of each category if its rows have categories.

    `unknown` counts the rows that widen the interval by counting as any value: those that were drawn and have
    no blind answer, and those that no round could draw. `margin` is the half-width aimed at, if there is one.
    """

    categories: dict[str, Mean]
    unknown: int
    margin: float | None

    def in_words(self, part: Mean) -> tuple[str, str]:
        """A part's mean and interval, with as many decimals as the whole run's interval makes worthwhile."""
        width = self.high - self.low
        places = max(1 - math.floor(math.log10(width / 4)), 0) if width > 1e-6 else 3
        mean, low, high = [f"{number:,.{places}f}" for number in (part.mean, part.low, part.high)]
        return mean, f"{low} to {high}"

    def remarks(self) -> list[str]:
        mean, interval = self.in_words(self)
        said = [
            f"People would have given a mean of {mean} (95% interval {interval}), "
            f"from {self.answers:,} answers on {self.rows:,} rows."
        ]
        if self.unknown:
            said.append(
                f"Rows that widen the interval because they could have any value: {self.unknown:,}. "
                "They were drawn and have no blind answer, or no round has been able to draw them."
            )
        return said


class Goal(Value):
    """Each option's value, and the half-width of the interval at which to stop asking."""

    values: dict[str, float] | None = None
    margin: float | None = None

    @classmethod
    def given(cls, values: Mapping[str, float] | None, margin: float | None) -> Goal:
        if values is not None and not (isinstance(values, Mapping) and all(type(k) is str for k in values)):
            raise InputError('measure maps each option to a number, as in {"A": 1, "B": 0}.')
        try:
            checked = (
                {key: _VALUE.check(f"The value of {key!r}", values[key]) for key in values} if values else {}
            )
            margin = _MARGIN.check_optional("margin", margin)
        except ConfigError as error:  # these are arguments of one job, not the council's settings
            raise InputError(str(error)) from None
        if values is not None and len(set(checked.values())) < 2:
            raise InputError("measure needs at least two different values, as in A=1,B=0.")
        return cls(values=checked or None, margin=margin)

    async def in_force(self, store: SqlStore, run: str) -> Goal | None:
        """The goal that the run had, but for what this one gives anew. None if the run does not measure."""
        stored = await goal_of(store.database, run)
        old = Goal.model_validate_json(stored) if stored else Goal()
        goal = Goal(values=self.values or old.values, margin=self.margin or old.margin)
        if not goal.values and goal.margin:
            raise InputError("A margin needs something to measure. Give the options' values, as in A=1,B=0.")
        if goal.values and not stored:
            await _require_undecided(store, run)
        return goal if goal.values else None

    async def save(self, store: SqlStore, run: str) -> None:
        await set_goal(store.database, run, self.model_dump_json())

    @property
    def lowest(self) -> float:
        return min((self.values or {}).values())

    @property
    def span(self) -> float:
        return max((self.values or {}).values()) - self.lowest

    def scale(self, item: Item) -> dict[str, float]:
        """The value of each of the item's options, moved to lie from 0 to 1."""
        return _scale(tuple((self.values or {}).items()), item.options)

    def checked(self, pages: Iterable[list[Item]]) -> Iterator[list[Item]]:
        """The same pages. It raises at an item whose answer might have no value."""
        for page in pages:
            for item in page:
                self.scale(item)
            yield page


async def _require_undecided(store: SqlStore, run: str) -> None:
    """A row that the panel has decided cannot be drawn, so its run cannot begin to measure."""
    ids = [entry.case_id for entry in await store.runs.entries_except(run, ())]
    for start in range(0, len(ids), PAGE):
        cases = await store.get_many(ids[start : start + PAGE])
        if any(case.status == "decided" for case in cases.values()):
            raise ConflictError(
                f"Run {run} has decided rows already, so it cannot measure. Give the measurement another "
                "name (--name) and output. It will reuse the votes."
            )


@lru_cache(256)
def _scale(pairs: tuple[tuple[str, float], ...], options: tuple[str, ...] | None) -> dict[str, float]:
    if not options:
        raise InputError("Only rows that have options can be measured. Give the options.")
    values = {normalise(key): value for key, value in pairs} | dict(pairs)
    lowest, highest = min(values.values()), max(values.values())
    scale = {}
    for option in options:
        if (value := values.get(option, values.get(normalise(option)))) is None:
            named = ", ".join(repr(key) for key, _ in pairs[:20])
            raise InputError(f"The option {option[:80]!r} has no value to measure; {named} do. Give it one.")
        scale[option] = (value - lowest) / (highest - lowest)
    return scale
