"""Step 5: the threshold rule, for streams and for files.

For each limit, take the highest threshold at which the upper bound on the losses, over the decisions so far
and the cases ahead, is no more than the limit allows. A case is decided alone if it is within all of them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkmoot.policies.budget.constants import (
    COMMON_SHARE,
    COMMON_SHARE_AMONG_MANY,
    FASTEST_SPENDING,
    FEW_EXAMPLES_POWER,
    LEAST_EXAMPLES_SHARE,
    LEAST_PART,
    LEAST_SHARE_DECIDED,
    LOSSES_TO_PROTECT,
    MOST_LISTED_OPTIONS,
    NEAR_DEFAULT,
    SAFEST_SHARE,
)
from folkmoot.policies.budget.forecast import Curve, Forecast, Settled, within
from folkmoot.policies.budget.limits import Budget, Limit
from folkmoot.policies.budget.refit_result import RefitResult, Threshold
from folkmoot.policies.budget.scoring.design import Array
from folkmoot.policies.budget.spot_checks import SpotChecks


class Horizon(NamedTuple):
    """What a threshold is set for.

    Attributes:
        cases: The number of cases ahead.
        caution: A factor on the bound's margin.
        ends: No cases come after these, so all that has been saved may be spent on them.
        more_answers: Blind answers that are yet to come, to see what they would be worth.
    """

    cases: float
    caution: float = 1.0
    ends: bool = False
    more_answers: int = 0


def set_thresholds(forecast: Forecast, budget: Budget, horizon: Horizon) -> RefitResult:
    """The limits for single options come first, and the error budget is spent on what they let through."""
    options = [_threshold(forecast, budget, horizon, limit, ()) for limit in budget.option_limits]
    overall = _threshold(forecast, budget, horizon, budget.error_limit, options)
    if defaults := list(_endangered(forecast, budget, [overall, *options])):
        options += [_default_threshold(forecast, budget, horizon, limit) for limit in defaults]
        overall = _threshold(forecast, budget, horizon, budget.error_limit, options)
    thresholds = (overall, *options)
    calibration = forecast.calibration(budget.error_limit)
    order = np.argsort(forecast.cases.risk, kind="stable")
    safest = np.diff(np.minimum(forecast.coming[order].cumsum(), SAFEST_SHARE), prepend=0) / SAFEST_SHARE
    best_error = float(safest @ calibration(forecast.cases.risk[order]))
    debts = forecast.account.debts | {one.limit.name: one.overspent for one in thresholds}
    return RefitResult(
        thresholds, calibration, best_error, {name: debt for name, debt in debts.items() if debt}
    )


def _threshold(
    forecast: Forecast, budget: Budget, horizon: Horizon, limit: Limit, settled: Settled
) -> Threshold:
    curve = forecast.curve(limit, horizon.cases, settled).after(horizon.more_answers)
    debt = forecast.account.debts.get(limit.name, 0.0)
    allowed_so_far = curve.allowed[0] - horizon.cases * curve.new_allowed[0]
    overspent = max(0.0, debt + float(curve.losses[0] - allowed_so_far))

    # Until there are the examples to prove a limit for one option, its margin is wider.
    caution, missing = horizon.caution, 0
    if limit.kind != "error":
        needed, found = budget.examples_to_prove(limit), forecast.examples_of(limit)
        missing = max(0, needed - found)
        if not found or found < LEAST_EXAMPLES_SHARE * needed:
            return Threshold(limit, overspent=overspent, missing=missing)
        caution *= max(1.0, needed / found) ** FEW_EXAMPLES_POWER

    room = curve.allowed - debt - curve.bound(budget, caution)
    cut, part = _highest(curve, room, limit, horizon)
    if not cut and limit.kind != "recall" and (debt or curve.cases[0]) and not horizon.ends:
        cut, part = int(room.argmax()), 0.0  # the account is behind, so take the smallest excess
    share = float(np.interp(cut + part, np.arange(len(room)), curve.shares))
    part *= part >= LEAST_PART
    # A limit for one option may leave room for only a part of the safest cases. The error budget may not.
    if not cut and (limit.kind == "error" or not part):
        return Threshold(limit, share=share, overspent=overspent, missing=missing)
    value, deviation, need = float(curve.thresholds[cut]), float(curve.deviation[cut]), 1.0
    if cut == len(room) - 1:  # every case fits, so checks matter only as far as the room may prove too small
        value, need = (
            max(value, min(limit.rate, budget.max_error)),
            math.exp(-max(0, room[cut]) / max(deviation, 1e-9)),
        )
    checks = SpotChecks.planned(budget, limit, value, deviation, float(curve.answers[cut]), need)
    next_value = float(curve.thresholds[cut + 1]) if part else 0.0
    return Threshold(limit, value, share, checks, overspent, missing, need, next_value, part)


def _default_threshold(forecast: Forecast, budget: Budget, horizon: Horizon, limit: Limit) -> Threshold:
    """A rare option has too few cases for a tight bound, which would hold back every case for its sake.

    So the cases in which it is unlikely pass: deciding all of those would still keep within the limit.
    """
    threshold = _threshold(forecast, budget, horizon, limit, ())
    share = float(forecast.coming @ forecast.cases.loss(limit).is_option)
    return (
        threshold
        if share >= COMMON_SHARE
        else replace(threshold, value=max(threshold.value, limit.rate * share))
    )


def _highest(curve: Curve, room: Array, limit: Limit, horizon: Horizon) -> tuple[int, float]:
    """The place on the curve of the highest threshold that fits, or 0, and the part of the next that does.

    The bound is convex between two places, so a straight line between them errs on the safe side.
    """
    slack = np.array(
        [room] if horizon.ends else [room, FASTEST_SPENDING * curve.new_allowed - curve.new_losses]
    )
    fits = np.asarray((slack >= 0).all(axis=0))
    if limit.kind == "error" and not horizon.ends:
        fits &= curve.shares >= LEAST_SHARE_DECIDED
    cut = int(np.flatnonzero(fits).max(initial=0))
    if not fits[cut] or cut == len(room) - 1:
        return cut, 0.0
    here, after = slack[:, cut], slack[:, cut + 1]
    return cut, float((here[after < 0] / (here - after)[after < 0]).min())


def _endangered(forecast: Forecast, budget: Budget, settled: Settled) -> Iterator[Limit]:
    """The default limits on recall that these thresholds come near to breaking.

    An option has one if it is common, or if blind answers show that it is being lost.
    """
    shares = forecast.cases.expected(forecast.coming)
    wrong = forecast.left_out(budget.error_limit).observed > 0
    lost = forecast.answer_counts(wrong & (within(forecast.answered, settled) > 0))
    common = COMMON_SHARE if len(shares) <= MOST_LISTED_OPTIONS else COMMON_SHARE_AMONG_MANY
    watched = {option for option, share in shares.items() if share >= common}
    watched |= {option for option, count in lost.items() if count >= LOSSES_TO_PROTECT}
    decided = forecast.decidable * within(forecast.cases, settled)
    for limit in filter(None, map(budget.default_limit, sorted(watched))):
        loss = forecast.cases.loss(limit)
        coming = decided @ loss.chance > NEAR_DEFAULT * limit.rate * forecast.coming @ loss.is_option
        if coming or limit.name in forecast.account.debts:
            yield limit
