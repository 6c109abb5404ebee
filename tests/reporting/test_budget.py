"""The budget's status through a council: known errors, samples, periods, runs, options and agents."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from folkmoot import ErrorBudget, InputError, Quorum, Task, Unanimous
from folkmoot.batch import Run
from folkmoot.events import Change, Event, apply, begin
from folkmoot.models import Ballot, Usage, Verdict, Vote
from folkmoot.policies.judge import Judge
from folkmoot.policies.trust import Trust
from folkmoot.replay import simulate
from folkmoot.reporting.build import Coverage, build_report
from folkmoot.reporting.tracker import Tracker
from folkmoot.reporting.words import sections
from tests.reporting.test_report import spelled, words
from tests.support.councils import council_of, item


class Limited(Unanimous):
    """A policy with a budget and no model, so that a test knows which cases it decides."""

    max_error = 0.05


async def decide(council, count, first=0, text="yyy", **more):
    """Returns the ids of the cases decided alone. Each spot check is answered "yes"."""
    items = [item(str(n), text, **more) for n in range(first, first + count)]
    await simulate(council, [(one, "yes") for one in items])
    return [one.id for one in items if (await council.get(one.id)).status == "decided"]


@pytest.mark.parametrize("how", ["correct", "outcome"])
async def test_known_errors_count(how):
    async with council_of(spelled(), policy=Limited(spot_check=0.2), store=":memory:", seed=0) as council:
        decided = (await decide(council, 250))[:200]
        for id in decided[:34]:
            await (
                council.correct(id, "no", reviewer="ops")
                if how == "correct"
                else council.report_outcome(id, "no")
            )
        report = await council.report()
    assert (report.budget_status, report.budget.known_errors) == ("exceeded", 34)
    assert min(report.budget.low, report.error.interval.low, report.error.interval.estimate) >= 0.16
    assert report.options[1].option == "yes" and report.options[1].precision.high <= 0.84
    assert sections(report)[0].title == "Error budget: exceeded"
    assert next(iter(report.model_dump())) == "budget_status"


async def test_the_suggested_sample_settles_it_and_speaks_only_for_its_own_cases():
    async with council_of(spelled(), policy=Limited(), store=":memory:", seed=0) as council:
        await decide(council, 300)
        report = await council.report()
        size = report.budget.sample_size
        assert report.budget_status == "unproven" and f"folkmoot sample draw --size {size}`" in words(report)
        assert "No sample or spot check bounds the error of the 300 cases" in words(report)
        sample = await council.draw_sample(size)
        for id in sample.case_ids[: size // 2]:
            await council.resolve(id, "yes", reviewer="ops")
        report = await council.report()
        assert (report.budget_status, report.decided_alone) == ("unproven", 300)
        assert not report.budget.unmeasured and "That does not settle the 5% budget" in words(report)
        assert report.samples_waiting == size - size // 2
        await council.resolve(sample.case_ids[-1], "no", reviewer="ops")
        for id in sample.case_ids[size // 2 : -1]:
            await council.resolve(id, "yes", reviewer="ops")
        report, then = await council.report(), datetime.now(UTC)
        assert (report.budget_status, report.budget.known_errors, report.error.checks) == ("kept", 1, 0)
        assert report.options[1].precision.estimate == pytest.approx(1 - 1 / size)
        await decide(council, 100, first=300)
        assert (await council.report()).budget_status == "unproven"
        assert (await council.report(until=then)).budget_status == "kept"
        assert (await council.report(since=then)).budget.samples == 0


async def test_any_period_counts_exactly_its_own_cases():
    chance = random.Random(0)
    tasks = [Task(name, options=["yes", "no"]) for name in ("one", "two")]
    async with council_of(
        spelled(), policy=Limited(spot_check=0.2), tasks=tasks, store=":memory:"
    ) as council:
        items = [
            item(str(n), chance.choice(["yyy", "yyn"]), task=chance.choice(["one", "two"]))
            for n in range(300)
        ]
        await simulate(council, [(one, "yes") for one in items])
        cases = await council.cases(order="oldest", limit=1000)
        for case in cases[::7]:
            await council.correct(case.id, "no", reviewer="ops")
        for _ in range(12):
            since, until = sorted(case.created_at for case in chance.sample(cases, 2))
            task = chance.choice([None, "one"])
            own = [c for c in cases if since <= c.created_at < until and task in (None, c.item.task)]
            alone = [case for case in own if case.verdict.automatic]
            report = await council.report(task=task, since=since, until=until)
            assert (report.cases, report.decided_alone) == (len(own), len(alone))
            assert report.error.overruled == sum(case in cases[::7] for case in alone)
            assert report.error.checks == sum(case.verdict.reason == "spot_check" for case in own)
        today = datetime.now(UTC).date()
        assert (await council.report(since=today - timedelta(1), until=str(today))).cases == 300
        assert "No case" in words(await council.report(since=today + timedelta(2)))
        with pytest.raises(InputError, match="since must be a date"):
            await council.report(since="March")


async def test_a_task_over_its_budget_does_not_hide_behind_the_others():
    tasks = [Task(name, options=["yes", "no"]) for name in ("large", "small")]
    async with council_of(spelled(), policy=Limited(), tasks=tasks, store=":memory:") as council:
        await decide(council, 200, task="large")
        for id in (await decide(council, 20, first=200, task="small"))[:5]:
            await council.correct(id, "no", reviewer="ops")
        report = await council.report()
    assert (report.budget_status, report.budget.task) == ("exceeded", "small")
    assert [(one.task, one.status) for one in report.budgets] == [
        ("large", "unproven"),
        ("small", "exceeded"),
    ]


async def test_the_cases_with_no_task_have_a_status_of_their_own():
    tasks = [Task("refund", options=["yes", "no"])]
    async with council_of(spelled(), policy=ErrorBudget(0.1), tasks=tasks) as council:
        await decide(council, 3, task="refund")
        await decide(council, 1, first=3)
        status = (await council.report()).policy_status
        assert status.partition("Cases with no task: ")[2] == council.policy.describe("")
    assert status.count("refund") == 1


async def test_history_counts_in_no_figure():
    async with council_of(spelled(), store=":memory:") as council:
        empty = await council.report()
        await council.learn([(item(str(n), "yyn"), "no") for n in range(5)])
        assert await council.report() == empty


def noisy(count, *accuracies):
    chance = random.Random(1)
    return ["".join("y" if chance.random() < p else "n" for p in accuracies) + f" {n}" for n in range(count)]


async def test_a_run_is_its_own_scope_and_has_the_error_that_the_run_gave():
    async with council_of(
        spelled(), policy=ErrorBudget(0.1, learn_text=False), store=":memory:", seed=0
    ) as council:
        run = Run(council, "rows")
        summary = await run.decide(
            [item(str(n), text) for n, text in enumerate(noisy(400, 0.95, 0.95, 0.95))]
        )
        while queue := await run.queue():
            for case in queue:
                await council.resolve(case.id, "yes", reviewer="ops")
            summary = await run.next_round()
        report = await council.report()
    assert summary.decided and report.budget.run == "rows"
    assert (report.budget.forecast, report.budget.forecast_bound) == (summary.error, summary.error_bound)
    assert (report.error.in_runs, report.error.interval) == (summary.decided, None)
    first, second = sections(report)[0].lines[:2]
    assert f"about {summary.error:.1%} of" in first and f"the bound is {summary.error_bound:.1%}" in first
    assert "neither proven nor disproven" in second and "100.0% are wrong" not in words(report)
    assert "--run rows" in words(report)


async def test_a_run_whose_rows_are_all_answered_keeps_the_accuracy_of_its_panel():
    texts = noisy(200, 0.8, 0.8, 0.8)
    async with council_of(spelled(), policy=ErrorBudget(0.01), store=":memory:", seed=0) as council:
        run = Run(council, "rows")
        await run.decide([item(str(n), text) for n, text in enumerate(texts)])
        for id, _ in run.results():
            await council.resolve(id, "yes", reviewer="ops")
        report = await council.report()
    assert report.panel.accuracy == pytest.approx(sum(t.count("y") >= 2 for t in texts) / 200, abs=0.03)


async def test_no_agent_is_called_best_without_the_evidence():
    texts = noisy(500, 0.83, 0.86, 0.8)
    async with council_of(spelled(), policy=Quorum(3, spot_check=0.1), seed=0) as council:
        await simulate(council, [(item(str(n), text), "yes") for n, text in enumerate(texts)])
        report = await council.report()
    assert report.panel.best_agent is None and "best" not in words(report)
    for place, agent in enumerate(report.agents):
        assert agent.low <= sum(text[place] == "y" for text in texts) / 500 <= agent.high


async def test_recall_precision_and_the_confusion_table_scale_the_checks_to_the_decisions():
    mix = [("yyy", "yes"), ("yyy", "no"), ("nnn", "no"), ("yyn", "no")]
    pairs = random.Random(0).choices(mix, [60, 10, 20, 10], k=400)
    async with council_of(spelled(), policy=Unanimous(spot_check=0.3), seed=0) as council:
        await simulate(council, [(item(str(n), text), truth) for n, (text, truth) in enumerate(pairs)])
        answered = [(case.item.text, case.decision) for case in await council.cases("resolved", limit=400)]
        no, yes = (await council.report()).options
    right, wrong = answered.count(("yyy", "yes")), answered.count(("yyy", "no"))
    missed, found = yes.decided_alone * wrong / (right + wrong), no.decided_alone + len(answered) - right
    assert yes.precision.estimate == pytest.approx(right / (right + wrong))
    assert yes.confusion["no"].estimate == pytest.approx(missed)
    assert no.recall.estimate == pytest.approx(found / (found + missed))
    assert (no.precision.estimate, yes.recall.estimate) == (1, 1) and yes.recall.low < 1


def test_calls_saved_and_position_bias_are_counted():
    tracker, at = Tracker(), datetime.now(UTC)
    for n in range(40):
        order = ("yes", "no") if n % 2 else ("no", "yes")
        first = Ballot(agent="a", state="voted", vote=Vote(order[0]), order=order, usage=Usage(cost=0.0))
        second = Ballot(agent="b", state="voted", vote=Vote("yes"), usage=Usage(calls=1, cost=0.5))
        ballots = (first, second if n < 10 else Ballot(agent="b", state="skipped"))
        before = begin(Event(kind="submitted", case_id=str(n), at=at, item=item(str(n))), "")
        verdict = Verdict(recommendation="yes", automatic=True, reason="aligned")
        event = Event(kind="decided", case_id=str(n), at=at, ballots=ballots, verdict=verdict)
        tracker.observe(Change(n, event, before, apply(before, event)))
    report = build_report(
        tracker, Judge(Unanimous(), Trust(), (), {}, None, False), Coverage(list(tracker.timeline))
    )
    assert (report.saved.calls, report.saved.cost) == (30, 15)
    assert [(bias.agent, bias.first, bias.biased) for bias in report.position_bias] == [("a", 1, True)]
    assert "saved 30 calls" in words(report) and "shown first in 100%" in words(report)


async def test_it_says_when_rejudge_would_help_and_what_the_text_model_knows():
    async with council_of(spelled(), policy=ErrorBudget(0.1), store=":memory:", seed=0) as council:

        def case(n):
            return item(str(n), f"{'yyy refund' if n % 2 else 'nnn fraud'} {n}"), "yes" if n % 2 else "no"

        for n in range(20):
            await council.decide(case(n)[0])
        assert "rejudge" not in words(await council.report())
        for n in range(20, 220):
            one, truth = case(n)
            if (await council.decide(one)).status == "review":
                await council.resolve(one.id, truth, reviewer="ops")
        report = await council.report()
    assert 0 < report.could_rejudge <= 20 and "folkmoot rejudge" in words(report)
    assert report.text_model.agreed == report.text_model.answered > 0


async def test_a_sample_of_all_tasks_counts_for_the_only_one_that_decided_alone():
    tasks = [Task(name, options=["yes", "no"]) for name in ("a", "b")]
    async with council_of(spelled(), policy=Limited(), tasks=tasks, store=":memory:", seed=0) as council:
        await decide(council, 100, task="a")
        await council.decide(item("split", "yyn"))
        for id in (await council.draw_sample(90)).case_ids:
            await council.resolve(id, "yes", reviewer="ops")
        report, own = await council.report(), await council.report(task="a")
        assert report.budget_status == "kept"
        assert report.budget.high == report.budgets[1].high == own.budget.high
        await decide(council, 1, first=100, task="b")
        assert "A sample of all tasks counts for no single one" in words(await council.report())


async def test_the_report_says_why_history_gives_no_accuracy():
    async with council_of(spelled(), policy=Limited(), store=":memory:") as council:
        await council.learn([(item("old", "yyy"), "yes")])
        await decide(council, 1)
        said = words(await council.report())
    assert "History given to `learn` does not" in said
