import asyncio
import random

import pytest

from folkmoot import (
    AgentError,
    ConfigError,
    ConflictError,
    DebateRules,
    ErrorBudget,
    FunctionAgent,
    InputError,
    Item,
    Rule,
    Unanimous,
    Vote,
    WeightedVote,
)
from folkmoot.agents import HttpAgent
from folkmoot.batch import Run
from folkmoot.operations import runtime
from folkmoot.store.audit import verify
from folkmoot.testing import ScriptedAgent
from tests.support.councils import NO, YES, council_of, item, panel, reaches
from tests.support.workers import Fleet


def rows(count, **fields):
    return [item(str(n), f"row {n}", **fields) for n in range(count)]


def statuses(run):
    return [result.status for _, result in run.results()]


async def answer_all(council, run, truth):
    summary = await run.next_round()
    while queue := await run.queue():
        for case in queue:
            await council.resolve(case.id, truth(case.item), reviewer="ops")
        summary = await run.next_round()
    return summary


async def test_two_runs_may_use_the_same_ids_and_a_second_start_calls_nobody():
    agents = panel(YES, YES)
    async with council_of(agents) as council:
        await Run(council, "one").decide(rows(3))
        other = await Run(council, "two").decide([item("0", "other text")])
        again = await Run(council, "one").decide(iter(rows(3)))
        assert (await council.get("two:0")).item.text == "other text"
    assert (other.decided, again.decided, len(agents[0].calls)) == (1, 3, 4)


@pytest.mark.parametrize(
    ("items", "message"),
    [([item("1"), item("1")], "Item 2 has the id '1'"), ([item(), "x"], "Item 2 is a str")],
)
async def test_a_list_is_checked_before_any_call(items, message):
    agents = panel(YES)
    async with council_of(agents) as council:
        with pytest.raises(InputError, match=message):
            await Run(council, "r").decide(items)
    assert not agents[0].calls


async def test_a_changed_agent_is_the_only_one_asked_and_answers_stand(tmp_path):
    store, first = tmp_path / "a.db", FunctionAgent("a", lambda item: NO if item.text[-1] > "3" else YES)
    async with council_of([first, ScriptedAgent("b", YES)], store=store) as council:
        await Run(council, "r").decide(rows(6))
        await council.resolve("r:5", "yes", reviewer="ops")
    same, changed = ScriptedAgent("a", YES), ScriptedAgent("b", NO, version="2")
    async with council_of([same, changed], store=store) as council:
        run = Run(council, "r")
        estimate = await run.estimate(rows(6))
        assert (estimate.calls, estimate.reopened) == (5, 4)
        summary = await run.decide(rows(6))
        assert (len(same.calls), len(changed.calls), summary.changed) == (0, 5, 4)
        assert statuses(run) == ["review"] * 4 + ["decided", "resolved"]
        assert (await council.get("r:0")).decision == "yes"
        assert (await council.get("r:4")).status == "cancelled"
        assert await council.count("review") == 4


async def test_rows_without_ids_are_known_by_their_content():
    agents = panel(YES, NO)
    items = [Item(text=text, options=["yes", "no"]) for text in ("a", "b", "b", "c")]
    async with council_of(agents) as council:
        await Run(council, "r").decide(items)
        await council.resolve("r:1", "no", reviewer="ops")
        run = Run(council, "r")
        await run.decide([Item(text="new", options=["yes", "no"]), *reversed(items)])
    assert statuses(run) == ["review"] * 4 + ["resolved"]
    assert len(agents[0].calls) == 5


async def test_an_erased_row_leaves_no_text_and_does_not_come_back(tmp_path):
    store, secret = tmp_path / "a.db", [item("1", "Ann Quimby's parcel")]
    reasoned = ScriptedAgent("a", Vote("yes", 1, "Quimby is a regular."))
    for version in "12":
        async with council_of([reasoned, ScriptedAgent("b", YES, version=version)], store=store) as council:
            await Run(council, "r").decide(secret)
    async with council_of([reasoned], store=store) as council:
        assert "regular" in (await council.get("r~2:1")).ballots[0].vote.reasoning
        await council.erase("r~2:1")
        run = Run(council, "r")
        await run.decide(secret)
        assert statuses(run) == ["erased"]
        assert {entry.content for entry in await council.store.runs.entries("r", ["1"], [])} == {None}
        assert verify(council.store.database).ok
    assert not any(b"Quimby" in path.read_bytes() for path in tmp_path.iterdir())


async def test_another_run_reuses_votes_but_not_their_reasoning():
    agent = ScriptedAgent("a", Vote("yes", 0.7, "Private."))
    async with council_of([agent]) as council:
        await Run(council, "one").decide([item("1")])
        await Run(council, "two").decide([item("9")])
        assert (await council.get("two:9")).ballots[0].vote == Vote("yes", 0.7)
    assert len(agent.calls) == 1


async def test_rows_in_review_are_judged_again_from_stored_votes():
    agents = panel(YES, NO)
    async with council_of(agents, policy=WeightedVote(0.8)) as council:
        run = Run(council, "r", reviews=12)
        summary = await run.decide(rows(30))
        assert (summary.queued, summary.held, len(await council.queue())) == (12, 18, 12)
        summary = await answer_all(council, run, lambda item: "yes")
        assert verify(council.store.database).ok
        assert (await council.report()).model_dump()
    assert (summary.resolved, summary.decided, len(agents[0].calls)) == (12, 18, 30)


async def test_spot_checks_are_offered_first_and_stay_blind():
    split = FunctionAgent("b", lambda item: NO if item.text[-1] in "012" else YES)
    async with council_of([*panel(YES), split], policy=Unanimous(spot_check=0.3), seed=1) as council:
        run = Run(council, "r", reviews=5)
        await run.decide(rows(100))
        assert {(await council.get(case.id)).verdict.reason for case in await run.queue()} == {"spot_check"}
    assert {result.votes for _, result in run.results() if result.queued} == {""}


def noisy(name, accuracy):
    async def vote(item):
        right = random.Random(f"{name}{item.text}").random() < accuracy
        return YES if (truth(item) == "yes") == right else NO

    return FunctionAgent(name, vote)


def truth(item):
    return "yes" if item.text[-1] in "02468" else "no"


async def test_an_error_budget_decides_most_of_a_file_from_a_blind_sample():
    agents = [noisy(name, 0.88) for name in "abc"]
    items = [*rows(1200, data={"Amount": "20"}), item("big", "row 0", data={"Amount": "900"})]
    rules = [Rule.on("data.amount", over=500)]
    async with council_of(agents, policy=ErrorBudget(0.1), rules=rules, seed=1) as council:
        run = Run(council, "r", reviews=400)
        first = await run.decide(items)
        assert (first.decided, first.queued) == (0, await council.count("review"))
        assert all(case.hidden for case in await council.queue())
        assert not any(result.votes for _, result in run.results())
        assert (await run.next_round()).queued == first.queued < 100
        summary = await answer_all(council, run, truth)
        assert (await Run(council, "r", reviews=400).decide(items)).error == pytest.approx(summary.error)
    decided = [
        (row, result) for row, (_, result) in zip(items, run.results(), strict=True) if result.probability
    ]
    assert summary.decided == len(decided) > 900
    assert summary.error <= summary.error_bound <= 0.1
    assert sum(truth(row) != result.decision for row, result in decided) <= 0.1 * len(decided)
    assert statuses(run)[-1] == "resolved"


async def test_answers_stop_at_the_budget_and_revealing_shows_the_rest():
    async with council_of([noisy(name, 0.5) for name in "abc"], policy=ErrorBudget(0.05), seed=1) as council:
        run = Run(council, "r", reviews=50)
        await run.decide(rows(200))
        summary = await answer_all(council, run, truth)
        assert (summary.resolved, summary.decided, summary.held, summary.answers_needed) == (50, 0, 150, 150)
        await run.reveal()
        assert all(result.votes for _, result in run.results())


@pytest.mark.postgres
async def test_on_postgresql_the_workers_ask_the_agents(tmp_path, postgres_url):
    with Fleet(tmp_path, postgres_url) as fleet:
        [worker] = await fleet.start()
        async with fleet.council() as council, asyncio.timeout(120):
            items = [*rows(5), item("split", data={"votes": {"a": ["no"]}})]
            summary = await Run(council, "r", reviews=0).decide(items)
            await council.erase("r:1")
        assert (summary.decided, summary.held) == (5, 1)
        assert {call.pid for call in fleet.calls()} == {worker.pid}


async def test_a_case_that_only_has_a_row_s_id_is_not_taken_for_that_row():
    async with council_of(panel(YES)) as council:
        await council.decide(item("refund:0", "Another question."))
        for message in ("another item", "another name"):
            with pytest.raises(ConflictError, match=message):
                await Run(council, "refund").decide(rows(1))


async def test_rows_in_the_queue_do_not_expire_or_keep_other_reviews_from_it(store_path, monkeypatch):
    monkeypatch.setattr(runtime, "_EXPIRY_PAGE", 2)
    monkeypatch.setattr(runtime, "_UPKEEP_SECONDS", 0.01)
    async with council_of(panel(YES, NO), store=store_path, expire_after=0.001) as council:
        await Run(council, "r").decide(rows(5))
        await council.decide(item("plain"))
        await reaches(council, "plain", "expired")
        assert await council.count("review") == 5


async def test_a_held_row_that_was_revealed_is_not_blind_after_a_retry():
    agents = panel(YES, YES, [AgentError("No vote in it.", cause="unreadable"), YES])
    async with council_of(agents, policy=ErrorBudget(max_error=0.05)) as council:
        run = Run(council, "r", reviews=0)
        await run.decide(rows(1))
        await run.reveal()
        assert (await council.retry("r:0")).turnout == "3 of 3 voted"
        assert not (await council.resolve("r:0", "yes", reviewer="ops")).answers[0].blind


async def test_shadow_mode_records_what_a_round_would_have_decided():
    async with council_of(panel(YES, YES, YES), policy=ErrorBudget(max_error=0.2), shadow=True) as council:
        run = Run(council, "r")
        await run.decide(rows(300))
        summary = await answer_all(council, run, lambda item: "yes")
        shadow = (await council.report()).shadow
    assert (summary.resolved, summary.decided, summary.error) == (300, 0, None)
    assert shadow.cases == shadow.answered > 100


async def test_the_report_leaves_the_error_of_a_run_s_rows_to_the_run():
    async with council_of(panel(YES, YES, YES), policy=ErrorBudget(max_error=0.2)) as council:
        run = Run(council, "r")
        await run.decide(rows(300))
        summary = await answer_all(council, run, lambda item: "yes")
        assert (await council.report()).error.in_runs == summary.decided > 0


async def test_a_spend_cap_needs_the_arbiter_s_price_too():
    arbiter = HttpAgent("chair", "http://127.0.0.1:9/")
    async with council_of(panel(YES, NO), debate=DebateRules(arbiter=arbiter)) as council:
        with pytest.raises(ConfigError, match="'chair' is unknown"):
            await Run(council, "r", max_cost=1).decide(rows(1))


@pytest.mark.parametrize("then_change_an_agent", [False, True])
async def test_the_rows_of_a_revealed_pilot_are_not_drawn_to_measure(store_path, then_change_an_agent):
    agents, items = panel(YES, YES), rows(300)
    async with council_of(agents, policy=ErrorBudget(0.1), store=store_path) as council:
        pilot = Run(council, "r", reviews=0)
        await pilot.decide(items[:100])
        await pilot.reveal()
    if then_change_an_agent:
        agents[1] = ScriptedAgent("b", YES, version="2")
    async with council_of(agents, policy=ErrorBudget(0.1), store=store_path) as council:
        run = Run(council, "r", reviews=100)
        await run.decide(items)
        queue = await run.queue()
    assert len(queue) >= 20 and all(case.hidden for case in queue)
    assert not {case.item.text for case in queue} & {row.text for row in items[:100]}


async def test_changed_decisions_are_counted_alike_however_the_run_is_resumed(tmp_path):
    def council(vote):
        agent = FunctionAgent("a", lambda item: vote, version=vote.position, call_price=1)
        return council_of([agent], store=tmp_path / "a.db")

    async with council(YES) as first:
        await first.run("r").decide(rows(6))
    async with council(NO) as second:
        assert (await second.run("r", max_cost=8, concurrency=1).decide(rows(6))).changed == 2
        for _ in range(2):
            assert (await second.run("r", max_cost=20).decide(rows(6))).changed == 6
        await second.correct("r~2:0", "yes", reviewer="ana")
        assert (await second.next_round("r")).changed == 5
        assert (await second.run("r").estimate(rows(6))).reopened == 0


async def test_results_follow_the_store_until_the_council_closes(tmp_path):
    store = tmp_path / "a.db"
    async with council_of(panel(YES, NO), store=store) as council, council_of([], store=store) as other:
        run = council.run("r")
        await run.decide(rows(3))
        await other.resolve("r:0", "no", reviewer="ana")
        assert statuses(run) == ["resolved", "review", "review"]
        await council.erase("r:1")
    assert statuses(run) == ["resolved", "erased", "review"]


@pytest.mark.parametrize(("reviews", "words"), [(60, "ask for at most 60 more"), (300, "Expect roughly")])
async def test_the_first_estimate_allows_for_the_limit_on_reviews(reviews, words):
    async with council_of(panel(YES, YES, NO), policy=ErrorBudget(0.05)) as council:
        summary = await council.run("r", reviews=reviews).decide(rows(300))
    assert summary.answers_range[1] > 60 and words in summary.remarks()[0]
