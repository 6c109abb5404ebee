import asyncio
import gc

import pytest

from folkmoot import ErrorBudget, Item, Verdict
from folkmoot.agents.protocol import Seat
from folkmoot.batch import Run
from folkmoot.operations.base import runtime_of
from folkmoot.replay.simulation import simulate
from folkmoot.text.excerpt import Excerpt
from tests.support.councils import council_of, until
from tests.support.texts import OPTIONS, noisy_panel, stream

PAIRS = stream(900)
PROBE = PAIRS[-1][0]


def council(policy=None, agents=None, **options):
    return council_of(agents or noisy_panel(PAIRS), policy=policy or ErrorBudget(0.05), **options)


async def scores(council, item=PROBE):
    runtime = await runtime_of(council)
    await runtime.recorder.learning.catch_up()
    return await runtime.runner.text.scores(item)


async def test_reading_the_text_decides_more_cases_alone():
    async with council() as reading, council(ErrorBudget(0.05, learn_text=False)) as not_reading:
        with_text, without = await simulate(reading, PAIRS), await simulate(not_reading, PAIRS)
        assert await scores(not_reading) is None
    assert with_text.decided > without.decided + 90


async def test_scores_are_hidden_in_a_blind_review_and_outlive_an_erasure():
    async with council(shadow=True) as one:
        await simulate(one, PAIRS[:100])
        item, truth = PAIRS[100]
        case = await one.decide(item)
        assert case.blind
        assert case.for_reviewer().text_scores is None
        logged = (await one.resolve(item.id, truth, reviewer="ops")).text_scores
        assert logged.keys() == set(OPTIONS)
        await one.erase(item.id)
        assert (await one.get(item.id)).text_scores == logged


async def test_every_process_has_the_same_model_also_after_an_erasure(tmp_path):
    store = tmp_path / "cases.db"
    async with council(store=store) as first, council(store=store) as second:
        await simulate(first, PAIRS[:200])
        before = await scores(first)
        assert before
        assert await scores(second) == before
        await first.erase("3")
        after = await scores(first)
        assert after != before
        assert await scores(second) == after
    async with council(store=store) as later:
        assert await scores(later) == after
        await later.rebuild()
        assert await scores(later) == after


async def test_an_erased_text_leaves_memory_and_disk_even_in_an_idle_process(tmp_path):
    def remembered():
        gc.collect()
        return any(isinstance(one, Excerpt) and "zebra" in one.text for one in gc.get_objects())

    store = tmp_path / "cases.db"
    async with council(store=store) as first, council(store=store) as idle:
        await simulate(first, [(Item("0", "zebra crossing", OPTIONS), "yes"), *PAIRS[1:100]])
        learner = (await runtime_of(idle)).runner.text
        assert await scores(idle)
        assert "0" in await learner.answered("")
        assert b"zebra" not in learner.snapshot()
        await first.erase("0")

        async def forgotten():
            return "0" not in await learner.answered("")

        await until(forgotten)
        await asyncio.gather(scores(first), scores(idle))
        assert not remembered()
    assert not any(b"zebra" in path.read_bytes() for path in tmp_path.iterdir())


async def test_tasks_do_not_share_a_model():
    async with council() as one:
        await simulate(one, PAIRS[:100])
        assert await scores(one)
        assert await scores(one, PROBE.replace(task="other")) is None


class TextAlone:
    """Asks nobody once there are text scores."""

    learn_text = asks_in_turn = True

    def ask_next(self, hearing):
        return [] if hearing.text_scores else [ballot.agent for ballot in hearing.ballots]

    def judge(self, hearing):
        if not (scores := hearing.text_scores):
            return Verdict(reason="unsure")
        return Verdict(recommendation=max(scores, key=scores.get), automatic=True, reason="text")


@pytest.mark.parametrize(("quorum", "veto", "asked"), [(None, (), 0), (2, (), 2), (None, OPTIONS, 1)])
async def test_a_case_needs_no_agent_unless_a_guard_asks_for_one(quorum, veto, asked):
    first, *others = noisy_panel(PAIRS)
    first.seat = Seat(veto=veto)
    async with council(TextAlone(), [first, *others], quorum=quorum) as one:
        await simulate(one, PAIRS[:150])
        case = await one.decide(PROBE)
    assert sum(ballot.state != "skipped" for ballot in case.ballots) == asked
    assert veto or case.status == "decided"


async def test_a_run_needs_fewer_answers_with_the_text():
    async def answers(policy):
        async with council(policy) as one:
            run = Run(one, "file")
            summary = await run.decide([item for item, _ in PAIRS])
            while queue := await run.queue():
                for case in queue:
                    assert case.text_scores is None
                    await one.resolve(case.id, PAIRS[int(case.id.rpartition(":")[2])][1], reviewer="ops")
                summary = await run.next_round()
        return summary.resolved

    assert await answers(ErrorBudget(0.05)) < await answers(ErrorBudget(0.05, learn_text=False)) - 90
