import json
import subprocess
import sys

from mcp import Client, StdioServerParameters

from folkmoot import Rule, Task, Unanimous, Vote
from folkmoot.mcp import build_server
from tests.support.councils import DOWN, NO, YES, council_of, item, panel

QUESTION = {"text": "Refund the empty parcel?", "options": ["yes", "no"], "id": "r1"}
CONFIG = '[policy]\nkind = "unanimous"\n[[agents]]\nname = "a"\nkind = "python"\ncall = "chatty:vote"\n'
CHATTY = 'print("loading")\ndef vote(item):\n    print("voting", end="")\n    return "yes"\n'


async def test_the_official_client_completes_a_call_over_stdio(tmp_path, caplog):
    (tmp_path / "folkmoot.toml").write_text(CONFIG)
    (tmp_path / "chatty.py").write_text(CHATTY)
    command = StdioServerParameters(command=sys.executable, args=["-m", "folkmoot", "mcp"], cwd=tmp_path)
    async with Client(command) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask_council", "get_case"]
        asked = (await client.call_tool("ask_council", QUESTION)).structured_content
        read = (await client.call_tool("get_case", {"id": "r1"})).structured_content
    assert (asked["status"], asked["decision"], asked["turnout"]) == ("decided", "yes", "1 of 1 voted")
    assert read.pop("item")["text"] == QUESTION["text"]
    assert read == asked
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_standard_output_carries_only_the_protocol(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    (tmp_path / "folkmoot.toml").write_text(CONFIG)
    (tmp_path / "chatty.py").write_text(CHATTY)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "folkmoot", "mcp"], cwd=tmp_path, **pipes) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "ask_council", "arguments": QUESTION}},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        assert server.communicate()[0] == ""
    assert server.returncode == 0


async def test_a_blind_review_stays_blind_until_a_person_answers():
    agents = panel(Vote("yes", 0.9, "It was empty."))
    async with (
        council_of(agents, policy=Unanimous(spot_check=1)) as council,
        Client(build_server(council)) as client,
    ):
        for tool, arguments in (("ask_council", QUESTION), ("get_case", {"id": "r1"})):
            result = await client.call_tool(tool, arguments)
            case = result.structured_content
            assert (case["status"], case["votes"], case["recommendation"]) == ("review", [], None)
            assert "spot" not in repr(result)
        assert (await council.resolve("r1", "no", reviewer="ops")).answers[0].blind
        case = (await client.call_tool("get_case", {"id": "r1"})).structured_content
        assert (case["decision"], case["votes"][0]["reasoning"]) == ("no", "It was empty.")


async def test_a_review_shows_its_votes_and_failures():
    async with council_of(panel(YES, NO, DOWN)) as council, Client(build_server(council)) as client:
        case = (await client.call_tool("ask_council", {**QUESTION, "id": "null"})).structured_content
    assert (case["id"], case["decision"], case["turnout"]) == ("null", None, "2 of 3 voted")
    assert "The agent is down" in case["votes"][2]["reasoning"]


async def test_a_wrong_call_is_told_the_cause():
    async with council_of(panel(YES)) as council, Client(build_server(council)) as client:
        await client.call_tool("ask_council", QUESTION)
        for tool, arguments, cause in [
            ("ask_council", {**QUESTION, "text": "Another."}, "already holds another item"),
            ("ask_council", {"text": "Pick.", "options": ["only"]}, "at least 2"),
            ("ask_council", {"text": " "}, "The text is empty"),
            ("get_case", {"id": "nope"}, "There is no case"),
            ("resolve", {"id": "r1", "decision": "no"}, "Unknown tool"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            assert cause in result.content[0].text


async def test_the_digest_of_an_erased_answer_is_not_given_as_a_decision():
    async with council_of(panel(Vote("Paris"))) as council, Client(build_server(council)) as client:
        await client.call_tool("ask_council", {"text": "Where does she live?", "id": "r1"})
        await council.erase("r1")
        case = (await client.call_tool("get_case", {"id": "r1"})).structured_content
    assert (case["status"], case["decision"]) == ("decided", None)
    assert "erased" in case["next"]


async def test_a_client_learns_of_the_tasks_and_asks_under_one():
    tasks = [Task("refund", options=["yes", "no"])]
    async with council_of(panel(YES), tasks=tasks) as council, Client(build_server(council)) as client:
        assert "Task 'refund' chooses from: yes, no" in (await client.list_tools()).tools[0].description
        await client.call_tool("ask_council", {"text": "Refund?", "task": "refund", "id": "1"})
        await client.call_tool("ask_council", {**QUESTION, "options": {"yes": "Pay.", "no": "Refuse."}})
        assert (await council.get("1")).item.options == ("yes", "no")
        assert (await council.get("r1")).item.meanings == {"yes": "Pay.", "no": "Refuse."}
        refused = await client.call_tool("ask_council", {"text": "Refund?", "task": "spam"})
    assert refused.is_error and "no task named 'spam'" in refused.content[0].text


async def test_a_client_reads_others_cases_only_if_allowed_and_never_their_private_fields():
    async with council_of(panel(YES), rules=[Rule.on("data.amount", over=500)]) as council:
        await council.decide(item("order-1", private={"amount": 98765}))
        for all_cases in (False, True):
            async with Client(build_server(council, all_cases=all_cases)) as client:
                result = await client.call_tool("get_case", {"id": "order-1"})
            assert (result.is_error, "Parcel" in repr(result)) == (not all_cases, all_cases)
            assert "98765" not in repr(result)
