"""What is particular to the OpenAI and Anthropic back ends."""

import gzip
import json
from pathlib import Path

import jsonschema
import pytest
from anthropic.types import Message

from folkmoot import ConfigError, Item
from folkmoot.agents import OpenAIAgent
from folkmoot.agents.prices import Tokens
from tests.support.agents import BACK_ENDS, ITEM, ask
from tests.support.servers import MockServer, anthropic_reply, openai_reply, vote_json

SPEC = Path(__file__).parents[3] / "shared/protocols/openai-openapi.json.gz"
DENY = vote_json("deny")
each_sdk = pytest.mark.parametrize("kind", ["openai", "anthropic"])


@pytest.mark.skipif(not SPEC.exists(), reason="needs OpenAI's specification in ../shared")
@pytest.mark.parametrize("item", [ITEM, Item("open", "What is the capital of France?")])
async def test_request_and_mock_reply_follow_openais_specification(item):
    components = json.loads(gzip.decompress(SPEC.read_bytes()))["components"]
    with MockServer(openai_reply(DENY)) as server:
        await ask(OpenAIAgent("a", "m", base_url=f"{server.url}/v1", temperature=0), item)
    path, _, body = server.requests[0]
    for name, value in [("Request", body), ("Response", openai_reply(DENY))]:
        schema = {"$ref": f"#/components/schemas/CreateChatCompletion{name}", "components": components}
        jsonschema.Draft202012Validator(schema).validate(value)
    assert (path, body["max_tokens"]) == ("/v1/chat/completions", 4096)
    assert body["response_format"]["json_schema"]["strict"] is True


async def test_anthropic_request_and_cached_tokens():
    reply = anthropic_reply(DENY, cache_read_input_tokens=7, cache_creation_input_tokens=3)
    Message.model_validate(reply)
    with MockServer(reply) as server:
        _, usage = await ask(BACK_ENDS["anthropic"].agent(server.url, max_tokens=64_000))
    path, headers, body = server.requests[0]
    assert (path, usage.input_tokens) == ("/v1/messages", 110)
    assert headers["anthropic-version"]
    jsonschema.validate(json.loads(DENY), body["output_config"]["format"]["schema"])


async def test_a_reply_that_the_server_broke_off_is_no_vote():
    with MockServer(openai_reply(DENY, finish="error")) as server:
        error, _ = await ask(BACK_ENDS["openai"].agent(server.url, retries=0))
    assert error.cause == "unavailable"


@each_sdk
async def test_an_unreadable_reply_gets_one_repair(kind):
    agent, reply, _ = BACK_ENDS[kind]
    with MockServer(reply("Hm."), reply(DENY), reply("Hm.")) as server:
        (vote, usage), (error, _) = await ask(agent(server.url)), await ask(agent(server.url))
    assert (vote.position, usage.calls, usage.output_tokens) == ("deny", 2, 40)
    assert (error.cause, len(server.requests)) == ("unreadable", 4)


@pytest.mark.parametrize(("kind", "model"), [("openai", "gpt-6-luna"), ("anthropic", "claude-haiku-5-5")])
async def test_a_listed_model_is_priced_only_at_its_own_host(kind, model):
    agent, reply, _ = BACK_ENDS[kind]
    assert 0 < agent(None, model=model, api_key="x").prices.cost(Tokens(100, 20)) < 0.01
    with MockServer(reply(DENY)) as server:
        _, usage = await ask(agent(server.url, model=model))
    assert usage.cost is None


@each_sdk
def test_the_vendors_key_is_needed_only_at_the_vendor(kind, monkeypatch):
    monkeypatch.delenv(f"{kind.upper()}_API_KEY", raising=False)
    with pytest.raises(ConfigError, match=f"{kind.upper()}_API_KEY is not set"):
        BACK_ENDS[kind].agent(None)
