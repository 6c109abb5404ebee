"""Copilot Studio, on a mock Direct Line service that is checked against Microsoft's specification."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from folkmoot import ConfigError
from folkmoot.agents import CopilotStudioAgent
from tests.support.agents import BACK_ENDS, ask
from tests.support.directline import Pages, directline_reply, says
from tests.support.servers import MockServer, Response, vote_json

SPEC = Path(__file__).parents[3] / "shared/protocols/directline-3.0.json"
DENY = vote_json("deny")
TOKEN_PATH = "/powervirtualagents/botsbyschema/risk/directline/token?api-version=2022-03-01-preview"
SLOW = Pages([[{"type": "typing"}], [says("Accepted")], [], Response({}, 500), [says(DENY)]])
seat = BACK_ENDS["copilot-studio"].agent


@pytest.mark.skipif(not SPEC.exists(), reason="needs Direct Line's specification in ../shared")
async def test_every_call_and_mock_reply_follows_the_specification():
    spec = json.loads(SPEC.read_text("utf-8-sig"))
    definitions = {
        name: {"additionalProperties": False, **each} for name, each in spec["definitions"].items()
    }
    with MockServer(SLOW) as server:
        await ask(seat(server.url))
    assert len(server.log) == 7
    for method, received, response in server.log:
        address = urlsplit(received.path)
        operation = spec["paths"][re.sub(r"conversation-\d+", "{conversationId}", address.path)][
            method.lower()
        ]
        parameters = {each["name"]: each for each in operation["parameters"]}
        assert parse_qs(address.query).keys() <= parameters.keys()
        bodies = [
            (parameters.get("activity"), received.body),
            (operation["responses"][str(response.status)], response.body),
        ]
        for declared, body in bodies:
            if declared and "schema" in declared:
                jsonschema.Draft4Validator({**declared["schema"], "definitions": definitions}).validate(body)


async def test_waits_through_greeting_echo_small_talk_and_a_fault_in_one_conversation():
    with MockServer(SLOW) as server:
        vote, usage = await ask(seat(server.url))
    polls = [urlsplit(each.received.path).query for each in server.log if each.method == "GET"]
    assert (vote.position, usage.calls, len(server.requests)) == ("deny", 1, 1)
    assert polls == ["", "watermark=w3", *["watermark=w4"] * 3]


@pytest.mark.parametrize(
    ("activities", "outcome"),
    [
        ([says("Vote: approve", replyToId="the-start"), says("Deny")], "deny"),
        ([says("", value={"position": "deny"})], "deny"),
        ([says(DENY, replyToId=None)], "deny"),
        ([says("Vote: approve"), says("Vote: deny")], "unreadable"),
        ([says("Which floor?", inputHint="expectingInput")], "unreadable"),
        ([{"type": "endOfConversation"}], "unreadable"),
        ([says("", attachments=[{"contentType": "application/vnd.microsoft.card.oauth"}])], "auth"),
    ],
)
async def test_what_ends_a_turn(activities, outcome):
    with MockServer(Pages([activities])) as server:
        result, _ = await ask(seat(server.url, patience=600))
    assert (getattr(result, "cause", None) or result.position) == outcome


async def test_silence_after_a_reply_without_a_vote_ends_the_turn():
    with MockServer(Pages([[says("The office has four floors.")]])) as server:
        error, _ = await ask(seat(server.url, patience=0.1))
    assert (error.cause, len(server.requests)) == ("unreadable", 1)


async def test_a_conversation_that_is_lost_is_still_charged():
    with MockServer(Pages([Response({}, 403)])) as server:
        error, usage = await ask(seat(server.url, call_price=0.5))
    assert (error.cause, usage.cost) == ("auth", 0.5)


async def test_each_vote_has_its_own_token_and_conversation():
    with MockServer(directline_reply(DENY)) as server:
        agent = CopilotStudioAgent("a", token_url=server.url + TOKEN_PATH)
        assert [(await ask(agent))[0].position for _ in range(2)] == ["deny"] * 2
    first, second = server.requests
    assert first.path != second.path
    assert first.headers["authorization"] != second.headers["authorization"]
    assert sum("regionalchannelsettings" in each.received.path for each in server.log) == 1


async def test_the_token_endpoints_key_stays_there_and_a_token_is_masked():
    def refuse(received):
        return Response({"error": f"{received.headers['authorization']} is spent"}, 403)

    with MockServer(refuse) as line, MockServer() as broker:
        agent = CopilotStudioAgent("a", token_url=broker.url + TOKEN_PATH, url=line.url, api_key="broker-key")
        error, _ = await ask(agent)
    assert [each.received.headers["authorization"] for each in broker.log] == ["Bearer broker-key"]
    assert {each.received.headers["authorization"] for each in line.log} == {"Bearer conversation-token-0"}
    assert (error.cause, "conversation-token" in str(error)) == ("auth", False)


async def test_a_token_goes_to_no_unknown_host():
    with MockServer() as other, MockServer() as server:
        server.routes["GET", "/regionalchannelsettings"] = {"channelUrlsById": {"directline": other.url}}
        error, _ = await ask(CopilotStudioAgent("a", token_url=server.url + TOKEN_PATH))
    assert (error.cause, other.log) == ("redirect", [])


def test_needs_a_secret_or_a_token_endpoint():
    with pytest.raises(ConfigError, match="token_url"):
        CopilotStudioAgent("a")


@pytest.mark.parametrize(
    ("notice", "cause"),
    [
        ("This agent is currently unavailable. It has reached its usage limit.", "billing"),
        (
            "The usage limit for generative orchestration has been reached. Please try again later.",
            "rate_limit",
        ),
        ("Error Code: GenAIToolPlannerRateLimitReached", "rate_limit"),
        ("The content was filtered due to Responsible AI restrictions.", "filtered"),
        ("Error Message: Blocked.\nError Code: openAIIndirectAttack\nConversation Id: abc", "filtered"),
    ],
)
async def test_a_notice_of_a_limit_or_a_filter_has_its_cause(notice, cause):
    with MockServer(directline_reply(notice)) as server:
        error, _ = await ask(BACK_ENDS["copilot-studio"].agent(server.url, retries=0))
    assert error.cause == cause


async def test_a_vote_that_quotes_a_notice_is_a_vote():
    with MockServer(
        directline_reply(vote_json("deny", 1, "The card has reached its usage limit."))
    ) as server:
        vote, _ = await ask(BACK_ENDS["copilot-studio"].agent(server.url))
    assert vote.position == "deny"
