"""Each bound holds as often as it says. All data here is simulated."""

import random
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest

from folkmoot import ErrorBudget
from folkmoot.estimators.exact import budget_status, hypergeometric_bounds
from folkmoot.events import Draw
from folkmoot.proof.drawing import Lottery
from tests.support.samples import decided_alone

CONFIDENCE = ErrorBudget(0.05).confidence
# Three standard errors of a share near 90% in 1,000 trials.
SLACK = 0.03


@pytest.mark.parametrize(("wrong", "skipped"), [(30, 0), (100, 0), (200, 0), (100, 0.5)])
def test_both_bounds_hold_in_1000_samples_even_if_reviewers_skip_the_wrong_cases(wrong, skipped):
    chance = np.random.default_rng(wrong)
    drawn = chance.hypergeometric(wrong, 2000 - wrong, 200, 1000)
    unanswered = chance.binomial(drawn, skipped)
    held = np.zeros(2)
    for (hits, missing), times in Counter(zip(drawn - unanswered, unanswered, strict=True)).items():
        low, high = hypergeometric_bounds(hits, 200, 2000, CONFIDENCE, unanswered=missing)
        held += times * np.array([low <= wrong / 2000, wrong / 2000 <= high])
    assert min(held) / 1000 >= CONFIDENCE - SLACK


def test_200_answers_prove_5_percent_about_9_times_in_10_when_the_error_is_1_5_percent():
    found = Counter(np.random.default_rng(0).hypergeometric(300, 19_700, 200, 1000))
    status = {
        hits: budget_status(hypergeometric_bounds(hits, 200, 20_000, CONFIDENCE), 0.05) for hits in found
    }
    assert sum(times for hits, times in found.items() if status[hits] == "kept") >= 880


def test_every_case_is_as_likely_to_be_drawn():
    times, at = Counter(), datetime.now(UTC).isoformat()
    for seed in range(1000):
        lottery = Lottery(Draw(id="s", size=5, population=0, as_of=0, seed=str(seed), confidence=0.9))
        for kind in ("submitted", "decided"):
            for number in range(20):
                lottery.observe({"kind": kind, "case_id": str(number), "at": at, "item": {}})
        times.update(lottery.finish()[1])
    assert len(times) == 20
    assert all(200 < count < 300 for count in times.values())


async def test_through_a_council_no_mishap_makes_a_bound_tighter_than_the_truth_would():
    """So each sample's bounds hold at least as often as those of a fully answered one."""
    chance = random.Random(0)
    truths = {str(number): "no" if chance.random() < 0.2 else "yes" for number in range(100)}
    async with decided_alone(100) as council:
        for _ in range(8):
            drawn = await council.draw_sample(25)
            for case in await council.queue():
                id, truth, mishap = case.id, truths[case.id], chance.randrange(12)
                if mishap < 3:
                    await (council.expire, council.reveal, council.erase)[mishap](id)
                elif mishap == 3:
                    await council.correct(id, truth, reviewer="ben")
                elif mishap == 4:
                    await council.report_outcome(id, truth)
                if mishap in (1, 3, 4) or mishap > 5:  # people who see the votes adopt them
                    seen = (await council.get(id)).votes_seen
                    await council.resolve(id, "yes" if seen else truth, reviewer="ana")
            result = await council.sample(drawn.id)
            wrong = sum(truths[id] == "no" for id in drawn.case_ids)
            ideal = hypergeometric_bounds(wrong, 25, 100, result.confidence)
            assert (len(drawn.case_ids), result.population) == (25, 100)
            assert result.low <= ideal.low <= ideal.high <= result.high
