"""The interval holds as often as it says, on simulated panels that are as misleading as can be."""

import itertools

import numpy as np
import pytest

from folkmoot.estimators.rounds import Design, Round, Values, chances_for, draw_systematically
from folkmoot.measuring.features import Clues, Lean
from folkmoot.measuring.goal import Goal
from folkmoot.measuring.predictor import Group, predict
from folkmoot.measuring.survey import Row, Survey
from folkmoot.text.excerpt import Example, Excerpt

SCALE = {"A": 1.0, "B": 0.0}
NO_TEXT = Example(Excerpt(""), ())


def survey_all(truths, votes, rng, *, reviews=None, margin=None):
    clues = [Clues("", (Lean("judge", 2.0 * vote - 1, None, 0.0),), 0.0, NO_TEXT) for vote in votes]
    rows = {str(n): Row(str(n), "", clues[n]) for n in rng.permutation(len(truths))}
    goal, draws, room = Goal(values=SCALE, margin=margin), [], reviews
    while draw := (survey := Survey(list(rows.values()), draws, SCALE)).next_draw(
        goal, reviews, room, rng.random()
    ):
        draws.append(draw)
        room = room and room - len(draw.chances)
        for id in draw.chances:
            rows[id] = rows[id]._replace(answer="A" if truths[int(id)] else "B", open=False)
    return survey.measured(goal, reviews)


@pytest.mark.parametrize("stop", [{"reviews": 80}, {"margin": 0.06}], ids=["reviews", "margin"])
def test_a_judge_that_errs_only_one_way_leaves_the_interval_valid(stop):
    rng = np.random.default_rng(1)
    truths = rng.random(300) < 0.6
    votes = truths | (rng.random(300) < 0.25)
    found = [survey_all(truths, votes, rng, **stop) for _ in range(100)]
    assert votes.mean() - truths.mean() > 0.07
    assert np.mean([each.low <= truths.mean() <= each.high for each in found]) >= 0.9
    assert np.mean([each.mean for each in found]) == pytest.approx(truths.mean(), abs=0.01)
    assert all(each.high - each.low <= 2 * stop.get("margin", 0.12) for each in found)


def test_a_sample_without_errors_still_allows_for_some():
    rng = np.random.default_rng(2)
    truths = rng.random(2000) < 0.5
    measured = survey_all(truths, truths, rng, reviews=100)
    assert measured.high - measured.mean > 0.03 < measured.mean - measured.low


def test_each_row_is_drawn_with_exactly_its_chance():
    chances = chances_for(np.array([1, 1, 2, 50, 3, 1, 9.0]), 3)
    draws = np.array([draw_systematically(chances, start) for start in (np.arange(1000) + 0.5) / 1000])
    assert set(draws.sum(axis=1)) == {3}
    assert draws.mean(axis=0) == pytest.approx(chances, abs=2e-3)
    assert chances.max() == 1


def test_the_estimate_is_unbiased_when_rows_join_between_rounds():
    """It is averaged over every sample that two rounds can draw. The last three rows miss the first."""
    truths, predicted = np.array([0.4, 0.6, 0.5, 0.45, 0.6, 0.4, 0.55, 0.5]), np.linspace(0.45, 0.55, 8)
    rows, means = np.arange(8), []
    for first in itertools.combinations(range(5), 2):
        for second in itertools.combinations(sorted(set(range(8)) - set(first)), 2):
            rounds = [
                Round(rows < 5, np.isin(rows, first) * 2 / 5),
                Round(~np.isin(rows, first), np.isin(rows, second) * 2 / 6),
            ]
            answers = np.where(np.isin(rows, first + second), truths, np.nan)
            values = Values(predicted, answers, np.nan_to_num(answers), np.nan_to_num(answers, nan=1))
            means.append(Design(rounds, 8).interval(values, rows >= 0).mean)
    assert np.mean(means) == pytest.approx(truths.mean())


def test_a_row_is_predicted_without_its_own_answer():
    """With a feature of its own for each row, a fit that saw the answers would follow them."""
    answers = np.tile([0.0, 1.0], 20)
    assert predict([Group(np.eye(40), 4.0)], answers).value == pytest.approx(0.5, abs=0.02)
