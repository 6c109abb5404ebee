"""An Agent Framework workflow keeps state between runs, so each vote must get its own."""

import asyncio
import threading

import pytest
from agent_framework import WorkflowBuilder

from folkmoot import ConfigError
from folkmoot.agents import AgentFrameworkAgent
from tests.support.agents import ITEM, ask, framework_agent
from tests.support.servers import MockServer, openai_reply, vote_json

DENY = openai_reply(vote_json("deny"))


def two_steps(url):
    clerk, judge = framework_agent(url, name="clerk"), framework_agent(url, name="judge")
    return WorkflowBuilder(start_executor=clerk, output_from=[judge]).add_edge(clerk, judge).build()


GIVEN_AS = {
    "agent": lambda url: two_steps(url).as_agent(),
    "workflow": two_steps,
    "function": lambda url: lambda: two_steps(url),
}


@pytest.mark.parametrize("given_as", GIVEN_AS)
async def test_no_case_sees_another_and_many_run_at_once(given_as):
    items = [ITEM.replace(text=f"Parcel number {number}.") for number in range(9)]
    with MockServer(DENY) as server:
        agent = AgentFrameworkAgent("a", GIVEN_AS[given_as](server.url))
        results = [
            await ask(agent, items[0]),
            *await asyncio.gather(*[ask(agent, item) for item in items[1:]]),
        ]
    assert [getattr(vote, "position", vote) for vote, _ in results] == ["deny"] * 9
    assert [str(each.body).count("Parcel number") for each in server.requests] == [1] * 18


async def test_every_step_is_charged():
    with MockServer(DENY) as server:
        _, usage = await ask(AgentFrameworkAgent("a", two_steps(server.url).as_agent()))
    assert (usage.input_tokens, usage.output_tokens) == (200, 40)


async def test_a_step_that_was_cut_off_gives_no_vote():
    with MockServer(openai_reply("The parcel was not", finish="length"), DENY) as server:
        error, usage = await ask(AgentFrameworkAgent("a", two_steps(server.url).as_agent()))
    assert (error.cause, usage.input_tokens) == ("truncated", 100)


def test_a_workflow_that_cannot_be_copied_asks_for_a_function():
    workflow = two_steps("http://127.0.0.1:1")
    workflow.get_start_executor().lock = threading.Lock()
    with pytest.raises(ConfigError, match="Pass a function that builds it"):
        AgentFrameworkAgent("a", workflow)
