"""How many answers a run will take, guessed before the first one from how often its agents agree.

Votes cannot show how often the agents are wrong together, so the guess is a range. It plans nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.scoring.design import Places
from folkmoot.policies.budget.votes import Votes

# Rules of thumb for each end of the range. A row on which all agree is wrong at this multiple of the mean
# dissent, which is the share of votes against the most popular choice. Its own dissent adds to that.
_WRONG_TOGETHER, _WRONG_BY_DISSENT = (0.2, 1.0), (0.6, 1.2)
# The answers that go to measuring, in first rounds.
_SAMPLES = (1, 3)


def answers_range(
    kinds: Sequence[Votes], kind_of: Places, rows: int, first_round: int, budget: Budget
) -> tuple[int, int]:
    """For a file of `rows` that are like these. `kind_of` has the place in `kinds` of each row with votes."""
    dissent = np.sort(np.array([_dissent(votes.choices) for votes in kinds])[kind_of])
    # A lone agent never dissents, so its votes say nothing of the errors.
    has_panel = any(len(votes.choices) > 1 for votes in kinds)
    ends = []
    for together, by_dissent, samples in zip(_WRONG_TOGETHER, _WRONG_BY_DISSENT, _SAMPLES, strict=True):
        over_budget = np.cumsum(together * dissent.mean() + by_dissent * dissent - budget.max_error)
        alone = float(np.mean(over_budget <= 0))
        ends.append(min(rows, round(rows * (1 - alone)) + samples * first_round))
    return ends[0], ends[1] if has_panel else rows


def _dissent(choices: list[str]) -> float:
    return 1 - max(map(choices.count, choices)) / len(choices) if choices else 1.0
