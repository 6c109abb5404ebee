"""A server that silently shortens a prompt gives no vote, and one that reads all of it does."""

import random

import pytest

from folkmoot import Vote
from tests.support.agents import BACK_ENDS, ITEM, ask
from tests.support.servers import MockServer, openai_reply, vote_json

DENY = vote_json("deny")


def ollama(context, *, characters=4.0, keep=4, halves=True, exactly=None):
    """Counts a token for so many characters, and cuts a prompt over its context as Ollama does.

    `exactly` is the count of the first prompt, and later ones are counted from there.
    """
    first = []

    def reply(received):
        tokens = round(sum(len(message["content"]) for message in received.body["messages"]) / characters)
        first.append(tokens)
        tokens += exactly - first[0] if exactly else 0
        if tokens >= context:
            tokens = context - (context - keep) // 2 if halves else context
        return openai_reply(DENY, prompt_tokens=tokens, system_fingerprint="fp_ollama")

    return reply


async def outcome(reply, text, kind="openai", **options):
    with MockServer(reply) as server:
        result, usage = await ask(BACK_ENDS[kind].agent(server.url, **options), ITEM.replace(text=text))
    return result.position if isinstance(result, Vote) else result.cause, usage.calls


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("text", "characters"), [("unremarkable " * 1400, 4), ("1234567890" * 420, 1), ("包裹是空的" * 900, 1.2)]
)
async def test_a_prompt_cut_to_half_the_context_is_no_vote(text, characters, stated):
    options = {"context_tokens": 4096} if stated else {}
    assert (await outcome(ollama(4096, characters=characters), text, **options))[0] == "too_long"


@pytest.mark.parametrize("kind", ["langgraph", "pydantic-ai", "agent-framework"])
async def test_nor_is_it_under_a_framework(kind):
    assert (await outcome(ollama(4096), "unremarkable " * 1400, kind))[0] == "too_long"


@pytest.mark.parametrize("tokens", [2048, 2050])
@pytest.mark.parametrize("options", [{}, {"context_tokens": 4096}])
async def test_a_whole_prompt_that_has_the_count_of_a_cut_is_a_vote(tokens, options):
    assert await outcome(ollama(4096, exactly=tokens), "unremarkable " * 600, **options) == ("deny", 2)


async def test_an_ordinary_prompt_takes_one_call():
    assert await outcome(ollama(4096, exactly=1900), "unremarkable " * 550) == ("deny", 1)


async def test_a_reply_that_overflows_the_context_is_no_vote():
    reply = ollama(4096, exactly=4090)
    assert (await outcome(reply, "unremarkable " * 1200, context_tokens=4096))[0] == "too_long"


async def test_a_vote_comes_just_when_the_prompt_fits():
    draw = random.Random(7)
    for _ in range(30):
        context, characters = draw.choice([2048, 3000, 4096, 8192]), draw.uniform(1, 4.5)
        server = ollama(
            context, characters=characters, keep=draw.choice([4, 5, 24]), halves=draw.random() < 0.7
        )
        share = draw.choice([draw.uniform(0.1, 0.6), draw.uniform(1, 3)])
        found, _ = await outcome(server, "x" * int(context * share * characters))
        assert found == ("deny" if share < 1 else "too_long"), (context, characters, share)
