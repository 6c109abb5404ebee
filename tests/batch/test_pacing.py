"""The spend cap and outages, against servers on loopback."""

import asyncio

import pytest

from folkmoot import AgentError, ConfigError, DebateRules, FunctionAgent, Vote
from folkmoot.agents import HttpAgent, OpenAIAgent
from folkmoot.batch import Run
from folkmoot.runs import pacing
from tests.support.councils import YES, council_of, item, panel, until
from tests.support.servers import MockServer, Response, http_reply, openai_reply, shown_item, vote_json

ROWS = [item(str(n), f"row {n}") for n in range(60)]
VOTE = http_reply(vote_json("yes"))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(pacing, "_LONGEST_PAUSE", 0.05)


async def test_the_cap_holds_over_calls_in_flight_and_earlier_starts(tmp_path):
    with MockServer(VOTE) as server:
        for cap, calls in ((0.25, 25), (0.25, 25), (0.5, 50), (5, 120)):
            agents = [HttpAgent(name, server.url, call_price=0.01) for name in "ab"]
            async with council_of(agents, store=tmp_path / "a.db") as council:
                summary = await Run(council, "r", max_cost=cap).decide(ROWS)
                assert await council.count("review") == 0
            assert (len(server.requests), summary.cost) == (calls, pytest.approx(calls / 100))
            assert summary.decided + summary.pending == 60
            assert bool(summary.stopped) == bool(summary.pending) == (calls < 120)


async def test_a_call_reserves_its_longest_reply_and_pays_for_the_real_one():
    with MockServer(openai_reply(vote_json("yes"))) as server:
        agent = OpenAIAgent("a", "m", base_url=server.url, input_price=0, output_price=100, max_tokens=100)
        async with council_of([agent]) as council:
            run = Run(council, "r", max_cost=0.05)
            estimate = await run.estimate(ROWS)
            assert (estimate.calls, server.requests) == (60, []) and "row 0" in estimate.prompt
            summary = await run.decide(ROWS)
    # Each call may cost $0.01 and does cost $0.002.
    assert (summary.decided, summary.cost) == (21, pytest.approx(0.042))


async def test_a_model_without_a_price_cannot_run_under_a_cap():
    with MockServer(VOTE) as server:
        async with council_of([OpenAIAgent("a", "unheard-of", base_url=server.url)]) as council:
            with pytest.raises(ConfigError, match=r"'a' is unknown.*input_price"):
                await Run(council, "r", max_cost=10).decide(ROWS)
    assert not server.requests


async def test_a_function_is_capped_at_its_price_and_refused_without_one():
    calls = []

    async def model(item):
        calls.append(item.id)
        return YES

    class Own:
        name, version, call_price, vote = "own", "1", 0.01, model

    for agent, fix in ((FunctionAgent("a", model), "Set its call_price"), (Own(), "as a FunctionAgent")):
        async with council_of([agent]) as council:
            with pytest.raises(ConfigError, match=fix):
                await Run(council, "r", max_cost=10).decide(ROWS)
    async with council_of([FunctionAgent("a", model, call_price=0.01)]) as council:
        summary = await Run(council, "r", max_cost=0.25).decide(ROWS)
    assert (len(calls), summary.pending, summary.cost) == (25, 35, pytest.approx(0.25))


async def test_an_estimate_has_the_most_that_debates_add():
    def swings(position):
        async def vote(item, debate):
            return Vote({"yes": "no", "no": "yes"}[debate.own.position] if debate else position)

        return FunctionAgent(position, vote, call_price=0.01)

    agents = [swings("yes"), swings("no"), FunctionAgent("deaf", lambda item: YES, call_price=0.01)]
    arbiter = FunctionAgent("chair", lambda item, debate: YES, call_price=0.1)
    async with council_of(agents, debate=DebateRules(arbiter=arbiter)) as council:
        assert (await Run(council, "r", reviews=5).estimate(ROWS)).debate_calls == 0
        estimate = await Run(council, "r").estimate(ROWS)
        summary = await Run(council, "r").decide(ROWS)
    assert (estimate.calls, estimate.debate_calls) == (180, 300)
    assert summary.cost == pytest.approx(estimate.cost + estimate.debate_cost)


@pytest.mark.parametrize("good", [0, 10])
async def test_an_outage_pauses_the_run_and_sends_no_row_to_review(good):
    with MockServer(*[VOTE] * good, Response({}, 503)) as server:
        steady = panel(YES, YES)
        async with council_of([*steady, HttpAgent("z", server.url, retries=0)]) as council:
            run = Run(council, "r", concurrency=4)
            running = asyncio.create_task(run.decide(ROWS))
            await until(lambda: len(server.requests) > good + 14)
            progress = await run.progress()
            assert "503" in progress.paused and progress.done == good
            server.replies = [VOTE]
            await running
    assert all(result.votes.startswith("3 of 3") for _, result in run.results())
    assert len(steady[0].calls) == 60


@pytest.mark.parametrize(("status", "wait"), [(401, 600), (503, 0.1)])
async def test_a_lasting_failure_stops_the_run_until_it_is_mended(status, wait):
    with MockServer(Response({}, status)) as server:
        async with council_of([HttpAgent("a", server.url, retries=0)]) as council:
            summary = await Run(council, "r", wait=wait, concurrency=4).decide(ROWS)
            assert (summary.pending, await council.count("review")) == (60, 0)
            assert str(status) in summary.stopped
            server.replies = [VOTE]
            assert (await Run(council, "r").decide(ROWS)).decided == 60


async def test_rows_that_always_fail_go_to_review_without_stopping_the_rest():
    def reply(received):
        return Response({}, 500) if shown_item(received)["text"][-2:] in ("10", "11", "30", "59") else VOTE

    with MockServer(reply) as server:
        async with council_of([HttpAgent("a", server.url, retries=0)]) as council:
            summary = await Run(council, "r", concurrency=4).decide(ROWS)
    assert (summary.decided, summary.queued, summary.stopped) == (56, 4, None)


async def test_keep_going_judges_without_a_broken_agent():
    async def broken(item):
        raise AgentError("No such table.")

    async with council_of([*panel(YES, YES), FunctionAgent("z", broken)]) as council:
        assert "No such table" in (await Run(council, "r").decide(ROWS)).stopped
        run = Run(council, "r", keep_going=True)
        assert (await run.decide(ROWS)).decided == 60
    assert all(result.votes.startswith("2 of 3") for _, result in run.results())
