"""Step 3: decide nothing alone until blind answers show that the safest cases beat the budget.

Errors over the budget can be won back only if some cases are safer than it allows, so this test comes
before any automation. It is a binomial test. The scorer only puts the answers in order, each by a fit
that has not seen it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from folkmoot.policies.budget.constants import (
    ANSWERS_TO_GIVE_UP,
    LEAST_ANSWERS,
    SAFEST_SHARE,
    STRICTER_AFTER_ANSWERS,
)
from folkmoot.policies.budget.limits import Budget


class Trial(NamedTuple):
    """A risk that was stated without knowing the blind answer, and whether the best choice was wrong."""

    risk: float
    wrong: bool


def is_warmed_up(trials: Iterable[Trial], budget: Budget) -> bool:
    """Whether, for some n, the n safest trials have k errors with P(Binomial(n, max_error) <= k) small."""
    from scipy.special import bdtr  # slow to import

    ordered = sorted(trials)
    if len(ordered) < LEAST_ANSWERS:
        return False
    risks, wrong = np.array(ordered).T
    answers = np.arange(1, len(risks) + 1)
    # A cut between equal risks would sort those trials by their answers.
    cuts = (np.diff(risks, append=2) > 0) & (answers >= SAFEST_SHARE * len(risks))
    level = (1 - budget.confidence) * min(1, (STRICTER_AFTER_ANSWERS / len(risks)) ** 0.5)
    return bool(bdtr(wrong.cumsum().astype(int)[cuts], answers[cuts], budget.max_error).min() <= level)


def fewest_answers(budget: Budget) -> int:
    """The length of a warm-up in which no answer differs from the panel's."""
    return max(LEAST_ANSWERS, budget.examples_to_prove(budget.error_limit))


def is_out_of_reach(answers: int, best_error: float, budget: Budget) -> bool:
    """`best_error` is the error rate to expect from the safest tenth of the cases."""
    return answers >= ANSWERS_TO_GIVE_UP and best_error > budget.max_error
