"""The arithmetic under the bound, each piece against a slower or plainer way to the same figure."""

import random
from collections import Counter

import numpy as np
import pytest

from folkmoot.policies.budget.account import Decision, thinned
from folkmoot.policies.budget.calibration import calibrate
from folkmoot.policies.budget.forecast import _effective_answers
from folkmoot.policies.budget.limits import Budget, Limit
from folkmoot.policies.budget.scoring import design, fitting
from folkmoot.policies.budget.scoring.fitting import Fit
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.scoring.prediction import Predictions
from folkmoot.policies.budget.votes import AgentVote, Example, Votes
from folkmoot.policies.budget.warm_up import Trial, is_warmed_up

OPTIONS = ("a", "b", "c")
ERROR = Limit("error", "", 0.1)


def examples(rng, count, options=OPTIONS):
    drawn = []
    for _ in range(count):
        truth = rng.choice(OPTIONS)
        agents = tuple(
            AgentVote(
                name, truth if rng.random() < skill else rng.choice([*OPTIONS, None]), rng.choice([0.6, 0.9])
            )
            for name, skill in (("x", 0.8), ("y", 0.6), ("z", 0.4))
        )
        drawn.append(Example(Votes(rng.choice("pq"), options, agents), truth))
    return [example for example in drawn if example.votes.choices]


def predict(fit, cases):
    return Predictions({0: fit}, lambda votes: 0, cases)


@pytest.mark.parametrize("limit", [ERROR, Limit("recall", "b", 0.1), Limit("precision", "b", 0.1)])
@pytest.mark.parametrize("options", [OPTIONS, None, (*OPTIONS, *"defghijklmnopqr")])
@pytest.mark.parametrize("most_effects", [10, 500])
def test_a_forecast_states_the_loss_that_a_verdict_does(limit, options, most_effects, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_EFFECTS", most_effects)
    rng = random.Random(0)
    fit = Fit(Counter(examples(rng, 150, options)), Model())
    cases = [example.votes for example in examples(rng, 100, options)]
    loss = predict(fit, [(votes, None) for votes in cases]).loss(limit)
    one_by_one = [fit.model.loss(votes, fit.model.rank(votes), limit) for votes in cases]
    assert list(loss.covered) == [chance is not None for chance in one_by_one]
    assert loss.chance == pytest.approx([chance or 0 for chance in one_by_one])
    assert (loss.variance(np.ones((1, len(cases))))[0] > 0) == loss.covered.any()


def test_leaving_an_answer_out_is_close_to_a_fit_without_it():
    drawn = examples(random.Random(1), 120)
    all_in = predict(Fit(Counter(drawn), Model()), [(example.votes, None) for example in drawn])
    loss = all_in.loss(ERROR)
    left_out = loss.left_out(loss.observed([example.answer for example in drawn]))
    without = [Fit(Counter(drawn[:n] + drawn[n + 1 :]), Model()) for n in range(40)]
    exact = [predict(fit, [(drawn[n].votes, all_in.choices[n])]).risk[0] for n, fit in enumerate(without)]
    assert abs(left_out.chance[:40] - exact).sum() < abs(all_in.risk[:40] - exact).sum() / 3


def test_dense_and_sparse_matrices_give_the_same_figures(monkeypatch):
    drawn, found = examples(random.Random(2), 60), []
    for rows in (0, 10_000):
        monkeypatch.setattr(design, "MOST_DENSE_ROWS", rows)
        loss = predict(Fit(Counter(drawn), Model()), [(example.votes, None) for example in drawn]).loss(ERROR)
        found.append([*loss.mean_chance, *loss.variance(np.ones((1, len(drawn))))])
    assert found[0] == pytest.approx(found[1])


def test_the_mean_risk_of_safe_cases_exceeds_the_best_fits_until_there_are_many_answers():
    cases, ratios = [(example.votes, None) for example in examples(random.Random(3), 100)], []
    for answers in (10, 2000):
        loss = predict(Fit(Counter(examples(random.Random(4), answers)), Model()), cases).loss(ERROR)
        safe = loss.chance < 0.15
        ratios.append(loss.mean_chance[safe].sum() / loss.chance[safe].sum())
    assert ratios[0] > 1.2
    assert 1 < ratios[1] < 1.1


def test_answers_count_as_a_plain_sample_only_if_they_are_spread_like_the_cases():
    def effective(losses, answers):
        return _effective_answers(*map(np.array, ([[500.0, 500.0]], [losses], [answers], [0.1])))[0]

    assert effective([30, 30], [50, 50]) == pytest.approx(100)
    assert effective([30, 30], [5, 95]) < 60
    # The errors of a safe band vary little, so it needs fewer answers than a risky one.
    assert effective([5, 145], [25, 75]) > effective([5, 145], [75, 25])


def test_calibration_finds_cases_that_fool_the_panel_however_safe_they_look():
    rng = np.random.default_rng(0)
    stated = rng.uniform(0, 0.3, 20_000)
    wrong = (rng.random(20_000) < stated) | (rng.random(20_000) < 0.06)
    calibrated = calibrate(stated, wrong * 1.0, np.ones(20_000))
    assert (calibrated(0.0), calibrated(0.2)) == pytest.approx((0.06, 0.248), abs=0.015)


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_the_number_of_decisions_and_their_expected_errors(seed):
    rng = random.Random(seed)
    decided = [
        Decision(Votes(str(n), None, ()), "0", rng.random() ** 4, rng.expovariate(1)) for n in range(3000)
    ]
    kept = thinned(decided, 300)
    assert len(kept) <= 300
    for figure in (lambda one: one.cases, lambda one: one.cases * one.risk):
        assert sum(map(figure, kept)) == pytest.approx(sum(map(figure, decided)), rel=0.005)


@pytest.mark.parametrize(("max_error", "answers"), [(0.05, 45), (0.1, 22), (0.15, 15)])
def test_the_fewest_answers_that_end_the_warm_up(max_error, answers):
    budget, right = Budget(max_error, 0.9), Trial(0.02, False)
    assert is_warmed_up([right] * answers, budget)
    assert not is_warmed_up([right] * (answers - 1), budget)
    assert not is_warmed_up([right] * answers + [Trial(0.02, True)], budget)
