"""The arithmetic under the bound, each piece against a slower or plainer way to the same figure."""

import random
from collections import Counter

import numpy as np
import pytest

from folkmoot.policies.budget.account import Budget, Decided, thinned
from folkmoot.policies.budget.calibration import calibrate
from folkmoot.policies.budget.scoring import fitting as posterior
from folkmoot.policies.budget.scoring.fitting import Posterior
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.votes import Example, Said, View
from folkmoot.policies.budget.warm_up import Trial, proven

OPTIONS = ("a", "b", "c")


def examples(rng, count, options=OPTIONS):
    drawn = []
    for _ in range(count):
        truth = rng.choice(OPTIONS)
        said = tuple(
            Said(
                name, truth if rng.random() < skill else rng.choice([*OPTIONS, None]), rng.choice([0.6, 0.9])
            )
            for name, skill in (("x", 0.8), ("y", 0.6), ("z", 0.4))
        )
        drawn.append(Example(View(rng.choice("pq"), options, said), truth, None))
    return [example for example in drawn if any(one.choice for one in example.view.said)]


@pytest.mark.parametrize("options", [OPTIONS, None, (*OPTIONS, *"defghijklmnopqr")])
@pytest.mark.parametrize("most_effects", [10, 500])
def test_a_forecast_states_the_risk_that_a_verdict_does(options, most_effects, monkeypatch):
    monkeypatch.setattr(posterior, "_MOST_EFFECTS", most_effects)
    rng = random.Random(0)
    fitted = Posterior(Counter(examples(rng, 150, options)), Model())
    views = [example.view for example in examples(rng, 100, options)]
    outlook = fitted.outlook([(view, None) for view in views])
    assert outlook.risk == pytest.approx([fitted.model.rank(view).risk for view in views])
    assert outlook.variance(np.ones((1, len(views))))[0] > 0


def test_leaving_an_answer_out_is_close_to_a_fit_without_it():
    drawn = examples(random.Random(1), 120)
    fitted = Posterior(Counter(drawn), Model())
    outlook = fitted.outlook([(example.view, None) for example in drawn])
    wrong = np.array([e.answer != best for e, best in zip(drawn, outlook.choices, strict=True)], float)
    without = [Posterior(Counter(drawn[:n] + drawn[n + 1 :]), Model()) for n in range(40)]
    exact = [one.outlook([(drawn[n].view, outlook.choices[n])]).risk[0] for n, one in enumerate(without)]
    assert abs(outlook.left_out(wrong)[:40] - exact).sum() < abs(outlook.risk[:40] - exact).sum() / 3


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
        Decided(View(str(n), None, ()), "0", rng.random() ** 4, rng.expovariate(1)) for n in range(3000)
    ]
    kept = thinned(decided, 300)
    assert len(kept) <= 300
    for figure in (lambda one: one.cases, lambda one: one.cases * one.risk):
        assert sum(map(figure, kept)) == pytest.approx(sum(map(figure, decided)), rel=0.005)


@pytest.mark.parametrize(("max_error", "answers"), [(0.05, 45), (0.1, 22), (0.15, 15)])
def test_the_fewest_answers_that_end_the_warm_up(max_error, answers):
    budget, right = Budget(max_error, 0.9), Trial(0.02, False)
    assert proven([right] * answers, budget)
    assert not proven([right] * (answers - 1), budget)
    assert not proven([right] * answers + [Trial(0.02, True)], budget)
