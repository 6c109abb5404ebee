"""Fit the scorer to all the labels so far, and set new thresholds. This is steps 1 to 5 for a task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from folkmoot.policies.budget.constants import (
    AHEAD_MULTIPLE,
    CASES_AHEAD,
    LEAST_ANSWERS,
    MANY_CATEGORIES,
    SAVING_CALLS_CAUTION,
    STAGES,
    TEXT_CAUTION,
)
from folkmoot.policies.budget.forecast import Forecast
from folkmoot.policies.budget.refit_result import RefitResult
from folkmoot.policies.budget.refit_schedule import Findings, RefitInput
from folkmoot.policies.budget.scoring.fitting import Fit
from folkmoot.policies.budget.scoring.stages import WHOLE_PANEL, Scorer
from folkmoot.policies.budget.threshold import Horizon, set_thresholds
from folkmoot.policies.budget.votes import Example
from folkmoot.policies.budget.warm_up import is_warmed_up


def refit(given: RefitInput) -> Findings:
    account, examples = given.account, Counter(given.examples)
    scorer, fits = _fit_stages(given, examples)
    blind_answers = sum([times for example, times in examples.items() if example.is_proof])
    if blind_answers < LEAST_ANSWERS or not account.recent:
        return scorer, RefitResult(debts=account.debts)
    # The text model keeps improving, so it is surer of new cases than it was of those that were answered.
    categories = {votes.category for votes in account.recent}
    extrapolates = account.recent[-1].text is not None and len(categories) < MANY_CATEGORIES
    forecast = Forecast(fits, scorer.stage, account, account.coming(), examples, extrapolates=extrapolates)
    ahead = min(CASES_AHEAD[1], max(CASES_AHEAD[0], AHEAD_MULTIPLE * account.cases))
    caution = (1.0 if given.costs is None else SAVING_CALLS_CAUTION) * (TEXT_CAUTION if extrapolates else 1.0)
    result = set_thresholds(forecast, given.budget, Horizon(ahead, caution))
    if given.automating or is_warmed_up([trial for _, trial in forecast.trials(given.budget)], given.budget):
        return scorer, result
    return scorer, replace(result, thresholds=())


def _fit_stages(given: RefitInput, examples: Mapping[Example, int]) -> tuple[Scorer, dict[int, Fit]]:
    before, costs, width = given.scorer.models, given.costs, given.budget.prior_width
    if costs is None:
        whole = Fit(examples, before[WHOLE_PANEL], width)
        return Scorer({WHOLE_PANEL: whole.model}), {WHOLE_PANEL: whole}
    complete = {e: times for e, times in examples.items() if all(vote.asked for vote in e.votes.agents)}
    whole = Fit(complete, before[WHOLE_PANEL], width)
    # A free agent, or one of unknown price, counts as the cheapest that has a price.
    cheapest = min(filter(None, costs.values()), default=1.0)
    worth = {
        agent: whole.model.influence(agent) * cheapest / (cost or cheapest) for agent, cost in costs.items()
    }
    scorer = Scorer(worth=worth)
    parts: dict[int, Counter[Example]] = {stage: Counter() for stage in STAGES}
    for example, times in examples.items():
        for stage, part in scorer.by_stage(example):
            parts[stage][part] += times
    fits = {WHOLE_PANEL: whole} | {s: Fit(parts[s], before.get(s, whole.model), width) for s in STAGES}
    scorer.models = {stage: fit.model for stage, fit in fits.items()}
    return scorer, fits
