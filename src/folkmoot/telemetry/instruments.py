"""Spans and metrics. They hold ids, names and numbers: no text, position, decision or error message.

Tokens go under folkmoot's own names, because some agents' SDKs already report theirs as `gen_ai.usage.*`.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any, get_args

from opentelemetry import metrics, trace

from folkmoot.agents.protocol import Agent, Request
from folkmoot.errors import AgentError
from folkmoot.events import Change, Outcome
from folkmoot.masking import mask_text
from folkmoot.models import Usage, Vote
from folkmoot.store.protocol import Query, Store

_OUTCOMES = frozenset(get_args(Outcome))
_QUEUE_SECONDS = 5.0
_CALL_BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120]
_WAIT_BUCKETS = [10, 60, 300, 900, 3600, 4 * 3600, 86400, 7 * 86400]
_UNUSED = Usage()


class Instruments:
    def __init__(self, tracers: trace.TracerProvider, meters: metrics.MeterProvider) -> None:
        self._providers = (tracers, meters)
        self._tracer = tracers.get_tracer("folkmoot")
        self._metered = _is_real(meters)
        self._queue_measured = -math.inf
        meter = meters.get_meter("folkmoot")

        def seconds(name: str, description: str, buckets: list[Any]) -> metrics.Histogram:
            return meter.create_histogram(name, "s", description, explicit_bucket_boundaries_advisory=buckets)

        self._outcomes = meter.create_counter("folkmoot.outcomes", "{outcome}", "Outcomes stored")
        self._case_time = seconds("folkmoot.case.duration", "Time to hear a case", _CALL_BUCKETS)
        self._call_time = seconds("folkmoot.agent.duration", "Time for an agent's turn", _CALL_BUCKETS)
        self._wait = seconds("folkmoot.review.wait", "Time from submission to answer", _WAIT_BUCKETS)
        self._tokens = meter.create_counter("folkmoot.agent.tokens", "{token}", "Tokens used")
        self._cost = meter.create_counter("folkmoot.agent.cost", "{USD}", "Cost, where the price is known")
        self._deliveries = meter.create_counter("folkmoot.deliveries", "{attempt}", "Attempts to deliver")
        self._queue_size = meter.create_gauge("folkmoot.queue.size", "{case}", "Cases in review")
        self._queue_age = meter.create_gauge("folkmoot.queue.age", "s", "Age of the oldest case in review")

    @classmethod
    def current(cls, known: Instruments | None) -> Instruments | None:
        """The instruments for the global providers, or None while neither is set."""
        providers = (trace.get_tracer_provider(), metrics.get_meter_provider())
        if not any(map(_is_real, providers)):
            return None
        return known if known and known._providers == providers else cls(*providers)

    def _span(self, name: str, attributes: dict[str, Any]) -> AbstractContextManager[trace.Span]:
        return self._tracer.start_as_current_span(
            name, attributes=attributes, record_exception=False, set_status_on_exception=False
        )

    async def hearing(self, leased: Change, hear: Awaitable[Change | None]) -> Change | None:
        attributes = {"folkmoot.case.id": mask_text(leased.case.id)}
        if category := leased.case.item.category:
            attributes["folkmoot.category"] = mask_text(category)
        started = time.perf_counter()
        with self._span("folkmoot.case", attributes) as span:
            try:
                judged = await hear
            except Exception as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR)
                raise
            if judged:
                labels = _outcome(judged)
                span.set_attributes(labels)
                self._case_time.record(time.perf_counter() - started, labels)
            return judged

    async def turn(self, agent: Agent, request: Request, check: Callable[[object, Request], Vote]) -> Vote:
        name = mask_text(agent.name)
        who = {"gen_ai.agent.name": name}
        attributes: dict[str, Any] = {
            **who,
            "gen_ai.operation.name": "invoke_agent",
            "folkmoot.case.id": mask_text(request.item.id),
        }
        if request.debate:
            attributes["folkmoot.debate.round"] = request.debate.round
        # A retry starts from what the earlier turns used, and those were counted then.
        before, started, labels = request.usage or _UNUSED, time.perf_counter(), who
        with self._span(f"invoke_agent {name}", attributes) as span:
            try:
                return check(await agent.vote(request), request)
            except (Exception, asyncio.CancelledError) as error:
                cause = "timeout" if isinstance(error, asyncio.CancelledError) else type(error).__name__
                cause = mask_text(error.cause) if isinstance(error, AgentError) else cause
                labels = {**who, "error.type": cause}
                span.set_attributes(labels)
                span.set_status(trace.StatusCode.ERROR)
                raise
            finally:
                self._call_time.record(time.perf_counter() - started, labels)
                if request.usage and request.usage is not before:
                    self._charge(span, who, before, request.usage)

    def _charge(self, span: trace.Span, agent: dict[str, str], before: Usage, after: Usage) -> None:
        used = {
            "input": after.input_tokens - before.input_tokens,
            "output": after.output_tokens - before.output_tokens,
        }
        for kind, tokens in used.items():
            span.set_attribute(f"folkmoot.usage.{kind}_tokens", tokens)
            self._tokens.add(tokens, {**agent, "gen_ai.token.type": kind})
        if after.cost is not None:
            cost = after.cost - (before.cost or 0)
            span.set_attribute("folkmoot.usage.cost", cost)
            self._cost.add(cost, agent)

    def stored(self, change: Change) -> None:
        if change.event.kind in _OUTCOMES:
            self._outcomes.add(1, _outcome(change))
        if change.event.kind == "resolved":
            self._wait.record(max(0, (change.event.at - change.case.created_at).total_seconds()))

    def delivered(self, destination: str, arrived: bool) -> None:
        result = "delivered" if arrived else "failed"
        self._deliveries.add(1, {"folkmoot.destination": destination, "folkmoot.result": result})

    async def measure_queue(self, store: Store) -> None:
        if self._metered and time.monotonic() > self._queue_measured + _QUEUE_SECONDS:
            self._queue_measured = time.monotonic()
            oldest = await store.find(Query(status="review", order="oldest", limit=1))
            self._queue_age.set((datetime.now(UTC) - oldest[0].created_at).total_seconds() if oldest else 0)
            self._queue_size.set(await store.count("review"))


def _is_real(provider: object) -> bool:
    """The API's own providers, the proxies and the no-ops, record nothing."""
    return not type(provider).__module__.startswith(("opentelemetry.trace", "opentelemetry.metrics"))


def _outcome(change: Change) -> dict[str, str]:
    labels = {"folkmoot.outcome": str(change.event.kind)}
    if verdict := change.event.verdict:
        labels["folkmoot.reason"] = "blind" if change.case.hidden else verdict.reason
    return labels
