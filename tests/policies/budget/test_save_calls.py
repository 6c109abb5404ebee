"""Asking the agents a few at a time."""

import random

from benchmarks.promise import Simulation, independent
from folkmoot import ErrorBudget, Unanimous, Vote
from folkmoot.models import Usage
from folkmoot.testing import ScriptedAgent
from tests.support.councils import DOWN, YES, HeldAgent, council_of, decide, item, panel


async def test_fewer_calls_within_the_same_budget():
    simulation = Simulation(ErrorBudget(0.05, save_calls=True, learn_text=False))
    async with simulation.council:
        cases = await simulation.play(independent, 1000)
    count = simulation.count
    assert count["calls"] < 3 * count["cases"]
    assert count["alone"] > 700
    assert count["wrong"] <= 0.05 * count["alone"]
    assert all(len(case.ballots) == 5 for case in cases)
    assert sum(case.ballots[0].state == "skipped" for case in cases) < 50
    assert sum(case.ballots[4].state == "skipped" for case in cases) > 500


async def test_of_equal_agents_the_dearest_is_asked_least():
    rng = random.Random(0)

    class Priced:
        version = "1"

        def __init__(self, name, cost):
            self.name, self.cost, self.calls = name, cost, 0

        async def vote(self, request):
            self.calls += 1
            request.charge(Usage(calls=1, cost=self.cost))
            return Vote(request.item.text if rng.random() < 0.92 else rng.choice(["yes", "no"]))

    agents = [Priced("a", 0.5), Priced("b", 0.01), Priced("c", 0.01), Priced("d", 0.01)]
    async with council_of(
        agents, policy=ErrorBudget(0.1, save_calls=True, learn_text=False), seed=0
    ) as council:
        for number in range(400):
            case = await council.decide(item(str(number), rng.choice(["yes", "no"])))
            if case.status == "review":
                await council.resolve(case.id, case.item.text, reviewer="ops")
    assert agents[0].calls < 100
    assert sum(agent.calls for agent in agents[1:]) > 800


class AsksOnlyA(Unanimous):
    asks_in_turn = True

    def ask_next(self, hearing):
        return ["a"]


def states(case):
    return [ballot.state for ballot in case.ballots]


async def test_a_veto_holder_is_always_asked():
    agents = [*panel(YES, YES), ScriptedAgent("c", Vote("no"), veto=["yes"])]
    case = await decide(agents, policy=AsksOnlyA())
    assert (states(case), case.status, case.turnout) == (
        ["voted", "skipped", "voted"],
        "review",
        "2 of 3 voted",
    )
    assert not agents[1].calls


async def test_more_are_asked_until_there_is_a_quorum():
    case = await decide(panel(DOWN, YES, YES, YES), policy=AsksOnlyA())
    assert (states(case), case.status) == (["failed", "voted", "voted", "skipped"], "decided")


async def test_a_slow_agent_does_not_use_up_the_others_time():
    case = await decide([HeldAgent("a"), *panel(YES, YES, YES)[1:]], policy=AsksOnlyA(), deadline=3)
    assert (states(case), case.status) == (["failed", "voted", "voted"], "decided")


async def test_a_retry_asks_those_that_failed():
    async with council_of(panel([DOWN, YES], [DOWN, YES]), policy=AsksOnlyA()) as council:
        assert states(await council.decide(item())) == ["failed", "failed"]
        assert (await council.retry("1")).turnout == "2 of 2 voted"
