"""What people do to a case."""

import asyncio
import weakref

import pytest

from folkmoot import AgentError, ConflictError, InputError, Unanimous
from folkmoot.operations import runtime
from folkmoot.store.sql import SqlStore
from tests.support.councils import DOWN, NO, YES, HeldAgent, council_of, item, panel, reaches

UNTOUCHED = {"a": 0.5, "b": 0.5}


@pytest.fixture
async def council(store_path):
    """Case 1 is in review."""
    async with council_of(panel(YES, NO), store=store_path) as council:
        await council.decide(item())
        yield council


async def test_two_reviewers_answer_at_once(council):
    answers = [council.resolve("1", "yes", reviewer="first"), council.resolve("1", "no", reviewer="second")]
    won, lost = await asyncio.gather(*answers, return_exceptions=True)
    assert (won.status, won.decision) == ("resolved", "yes")
    assert isinstance(lost, ConflictError)
    assert "'yes' by first" in str(lost)
    assert await council.trust() == pytest.approx({"a": 0.55, "b": 0.45})


@pytest.mark.parametrize(("decision", "reviewer"), [("maybe", "ops"), (None, "ops"), ("yes", "")])
async def test_a_bad_answer_leaves_the_review_open(council, decision, reviewer):
    with pytest.raises(InputError):
        await council.resolve("1", decision, reviewer=reviewer)
    assert (await council.resolve("1", " YES ", reviewer="ops")).decision == "yes"


async def test_a_correction_keeps_both_answers_and_counts_the_last(council):
    await council.resolve("1", "yes", reviewer="ops")
    case = await council.correct("1", "no", reviewer="audit")
    assert (case.decision, [answer.decision for answer in case.answers]) == ("no", ["yes", "no"])
    assert await council.trust() == pytest.approx({"a": 0.45, "b": 0.55})


async def test_an_automatic_decision_is_corrected_not_resolved():
    async with council_of(panel(YES)) as council:
        await council.decide(item())
        with pytest.raises(ConflictError, match="correct it"):
            await council.resolve("1", "no", reviewer="ops")
        assert (await council.correct("1", "no", reviewer="ops")).decision == "no"


@pytest.mark.parametrize(("step", "status"), [("cancel", "cancelled"), ("expire", "expired")])
async def test_closing_a_review_is_never_a_label(council, step, status):
    case = await getattr(council, step)("1")
    assert (case.status, case.decision) == (status, None)
    assert await getattr(council, step)("1") == await council.decide(item()) == case
    with pytest.raises(ConflictError, match=status):
        await council.resolve("1", "yes", reviewer="ops")
    assert (await council.queue(), await council.trust()) == ([], UNTOUCHED)


@pytest.mark.parametrize(("seconds", "status"), [(0.001, "expired"), (3600, "review")])
async def test_reviews_expire_after_their_time(council, store_path, seconds, status):
    await asyncio.sleep(0.002)
    async with council_of([], store=store_path, expire_after=seconds) as other:
        await reaches(other, "1", status)
    assert ((await council.get("1")).status, await council.trust()) == (status, UNTOUCHED)


async def test_the_queue_puts_the_urgent_first(council):
    await council.decide(item("2", urgency=1, category="tax"))
    await council.decide(item("3"))
    assert [case.id for case in await council.queue()] == ["2", "1", "3"]
    assert [case.id for case in await council.queue(after="2", limit=1)] == ["1"]
    assert [case.id for case in await council.queue(category="tax")] == ["2"]


async def test_retry_asks_only_those_that_failed(store_path):
    down = AgentError("503", cause="unavailable")
    agents = panel([down, YES], [down, down, YES], [down, down, YES])
    async with council_of(agents, store=store_path) as council:
        assert (await council.decide(item())).turnout == "0 of 3 voted"
        assert (await council.retry("1")).turnout == "1 of 3 voted"
        cases = await asyncio.gather(council.retry("1"), council.retry("1"))
    assert [case.decision for case in cases] == ["yes", "yes"]
    assert [len(agent.calls) for agent in agents] == [2, 3, 3]


async def test_there_is_nothing_to_retry_without_a_failure(council):
    with pytest.raises(ConflictError, match="nothing to retry"):
        await council.retry("1")


async def test_retry_by_a_council_without_the_failed_agent_keeps_its_failure(store_path):
    async with council_of(panel(YES, RuntimeError(), RuntimeError()), store=store_path) as council:
        await council.decide(item())
    async with council_of(panel(YES), store=store_path) as council:
        await asyncio.gather(council.retry("1"), return_exceptions=True)
        case = await council.get("1")
    assert (case.status, case.turnout) == ("review", "1 of 3 voted")


async def test_votes_on_show_are_not_hidden_again_by_a_retry_that_another_process_finishes(store_path):
    options = {"store": store_path, "policy": Unanimous(spot_check=1)}
    async with council_of(panel(YES, DOWN), **options) as council:
        assert not (await council.decide(item())).blind
    slow = HeldAgent("b")
    dying = council_of([*panel(YES), slow], **options)
    retry = asyncio.create_task(dying.retry("1"))
    await slow.asked.wait()
    await dying.close(finish=False)
    await asyncio.gather(retry, return_exceptions=True)
    async with council_of(panel(YES, YES), **options) as council:
        assert (await reaches(council, "1", "review")).verdict.reason == "spot_check"
        assert not (await council.resolve("1", "yes", reviewer="ops")).answers[0].blind


async def test_an_unknown_status_is_not_counted_as_none(council):
    with pytest.raises(InputError, match="review"):
        await council.count("reviews")


async def test_upkeep_outlasts_an_error_that_a_custom_store_raises(monkeypatch):
    monkeypatch.setattr(runtime, "_UPKEEP_SECONDS", 0.01)
    faults = [OSError("The disk is busy.")]

    class Flaky(SqlStore):
        async def abandoned(self, *args):
            if faults:
                raise faults.pop()
            return await super().abandoned(*args)

    async with council_of(panel(YES, NO), store=Flaky(":memory:"), expire_after=0.001) as council:
        await council.decide(item())
        await reaches(council, "1", "expired")
    assert not faults


async def test_a_review_that_its_caller_holds_is_answered_without_reading_it_back(monkeypatch):
    async with council_of(panel(YES, NO)) as council:
        review = await council.decide(item())
        with monkeypatch.context() as patch:
            patch.setattr(council.store, "get", None)
            answered = await council.resolve(review.id, "yes", reviewer="ops")
        assert answered == await council.get(review.id)


async def test_a_held_review_gives_way_to_what_another_process_did(store_path):
    async with (
        council_of(panel(YES, NO), store=store_path) as council,
        council_of([], store=store_path) as other,
    ):
        first, second = await council.decide(item(1)), await council.decide(item(2))
        for review in (first, second):
            await other.resolve(review.id, "yes", reviewer="first")
        with pytest.raises(ConflictError, match="'yes' by first"):
            await council.resolve(first.id, "no", reviewer="second")
        corrected = await council.correct(second.id, "no", reviewer="second")
        assert [answer.decision for answer in corrected.answers] == ["yes", "no"]


async def test_editing_a_review_in_memory_does_not_change_its_case():
    async with council_of(panel(YES, NO)) as council:
        review = await council.decide(item().replace(data={"card": "4242"}))
        review.item.data.clear()
        assert (await council.resolve(review.id, "yes", reviewer="ops")).item.data == {"card": "4242"}


async def test_a_review_that_nobody_holds_is_not_kept_in_memory():
    async with council_of(panel(YES, NO)) as council:
        review = weakref.ref(await council.decide(item()))
        await council.drain()
        await asyncio.sleep(0)
        assert review() is None
