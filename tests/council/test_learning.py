"""Custom policies and trust models, and what they learn from the log."""

import random
from types import SimpleNamespace

import pytest

from folkmoot import Trust, Verdict, WeightedVote
from tests.support.councils import NO, YES, council_of, decide, item, panel


class Always:
    def __init__(self, recommendation):
        self.recommendation = recommendation

    def judge(self, hearing):
        return Verdict(recommendation=self.recommendation, automatic=True, reason="always")


class Counting(Trust):
    observed = 0

    def observe(self, change):
        self.observed += 1
        super().observe(change)


class OnlyA:
    key = "only-a"

    def score(self, agent, version, category):
        return float(agent == "a")

    def observe(self, change):
        pass

    def snapshot(self):
        return b""

    def restore(self, snapshot):
        pass


async def test_a_custom_policy_decides_but_not_without_a_quorum():
    assert (await decide(panel(YES), policy=Always("no"))).decision == "no"
    assert (await decide(panel(YES, None, None), policy=Always("no"))).verdict.reason == "no_quorum"


@pytest.mark.parametrize("recommendation", [None, "maybe", 5])
async def test_a_faulty_policy_sends_the_case_to_review(recommendation):
    case = await decide(panel(YES), policy=Always(recommendation))
    assert (case.status, case.verdict.reason) == ("review", "policy_error")


async def test_a_policy_that_returns_only_a_likeness_of_a_verdict_sends_the_case_to_review():
    policy = SimpleNamespace(judge=lambda hearing: SimpleNamespace(recommendation="yes", automatic=True))
    assert (await decide(panel(YES), policy=policy)).verdict.reason == "policy_error"


async def test_a_custom_trust_model_weighs_the_votes():
    assert (await decide(panel(NO, YES, YES), policy=WeightedVote(), trust=OnlyA())).decision == "no"


async def test_a_snapshot_equals_a_rebuild(store_path):
    chance = random.Random(1)
    async with council_of(panel(YES, NO), store=store_path) as council:
        for n in range(40):
            await council.decide(item(str(n)))
            await council.resolve(str(n), chance.choice(["yes", "no"]), reviewer="ops")
    async with council_of([], store=store_path) as reviewer:
        for n in (30, 35, 39):
            wrong = (await reviewer.get(str(n))).decision
            await reviewer.correct(str(n), "no" if wrong == "yes" else "yes", reviewer="audit")
    trust = Counting()
    async with council_of(panel(YES, NO), store=store_path, trust=trust) as council:
        restored = await council.trust()
        assert trust.observed == 3
        await council.rebuild()
        assert await council.trust() == restored
        await council.store.save_snapshot(trust.key, 100, b"damaged")
    async with council_of(panel(YES, NO), store=store_path) as council:
        assert await council.trust() == restored
