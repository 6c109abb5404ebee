"""The truth that comes later, and a second reviewer's answer."""

import asyncio

import pytest

from folkmoot import ConflictError, ErrorBudget, Handler, InputError
from folkmoot.policies.evidence import label_of
from folkmoot.store import audit
from tests.support.councils import NO, YES, council_of, item, panel, reaches
from tests.support.samples import answer_all, decided_alone


async def test_an_outcome_is_learned_once_and_neither_delivered_nor_taken_for_an_answer(store_location):
    delivered = []
    async with decided_alone(1, store=store_location, handlers=[Handler("all", delivered.append)]) as council:
        cases = await asyncio.gather(*[council.report_outcome("0", "No", source="bank") for _ in range(3)])
        assert {(case.status, case.decision, case.answers, case.revision) for case in cases} == {
            ("decided", "yes", (), 3)
        }
        assert label_of((await council.history("0"))[-1]) == ("no", "outcome", None)
        assert (await council.trust())["a"] == pytest.approx(0.45)
        await council.report_outcome("0", "yes")  # the chargeback was reversed
        assert (await council.trust())["a"] == pytest.approx(0.55)
        await council.drain()
        assert len(delivered) == 1
        await council.erase("0")
        await council.rebuild()
        assert (await council.trust())["a"] == pytest.approx(0.55)
        assert audit.verify(council.store.database).ok


async def test_an_outcome_needs_a_decision_and_an_option():
    async with council_of(panel(YES, NO)) as council:
        await council.decide(item())
        with pytest.raises(ConflictError, match="in review"):
            await council.report_outcome("1", "no")
        await council.resolve("1", "yes", reviewer="ana")
        with pytest.raises(InputError, match="not an option"):
            await council.report_outcome("1", "maybe")
        assert (await council.report_outcome("1", "no")).decision == "yes"


async def test_a_second_review_delays_nothing_and_goes_to_someone_else(store_location):
    delivered = []
    options = {"store": store_location, "second_reviews": 1, "handlers": [Handler("all", delivered.append)]}
    async with council_of(panel(YES, NO), **options) as council:
        await council.decide(item())
        case = await council.resolve("1", "yes", reviewer="ana", note="Her reason.")
        assert (case.status, case.decision) == ("resolved", "yes")
        await council.drain()
        assert (delivered[-1].outcome, delivered[-1].case.decision) == ("resolved", "yes")
        count, trust = len(delivered), await council.trust()

        assert await council.queue(reviewer="ana") == []
        with pytest.raises(ConflictError, match="someone else"):
            await council.resolve("1", "yes", reviewer="ana")
        [shown] = await council.queue(reviewer="ben")
        assert (shown.status, shown.hidden, shown.answers, shown.decision) == ("review", True, (), None)
        assert (await council.resolve("1", "no", reviewer="ben")).decision == "yes"
        await council.drain()
        assert (len(delivered), await council.trust(), await council.queue()) == (count, trust, [])
        [found] = (await council.agreement()).disagreements
        assert tuple(vars(found).values()) == ("1", "yes", "ana", "no", "ben")
        assert audit.verify(council.store.database).ok


async def test_the_chosen_share_gets_one_and_a_reviewer_s_queue_pages_past_their_own():
    async with council_of(panel(YES, NO), second_reviews=0.5) as council:
        ids = [str(number) for number in range(300)]
        await asyncio.gather(*[council.decide(item(id)) for id in ids])
        await answer_all(council, ids)
        assert 120 < await council.count("review") < 180
        await council.decide(item("new"))
        assert [case.id for case in await council.queue(reviewer="ana", limit=1)] == ["new"]


@pytest.mark.parametrize(("differing", "said"), [(0, None), (3, "may disagree"), (10, "no panel can fix")])
async def test_it_says_when_people_disagree_more_than_the_budget_allows(differing, said):
    async with council_of(panel(YES, NO), policy=ErrorBudget(0.05), second_reviews=1, shadow=True) as council:
        assert (await council.agreement()).overall.share is None
        ids = [str(number) for number in range(41)]
        await asyncio.gather(*[council.decide(item(id)) for id in ids])
        await answer_all(council, ids)
        await council.reveal("40")  # its second answer is not blind, so it measures nothing
        for number, id in enumerate(ids):
            differs = number < differing
            await council.resolve(id, "no" if differs else "yes", reviewer="cy" if differs else "ben")
        found = await council.agreement()
    assert (found.overall.pairs, found.overall.agreed) == (40, 40 - differing)
    assert found.by_reviewer["ana"] == found.overall
    assert found.by_reviewer["ben"].low == pytest.approx(0.025 ** (1 / (40 - differing)))
    assert (found.over_budget, len(found.disagreements)) == (differing == 10, differing)
    assert said in found.statement if said else "budget" not in found.statement


async def test_a_second_review_that_nobody_gives_expires_and_leaves_the_answer():
    async with council_of(panel(YES, NO), second_reviews=1, expire_after=0.5) as council:
        await council.decide(item())
        await council.resolve("1", "no", reviewer="ana")
        await council.decide(item("later"))
        await reaches(council, "later", "expired")
        case = await council.get("1")
        assert (case.status, case.decision, await council.queue()) == ("resolved", "no", [])
