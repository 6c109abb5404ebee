"""One look at a measuring run: the estimate so far, and the rows to ask about next. No I/O happens here."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from folkmoot.estimators.rounds import Design, Interval, Mask, Round, Values, chances_for, draw_systematically
from folkmoot.measuring.features import Clues, text_groups, vote_groups
from folkmoot.measuring.goal import DEFAULT_MARGIN, Goal, Mean, Measured
from folkmoot.measuring.predictor import predict
from folkmoot.store.draws import Draw

# This share of a round's chances is spread evenly, so that rows on which the panel is sure and wrong are
# found too. The first round has only the votes to go by, and spreads more.
_EVEN_SHARE = 0.25
_FIRST_EVEN_SHARE = 0.5
# With a number of reviews, the rounds end at these shares of it. More rounds gained nothing in simulation.
_ROUND_ENDS = (0.25, 0.6, 1.0)
_SMALLEST_ROUND = 20
# With a margin, the first round is large enough to estimate a variance, and each later one at most this
# many times all before it. Few, large rounds leave little room for stopping on a lucky streak.
_FIRST_ROUND = 60
_MOST_GROWTH = 1.5
# The next round waits until this share of the last one has left the queue.
_ROUND_DONE = 0.8
# More rounds are pointless once missing answers alone take up this much of the margin.
_MOST_UNKNOWN = 0.75


class Row(NamedTuple):
    """One row of the run. `id` stays the same when the row gets a new case.

    `answer` is its latest label, if it had a blind one first. `blind_answer` is set if a correction has since
    moved it to the panel's side, so that either may be right. An `open` row can still be answered blind.
    """

    id: str
    category: str
    clues: Clues
    answer: str | None = None
    blind_answer: str | None = None
    open: bool = True
    queued: bool = False


class Survey:
    """`rows` are in random order, and `scale` has each option's value from 0 to 1."""

    def __init__(self, rows: Sequence[Row], draws: Sequence[Draw], scale: Mapping[str, float]) -> None:
        self._rows = rows
        self._rounds = [self._round(draw) for draw in draws]
        answers = np.array([scale[row.answer] if row.answer else np.nan for row in rows])
        blind = np.array([scale[row.blind_answer] if row.blind_answer else np.nan for row in rows])
        clues = [row.clues for row in rows]
        groups = vote_groups(clues) + text_groups(clues, [row.answer for row in rows], scale)
        self._prediction = predict(groups, answers)
        least, most = np.nan_to_num(np.fmin(answers, blind)), np.nan_to_num(np.fmax(answers, blind), nan=1.0)
        self._values = Values(self._prediction.value, answers, least, most)
        self._answered: Mask = ~np.isnan(answers)
        self._queued = np.array([row.queued for row in rows])
        self._everything = np.ones(len(rows), dtype=bool)
        self._design = Design(self._rounds, len(rows))
        self._drawable = np.array([row.open for row in rows]) & ~self._design.drawn
        self._interval = self._design.interval(self._values, self._everything)

    def measured(self, goal: Goal, reviews: int | None) -> Measured | None:
        """None until somebody has answered."""
        if not self._answered.any():
            return None
        design = self._best_design()

        def mean(part: Mask) -> Mean:
            middle, low, high = [goal.lowest + goal.span * x for x in design.interval(self._values, part)[:3]]
            return Mean(mean=middle, low=low, high=high, rows=part.sum(), answers=self._answered[part].sum())

        spellings = dict(sorted([(row.clues.category, row.category) for row in self._rows], reverse=True))
        numbers = {key: number for number, key in enumerate(sorted(spellings))}
        category = np.array([numbers[row.clues.category] for row in self._rows])
        margin = _margin(goal, reviews)
        return Measured(
            **vars(mean(self._everything)),
            categories={spellings[key]: mean(category == n) for key, n in numbers.items() if any(numbers)},
            unknown=((design.drawn | ~design.covered) & ~self._answered).sum(),
            margin=margin and margin * goal.span,
        )

    def answers_wanted(self, goal: Goal, reviews: int | None, room: int | None) -> int:
        """About how many more rows the run will draw, in all its rounds to come."""
        wanted, margin = int(self._drawable.sum()), _margin(goal, reviews)
        if margin is not None:
            wanted = min(wanted, self._answers_for(margin))
        return wanted if room is None else min(wanted, room)

    def out_of_reach(self, goal: Goal, reviews: int | None) -> bool:
        """Whether rows that can no longer be answered blind keep the interval wider than the margin."""
        margin = _margin(goal, reviews)
        if margin is None or self._queued.any() or self.answers_wanted(goal, reviews, None):
            return False
        return self._interval.high - self._interval.low > 2 * margin

    def next_draw(self, goal: Goal, reviews: int | None, room: int | None, start: float) -> Draw | None:
        """The next round, if one is due. `start` is a random number from 0 up to 1."""
        last = self._rounds[-1].chances > 0 if self._rounds else ~self._everything
        if (self._queued & last).sum() > (1 - _ROUND_DONE) * last.sum():
            return None
        if not (wanted := self.answers_wanted(goal, reviews, room)):
            return None
        if _margin(goal, reviews) is not None:
            size = max(_FIRST_ROUND, int(_MOST_GROWTH * self._design.drawn.sum()))
        else:
            assert reviews is not None
            ends = [round(share * reviews) - (reviews - wanted) for share in _ROUND_ENDS]
            size = next((end for end in ends if end >= _SMALLEST_ROUND), wanted)
        return self._draw(size if wanted - size >= _SMALLEST_ROUND else wanted, start)

    def _draw(self, size: int, start: float) -> Draw:
        """Sorting by category and prediction makes the systematic draw a stratified one."""
        rows, value = self._rows, self._prediction.value
        free = sorted(
            np.flatnonzero(self._drawable).tolist(), key=lambda n: (rows[n].clues.category, value[n])
        )
        doubt = np.sqrt(self._prediction.variance[free])
        even = _EVEN_SHARE if self._rounds else _FIRST_EVEN_SHARE
        chances = chances_for(even + (1 - even) * doubt / doubt.mean(), size)
        drawn = np.flatnonzero(draw_systematically(chances, start)).tolist()
        # A row that was answered without being drawn is known, and stands for itself alone.
        known = [rows[n].id for n in np.flatnonzero(self._answered & ~self._design.drawn).tolist()]
        return Draw(
            [*known, *[rows[n].id for n in free]],
            dict.fromkeys(known, 1.0) | {rows[free[n]].id: float(chances[n]) for n in drawn},
        )

    def _answers_for(self, margin: float) -> int:
        """The variance of a sample of n from N rows goes with 1/n - 1/N."""
        if (self._drawable & ~self._design.covered).any():
            return _FIRST_ROUND
        _, low, high, unknown = self._interval
        if (high - low) / 2 <= margin or unknown > _MOST_UNKNOWN * margin:
            return 0
        drawn, rows = max(self._design.drawn.sum(), 1), len(self._rows)
        shrink = ((margin - unknown) / ((high - low) / 2 - unknown)) ** 2
        total = 1 / (shrink * (1 / drawn - 1 / rows) + 1 / rows)
        return max(_SMALLEST_ROUND, math.ceil(total - drawn))

    def _best_design(self) -> Design:
        """While the last rounds are being answered, the interval from those before them is narrower."""
        waiting = [n for n, each in enumerate(self._rounds) if (self._queued & (each.chances > 0)).any()]
        designs = [self._design, *[Design(self._rounds[:n], len(self._rows)) for n in waiting if n]]
        return min(designs, key=lambda design: _width(design.interval(self._values, self._everything)))

    def _round(self, draw: Draw) -> Round:
        frame = set(draw.frame)
        chances = [draw.chances.get(row.id, 0.0) for row in self._rows]
        return Round(np.array([row.id in frame for row in self._rows]), np.array(chances))


def _margin(goal: Goal, reviews: int | None) -> float | None:
    """On the scale from 0 to 1."""
    if goal.margin:
        return goal.margin / goal.span
    return DEFAULT_MARGIN if reviews is None else None


def _width(interval: Interval) -> float:
    return interval.high - interval.low
