"""A2A agents on the SDK's real server, and cards that point elsewhere."""

import asyncio
import socket
from contextlib import asynccontextmanager, suppress

import pytest
import uvicorn
from a2a.client.card_resolver import parse_agent_card
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import SendMessageResponse
from agent_framework.a2a import A2AExecutor
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette

from folkmoot import Vote
from folkmoot.agents import A2AAgent
from tests.support.agents import ask, framework_agent, request_for
from tests.support.servers import MockServer, Response, a2a_reply, agent_card, openai_reply, vote_json

DENY = vote_json("deny")
VOTE = Vote("deny", 0.8, "It fits the rules.")


class Executor(AgentExecutor):
    """Opens a task, posts a draft that is not the answer, and hands the task to `work`."""

    def __init__(self, work):
        self.work = work

    async def execute(self, context, queue):
        task = new_task_from_user_message(context.message)
        await queue.enqueue_event(task)
        updater = TaskUpdater(queue, task.id, task.context_id)
        await updater.start_work(said(updater, "Vote: approve"))
        await self.work(updater)

    async def cancel(self, context, queue):
        raise NotImplementedError


def said(task, text):
    return task.new_agent_message([new_text_part(text)])


@asynccontextmanager
async def serving(executor, *interface):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        card = parse_agent_card(agent_card(url, *interface))
        handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
        routes = create_agent_card_routes(card) + create_jsonrpc_routes(
            handler, "/a2a", enable_v0_3_compat=True
        )
        app = Starlette(
            routes=routes + create_rest_routes(handler, path_prefix="/a2a", enable_v0_3_compat=True)
        )
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield url
        finally:
            server.should_exit = True
            await running


async def as_data(task):
    await task.add_artifact([new_data_part(VOTE.model_dump())])
    await task.complete()


async def in_pieces(task):
    await task.add_artifact([new_text_part(DENY[:30])], artifact_id="a")
    await task.add_artifact([new_text_part(DENY[30:])], artifact_id="a", append=True)
    await task.complete(said(task, "Done."))


async def in_the_status(task):
    await task.complete(said(task, DENY))


@pytest.mark.parametrize(
    ("work", "interface"),
    [
        (as_data, ["JSONRPC"]),
        (as_data, ["HTTP+JSON"]),
        (as_data, ["JSONRPC", "0.3"]),
        (as_data, ["HTTP+JSON", "0.3"]),
        (in_pieces, []),
        (in_the_status, []),
    ],
)
async def test_finds_the_vote_in_a_task(work, interface):
    async with serving(Executor(work), *interface) as url:
        assert (await ask(A2AAgent("a", url)))[0] == VOTE


async def test_finds_the_vote_in_a_message_given_the_cards_address():
    class Direct(Executor):
        async def execute(self, context, queue):
            await queue.enqueue_event(new_text_message(DENY))

    async with serving(Direct(None)) as url:
        assert (await ask(A2AAgent("a", f"{url}/.well-known/agent-card.json")))[0] == VOTE


async def test_agent_framework_over_a2a():
    with MockServer(openai_reply(DENY)) as model:
        async with serving(A2AExecutor(framework_agent(model.url))) as url:
            assert (await ask(A2AAgent("a", url)))[0] == VOTE


async def crash(task):
    raise RuntimeError("The ledger is down.")


async def two_minds(task):
    for position in ("approve", "deny"):
        await task.add_artifact([new_data_part({"position": position})])
    await task.complete()


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (lambda task: task.reject(), "refusal"),
        (lambda task: task.failed(), "error"),
        (lambda task: task.requires_input(said(task, "Which order?")), "interrupted"),
        (lambda task: task.complete(said(task, "The office has four floors.")), "unreadable"),
        (crash, "error"),
        (two_minds, "unreadable"),
    ],
)
async def test_a_draft_is_no_vote_when_the_task_ends_otherwise(work, cause):
    async with serving(Executor(work)) as url:
        assert (await ask(A2AAgent("a", url)))[0].cause == cause


def test_the_mock_follows_the_protocols_types():
    assert ParseDict(a2a_reply(DENY)["result"], SendMessageResponse()).task.artifacts


def polled(text, state):
    return {"jsonrpc": "2.0", "id": "1", "result": a2a_reply(text, state)["result"]["task"]}


async def test_an_unfinished_task_is_polled_through_a_passing_fault():
    replies = (
        a2a_reply("", "SUBMITTED"),
        polled("approve", "WORKING"),
        Response({}, 503),
        polled(DENY, "COMPLETED"),
    )
    with MockServer(*replies) as server:
        assert (await ask(A2AAgent("a", server.url)))[0] == VOTE
    assert [each.body["method"] for each in server.requests] == ["SendMessage", *["GetTask"] * 3]


async def test_an_abandoned_task_is_cancelled():
    with MockServer(a2a_reply("", "WORKING"), polled("", "WORKING")) as server:
        agent = A2AAgent("a", server.url)
        call = asyncio.create_task(agent.vote(request_for()))
        while len(server.requests) < 2 and not call.done():
            await asyncio.sleep(0.01)
        call.cancel()
        await asyncio.wait([call])
        await agent.aclose()
    assert "CancelTask" in [each.body["method"] for each in server.requests]


async def test_a_task_on_the_real_server_is_cancelled_at_the_deadline():
    cancelled = asyncio.Event()

    class Slow(Executor):
        async def cancel(self, context, queue):
            cancelled.set()
            await TaskUpdater(queue, context.task_id, context.context_id).cancel()

    async def work(task):
        with suppress(TimeoutError):  # or a failure of this test would leave the server running
            await asyncio.wait_for(cancelled.wait(), 5)

    async with serving(Slow(work)) as url:
        error, _ = await ask(A2AAgent("a", url), seconds=1.5)
        assert (error.cause, cancelled.is_set()) == ("timeout", True)


async def test_a_card_cannot_send_the_key_or_the_item_to_another_host():
    with MockServer(a2a_reply(DENY)) as other, MockServer() as server:
        server.routes["GET", "/agent-card.json"] = agent_card(other.url)
        error, _ = await ask(A2AAgent("a", server.url, api_key="key-for-tests"))
    assert (error.cause, other.log) == ("redirect", [])
    assert other.url in str(error)
