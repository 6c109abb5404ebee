"""The rest of the contract, for the back ends whose address, key and connections are folkmoot's."""

import asyncio
import gzip
import time
from email.utils import formatdate

import pytest

from folkmoot import ConfigError
from folkmoot.agents.failures import status_error
from tests.support.agents import HOSTED, ask, request_for
from tests.support.servers import MockServer, Response, vote_json

KEY = "key-for-tests-4711"


@pytest.fixture(params=HOSTED)
def back_end(request):
    return HOSTED[request.param]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Response(b"<!DOCTYPE html>\nVote: approve\n", 200, {"Content-Type": "text/plain"}), "bad_reply"),
        (Response(b" " * 3_000_000), "too_large"),
        (Response(gzip.compress(b" " * 3_000_000), 200, {"Content-Encoding": "gzip"}), "too_large"),
    ],
)
async def test_a_page_or_a_huge_reply_is_no_vote(back_end, reply, cause):
    with MockServer(reply) as server:
        error, _ = await ask(back_end.agent(server.url))
    assert (error.cause, len(server.requests)) == (cause, 1)


@pytest.mark.parametrize(
    "body", [{"error": {"message": "down"}}, [], b"", b"{", {"choices": [1], "content": 1}]
)
async def test_a_200_in_another_form_is_no_vote(back_end, body):
    with MockServer(body if not isinstance(body, bytes) else Response(body)) as server:
        error, _ = await ask(back_end.agent(server.url))
    assert error.cause in ("bad_reply", "unreadable")


def test_retry_after_may_be_a_date_or_nonsense():
    assert 50 < status_error(429, {"retry-after": formatdate(time.time() + 100)}, "").retry_after <= 100
    assert {status_error(429, {"retry-after": text}, "").retry_after for text in ("soon", "nan", "-1")} == {0}


@pytest.mark.parametrize(
    ("text", "outcome"), [("Accepted", "bad_reply"), ("Deny", "deny"), ("Vote: no", "deny")]
)
async def test_a_services_receipt_is_no_vote(text, outcome):
    with MockServer(Response(text.encode())) as server:
        result, _ = await ask(HOSTED["http"].agent(server.url))
    assert (getattr(result, "cause", None) or result.position) == outcome


async def test_a_reply_that_breaks_off_may_have_been_billed(back_end):
    with MockServer(Response(b"{", 200, {"Content-Length": 99, "Connection": "close"})) as server:
        error, usage = await ask(back_end.agent(server.url, retries=0, call_price=0.5))
    assert (error.cause, usage.cost) == ("connection", 0.5)


async def test_the_key_is_not_sent_after_a_redirect(back_end):
    with MockServer({}) as other, MockServer(Response({}, 307, {"Location": other.url})) as server:
        error, _ = await ask(back_end.agent(server.url, api_key=KEY))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert (error.cause, other.requests) == ("redirect", [])


async def test_vendor_settings_in_the_environment_reach_no_other_server(back_end, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    with MockServer(back_end.reply(vote_json("deny"))) as server:
        vote, _ = await ask(back_end.agent(server.url))
    assert vote.position == "deny"
    assert KEY not in str(server.requests)


async def test_an_echoed_key_is_masked(back_end):
    echo = back_end.reply(vote_json("deny", reasoning=f"I was sent {KEY}"))
    with MockServer(echo, Response({"error": f"Wrong: {KEY}"}, 401)) as server:
        agent = back_end.agent(server.url, api_key=KEY)
        (vote, _), (error, _) = await ask(agent), await ask(agent)
    assert vote.reasoning == "I was sent ***"
    assert "Wrong: ***" in str(error)


async def test_agents_on_one_provider_share_its_concurrency(back_end):
    in_flight, counts = [], []

    def slowly(received):
        in_flight.append(received)
        counts.append(len(in_flight))
        time.sleep(0.03)
        in_flight.pop()
        return back_end.reply(vote_json("deny"))

    with MockServer(slowly) as server:
        agents = [back_end.agent(server.url, max_concurrency=2), back_end.agent(server.url, "b")]
        await asyncio.gather(*[agent.vote(request_for()) for agent in agents * 5])
        await asyncio.gather(*[agent.aclose() for agent in agents])
    assert len(counts) == 10
    assert max(counts) <= 2


async def test_agents_on_one_provider_share_its_rate(back_end):
    with MockServer(back_end.reply(vote_json("deny"))) as server:
        first, second = back_end.agent(server.url, requests_per_minute=1), back_end.agent(server.url, "b")
        await ask(first)
        error, usage = await ask(second, seconds=0.2)
    assert (error.cause, usage, len(server.requests)) == ("timeout", None, 1)


def test_the_version_follows_the_instructions_and_not_the_key(back_end):
    def version(**options):
        return back_end.agent("http://127.0.0.1:1", **options).version

    assert version() == version(api_key=KEY, weight=2) != version(instructions="Look for fraud.")
    assert version(version="7") == "7"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "localhost:11434"}, "https://host/path"),
        ({"url": "http://me:pw@127.0.0.1:1"}, "api_key_env"),
        ({"api_key_env": "FOLKMOOT_UNSET_KEY"}, "FOLKMOOT_UNSET_KEY is not set"),
        ({"api_key_env": KEY}, "not the key itself"),
        ({"api_key": "two\nlines"}, "line break"),
        ({"max_concurrency": 0}, "above 0"),
        ({"input_price": 1}, "both"),
    ],
)
def test_bad_settings_are_refused_at_once(back_end, options, message):
    if back_end is HOSTED["foundry"] and any(name.startswith("api_key") for name in options):
        options, message = {"api_key_env": "PATH"}, "remove the API key"
    with pytest.raises(ConfigError, match=message):
        back_end.agent(**{"url": "http://127.0.0.1:1", **options})
