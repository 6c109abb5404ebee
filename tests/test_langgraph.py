"""A council as a node in a real graph."""

import asyncio
import uuid
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command, interrupt

from folkmoot import BlockingCouncil, Council, Item, Task, Unanimous
from folkmoot.agents import LangGraphAgent
from folkmoot.langgraph import council_node
from folkmoot.testing import ScriptedAgent
from tests.support.councils import until

THREAD = {"configurable": {"thread_id": "1"}}
START = {"text": "Parcel arrived empty."}
ANSWER = {"decision": "deny", "reviewer": "ops"}


class State(TypedDict, total=False):
    text: str
    case: dict


def graph_for(council, saver=None, new_id=lambda: None):
    node = council_node(council, lambda state: Item(new_id(), state["text"], ["approve", "deny"]))
    builder = StateGraph(State).add_node("council", node).set_entry_point("council")
    return builder.compile(checkpointer=saver or InMemorySaver())


@pytest.fixture
def agents():
    return [ScriptedAgent("a", "approve"), ScriptedAgent("b", "deny")]


@pytest.fixture
async def council(agents):
    async with Council(agents, policy=Unanimous(), store=":memory:") as council:
        yield council


async def test_a_decided_case_passes_through_and_each_run_is_a_new_case(agents):
    async with Council(agents[:1], policy=Unanimous(), store=":memory:") as council:
        graph = graph_for(council)
        cases = [(await graph.ainvoke(START, THREAD))["case"] for _ in range(2)]
    assert [(case["status"], case["decision"]) for case in cases] == [("decided", "approve")] * 2
    assert cases[0]["id"] != cases[1]["id"]


@pytest.mark.parametrize("new_id", [lambda: None, lambda: "refund-1", lambda: uuid.uuid4().hex])
async def test_a_review_interrupts_and_resumes_without_asking_again(council, agents, new_id):
    graph = graph_for(council, new_id=new_id)
    [paused] = (await graph.ainvoke(START, THREAD))["__interrupt__"]
    id = paused.value["case"]["id"]
    state = await graph.ainvoke(Command(resume=ANSWER), THREAD)
    assert state["case"] == {"id": id, "status": "resolved", "decision": "deny"}
    assert [answer.reviewer for answer in (await council.get(id)).answers] == ["ops"]
    assert [len(agent.calls) for agent in agents] == [1, 1]


async def test_a_bad_answer_is_asked_for_again(council):
    graph = graph_for(council)
    await graph.ainvoke(START, THREAD)
    for bad, message in [(True, "no answer yet"), ({**ANSWER, "decision": "maybe"}, "approve")]:
        [paused] = (await graph.ainvoke(Command(resume=bad), THREAD))["__interrupt__"]
        assert message in paused.value["error"]
    assert (await graph.ainvoke(Command(resume=ANSWER), THREAD))["case"]["decision"] == "deny"


@pytest.mark.parametrize("resume", [True, ANSWER])
async def test_an_answer_given_elsewhere_stands(council, resume):
    graph = graph_for(council)
    [paused] = (await graph.ainvoke(START, THREAD))["__interrupt__"]
    await council.resolve(paused.value["case"]["id"], "approve", reviewer="inbox")
    assert (await graph.ainvoke(Command(resume=resume), THREAD))["case"]["decision"] == "approve"


async def test_a_blind_review_stays_blind(agents):
    async with Council(agents[:1], policy=Unanimous(spot_check=1), store=":memory:") as council:
        [paused] = (await graph_for(council).ainvoke(START, THREAD))["__interrupt__"]
    assert (paused.value["case"]["ballots"], paused.value["case"]["verdict"]) == ([], None)


async def test_an_agents_interrupt_does_not_become_the_outer_graphs():
    inner = StateGraph(MessagesState).add_node("ask", lambda state: interrupt("Sure?")).set_entry_point("ask")
    agents = [LangGraphAgent("inner", inner.compile())]
    async with Council(agents, policy=Unanimous(), store=":memory:") as council:
        saver = InMemorySaver()
        [paused] = (await graph_for(council, saver).ainvoke(START, THREAD))["__interrupt__"]
        case = await council.get(paused.value["case"]["id"])
    assert case.ballots[0].failure.cause == "interrupted"
    assert {each.config["configurable"]["checkpoint_ns"] for each in saver.list(None)} == {""}


def test_a_blocking_graph_resumes_after_a_restart(agents, store_path, tmp_path):
    for step in (START, Command(resume="deny"), Command(resume=ANSWER)):
        with (
            BlockingCouncil(agents, policy=Unanimous(), store=store_path) as council,
            SqliteSaver.from_conn_string(str(tmp_path / "graph.db")) as saver,
        ):
            state = graph_for(council, saver).invoke(step, THREAD)
    assert (state["case"]["decision"], [len(agent.calls) for agent in agents]) == ("deny", [1, 1])


async def test_a_blocking_council_serves_an_async_graph_too(agents):
    with BlockingCouncil(agents, policy=Unanimous(), store=":memory:") as council:
        graph = graph_for(council)
        await graph.ainvoke(START, THREAD)
        state = await graph.ainvoke(Command(resume=ANSWER), THREAD)
    assert (state["case"]["decision"], [len(agent.calls) for agent in agents]) == ("deny", [1, 1])


async def test_a_resume_during_a_retry_waits_for_the_new_verdict():
    slow = ScriptedAgent("b", [RuntimeError("Down."), "approve"], delay=0.5)
    async with Council(
        [ScriptedAgent("a", "approve"), slow], policy=Unanimous(), store=":memory:"
    ) as council:
        graph = graph_for(council, new_id=lambda: "1")
        await graph.ainvoke(START, THREAD)
        retry = asyncio.create_task(council.retry("1"))
        await until(lambda: len(slow.calls) == 2)
        state = await graph.ainvoke(Command(resume=True), THREAD)
        await retry
    assert state["case"] == {"id": "1", "status": "decided", "decision": "approve"}


async def test_the_interrupt_has_the_words_of_the_task(agents):
    task = Task("refund", options={"approve": "Pay.", "deny": "Refuse."}, guidelines="Be fair.")
    async with Council(agents, policy=Unanimous(), tasks=[task], store=":memory:") as council:
        node = council_node(council, lambda state: Item(text=state["text"], task="refund"))
        builder = StateGraph(State).add_node("council", node).set_entry_point("council")
        graph = builder.compile(checkpointer=InMemorySaver())
        asked = (await graph.ainvoke(START, THREAD))["__interrupt__"][0].value
        assert (asked["guidelines"], asked["meanings"]) == ("Be fair.", task.meanings)
        assert (await graph.ainvoke(Command(resume=ANSWER), THREAD))["case"]["decision"] == "deny"
