"""How model providers differ: in what they accept, what they bill, and how they report a failure."""

import json

import pytest

from folkmoot import Item
from folkmoot.agents import AnthropicAgent, OpenAIAgent
from tests.support.agents import BACK_ENDS, ITEM, ask
from tests.support.servers import (
    MockServer,
    Response,
    anthropic_reply,
    openai_reply,
    shown_item,
    vote_json,
)

DENY = vote_json("deny")
PRICES = {"input_price": 1e6, "output_price": 1e6}  # a dollar for each token


def refused(status, message, headers=None, **more):
    return Response({"error": {"message": message, **more}}, status, headers or {})


def claudes_schema(received):
    return received.body["output_config"]["format"]["schema"]


async def test_one_set_of_options_has_one_schema_however_it_is_shuffled():
    options = ["deny", "approve", "refer", "hold", "split"]
    with MockServer(anthropic_reply(DENY)) as server:
        agent = AnthropicAgent("a", "m", base_url=server.url)
        for turn in range(6):
            item = ITEM.replace(options=(*options[turn:], *options[:turn]))
            await ask(agent, item, seed=str(turn), rank=turn)
    assert len({json.dumps(claudes_schema(each)) for each in server.requests}) == 1
    assert len({tuple(shown_item(each)["options"]) for each in server.requests}) > 3


async def test_items_with_options_of_their_own_share_few_schemas():
    with MockServer(anthropic_reply(DENY)) as server:
        agent = AnthropicAgent("a", "m", base_url=server.url)
        votes = [(await ask(agent, ITEM.replace(options=("deny", f"pay {n}"))))[0] for n in range(24)]
    assert {vote.position for vote in votes} == {"deny"}
    assert len({json.dumps(claudes_schema(each)) for each in server.requests}) == 17


async def test_claude_is_not_asked_for_its_reasoning():
    older = json.dumps({"reasoning": "Too late.", "position": "deny"})
    with MockServer(anthropic_reply("Hm."), anthropic_reply(older)) as server:
        vote, _ = await ask(AnthropicAgent("a", "m", base_url=server.url))
    assert vote.reasoning == "Too late."
    assert claudes_schema(server.requests[0])["required"][0] == "explanation"
    assert "reasoning" not in str([each.body for each in server.requests])


@pytest.mark.parametrize("options", [["1", "2", "3", "4", "10"], ["1.5", ".5", "0", "-1", "\u22122"]])
async def test_numbers_keep_their_order(options):
    with MockServer(openai_reply(vote_json(options[0]))) as server:
        agent = OpenAIAgent("a", "m", base_url=server.url)
        for rank in range(3):
            await ask(agent, Item("x", "Rate it.", options), seed="s", rank=rank)
    assert [shown_item(each)["options"] for each in server.requests] == [options] * 3


@pytest.mark.parametrize("kind", ["openai", "langgraph", "agent-framework"])
async def test_thinking_that_shows_only_in_the_total_is_charged(kind):
    usage = {"prompt_tokens": 100, "completion_tokens": 60, "total_tokens": 1160}
    with MockServer(openai_reply(DENY, usage=usage)) as server:
        _, used = await ask(BACK_ENDS[kind].agent(server.url, **PRICES))
    assert (used.output_tokens, used.cost) == (1060, 1160)


def with_cache(kind):
    """A reply to 100 tokens of input, of which 50 were read from the cache and 40 written to it."""
    if kind == "anthropic":
        return anthropic_reply(
            DENY, input_tokens=10, cache_read_input_tokens=50, cache_creation_input_tokens=40
        )
    reply = BACK_ENDS[kind].reply(DENY)
    details = "input_tokens_details" if kind == "responses" else "prompt_tokens_details"
    reply["usage"][details] = {"cached_tokens": 50, "cache_write_tokens": 40}
    return reply


@pytest.mark.parametrize("kind", ["openai", "anthropic", "responses", "langgraph", "agent-framework"])
@pytest.mark.parametrize(
    ("prices", "cost"),
    [({}, 10 + 50 + 40 * 1.25 + 20), ({"cache_read_price": 1e5, "cache_write_price": 2e6}, 10 + 5 + 80 + 20)],
)
async def test_the_cache_is_charged_at_the_users_prices(kind, prices, cost):
    with MockServer(with_cache(kind)) as server:
        _, used = await ask(BACK_ENDS[kind].agent(server.url, **PRICES, **prices))
    assert used.cost == pytest.approx(cost)


@pytest.mark.parametrize(("kind", "model"), [("openai", "gpt-6-luna"), ("anthropic", "claude-haiku-5-5")])
async def test_the_cache_is_charged_at_the_listed_prices(kind, model):
    with MockServer(with_cache(kind)) as server:
        agent = BACK_ENDS[kind].agent(server.url, model=model)
        agent.prices.url = agent.vendor_url
        _, used = await ask(agent)
    assert used.cost * 1e6 == pytest.approx(10 * 0.1 + 50 * 0.01 + 40 * 0.125 + 20 * 0.5)


async def test_a_cache_write_for_an_hour_costs_double():
    split = {"ephemeral_1h_input_tokens": 40, "ephemeral_5m_input_tokens": 0}
    with MockServer(anthropic_reply(DENY, cache_creation_input_tokens=40, cache_creation=split)) as server:
        _, used = await ask(AnthropicAgent("a", "m", base_url=server.url, **PRICES))
    assert used.cost == 100 + 40 * 2 + 20


async def test_a_call_whose_reply_was_lost_has_an_unknown_cost():
    def hang_up(received):
        raise ConnectionError

    for reply in (hang_up, Response({}, 504)):
        with MockServer(reply) as server:
            _, used = await ask(OpenAIAgent("a", "m", base_url=server.url, retries=0, **PRICES))
        assert used.cost is None


@pytest.mark.parametrize(("kind", "key"), [("openai", "max_completion_tokens"), ("anthropic", "max_tokens")])
async def test_a_limit_in_extra_body_is_the_one_that_a_cap_reserves_for(kind, key):
    with MockServer(BACK_ENDS[kind].reply(DENY)) as server:
        agent = BACK_ENDS[kind].agent(server.url, extra_body={key: 9000})
        await ask(agent)
    limits = {name: value for name, value in server.requests[0].body.items() if name.startswith("max_")}
    assert (agent.max_tokens, limits) == (9000, {key: 9000})


@pytest.mark.parametrize("kind", ["openai", "anthropic", "responses", "langgraph"])
@pytest.mark.parametrize("code", [429, 502])
async def test_a_passing_fault_inside_a_200_is_retried(kind, code):
    fault = {"error": {"code": code, "message": "Provider returned error"}}
    with MockServer(fault, BACK_ENDS[kind].reply(DENY)) as server:
        vote, used = await ask(BACK_ENDS[kind].agent(server.url))
    assert (vote.position, used.calls) == ("deny", 2)


async def test_a_fault_beside_a_partial_completion_is_no_vote():
    reply = openai_reply(DENY)
    reply["choices"][0]["error"] = {"code": 429, "message": "Rate limited upstream."}
    with MockServer(reply) as server:
        error, used = await ask(OpenAIAgent("a", "m", base_url=server.url, retries=0))
    assert (error.cause, used.output_tokens) == ("rate_limit", 20)


@pytest.mark.parametrize("kind", ["openai", "anthropic", "pydantic-ai"])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refused(403, "Your input was flagged.", metadata={"flagged_input": "my spend_limit"}), "filtered"),
        (refused(403, "This key may not use the model."), "auth"),
        (refused(400, "You have reached your specified workspace API usage limits."), "billing"),
        (refused(429, "Stopped.", details={"error_code": "enforced_spend_limit_reached"}), "billing"),
        (refused(400, "Cannot parse: why is my credit balance wrong?"), "bad_request"),
    ],
)
async def test_a_status_with_several_meanings_gets_the_right_cause_at_once(kind, reply, cause):
    with MockServer(reply) as server:
        error, _ = await ask(BACK_ENDS[kind].agent(server.url))
    assert (error.cause, len(server.requests)) == (cause, 1)


@pytest.mark.parametrize(("status", "advice", "calls"), [(503, "false", 1), (400, "true", 2)])
async def test_the_servers_advice_on_retrying_is_followed(status, advice, calls):
    with MockServer(refused(status, "No.", {"x-should-retry": advice}), anthropic_reply(DENY)) as server:
        await ask(AnthropicAgent("a", "m", base_url=server.url))
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("host", "vendors"), [("eu.api.openai.com", True), ("api.openai.com.example", False)]
)
def test_a_regional_host_is_the_vendors(host, vendors, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-tests")
    agent = OpenAIAgent("a", "m", base_url=f"https://{host}/v1")
    assert agent.at_vendor == ("Authorization" in agent.endpoint.headers) == vendors


def behind_a_proxy(received):
    if "max_tokens" in received.body:
        return refused(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return openai_reply(DENY if received.body["max_completion_tokens"] == 4096 else "")


def deepseek(received):
    if received.body["response_format"] != {"type": "json_object"}:
        return refused(400, "This response_format type is unavailable now")
    return openai_reply(DENY)


def plain_text_only(received):
    return (
        refused(422, "Unknown: response_format") if "response_format" in received.body else openai_reply(DENY)
    )


@pytest.mark.parametrize(("reply", "refusals"), [(behind_a_proxy, 1), (deepseek, 1), (plain_text_only, 2)])
async def test_a_servers_dialect_is_learned_once(reply, refusals):
    with MockServer(reply) as server:
        agent = OpenAIAgent("a", "m", base_url=server.url, retries=0)
        votes = [(await ask(agent))[0] for _ in range(3)]
    assert ([vote.position for vote in votes], len(server.requests)) == (["deny"] * 3, 3 + refusals)


async def test_one_items_refused_schema_does_not_cost_the_next_item_its_schema():
    with MockServer(refused(400, "Invalid schema for response_format 'vote'"), openai_reply(DENY)) as server:
        agent = OpenAIAgent("a", "m", base_url=server.url)
        assert [(await ask(agent))[0].position for _ in range(2)] == ["deny"] * 2
    asked = [each.body["response_format"]["type"] for each in server.requests]
    assert asked == ["json_schema", "json_object", "json_schema"]


@pytest.mark.parametrize(
    ("kind", "given", "called"),
    [
        ("openai", "/openai/deployments/d", "/openai/deployments/d/chat/completions"),
        ("openai", "/openai/deployments/d/chat/completions", "/openai/deployments/d/chat/completions"),
        ("anthropic", "/anthropic/", "/anthropic/v1/messages"),
        ("responses", "/openai/responses", "/openai/responses"),
    ],
)
async def test_an_address_keeps_its_query(kind, given, called):
    with MockServer(BACK_ENDS[kind].reply(DENY)) as server:
        await ask(BACK_ENDS[kind].agent(f"{server.url}{given}?api-version=2026-10-01"))
    assert server.requests[0].path == f"{called}?api-version=2026-10-01"


async def test_content_in_parts_is_read_without_the_thinking():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": vote_json("approve")}]}
    parts = [thinking, {"type": "text", "text": DENY[:20]}, {"type": "text", "text": DENY[20:]}]
    with MockServer(openai_reply(parts)) as server:
        vote, _ = await ask(OpenAIAgent("a", "m", base_url=server.url))
    assert vote.position == "deny"


@pytest.mark.parametrize(("options", "listed"), [(999, 1000), (1000, 0)])
async def test_an_enum_holds_at_most_a_thousand_values(options, listed):
    with MockServer(openai_reply(vote_json("o7"))) as server:
        item = Item("x", "Pick.", [f"o{number}" for number in range(options)])
        vote, _ = await ask(OpenAIAgent("a", "m", base_url=server.url), item)
    position = server.requests[0].body["response_format"]["json_schema"]["schema"]["properties"]["position"]
    assert (vote.position, len(position.get("enum", ()))) == ("o7", listed)
