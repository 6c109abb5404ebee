"""Tests on blind answers that rest on no model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from folkmoot.policies.budget.account import Budget

# No probability is stated, and nothing is decided alone, on fewer blind answers than this.
LEAST_ANSWERS = 15
# The least share of the cases that counts as "the safest".
SLICE = 0.1
# A budget is not called out of reach on fewer blind answers than this.
_ANSWERS_TO_GIVE_UP = 200


class Trial(NamedTuple):
    """A risk that was stated before the blind answer came, and whether the best option was then wrong."""

    risk: float
    wrong: bool


def rules_out(errors: npt.ArrayLike, answers: npt.ArrayLike, rate: float, level: float) -> bool:
    """An exact binomial test: would so few errors be this unlikely, in any sample given, at that rate?"""
    from scipy.special import bdtr

    return bool(np.min(bdtr(np.asarray(errors), np.asarray(answers), rate)) <= level)


def proven(trials: Iterable[Trial], budget: Budget) -> bool:
    """Whether the answers that were forecast to be safest beat the budget on their own count.

    An overspend can be won back only if some cases are safer than the budget, so this comes before any
    automation. The test is repeated as answers arrive, so it grows stricter.
    """
    ordered = sorted(trials)
    if len(ordered) < LEAST_ANSWERS:
        return False
    risks, wrong = np.array(ordered).T
    answers = np.arange(1, len(risks) + 1)
    # A cut between equal forecasts would sort them by their answers.
    cuts = (np.diff(risks, append=2) > 0) & (answers >= SLICE * len(risks))
    level = (1 - budget.confidence) * min(1, (1000 / len(risks)) ** 0.5)
    return rules_out(wrong.cumsum().astype(int)[cuts], answers[cuts], budget.max_error, level)


def out_of_reach(answers: int, best_error: float, budget: Budget) -> bool:
    """`best_error` is the error rate to expect from the safest slice of the cases."""
    return answers >= _ANSWERS_TO_GIVE_UP and best_error > budget.max_error
