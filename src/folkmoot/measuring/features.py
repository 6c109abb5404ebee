"""What the predictor may know of a row before anybody answers it: votes, confidences, category and text."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from folkmoot.measuring.predictor import Array, Group
from folkmoot.models import Ballot, Item, category_key
from folkmoot.text.excerpt import Example, example_of
from folkmoot.text.fitting import cross_fit

# Rarer categories, and agents that vote less often, get no coefficients of their own.
_MOST_CATEGORIES = 20
_MOST_AGENTS = 12


class Lean(NamedTuple):
    """One vote. `value` and `first`, that of the answer which was shown first, run from -1 to 1."""

    agent: str
    value: float
    confidence: float | None
    first: float


class Clues(NamedTuple):
    """One row. `longer` is positive if, of the answers that it compares, the longer are worth more."""

    category: str
    leans: tuple[Lean, ...]
    longer: float
    example: Example


def clues_of(item: Item, ballots: Sequence[Ballot], scale: Mapping[str, float]) -> Clues:
    """`scale` gives each option's value, from 0 to 1."""
    leans = [
        Lean(
            ballot.agent,
            2 * scale[vote.position] - 1,
            vote.confidence,
            2 * scale[ballot.order[0]] - 1 if ballot.order else 0.0,
        )
        for ballot in ballots
        if (vote := ballot.vote) and vote.position is not None and vote.position in scale
    ]
    texts = item.meanings or {}
    longer = sum(
        (2 * scale[each] - 1) * math.log(20 + len(texts.get(each, ""))) for each in item.compare or ()
    )
    return Clues(category_key(item.category), tuple(leans), longer, example_of(item, ballots=ballots))


def vote_groups(rows: Sequence[Clues]) -> list[Group]:
    """The prior says that people tend to side with the panel's mean vote, and that little else matters."""
    agents = _commonest(Counter(lean.agent for row in rows for lean in row.leans), _MOST_AGENTS)
    votes, firsts = np.zeros((2, len(rows), len(agents)))
    sureness = np.full(votes.shape, np.nan)
    for number, row in enumerate(rows):
        for lean in row.leans:
            if (column := agents.get(lean.agent)) is not None:
                votes[number, column], firsts[number, column] = lean.value, lean.first
                if lean.confidence is not None:
                    sureness[number, column] = -math.log(1.01 - lean.confidence)
    panel = np.array([[sum(lean.value for lean in row.leans) / (len(row.leans) or 1)] for row in rows])
    sure_votes = votes * _standardised(sureness)
    groups = [
        Group(np.ones_like(panel), 1.0),
        Group(panel, 1.5, mean=2.0),
        Group(panel**3 - panel / 2, 0.5),
        Group(votes - panel, 0.3),
        Group(sure_votes.sum(axis=1, keepdims=True) / max(len(agents), 1), 0.5, mean=0.5),
        Group(sure_votes, 0.05),
        Group(firsts, 0.1),
        Group(_standardised(np.array([[row.longer] for row in rows])), 0.2),
    ]
    categories = _commonest(Counter(row.category for row in rows), _MOST_CATEGORIES)
    if len(categories) > 1:
        member = np.array([[categories.get(row.category, -1)] for row in rows]) == np.arange(len(categories))
        by_agent = (member[:, :, None] * (votes - panel)[:, None, :]).reshape(len(rows), -1)
        groups += [Group(member * 1.0, 0.3), Group(member * panel, 0.5), Group(by_agent, 0.1)]
    return [group for group in groups if group.columns.any()]


def text_groups(
    rows: Sequence[Clues], answers: Sequence[str | None], scale: Mapping[str, float]
) -> list[Group]:
    """The text model's expected value of each row, learned without that row. None while it has no skill."""
    examples = [row.example._replace(answer=answer) for row, answer in zip(rows, answers, strict=True)]
    expected = np.full((len(rows), 1), np.nan)
    for number, scores in enumerate(cross_fit(examples)):
        if scores:
            value = sum(scale[option] * chance for option, chance in scores.items()) / sum(scores.values())
            expected[number] = math.log((value + 0.01) / (1.01 - value))
    if np.isnan(expected).all():
        return []
    return [Group(np.nan_to_num(expected - np.nanmean(expected)), 0.15, mean=0.4)]


def _commonest(counts: Counter[str], most: int) -> dict[str, int]:
    names = sorted(counts, key=lambda name: (-counts[name], name))
    return {name: column for column, name in enumerate(names[:most])}


def _standardised(columns: Array) -> Array:
    """Each column with a mean of 0 and a deviation of 1. A missing value, or a constant column, gives 0."""
    given = np.maximum((~np.isnan(columns)).sum(axis=0), 1)
    centred = np.nan_to_num(columns - np.nansum(columns, axis=0) / given)
    deviation = np.sqrt((centred**2).sum(axis=0) / given)
    scaled: Array = np.divide(centred, deviation, out=np.zeros_like(centred), where=deviation > 1e-6)
    return scaled
