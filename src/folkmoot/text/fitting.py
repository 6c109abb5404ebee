"""Fit the text model.

Two ridge regressions share one kernel. One learns from people's answers alone. The other also learns from
the panel's votes on unanswered cases, and from the names of the options. Leave-one-out predictions of the
answers then decide how much each counts, so a panel that misleads the model is ignored.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from folkmoot.text.calibration import calibrate
from folkmoot.text.excerpt import Example, Excerpt
from folkmoot.text.features import BLOCK_WEIGHTS, Floats, blocks_of, columns_of, hashes_of, plain, scales_of
from folkmoot.text.limits import LEAST_ANSWERS, MOST_ANSWERS, most_examples
from folkmoot.text.model import Scores, TextModel, places_of
from folkmoot.text.ridge import Ridge

# What the votes on an unanswered case weigh, beside a person's answer.
VOTES_WEIGHT = 0.35
# In calibration, an answer counts half once this many newer ones have come.
HALF_LIFE = 500
# In calibration, a spot check counts for at most this many cases, or a few of them would decide it.
MOST_STOOD_FOR = 10.0
# An option is learned once this many examples have offered it.
_LEAST_OFFERS = 5
_MOST_LABELS = 1_000
_MOST_COLUMNS = 1 << 18
_MOST_WEIGHTS = 1 << 23
_NOT_OFFERED = -1e4


class Fit(NamedTuple):
    """A model, and by their place in the input, the logits of its examples had each been left out."""

    model: TextModel
    held_out: dict[int, Floats]


def fit(examples: Sequence[Example]) -> TextModel | None:
    """Learn from examples, oldest first. None if the text predicts answers no better than base rates do."""
    found = _fit(examples, HALF_LIFE)
    return found.model if found else None


def cross_fit(examples: Sequence[Example]) -> list[Scores | None]:
    """Scores for each row of a file, from a model that saw neither that row's answer nor its votes.

    A large file is learned from its last rows, so give them in random order.
    """
    model, held_out = fit_file(examples)
    if model is None:
        return [None] * len(examples)
    return [
        held_out[place] if place in held_out else model.scores_of(example.excerpt, example.options)
        for place, example in enumerate(examples)
    ]


def fit_file(examples: Sequence[Example]) -> tuple[TextModel | None, dict[int, Scores | None]]:
    """A model for rows that the fit did not read, and by their place, held-out scores for those it did."""
    if (found := _fit(examples, np.inf)) is None:
        return None, {}
    model, logits = found
    return model, {place: model.from_logits(logits[place], examples[place].options) for place in logits}


def _fit(examples: Sequence[Example], half_life: float) -> Fit | None:
    answered = [n for n, e in enumerate(examples) if e.answer in e.options and e.weight > 0][-MOST_ANSWERS:]
    voted = [n for n, e in enumerate(examples) if e.answer is None and e.votes]
    options = max([len(examples[n].options) for n in answered], default=0)
    voted = voted[max(0, len(voted) + len(answered) - most_examples(len(answered), options)) :]
    labels = _labels([examples[n] for n in answered + voted])
    answered = [n for n in answered if examples[n].answer in labels]
    if len(answered) < LEAST_ANSWERS or len({examples[n].answer for n in answered}) < 2:
        return None
    names = [Example(Excerpt(name.replace("_", " ")), tuple(labels), votes=(name,)) for name in labels]
    chosen, count = [examples[n] for n in answered + voted] + names, len(answered)
    answers = places_of([example.answer or "" for example in chosen[:count]], labels)
    weights = np.array([e.weight if e.answer else VOTES_WEIGHT for e in chosen], np.float32)
    offered, targets = _offered(chosen, labels), _targets(chosen, labels)
    bias = np.log((weights[:count] @ targets[:count] + 2) / (weights[:count] @ offered[:count] + 4))
    # Smoothed, since with many options the few answers to each say little about its rate.
    bias = (bias - bias.mean()) * np.float32(count / (count + 10 * len(labels)))
    rates = offered * np.exp(bias)
    targets -= rates / rates.sum(axis=1, keepdims=True)

    # Examples with the same text share a row, so repeated texts cost nothing.
    distinct: dict[tuple[bool, Excerpt], int] = {}
    keys = [(n < count, plain(example.excerpt)) for n, example in enumerate(chosen)]
    rows = np.array([distinct.setdefault(key, len(distinct)) for key in keys], np.intp)
    members = sparse.csr_array((weights, (rows, np.arange(len(rows)))))
    row_weights = members.sum(axis=1)
    row_targets = (members @ targets) / row_weights[:, None]
    features, idf, usual_lengths = _features([excerpt for _, excerpt in distinct], len(labels) + 1)
    ridge = Ridge(features, row_weights)
    answered_rows = int(rows[:count].max()) + 1
    people, everyone = ridge.solve(row_targets[:answered_rows]), ridge.solve(row_targets)

    from_people = people.without(rows[:count], targets[:count], weights[:count])
    from_everyone = everyone.without(rows, targets, weights)
    recency = 0.5 ** (np.arange(count, dtype=np.float32)[::-1] / half_life)
    base = np.where(offered[:count] > 0, bias + np.log(np.maximum(offered[:count], 1)), _NOT_OFFERED)
    # People get the doubtful cases, on which the text looks worse than it is. Spot checks stand for the rest.
    shares = np.array([min(e.stands_for, MOST_STOOD_FOR) for e in chosen[:count]], np.float32)
    shares *= shares.sum() / (shares @ shares)
    mix = calibrate(base, [from_people, from_everyone[:count]], answers, weights[:count] * recency * shares)
    if mix is None:
        return None
    people_weights = features[:answered_rows].T @ (mix[0] * people.duals)
    logits = bias + mix[1] * from_everyone
    logits[:count] += mix[0] * from_people
    logits[count:] += (features[answered_rows:] @ people_weights)[rows[count:] - answered_rows]
    people_weights += features.T @ (mix[1] * everyone.duals)
    model = TextModel(labels, idf, usual_lengths, people_weights, bias)
    return Fit(model, dict(zip(answered + voted, logits, strict=False)))


def _labels(examples: list[Example]) -> dict[str, int]:
    offers: Counter[str] = Counter()
    for options, count in Counter([example.options for example in examples]).items():
        offers.update(dict.fromkeys(options, count))
    common = [option for option, count in offers.most_common(_MOST_LABELS) if count >= _LEAST_OFFERS]
    return {option: column for column, option in enumerate(sorted(common))}


def _offered(examples: list[Example], labels: dict[str, int]) -> Floats:
    """How many of each example's options fall in each column. Only the last column can have several."""
    lists = dict.fromkeys([example.options for example in examples])
    counts = {each: np.bincount(places_of(each, labels), minlength=len(labels) + 1) for each in lists}
    return np.array([counts[example.options] for example in examples], np.float32)


def _targets(examples: list[Example], labels: dict[str, int]) -> Floats:
    """The answer, or else each option's share of the votes."""
    targets = np.zeros((len(examples), len(labels) + 1), np.float32)
    for row, example in enumerate(examples):
        said = (example.answer,) if example.answer else example.votes
        for position in said:
            targets[row, labels.get(position, -1)] += 1 / len(said)
    return targets


def _features(excerpts: list[Excerpt], labels: int) -> tuple[sparse.csr_array, Floats, NDArray[np.float64]]:
    """A row for each excerpt, each column's IDF, and each block's usual length."""
    width = min(_MOST_COLUMNS, 1 << ((_MOST_WEIGHTS // labels).bit_length() - 1))
    each = [hashes_of(excerpt) for excerpt in excerpts]
    hashes, counts = np.concatenate(each), list(map(len, each))
    columns = columns_of(hashes, width)
    idf = (1 + np.log((1 + len(each)) / (1 + np.bincount(columns, minlength=width)))).astype(np.float32)
    idf = np.maximum(idf, np.float32(1))
    values = idf[columns]
    parts = blocks_of(hashes) + np.repeat(np.arange(len(each)) * len(BLOCK_WEIGHTS), counts)
    lengths = np.bincount(parts, values * values).reshape(len(each), -1)
    usual = np.maximum(lengths.sum(axis=0) / np.maximum(np.count_nonzero(lengths, axis=0), 1), 1)
    values *= scales_of(lengths, usual).ravel()[parts]
    starts: NDArray[np.int32] = np.cumsum([0, *counts], dtype=np.int32)
    return sparse.csr_array((values, columns.astype(np.int32), starts), shape=(len(each), width)), idf, usual
