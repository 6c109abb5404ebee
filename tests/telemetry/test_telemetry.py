import logging
import subprocess
import sys
from types import SimpleNamespace

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from folkmoot import FunctionAgent, Handler, Rule, Trust, Unanimous, Vote, telemetry
from folkmoot.agents.anthropic import AnthropicAgent
from folkmoot.agents.openai import OpenAIAgent
from folkmoot.models import Usage
from folkmoot.telemetry import instruments
from tests.support.councils import NO, YES, HeldAgent, council_of, decide, item, panel, until
from tests.support.servers import MockServer, Response, anthropic_reply, openai_reply, vote_json

PRIVATE, KEY = "Zelda Quux", "sk-0123456789abcdef"


@pytest.fixture
def otel(monkeypatch):
    """The real SDK as the global providers. Those can be set only once, so their getters are replaced."""
    exporter, reader, tracers = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    meters = MeterProvider(metric_readers=[reader])
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: tracers)
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: meters)
    monkeypatch.setattr(telemetry, "active", None)

    def points(name):
        data = reader.get_metrics_data()
        scopes = data.resource_metrics[0].scope_metrics if data else []
        return [p for scope in scopes for m in scope.metrics if m.name == name for p in m.data.data_points]

    def everything():
        return "".join(x.to_json() for x in (*exporter.get_finished_spans(), reader.get_metrics_data()))

    return SimpleNamespace(spans=exporter.get_finished_spans, points=points, everything=everything)


def by(points, label):
    return {point.attributes[label]: point.value for point in points}


async def test_a_case_is_a_span_under_its_caller_with_a_span_for_each_agent(otel):
    async with council_of(panel(YES, NO), handlers=[Handler("books", repr)]) as council:
        with trace.get_tracer("app").start_as_current_span("request"):
            await council.decide(item(category="refund"))
        await council.resolve("1", "no", reviewer="ops")
    a, b, case, request = otel.spans()
    assert (a.name, b.name, case.name) == ("invoke_agent a", "invoke_agent b", "folkmoot.case")
    assert (a.parent, b.parent, case.parent) == (case.context, case.context, request.context)
    assert (case.attributes["folkmoot.case.id"], case.attributes["folkmoot.outcome"]) == ("1", "escalated")
    assert by(otel.points("folkmoot.outcomes"), "folkmoot.outcome") == {"escalated": 1, "resolved": 1}
    assert by(otel.points("folkmoot.deliveries"), "folkmoot.result") == {"delivered": 2}
    for name, count in (("case.duration", 1), ("agent.duration", 2), ("review.wait", 1)):
        assert sum(point.count for point in otel.points(f"folkmoot.{name}")) == count


async def test_the_queue_is_measured_whoever_filled_it(otel, store_path, monkeypatch):
    monkeypatch.setattr(instruments, "_QUEUE_SECONDS", 0)
    await decide(panel(YES, NO), store=store_path)
    async with council_of([], store=store_path):
        await until(lambda: [point.value for point in otel.points("folkmoot.queue.size")] == [1])
        await until(lambda: any(point.value > 0 for point in otel.points("folkmoot.queue.age")))


async def test_a_retry_counts_only_its_own_tokens(otel):
    class Flaky:
        name, version = "flaky", "1"

        async def vote(self, request):
            request.charge(Usage(calls=1, input_tokens=100, output_tokens=20, cost=0.25))
            if request.usage.calls == 1:
                raise OSError
            return YES

    async with council_of([Flaky()]) as council:
        await council.decide(item())
        assert (await council.retry("1")).usage.input_tokens == 200
    assert by(otel.points("folkmoot.agent.tokens"), "gen_ai.token.type") == {"input": 200, "output": 40}
    assert by(otel.points("folkmoot.agent.cost"), "gen_ai.agent.name") == {"flaky": 0.5}
    assert otel.spans()[0].attributes["error.type"] == "OSError"


async def test_tokens_that_an_sdk_reports_are_not_reported_again_under_its_names(otel):
    with MockServer(anthropic_reply(vote_json("yes"))) as server:
        await decide([AnthropicAgent("a", "some-model", base_url=server.url)])
    for name in ("gen_ai.usage.input_tokens", "folkmoot.usage.input_tokens"):
        assert sum(span.attributes.get(name, 0) for span in otel.spans()) == 100


async def test_a_timeout_ends_its_span_and_a_blind_review_hides_its_reason(otel):
    await decide([HeldAgent("slow")], deadline=0.01)
    await decide(panel(YES), policy=Unanimous(spot_check=1))
    assert "timeout" in [span.attributes.get("error.type") for span in otel.spans()]
    assert otel.spans()[-1].attributes["folkmoot.reason"] == "blind"
    assert "spot_check" not in otel.everything()


async def test_no_log_span_or_metric_holds_text_or_a_secret(otel, caplog):
    caplog.set_level(logging.DEBUG, "folkmoot")
    caplog.set_level(logging.INFO)

    def blurt(*_):
        try:
            int(PRIVATE)
        except ValueError as error:
            raise RuntimeError(f"{PRIVATE} {KEY}") from error

    policy, trust = Unanimous(), Trust()
    careless = type("Careless", (Unanimous,), {"judge": blurt})()
    trust.observe = blurt
    refusal = Response({"error": {"type": "invalid_request_error", "message": f"{PRIVATE} {KEY}"}}, 400)
    with (
        MockServer(refusal, anthropic_reply(vote_json(PRIVATE, reasoning=PRIVATE))) as claude,
        MockServer(refusal, openai_reply(vote_json(PRIVATE, reasoning=PRIVATE))) as gpt,
    ):
        agents = [
            AnthropicAgent("a", "some-model", base_url=claude.url, api_key=KEY),
            OpenAIAgent("b", "some-model", base_url=gpt.url, api_key=KEY),
            FunctionAgent("c", blurt),
            FunctionAgent("d", lambda item: Vote(PRIVATE, 0.9, PRIVATE)),
        ]
        for chosen in (policy, careless):
            options = {"rules": [Rule("odd", blurt)], "handlers": [Handler("books", blurt)], "trust": trust}
            async with council_of(agents, policy=chosen, **options) as council:
                council.on("escalated", blurt)
                await council.decide(item("1", PRIVATE, None, category=f"api_key={KEY}", data={"a": PRIVATE}))
                await council.resolve("1", PRIVATE, reviewer="ops", note=PRIVATE)
    for logged in (
        "A listener",
        "The policy failed",
        "failed to learn",
        "Delivery of",
        "Caused by ValueError",
    ):
        assert logged in caplog.text
    for seen in (caplog.text, otel.everything()):
        assert PRIVATE not in seen
        assert KEY not in seen


def test_without_a_provider_opentelemetry_is_not_even_imported():
    program = (
        "import sys, folkmoot as f\n"
        "agents = [f.FunctionAgent('a', lambda item: 'yes')]\n"
        "with f.BlockingCouncil(agents, policy=f.Unanimous(), store=':memory:') as council:\n"
        "    council.decide(f.Item(text='Well?', options=['yes', 'no']))\n"
        "assert 'opentelemetry' not in sys.modules\n"
        "import opentelemetry.trace, folkmoot.telemetry as telemetry\n"
        "telemetry.refresh()\n"
        "assert telemetry.active is None"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
