"""Drawing a sample, answering it, and all that can happen to its cases meanwhile."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from folkmoot import ConflictError, Handler, InputError, NotFoundError, Task, Vote
from folkmoot.policies.evidence import label_of
from folkmoot.store import audit
from tests.support.councils import NO, YES, council_of, item, panel, reaches
from tests.support.samples import answer_all, decided_alone


async def test_a_drawn_case_is_a_blind_review_to_people_and_stays_decided_for_programs(store_location):
    delivered = []
    handler = Handler(
        "all", delivered.append, on=("decided", "escalated", "resolved", "corrected", "expired")
    )
    async with decided_alone(30, store=store_location, handlers=[handler]) as council:
        drawn = await council.draw_sample(10, max_error=0.3)
        assert (drawn.population, len(set(drawn.case_ids)), drawn.waiting, drawn.high) == (30, 10, 10, 1)
        queue = await council.queue()
        assert {case.id for case in queue} == set(drawn.case_ids)
        for case in queue:
            shown = (case.status, case.hidden, case.decision, case.ballots, case.verdict, case.recheck)
            assert shown == ("review", True, None, (), None, None)
        assert await council.count("decided") == len(await council.cases("decided")) == 30
        wrong, *right = drawn.case_ids
        again = await council.decide(item(wrong))
        assert (again.status, again.decision) == ("decided", "yes")

        await answer_all(council, right)
        case = await council.resolve(wrong, "NO", reviewer="ana")
        assert (case.status, case.decision, case.answers, case.checks[0].blind) == (
            "decided",
            "yes",
            (),
            True,
        )
        assert label_of((await council.history(wrong))[-1])[:2] == ("no", "sample")
        with pytest.raises(ConflictError):
            await council.resolve(wrong, "yes", reviewer="ben")
        result = await council.sample(drawn.id)
        assert (result.answered, result.right, result.wrong, result.unconfirmed) == (10, 9, 1, 0)
        assert [vars(one) for one in result.to_correct] == [
            {"case_id": wrong, "decision": "yes", "answer": "no"}
        ]
        await council.drain()
        assert [one.outcome for one in delivered] == ["decided"] * 30
        assert await council.queue() == []

        await council.correct(wrong, "no", reviewer="ben")
        assert await council.sample(drawn.id) == result.replace(to_correct=())
        assert audit.verify(council.store.database, certificate=await council.certificate(drawn.id)).ok


async def test_the_masked_case_has_the_fields_of_any_blind_review():
    async with decided_alone(1) as council:
        await council.draw_sample(1)
        await council.shadow(True)
        await council.decide(item("blind"))
        own = {"id", "item", "created_at", "updated_at"}
        drawn, ordinary = [case.model_dump(exclude=own) for case in await council.queue()]
        assert drawn == ordinary


async def test_whatever_is_not_a_blind_answer_counts_against_it(store_location):
    async with decided_alone(9, store=store_location) as council:
        await council.erase("0")
        await council.correct("1", "no", reviewer="ben")
        drawn = await council.draw_sample(50)
        assert (drawn.size, drawn.waiting, drawn.wrong) == (9, 8, 1)
        await council.erase("2")
        assert (await council.expire("3")).status == "decided"
        assert (await council.reveal("4")).for_reviewer().ballots
        await council.correct("5", "yes", reviewer="ana")  # so she has seen its votes
        await council.report_outcome("6", "no")
        for refused in (council.cancel, council.retry):
            with pytest.raises(ConflictError, match="queued only to check"):
                await refused("7")
        await council.rejudge()
        await answer_all(council, "145678")
        await council.erase("8")
        result = await council.sample(drawn.id)
        assert (result.answered, result.right, result.wrong, result.unconfirmed) == (4, 2, 2, 5)
        assert (result.low, result.high, result.waiting) == (2 / 9, 7 / 9, 0)
        assert ("6", "no") in [(one.case_id, one.answer) for one in result.to_correct]
        assert audit.verify(council.store.database, certificate=await council.certificate(drawn.id)).ok


async def test_a_correction_cannot_take_back_an_error_that_a_blind_answer_found():
    async with decided_alone(1) as council:
        drawn = await council.draw_sample(1)
        await council.resolve("0", "no", reviewer="ana")
        await council.correct("0", "yes", reviewer="ben")
        result = await council.sample(drawn.id)
        assert (result.wrong, result.to_correct) == (1, ())


async def test_a_case_may_be_in_several_samples():
    async with decided_alone(2) as council:
        first, second = await council.draw_sample(2), await council.draw_sample(2)
        assert len(await council.queue()) == 2
        assert (await council.close_sample(first.id)).waiting == 2  # the second still needs them
        await council.resolve("0", "no", reviewer="ana")
        await council.resolve("1", "yes", reviewer="ana")
        third = await council.draw_sample(2)
        await answer_all(council, third.case_ids)
        found = [(one.id, one.right, one.wrong, one.unconfirmed) for one in await council.samples()]
        assert found == [(third.id, 1, 0, 1), (second.id, 1, 1, 0), (first.id, 1, 1, 0)]


async def test_closing_a_sample_empties_the_queue_and_expiry_leaves_it_alone():
    async with decided_alone(3, expire_after=0.01) as council:
        drawn = await council.draw_sample(3)
        await council.shadow(True)
        await council.decide(item("late"))
        await reaches(council, "late", "expired")
        await answer_all(council, "0")
        assert (await council.sample(drawn.id)).waiting == 2
        closed = await council.close_sample(drawn.id)
        assert (closed.waiting, closed.unconfirmed, await council.queue()) == (0, 2, [])


async def test_the_population_is_the_period_s_live_cases_that_were_decided_alone():
    agents = panel(YES, {"split": NO, **dict.fromkeys(["history", "early", "late", "tasked"], YES)})
    async with council_of(agents, tasks=[Task("triage", options=["yes", "no"])]) as council:
        await council.learn([(item("history"), "yes")])
        await council.decide(item("early"))
        middle = datetime.now(UTC)
        await council.decide(item("late"))
        await council.decide(item("tasked", task="triage"))
        await council.decide(item("split"))
        await council.resolve("split", "yes", reviewer="ana")

        async def drawn(**scope):
            return set((await council.draw_sample(10, **scope)).case_ids)

        assert await drawn() == await drawn(until=middle.date() + timedelta(1)) == {"early", "late", "tasked"}
        assert await drawn(until=middle) == {"early"}
        assert await drawn(since=middle.isoformat()) == {"late", "tasked"}
        assert await drawn(task="triage") == {"tasked"}
        everything, _, early, late, tasked = reversed(await council.samples())
        others = [one.id for one in (await council.certificate(early.id)).others]
        assert everything.id in others
        assert tasked.id in others
        assert late.id not in others
        for bad in (
            {"until": "2001-01-01"},
            {"run": "none"},
            {"since": "May"},
            {"max_error": 5},
            {"task": "x"},
        ):
            with pytest.raises(InputError):
                await drawn(**bad)
        with pytest.raises(NotFoundError):
            await council.sample("s-0")


async def test_a_run_s_sample_covers_each_row_s_newest_case_and_changes_no_output():
    async with council_of(panel(YES, YES)) as council:
        await council.decide(item("live"))
        rows = [item(str(number), f"Row {number}.") for number in range(5)]
        await council.run("file").decide(rows)
        await council.run("file").decide([item("0", "An edited row."), *rows[1:]])
        drawn = await council.draw_sample(10, run="file")
        assert set(drawn.case_ids) == {"file~2:0", "file:1", "file:2", "file:3", "file:4"}
        await answer_all(council, drawn.case_ids[1:], "no")
        summary = await council.run("file").decide([item("0", "An edited row."), *rows[1:]])
        assert (summary.decided, summary.queued) == (5, 0)
        assert (await council.draw_sample(10)).case_ids == ("live",)
        assert audit.verify(council.store.database, certificate=await council.certificate(drawn.id)).ok


async def test_open_answers_are_compared_as_usual_and_survive_erasure():
    async with council_of(panel(Vote("Paris"))) as council:
        await asyncio.gather(*[council.decide(item(id, options=None)) for id in "ab"])
        drawn = await council.draw_sample(2)
        await council.resolve("a", "paris.", reviewer="ana")
        await council.resolve("b", "Lyon", reviewer="ana", note="A private note.")
        await asyncio.gather(*map(council.erase, "ab"))
        result = await council.sample(drawn.id)
        assert (result.right, result.wrong, result.to_correct) == (1, 1, ())
        exported = b"".join(audit.export(council.store.database, content=True))
        assert b"Lyon" not in exported
        assert b"private note" not in exported


async def test_the_same_seed_draws_the_same_cases_and_two_draws_at_once_do_no_harm():
    async def drawn(seed):
        async with decided_alone(40, seed=seed) as council:
            one, _ = await asyncio.gather(council.draw_sample(5), council.draw_sample(5))
            assert audit.verify(council.store.database, certificate=await council.certificate(one.id)).ok
            return sorted((await council.sample(one.id)).case_ids)

    assert await drawn(1) == await drawn(1) != await drawn(2)
