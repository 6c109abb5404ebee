import asyncio
import random

import pytest

from folkmoot import Council, ErrorBudget, FunctionAgent, Item, Rule, Unanimous, Verdict, Vote
from folkmoot.facade.claims import ReviewClaims
from folkmoot.store import audit

OPTIONS = ["ok", "spam"]


def item(n):
    return Item(str(n), f"secret text {n}", OPTIONS)


def truth(id):
    return OPTIONS[int(id) % 2]


def agent(name, version="1", wrong=0.03, seen=None):
    async def vote(item):
        if seen is not None:
            seen.append(item)
        missed = random.Random(f"{name}{version}{item.id}").random() < wrong
        return Vote(OPTIONS[(int(item.id) + missed) % 2], reasoning=f"because of {item.text}")

    return FunctionAgent(name, vote, version=version)


async def test_only_a_new_version_is_asked_once_and_its_votes_earn_trust_and_can_be_erased(
    store_location, tmp_path
):
    store, old, new = store_location, [], []
    async with Council(
        [agent("a", wrong=1), agent("b", wrong=0)], policy=Unanimous(), store=store
    ) as council:
        for n in range(12):
            await council.decide(item(n))
        for n in range(10):
            await council.resolve(str(n), truth(n), reviewer="ana")
        await council.erase("9")
        assert (await council.qualify()).tasks == ()
    agents = [agent("a", "2", 0, new), agent("b", seen=old)]
    async with Council(agents, policy=Unanimous(), store=store) as council:
        before, report = await council.get("3"), await council.report()
        first, second = await council.qualify(), await council.qualify()
        assert (old, sorted(new, key=lambda one: one.id)) == ([], [item(n) for n in range(9)])
        assert (first.tasks, second.calls) == (second.tasks, 0)
        (compared,) = first.tasks[0].agents
        assert (compared.old.right, compared.new.right, len(compared.changed)) == (0, 9, 9)
        assert compared.new.low == pytest.approx(0.025 ** (1 / 9))
        after = await council.get("3")
        assert (after.ballots, after.decision) == (before.ballots, before.decision)
        assert (await council.report()).statuses == report.statuses
        await council.erase("3")
        trust = await council.trust()
        assert trust["a"] == pytest.approx(1 - 0.5 * 0.9**9)
        await council.rebuild()
        assert await council.trust() == trust
        assert audit.verify(council.store.database).ok
    assert b"secret text 3" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


async def test_a_worse_version_is_forecast_to_decide_less(tmp_path):
    def council(*agents):
        return Council(agents, policy=ErrorBudget(0.05, learn_text=False), store=tmp_path / "s.db", seed=1)

    async with council(agent("a", wrong=0.01)) as first:
        await first.learn([(item(n), truth(n)) for n in range(200)])
    async with council(agent("a", "2", wrong=0.3)) as second:
        (compared,) = (await second.qualify()).tasks
        assert compared.share_before > 0.8 > 0.1 > compared.share_after
        assert (await second.decide(item(200))).status == "review"


class Switch:
    """Sends everything to review, half of it blind, until it is sure."""

    sure = False

    def judge(self, hearing):
        position = hearing.ballots[0].position
        if self.sure:
            return Verdict(recommendation=position, automatic=True, reason="sure", check_chance=0.2)
        return Verdict(recommendation=position, reason="unsure", blind_chance=0.5)


async def test_rejudge_holds_back_blind_checks_at_their_recorded_chance_and_never_erodes_them(store_location):
    policy, told = Switch(), []
    async with Council([agent("a")], policy=policy, store=store_location, seed=1) as council:
        await asyncio.gather(*[council.decide(item(n)) for n in range(300)])
        for outcome in ("decided", "escalated"):
            council.on(outcome, told.append)
        policy.sure = True
        both = await asyncio.gather(council.rejudge(), council.rejudge())
        checks = await council.cases("review", limit=500)
        assert len(checks) == sum(done.checks for done in both) == pytest.approx(60, abs=20)
        assert {(c.blind, c.verdict.reason, c.verdict.check_chance) for c in checks} == {
            (True, "spot_check", 0.2)
        }
        assert len(told) == len({case.id for case in told}) == 300 - len(checks)
        assert {(case.status, case.verdict.check_chance) for case in told} == {("decided", 0.2)}
        again = await council.rejudge()
        assert (again.decided, again.checks) == (0, 0)
        assert audit.verify(council.store.database).ok


async def test_rejudge_leaves_guarded_and_claimed_cases_and_a_runs_rows():
    policy, rule = Switch(), Rule("first", lambda item: item.id == "0")
    async with Council([agent("a")], policy=policy, rules=[rule], store=":memory:", seed=1) as council:
        for n in range(20):
            await council.decide(item(n))
        await ReviewClaims(council, council.store.database).claim("1", "ana")
        row = await (await council._open()).runner.decide(item(20), run="file")
        policy.sure = True
        await council.shadow(True)
        assert (await council.rejudge()).decided == 0
        await council.shadow(False)
        await council.rejudge()
        left = {case.id for case in await council.cases("review") if case.verdict.reason != "spot_check"}
        assert left == {"0", "1", row.id}


async def test_a_revealed_case_is_never_a_check_and_claims_no_chance_of_one():
    policy = Switch()
    async with Council([agent("a")], policy=policy, store=":memory:", seed=1) as council:
        cases = [await council.decide(item(n)) for n in range(60)]
        revealed = [(await council.reveal(case.id)).id for case in cases if case.blind]
        policy.sure = True
        assert (await council.rejudge()).checks == (await council.rejudge()).decided == 0
        after = [await council.get(id) for id in revealed]
        assert {(case.status, case.verdict.check_chance) for case in after} == {("decided", 0), ("review", 0)}


async def test_the_config_key_rejudges_continuously(tmp_path):
    (tmp_path / "folkmoot.toml").write_text("rejudge = true\nseed = 1")
    policy, decided = Switch(), asyncio.Event()

    async def note(case):
        decided.set()

    async with Council.from_config(tmp_path / "folkmoot.toml", agents=[agent("a")], policy=policy) as council:
        council.on("decided", note)
        cases = [await council.decide(item(n)) for n in range(6)]
        policy.sure = True
        await council.resolve(cases[0].id, "ok", reviewer="ana")
        await asyncio.wait_for(decided.wait(), 60)
    assert {case.status for case in cases} == {"review"}
