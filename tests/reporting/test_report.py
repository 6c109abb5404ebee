import random
from datetime import UTC, datetime, timedelta

import pytest

from folkmoot import ErrorBudget, FunctionAgent, Quorum, Unanimous, Verdict
from folkmoot.batch import Run
from folkmoot.events import Change, Event, apply, begin
from folkmoot.models import Usage
from folkmoot.replay import simulate
from folkmoot.reporting.counting import MOST_CATEGORIES
from folkmoot.reporting.tracker import Tracker
from folkmoot.reporting.words import sections
from folkmoot.testing import ScriptedAgent
from tests.support.councils import DOWN, NO, YES, council_of, item, panel


def spelled(count=3):
    """Agents that vote as the item's text spells: y, n, or ! to fail."""

    def agent(place):
        async def vote(item):
            return {"y": YES, "n": NO}[item.text[place]]

        return FunctionAgent("abcde"[place], vote)

    return [agent(place) for place in range(count)]


def words(report):
    return " ".join(line for section in sections(report) for line in section.lines)


async def spot_checks(council, count=40, text="yyy"):
    cases = [await council.decide(item(str(n), text)) for n in range(count)]
    return [case.id for case in cases if case.status == "review"]


class Priced(ScriptedAgent):
    async def vote(self, request):
        request.charge(Usage(calls=1, input_tokens=10, cost=0.25))
        return await super().vote(request)


async def test_without_spot_checks_the_error_is_unmeasured():
    async with council_of(spelled()) as council:
        assert "No case" in words(await council.report())
        for n, text in enumerate(["yyy", "yyy", "yyn", "y!!"]):
            await council.decide(item(str(n), text))
        await council.correct("0", "no", reviewer="ops")
        report = await council.report()
    assert (report.cases, report.automated, report.reasons) == (4, 0.5, {"conflict": 1, "no_quorum": 1})
    error = report.error
    assert (error.status, error.interval, error.unchecked, error.overruled) == ("unmeasured", None, 2, 1)
    assert [agent.failures for agent in report.agents] == [{}, {"error": 1}, {"error": 1}]
    assert (report.cost, report.agents[0].cost, report.agents[0].accuracy) == (None, None, None)
    assert "Unmeasured" in words(report)


async def test_a_retry_counts_each_call_once():
    async with council_of([Priced("a", YES), Priced("b", [DOWN, YES])]) as council:
        await council.decide(item())
        assert (await council.report()).agents[1].failures == {"error": 1}
        await council.retry("1")
        report = await council.report()
    assert (report.cases, report.decided_alone, report.reasons, report.cost) == (1, 1, {}, 0.75)
    assert [(agent.calls, agent.failures) for agent in report.agents] == [(1, {}), (2, {})]


async def test_a_dissent_that_a_person_sided_with_until_corrected():
    async with council_of(spelled()) as council:
        await council.decide(item("1", "yyn"))
        await council.resolve("1", "no", reviewer="ops")
        report = await council.report()
        assert (report.dissents_upheld, report.latest_dissents_upheld) == (1, ("1",))
        assert [(agent.agreed, agent.dissents_upheld) for agent in report.agents] == [(0, 0), (0, 0), (1, 1)]
        await council.correct("1", "yes", reviewer="ops")
        report = await council.report()
    assert (report.dissents_upheld, report.latest_dissents_upheld) == (0, ())
    assert [(agent.agreed, agent.answered) for agent in report.agents] == [(1, 1), (1, 1), (0, 1)]


@pytest.mark.parametrize("duck", ["wait", "reveal", "expire", "cancel", "erase", "correct"])
async def test_a_check_without_a_blind_answer_does_not_flatter(duck):
    async def report(how):
        async with council_of(spelled(), policy=Unanimous(spot_check=0.5), seed=1) as council:
            checks = await spot_checks(council, 100)
            for id in checks[10:]:
                await council.resolve(id, "yes", reviewer="ops")
            for id in checks[:10]:
                if how in ("answer", "correct"):
                    await council.resolve(id, "no", reviewer="ops")
                if how == "correct":
                    await council.correct(id, "yes", reviewer="ops")
                elif how not in ("answer", "wait"):
                    await getattr(council, how)(id)
                if how == "reveal":
                    await council.resolve(id, "yes", reviewer="ops")
            return (await council.report()).error

    honest, ducked = await report("answer"), await report(duck)
    assert (honest.wrong, ducked.wrong, ducked.checks) == (10, 0, honest.checks - 10)
    assert ducked.interval.high >= honest.interval.high - 1e-6


async def test_a_check_that_a_retry_turns_into_a_conflict_is_lost():
    agents = panel(YES, YES, [DOWN, NO])
    async with council_of(agents, policy=Unanimous(spot_check=1)) as council:
        assert (await council.decide(item())).verdict.reason == "spot_check"
        await council.reveal("1")
        await council.retry("1")
        await council.resolve("1", "no", reviewer="ops")
        error = (await council.report()).error
    assert (error.checks, error.lost) == (0, 1)


async def test_an_open_blind_review_looks_the_same_whatever_its_votes():
    async def report(id, text):
        async with council_of(spelled(), policy=Unanimous(spot_check=0.5), seed=1) as council:
            for check in await spot_checks(council):
                await council.resolve(check, "yes", reviewer="ops")
            if (await council.decide(item(id, text))).hidden:
                times = {"error": {"interval": {"until"}, "settled": {"until"}}}
                times["periods"] = {"__all__": {"start": True, "end": True, "error": {"until"}}}
                return (await council.report()).model_dump(exclude=times)
        return None

    id = None
    for n in range(100):
        if await report(id := f"last-{n}", "yyn") and await report(id, "yyy"):
            break
    first, *others = [await report(id, text) for text in ("yyy", "nnn", "yyn", "nyn")]
    assert first["waiting_blind"] == 1
    assert others == [first] * 3


async def test_shadow_mode_counts_what_would_have_been_wrong():
    async with council_of(spelled(), shadow=True) as council:
        await simulate(council, [(item(str(n), "yyy"), "no" if n < 2 else "yes") for n in range(10)])
        report = await council.report()
    assert (report.shadow.answered, report.shadow.wrong, report.error.status) == (10, 2, "unmeasured")


@pytest.mark.parametrize(("copies", "worth"), [(False, 3), (True, 1)])
async def test_accuracy_is_corrected_for_the_cases_that_people_see(copies, worth):
    chance = random.Random(0)
    texts = ["".join("y" if chance.random() < p else "n" for p in (0.9, 0.8, 0.7)) for _ in range(2500)]
    texts = [text[0] * 3 for text in texts] if copies else texts
    async with council_of(spelled(), policy=Quorum(3, spot_check=0.2), seed=0) as council:
        await simulate(council, [(item(str(n), text), "yes") for n, text in enumerate(texts)])
        report = await council.report()
    for place, agent in enumerate(report.agents):
        truth = sum(text[place] == "y" for text in texts) / len(texts)
        assert agent.accuracy == pytest.approx(truth, abs=0.04)
        assert copies or agent.agreed / agent.answered < truth - 0.04
    assert report.panel.best_agent == (None if copies else "a")
    assert report.panel.independent_votes == pytest.approx(worth, abs=0.4)


async def test_the_log_and_a_snapshot_give_the_same_report(tmp_path):
    chance = random.Random(0)
    options = {"policy": Unanimous(spot_check=0.3), "store": tmp_path / "cases.db", "seed": 0}
    async with council_of(spelled(), **options) as council:
        for n in range(120):
            text, choices = "".join(chance.choices("yyyyn!", k=3)), chance.choice([("yes", "no"), None])
            case = await council.decide(item(str(n), text, choices, category=chance.choice(["a", "b", None])))
            if case.status == "review" and n % 7 == 0:
                await chance.choice([council.cancel, council.reveal, council.expire])(case.id)
            elif case.status == "review" and "!" in text and n % 2:
                await council.reveal(case.id)
                await council.retry(case.id)
            elif case.status == "review":
                await council.resolve(case.id, chance.choice(["yes", "no"]), reviewer="ops")
                if n % 3 == 0:
                    await council.correct(case.id, "no", reviewer="ops")
            if n % 5 == 0:
                await council.erase(case.id)
        live = await council.report()
        assert live.statuses == {status: await council.count(status) for status in live.statuses}
    async with council_of([], **options) as council:
        assert await council.store.load_snapshot(Tracker.key)
        assert await council.report() == live
        await council.rebuild()
        assert await council.report() == live


def test_the_state_grows_as_the_square_root_of_the_cases():
    tracker, start = Tracker(), datetime(2026, 1, 1, tzinfo=UTC)
    verdict = Verdict(recommendation="yes", automatic=True, reason="aligned", check_chance=0.1)
    for n in range(5000):
        at, id = start + timedelta(minutes=n), str(n)
        before = begin(Event(kind="submitted", case_id=id, at=at, item=item(id, category=id)), "")
        event = Event(kind="decided", case_id=id, at=at, verdict=verdict)
        tracker.observe(Change(n, event, before, apply(before, event)))
    assert len(tracker.timeline) < 2 * 5000**0.5
    assert len(tracker.tasks[""].categories) == MOST_CATEGORIES + 1
    assert sum(own.alone for stretch in tracker.timeline for own in stretch.scopes.values()) == 5000


async def test_the_rows_that_a_run_holds_count_as_cases_but_not_as_checks(tmp_path):
    agents = [Priced(name, YES) for name in "ab"]
    async with council_of(agents, policy=ErrorBudget(0.1), store=tmp_path / "cases.db") as council:
        await Run(council, "rows").decide([item(str(n), f"Row {n}") for n in range(150)])
        report, asked = await council.report(), await council.count("review")
    assert (report.cases, report.cost, report.waiting_blind) == (150, 75, asked)
    assert (report.statuses, report.reasons["pooled"]) == (
        {"held": 150 - asked, "review": asked},
        150 - asked,
    )
