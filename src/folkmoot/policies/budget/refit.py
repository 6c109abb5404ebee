"""From all the evidence so far, new scorers and the highest threshold that the budget covers."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from folkmoot.policies.budget.account import Account
from folkmoot.policies.budget.forecast import Forecast
from folkmoot.policies.budget.scoring.fitting import Posterior, on_one_core
from folkmoot.policies.budget.scoring.stages import STAGES, WHOLE, Scorers
from folkmoot.policies.budget.task_budget import Evidence
from folkmoot.policies.budget.threshold import Limits
from folkmoot.policies.budget.votes import Example, View
from folkmoot.policies.budget.warm_up import LEAST_ANSWERS, SLICE, proven

# The threshold is set for as many cases again as there have been, within these limits. A steady threshold
# decides more than one that spends each saving at once.
_LEAST_AHEAD, _MOST_AHEAD = 3000, 10_000
# However much has been saved, new decisions may be wrong at no more than this multiple of the budget.
_PACE = 1.25
# Spot checks: a share of Neyman's allocation, since the other reviews also inform the scorer; and the
# deviation, in errors, below which the chances stop rising for a young account.
_CHECKS, _LEAST_DEVIATION = 0.38, 125


def study(evidence: Evidence) -> tuple[Scorers, Limits]:
    account, examples = evidence.account, Counter(evidence.examples)
    with on_one_core():
        scorers, posteriors = _fit(evidence, examples)
        if len(evidence.trials) < LEAST_ANSWERS or not account.traffic:
            return scorers, Limits(overspent=account.debt)
        forecast = Forecast(posteriors, scorers.stage, account.decided, _coming(account), examples)
        return scorers, _plan(evidence, forecast)


def _fit(evidence: Evidence, examples: Counter[Example]) -> tuple[Scorers, dict[int, Posterior]]:
    before, costs, doubt = evidence.scorers.models, evidence.costs, evidence.budget.doubt
    if costs is None:
        whole = Posterior(examples, before[WHOLE], doubt)
        return Scorers({WHOLE: whole.model}), {WHOLE: whole}
    complete = {e: times for e, times in examples.items() if all(one.asked for one in e.view.said)}
    whole = Posterior(complete, before[WHOLE], doubt)
    # A free agent, or one of unknown price, counts as the cheapest that has one.
    cheapest = min(filter(None, costs.values()), default=1.0)
    scorers = Scorers(
        worth={a: whole.model.pull(a) * cheapest / (cost or cheapest) for a, cost in costs.items()}
    )
    parts: dict[int, Counter[Example]] = {stage: Counter() for stage in STAGES}
    for example, times in examples.items():
        for stage, part in scorers.parts(example):
            parts[stage][part] += times
    posteriors = {WHOLE: whole} | {s: Posterior(parts[s], before.get(s, whole.model), doubt) for s in STAGES}
    scorers.models = {stage: posterior.model for stage, posterior in posteriors.items()}
    return scorers, posteriors


def _coming(account: Account) -> dict[View, float]:
    """The cases to come are taken to be like those so far, the recent ones most."""
    kept, weight = math.exp(-1 / max(100, account.cases / 5)), 1.0
    coming: dict[View, float] = defaultdict(float)
    for view in reversed(account.traffic):
        coming[view] += weight
        weight *= kept
    return coming


def _plan(evidence: Evidence, forecast: Forecast) -> Limits:
    account, budget, max_error = evidence.account, evidence.budget, evidence.budget.max_error
    totals = forecast.after(min(_MOST_AHEAD, max(_LEAST_AHEAD, account.cases)))
    closed = Limits(
        best_error=forecast.best_error,
        overspent=max(0.0, account.debt + float(totals.errors[0] - max_error * totals.cases[0])),
        calibrated=forecast.calibrated,
    )
    if not evidence.limits.threshold and not proven(evidence.trials, budget):
        return closed
    room = max_error * totals.cases - account.debt - totals.bound(budget)
    fits = (room >= 0) & (forecast.rates <= _PACE * max_error) & (forecast.shares >= SLICE / 2)
    cut = int(np.flatnonzero(fits).max(initial=0))
    if not cut and (account.debt or account.decided):
        cut = int(room.argmax())  # behind: decide only what wins the budget back
    if not cut:
        return closed
    threshold, deviation, need = float(forecast.thresholds[cut]), float(totals.deviation[cut]), 1.0
    if cut == len(room) - 1:  # all fits, so checks matter only as far as the room might prove too small
        threshold, need = max(0.5, threshold), math.exp(-max(0, room[cut]) / max(deviation, 1e-9))
    price = budget.price(threshold)
    checking = _CHECKS * math.sqrt(need * price * budget.z / (2 * max(deviation, _LEAST_DEVIATION)))
    return replace(closed, threshold=threshold, price=price, checking=checking)
