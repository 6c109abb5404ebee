"""With save_calls: which of a run's rows get votes, and how the others are scored by their text alone.

A random pilot gets votes first. Once some of it has been answered, the rows whose text leaves doubt get
theirs, in waves, and the text model learns from each wave. The others share one account and one bound with
the voted rows, but have a scorer of their own and a test of their own to pass.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection

from folkmoot.policies.budget.constants import HOPED_THRESHOLD_MULTIPLE
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.scoring.stages import WHOLE_PANEL
from folkmoot.policies.budget.votes import Example, Votes

TEXT_ALONE = 0
# The pilot's share of the rows, and its least and greatest size. The text model learns from no more.
PILOT_SHARE, PILOT_RANGE = 0.15, (500, 2500)
LEAST_WAVE = 200


def most_doubt(budget: Budget) -> float:
    """Above this, a row is unlikely to be within the threshold on its text alone, so it gets its votes."""
    return HOPED_THRESHOLD_MULTIPLE * budget.max_error


def wave_size(doubtful: int, voted: int) -> int:
    """At most half of the doubtful rows, since what the text model learns from them may settle the others."""
    return max(LEAST_WAVE, min(doubtful // 2, voted))


def pilot_share(rows: int) -> float:
    return min(max(PILOT_SHARE * rows, PILOT_RANGE[0]), PILOT_RANGE[1]) / max(rows, 1)


def stage_of(votes: Votes) -> int:
    return WHOLE_PANEL if any(vote.asked for vote in votes.agents) else TEXT_ALONE


def text_doubt(votes: Votes) -> float:
    """The text model's own chance that its best option is wrong. It owes nothing to this row's answer."""
    if votes.text is None or votes.options is None:
        return math.inf
    listed, each_other = votes.text
    unlisted = (len(votes.options) - len(listed)) * math.exp(each_other)
    return unlisted + sum([math.exp(score) for _, score in listed[1:]])


def by_stage(
    examples: Counter[Example], drawn: Collection[Example], budget: Budget
) -> tuple[dict[int, Counter[Example]], Counter[Example]]:
    """The examples that each stage learns from, and those that test both stages, where each counts once.

    `drawn` are the answers that are a plain random sample. Only those can stand for rows without votes, with
    their own votes masked: the other voted rows were chosen for a person because of their votes.
    """
    whole = Counter({one: n for one, n in examples.items() if stage_of(one.votes) == WHOLE_PANEL})
    alone, tests = examples - whole, examples.copy()
    for example, times in (Counter(drawn) & whole).items():
        if example.votes.text:
            unasked = [v._replace(choice=None, confidence=None, asked=False) for v in example.votes.agents]
            masked = example._replace(votes=example.votes._replace(agents=tuple(unasked)))
            alone[masked] += times
            if text_doubt(example.votes) <= most_doubt(budget):
                tests[example] -= times
                tests[masked] += times
    return {WHOLE_PANEL: whole, TEXT_ALONE: alone}, +tests
