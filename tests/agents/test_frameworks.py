"""What is particular to Pydantic AI and Agent Framework agents in this process."""

import agent_framework
import pydantic_ai
import pytest
from pydantic import BaseModel
from pydantic_ai.models.test import TestModel as FakeModel

from folkmoot import ConfigError, Vote
from folkmoot.agents import AgentFrameworkAgent, PydanticAIAgent
from folkmoot.agents.prices import Tokens
from tests.support.agents import BACK_ENDS, ask, framework_agent, pydantic_agent
from tests.support.servers import MockServer, openai_reply, vote_json

DENY = vote_json("deny")


class Ruling(BaseModel):
    decision: str
    reason: str


def tool_call(name, text=None):
    reply = openai_reply(text, finish="tool_calls")
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    reply["choices"][0]["message"]["tool_calls"] = [call]
    return reply


def ledger() -> str:
    return "Three refunds this month."


async def test_a_pydantic_ai_agent_keeps_its_output_type_validators_and_deps():
    model = FakeModel(custom_output_args={"decision": "deny", "reason": ""})
    own = pydantic_ai.Agent(model, output_type=Ruling, deps_type=str)

    @own.output_validator
    def explain(context: pydantic_ai.RunContext[str], ruling: Ruling) -> Ruling:
        return Ruling(decision=ruling.decision, reason=context.deps)

    assert (await ask(PydanticAIAgent("a", own, deps="Too often.")))[0] == Vote("deny", None, "Too often.")


@pytest.mark.parametrize("kind", ["pydantic-ai", "agent-framework"])
async def test_structured_asks_for_the_votes_schema(kind):
    with MockServer(openai_reply(DENY)) as server:
        vote, _ = await ask(BACK_ENDS[kind].agent(server.url, structured=True))
    assert vote.position == "deny"
    assert "'abstain']" in str({**server.requests[0].body, "messages": None})


@pytest.mark.parametrize(
    ("kind", "build"), [(PydanticAIAgent, pydantic_agent), (AgentFrameworkAgent, framework_agent)]
)
async def test_tools_run_and_only_the_last_message_is_the_reply(kind, build):
    with MockServer(tool_call("ledger", "Vote: approve\n"), openai_reply(DENY)) as server:
        vote, usage = await ask(kind("a", build(server.url, tools=[ledger], instructions="Look for fraud.")))
    assert (vote.position, usage.input_tokens) == ("deny", 200)
    assert ledger() in str(server.requests[1].body)
    assert "Look for fraud." in str(server.requests[0].body)


@pytest.mark.parametrize("kind", ["pydantic-ai", "agent-framework"])
def test_it_is_priced_and_limited_by_its_models_host(kind, monkeypatch):
    monkeypatch.setattr("tests.support.agents.MODEL", "gpt-6-luna")
    listed, other = map(BACK_ENDS[kind].agent, ["https://api.openai.com/v1", "http://127.0.0.1:1"])
    assert (listed.provider, other.prices.cost(Tokens(100, 20))) == ("https://api.openai.com", None)
    assert 0 < listed.prices.cost(Tokens(100, 20)) < 0.01


async def test_a_wait_for_approval_is_no_vote():
    with MockServer(tool_call("ledger", "Vote: approve")) as server:
        tools = [pydantic_ai.Tool(ledger, requires_approval=True)]
        one = pydantic_agent(server.url, tools=tools, output_type=[str, pydantic_ai.DeferredToolRequests])
        other = framework_agent(
            server.url, tools=[agent_framework.tool(ledger, approval_mode="always_require")]
        )
        for agent in (PydanticAIAgent("a", one), AgentFrameworkAgent("b", other)):
            assert (await ask(agent))[0].cause == "interrupted"


@pytest.mark.parametrize("kind", [PydanticAIAgent, AgentFrameworkAgent])
def test_another_object_is_refused_at_once(kind):
    with pytest.raises(ConfigError, match="not a function"):
        kind("a", ledger)
