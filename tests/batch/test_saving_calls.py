"""A run with save_calls pays only for the votes that it needs. All rows here are simulated."""

import random
from collections import Counter

import pytest

from folkmoot import Council, ErrorBudget, FunctionAgent, Item, Rule
from folkmoot.batch import Run
from folkmoot.policies.budget import file_text
from folkmoot.store.audit import verify

OPTIONS = ("billing", "delivery", "returns")


@pytest.fixture(autouse=True)
def small_pilot(monkeypatch):
    monkeypatch.setattr(file_text, "PILOT_RANGE", (150, 300))


class File:
    """In the share `telling` of the rows, some words point to a topic, which is nearly always the answer."""

    def __init__(self, seed, rows=700, telling=0.7, misleading=0.02):
        luck = random.Random(seed)
        self.seed, self.calls, self.truth, self.items = seed, Counter(), {}, []
        for n in range(rows):
            truth, words = luck.choice(OPTIONS), [f"word{luck.randrange(300)}" for _ in range(4)]
            if luck.random() < telling:
                topic = luck.choice(OPTIONS) if luck.random() < misleading else truth
                words += [f"{topic}{luck.randrange(4)}" for _ in range(3)]
            self.items.append(Item(str(n), " ".join(words), OPTIONS))
            self.truth[f"r:{n}"] = truth

    def agent(self, name):
        async def vote(item):
            self.calls[item.id, name] += 1
            luck = random.Random(f"{self.seed} {name} {item.id}")
            return self.truth[item.id] if luck.random() < 0.8 else luck.choice(OPTIONS)

        return FunctionAgent(name, vote, call_price=0.01)

    def council(self, store=":memory:", agents="abc", save_calls=True, **more):
        policy = ErrorBudget(0.1, save_calls=save_calls)
        return Council(list(map(self.agent, agents)), policy=policy, store=store, seed=self.seed, **more)

    async def answer(self, council, run):
        for case in (queue := await run.queue()):
            await council.resolve(case.id, self.truth[case.id], reviewer="ops")
        return len(queue)

    async def finish(self, council, **limits):
        run = Run(council, "r", **limits)
        summary = await run.decide(self.items)
        while await self.answer(council, run):
            summary = await run.next_round()
        assert set(self.calls.values()) == {1}
        return run, summary

    def error(self, run):
        wrong = [
            result.decision != self.truth[id] for id, result in run.results() if result.status == "decided"
        ]
        return sum(wrong) / len(wrong)

    @property
    def voted(self):
        return {id for id, _ in self.calls}


@pytest.mark.parametrize("seed", range(2))
async def test_rows_that_their_text_settles_cost_no_call(seed):
    file = File(seed)
    async with file.council() as council:
        run, summary = await file.finish(council)
    assert summary.decided + summary.resolved == 700 and summary.decided > 450
    assert len(file.voted) < 550
    assert file.error(run) <= 0.1


async def test_where_the_text_says_nothing_every_row_is_voted_on():
    file = File(0, rows=400, telling=0)
    async with file.council() as council:
        _, summary = await file.finish(council)
    assert len(file.voted) == summary.decided + summary.resolved == 400


async def test_a_round_without_the_agents_waits_for_a_restart_and_no_vote_is_paid_twice(tmp_path):
    file, store = File(0), tmp_path / "a.db"
    async with file.council(store) as council:
        run = Run(council, "r")
        await run.decide(file.items)
        pilot = len(file.voted)
        assert (await run.estimate(file.items)).calls == 3 * (700 - pilot) > 1500
        await file.answer(council, run)
    async with file.council(store, agents="") as council:
        summary = await council.next_round("r")
        assert "need votes" in summary.stopped and (summary.decided, len(file.voted)) == (0, pilot)
    async with file.council(store) as council:
        _, summary = await file.finish(council)
        assert verify(council.store.database).ok
    assert summary.decided + summary.resolved == 700 > len(file.voted) and not summary.stopped


async def test_a_final_round_gets_the_votes_that_it_needs():
    file = File(1)
    async with file.council() as council:
        run, summary = await file.finish(council, reviews=80)
    assert summary.resolved <= 80 and summary.decided > 300 and file.error(run) <= 0.1
    assert {id for id, result in run.results() if result.status == "review"} <= file.voted


async def test_the_spend_cap_holds_in_later_rounds_and_a_higher_one_finishes():
    file = File(0)
    async with file.council() as council:
        _, summary = await file.finish(council, max_cost=6)
        assert len(file.calls) <= 600 and "spend cap" in summary.stopped
        _, summary = await file.finish(council, max_cost="unlimited")
    assert summary.decided + summary.resolved == 700


@pytest.mark.parametrize(
    "change", [{"quorum": 2}, {"save_calls": False}, {"rules": [Rule("all", lambda item: True)]}]
)
async def test_waiting_rows_get_their_votes_once_a_setting_needs_them(change, tmp_path):
    file = File(0, rows=250)
    for settings in ({}, change):
        assert len(file.voted) < 250
        async with file.council(tmp_path / "a.db", **settings) as council:
            await Run(council, "r").decide(file.items)
    assert len(file.calls) == file.calls.total() == 750


@pytest.mark.postgres
async def test_calls_are_saved_on_postgresql_too(postgres_url):
    file = File(0, rows=300, telling=1)
    async with file.council(postgres_url) as council:
        _, summary = await file.finish(council)
        assert verify(council.store.database).ok
    assert summary.decided + summary.resolved == 300 > len(file.voted)
