"""The one way from a request to a vote for every back end: prompt, gates, retries, cost, reading."""

from __future__ import annotations

import asyncio
import hashlib
import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, ClassVar, NamedTuple

import tenacity

from folkmoot.agents.base import SeatedAgent, as_vote
from folkmoot.agents.comparing import as_shown
from folkmoot.agents.cuts import certainly_cut, possibly_cut
from folkmoot.agents.failures import CallError, call_error
from folkmoot.agents.limits import Call, Gate, provider_limits
from folkmoot.agents.prices import Prices, Tokens
from folkmoot.agents.prompt import Prompt, write_prompt
from folkmoot.agents.protocol import Request
from folkmoot.errors import AgentError
from folkmoot.masking import mask_credentials
from folkmoot.models import Item, Usage, Vote
from folkmoot.ranges import NON_NEGATIVE_INT, POSITIVE_INT, Range
from folkmoot.tasks import Task

_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=8) + tenacity.wait_random(0, 0.25)
_LONGEST_PAUSE = 60
_PER_MINUTE = Range(float, "a number of 1 or more", ge=1)
_OLLAMA_PORT = ":11434"


class Reply(NamedTuple):
    """What came back. A `failure`, such as a refusal, is raised only once the tokens are charged."""

    text: str
    tokens: Tokens | None = None
    failure: CallError | None = None


class RemoteAgent(SeatedAgent, ABC):
    """A back end passes what identifies it to `__init__`, and implements `send`.

    `provider` names the service whose limits it shares. `behaviour` is whatever, besides the instructions,
    changes its votes; the version is derived from it. `listing` is its model and address in the
    price list. Append to `gates` to check or hold each call.
    """

    repairs = True
    """Whether the prompt's text is what is sent, so that asking again with a note can cure a reply."""
    reads_task = True
    at_vendor = False
    cuts_prompts = False
    """Whether the server is known to shorten a long prompt without a word."""
    fixes: ClassVar[Mapping[str, str]] = {}
    """By cause, the fixes that differ for this back end."""

    def __init__(
        self,
        name: str,
        provider: str,
        behaviour: Sequence[object],
        listing: tuple[str | None, str | None] = (None, None),
        *,
        instructions: str = "",
        version: str | None = None,
        retries: int = 2,
        context_tokens: int | None = None,
        max_concurrency: int | None = None,
        requests_per_minute: float | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
        cache_read_price: float | None = None,
        cache_write_price: float | None = None,
        call_price: float | None = None,
        **options: Any,
    ) -> None:
        if version is None:
            identity = json.dumps([*behaviour, instructions], sort_keys=True, default=str)
            version = hashlib.sha256(identity.encode()).hexdigest()[:12]
        super().__init__(name, version=version, **options)
        self.instructions = instructions
        self.provider = provider
        self.retries = NON_NEGATIVE_INT.check("retries", retries)
        self.context_tokens = POSITIVE_INT.check_optional("context_tokens", context_tokens)
        self.prices = Prices(
            input_price, output_price, call_price, *listing, cache_read_price, cache_write_price
        )
        limits = provider_limits(
            provider,
            POSITIVE_INT.check_optional("max_concurrency", max_concurrency),
            _PER_MINUTE.check_optional("requests_per_minute", requests_per_minute),
        )
        self.gates: list[Gate] = [limits]
        self._paused_until = 0.0

    @abstractmethod
    async def send(self, prompt: Prompt) -> Reply:
        """Make one call, with no retry. Raise `CallError` when nothing came back that could be billed."""

    def preview(self, item: Item, task: Task | None = None) -> str:
        """What the agent would be sent for this item of `task`, but for the order of the options."""
        if task and task.options and not item.options:
            item = item.replace(options=task.options)
        return self.show(write_prompt(as_shown(Request(item, math.inf, task=task)), self.instructions))

    def show(self, prompt: Prompt) -> str:
        """The part of a prompt that this back end sends, as text."""
        return str(prompt)

    async def vote(self, request: Request) -> Vote:
        return await self.ask(write_prompt(request, self.instructions), request)

    async def ask(self, prompt: Prompt, request: Request) -> Vote:
        """The vote in the reply to `prompt`, within the request's deadline."""
        try:
            async with asyncio.timeout_at(request.deadline):
                text = await self._reply_to_whole(prompt, request)
                try:
                    vote = as_vote(text, request.item, self.vocabulary)
                except AgentError:
                    if not self.repairs:
                        raise
                    text = await self._reply_to_whole(prompt.repair(), request)
                    vote = as_vote(text, request.item, self.vocabulary)
        except TimeoutError:
            raise CallError("timeout", "No vote came before the deadline.") from None
        position = (
            vote.position if request.item.options else vote.position and mask_credentials(vote.position)
        )
        return vote.replace(position=position, reasoning=mask_credentials(vote.reasoning))

    async def _reply_to_whole(self, prompt: Prompt, request: Request) -> str:
        """The text of a reply for which the model read all of the prompt."""
        reply = await self._call_with_retries(prompt, request)
        if reply.tokens and self._possibly_cut(prompt, reply.tokens):
            # A cut always leaves the same number of tokens, whereas a whole prompt's count grows with it.
            longer = await self._call_with_retries(prompt.lengthened(), request)
            if not longer.tokens or longer.tokens.input == reply.tokens.input:
                raise _cut_error(reply.tokens)
            reply = longer
        return reply.text

    async def _call_with_retries(self, prompt: Prompt, request: Request) -> Reply:
        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return max(_BACKOFF(state), error.retry_after if isinstance(error, CallError) else 0)

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, CallError) and error.transient),
            wait=wait,
            # Stopping early reports the real cause, where sleeping on would report only a timeout.
            stop=tenacity.stop_after_attempt(self.retries + 1) | tenacity.stop_before_delay(_left(request)),
            reraise=True,
        )
        return await retrying(self._call, prompt, request)

    async def _call(self, prompt: Prompt, request: Request) -> Reply:
        call = Call(self, request, prompt)
        async with AsyncExitStack() as gates:
            await self._sit_out_pause(request)
            for gate in self.gates:
                await gates.enter_async_context(gate(call))
            # A call that is cancelled or garbled may still be billed, for an amount that nobody knows.
            call.usage = Usage(calls=1, cost=self.prices.cost(None))
            try:
                reply = await self._send(prompt)
                call.usage = self._usage(reply)
            finally:
                request.charge(call.usage)
            failure = self._failure(prompt, reply)
            if failure:
                pause = min(failure.retry_after, _LONGEST_PAUSE)
                self._paused_until = max(self._paused_until, time.monotonic() + pause)
                failure.fix = self.fixes.get(failure.cause, failure.fix)
                raise failure from None
        return reply

    async def _send(self, prompt: Prompt) -> Reply:
        try:
            return await self.send(prompt)
        except Exception as raised:
            return Reply("", None, call_error(raised))

    def _usage(self, reply: Reply) -> Usage:
        if reply.failure and not (reply.tokens or reply.failure.after_work):
            return Usage(calls=1, cost=0.0)
        used, cost = reply.tokens or Tokens(0, 0), self.prices.cost(reply.tokens)
        return Usage(calls=1, input_tokens=used.input, output_tokens=used.output, cost=cost)

    def _failure(self, prompt: Prompt, reply: Reply) -> CallError | None:
        if not reply.tokens:
            return reply.failure
        # A model that lost its instructions to a cut tends to run on to its token limit.
        ran_on = reply.failure and reply.failure.cause == "truncated"
        if self._may_cut and certainly_cut(str(prompt), reply.tokens, self.context_tokens):
            return _cut_error(reply.tokens)
        if ran_on and self._possibly_cut(prompt, reply.tokens):
            return _cut_error(reply.tokens)
        return reply.failure

    @property
    def _may_cut(self) -> bool:
        """Vendors refuse a long prompt. Where the prompt's text is not what is sent, a count says nothing."""
        return bool(self.context_tokens) or (self.repairs and not self.at_vendor)

    def _possibly_cut(self, prompt: Prompt, tokens: Tokens) -> bool:
        if self.at_vendor or not self.repairs:
            return False
        known_to_cut = self.cuts_prompts or self.provider.endswith(_OLLAMA_PORT)
        return possibly_cut(str(prompt), tokens.input, self.context_tokens, known_to_cut)

    async def _sit_out_pause(self, request: Request) -> None:
        """A Retry-After that one case was given holds for the agent's other cases too."""
        while (pause := self._paused_until - time.monotonic()) > 0:
            if pause >= _left(request):
                raise CallError(
                    "rate_limit", f"The server asked for {pause:.0f} s of rest.", retry_after=pause
                )
            await asyncio.sleep(pause)


def _left(request: Request) -> float:
    return request.deadline - asyncio.get_running_loop().time()


def _cut_error(tokens: Tokens) -> CallError:
    return CallError(
        "too_long", f"The server's context held only part of the prompt ({tokens.input:,} tokens)."
    )
