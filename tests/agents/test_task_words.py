"""Every kind of agent is given its task's words, and models get them in a prefix that can be cached."""

import json
from typing import TypedDict

import pytest
from langgraph.graph import StateGraph
from openai.types.chat import ChatCompletionContentPartTextParam
from pydantic import TypeAdapter

from folkmoot import Council, FunctionAgent, Item, Task, Unanimous, Vote
from folkmoot.agents import AnthropicAgent, LangGraphAgent, OpenAIAgent
from folkmoot.agents.prompt import write_prompt
from folkmoot.agents.protocol import DebateTurn, Request
from folkmoot.runs.spend import worst_cost
from tests.support.agents import ITEM, ask
from tests.support.servers import MockServer, Response, anthropic_reply, openai_reply, shown_item, vote_json

MEANINGS = {"deny": "Pay nothing.", "approve": "Pay in full."}
TASK = Task("refunds", options=MEANINGS, guidelines="Refund within 30 days.")
DENY = vote_json("deny")
TURNS = [None, DebateTurn(1, Vote("approve"), (Vote("deny"),)), DebateTurn(1, None, (Vote("deny"),))]


@pytest.mark.parametrize("debate", TURNS, ids=["first vote", "debate", "arbiter"])
async def test_every_back_end_is_sent_the_words(back_end, debate):
    item = ITEM.replace(meanings={"deny": "Send a voucher."})
    with MockServer(back_end.reply(DENY)) as server:
        agent = back_end.agent(server.url)
        vote, _ = await ask(agent, item, task=TASK, debate=debate)
    assert (vote.position, agent.reads_task) == ("deny", True)
    assert all(words in str(server.requests[0].body) for words in (TASK.guidelines, *MEANINGS.values()))
    assert shown_item(server.requests[0])["meanings"] == {"deny": "Send a voucher."}


@pytest.mark.parametrize("task", [TASK, Task("open", guidelines="Be brief.")])
def test_all_items_of_a_task_share_one_prefix(task):
    items = [
        Item("1", "First.", task.options),
        Item("2", "Second.", ["deny", "approve"], "parcels", {"amount": 3}),
        Item("3", "Third.", {"approve": "Pay half.", "deny": ""}),
    ]
    prompts = [
        write_prompt(Request(item, 0, item.id, rank, task=task), "Look for fraud.")
        for item in items
        for rank in range(2)
    ]
    [prefix] = {prompt.system for prompt in prompts}
    assert task.guidelines in prefix
    assert all(str(prompt).startswith(prefix) and task.guidelines not in prompt.user for prompt in prompts)


def test_an_ordered_task_is_never_shuffled():
    task = Task("severity", options=["low", "medium", "high", "critical"], ordered=True)
    item = Item("1", "The site is down.", sorted(task.options))
    for rank in range(4):
        prompt = write_prompt(Request(item, 0, str(rank), rank, task=task), "")
        assert prompt.item["options"] == task.options
        assert prompt.schema["properties"]["position"]["enum"] == [*task.options, "abstain"]


async def test_claude_is_asked_to_cache_the_prefix():
    with MockServer(anthropic_reply(DENY)) as server:
        await ask(AnthropicAgent("a", "m", base_url=server.url), task=TASK)
    [block] = server.requests[0].body["system"]
    assert (block["cache_control"], TASK.guidelines in block["text"]) == ({"type": "ephemeral"}, True)


async def test_openai_gets_a_cache_breakpoint_unless_the_model_refuses_it(monkeypatch):
    refusal = Response({"error": {"message": "prompt_cache_options is not supported on this model"}}, 400)
    with MockServer(refusal, openai_reply(DENY)) as server:
        monkeypatch.setattr(OpenAIAgent, "vendor_url", server.url)
        vote, _ = await ask(OpenAIAgent("a", "m", api_key="key-for-tests"), task=TASK)
    marked, plain = [each.body for each in server.requests]
    [part] = marked["messages"][0]["content"]
    assert TypeAdapter(ChatCompletionContentPartTextParam).validate_python(part)["prompt_cache_breakpoint"]
    assert (vote.position, plain["messages"][0]["content"]) == ("deny", part["text"])
    assert "prompt_cache" not in json.dumps(plain)


def test_a_caps_reservation_counts_the_prefix():
    agent = OpenAIAgent("a", "m", base_url="http://127.0.0.1:1", input_price=1e6, output_price=0)
    long = Task("refunds", options=MEANINGS, guidelines="x" * 50_000)
    without, with_task = [worst_cost(agent, write_prompt(Request(ITEM, 0, task=t), "")) for t in (None, long)]
    assert with_task - without >= 50_000 * 1.25


async def test_a_function_gets_the_task_if_it_asks_for_it():
    asks = FunctionAgent("a", lambda item, task: Vote("deny", None, task.guidelines if task else "None."))
    has_a_default = FunctionAgent("b", lambda item, task="deny": task)
    calls_its_item_task = FunctionAgent("c", lambda task: task.options[1])
    assert [(await ask(asks, task=task))[0].reasoning for task in (TASK, None)] == [TASK.guidelines, "None."]
    assert (await ask(has_a_default))[0] == (await ask(calls_its_item_task, task=TASK))[0] == Vote("deny")
    assert (asks.reads_task, calls_its_item_task.reads_task) == (True, False)


class State(TypedDict):
    rules: str
    labels: dict
    ruling: Vote


async def test_a_graph_takes_the_words_into_its_state():
    def rule(state):
        return {"ruling": Vote("deny", None, f"{state['rules']} {state['labels']['deny']}")}

    graph = StateGraph(State).add_node(rule).set_entry_point("rule").compile()
    keys = {"rules": "guidelines", "labels": "meanings"}
    agent = LangGraphAgent("a", graph, item_keys=keys, output_key="ruling")
    assert (await ask(agent, task=TASK))[0].reasoning == "Refund within 30 days. Pay nothing."
    assert agent.reads_task
    assert not LangGraphAgent("b", graph, item_keys={"rules": "text"}, output_key="ruling").reads_task


async def test_a_council_seats_an_agent_on_its_tasks_and_gives_it_their_words():
    with MockServer(openai_reply(DENY)) as server:
        agents = [
            OpenAIAgent("model", "m", base_url=server.url, tasks=["refunds"]),
            FunctionAgent("elsewhere", lambda item: "approve", tasks="other"),
        ]
        tasks = [TASK, Task("other")]
        async with Council(agents, policy=Unanimous(), tasks=tasks, store=":memory:") as council:
            case = await council.decide(Item("1", "Parcel arrived empty.", task="refunds"))
    assert [(ballot.agent, ballot.position) for ballot in case.ballots] == [("model", "deny")]
    assert TASK.guidelines in server.requests[0].body["messages"][0]["content"]
