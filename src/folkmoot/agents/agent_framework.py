"""A Microsoft Agent Framework agent, in this process. A hosted one is a `ResponsesAgent` or `A2AAgent`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from folkmoot.agents.failures import CallError, stop_error
from folkmoot.agents.framework import FrameworkAgent, framework_error
from folkmoot.agents.prices import Tokens, added, counted
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply
from folkmoot.errors import ConfigError
from folkmoot.extras import require

_COUNTS = ("input", "output", "total", "cache_read_input", "cache_creation_input")


class AgentFrameworkAgent(FrameworkAgent):
    """Runs `agent` with no session. It keeps its own reply format, unless `structured` asks for a vote's.

    `agent` is an agent, a workflow, or a function without arguments that builds either. A workflow
    remembers its earlier runs and allows only one at a time, so each vote gets a copy or a new one.
    """

    def __init__(self, name: str, agent: Any, *, structured: bool = False, **options: Any) -> None:
        self._sdk = require("agent_framework", "agent-framework")
        builds = callable(agent) and not hasattr(agent, "run")
        sample = self._as_agent(agent() if builds else agent)
        if not isinstance(sample, self._sdk.SupportsAgentRun):
            given = f"{'function that returns a ' if builds else ''}{type(sample).__name__}"
            raise ConfigError(
                f"Agent {name!r} needs an agent_framework.Agent, a workflow, or a function that builds one, "
                f"not a {given}."
            )
        self.agent = sample
        self._structured = structured
        self._is_workflow = _is_workflow(sample)
        if structured and self._is_workflow:
            raise ConfigError(f"Agent {name!r} is a workflow; set the reply's format on its last agent.")
        self._fresh: Callable[[], Any] = (
            (lambda: self._as_agent(agent())) if builds else self._copier(name, sample)
        )
        client, own = getattr(sample, "client", None), getattr(sample, "default_options", {})
        model = own.get("model") or getattr(client, "model", None)
        url = client.service_url() if client and hasattr(client, "service_url") else None
        super().__init__(name, [structured, own.get("instructions")], model, url, **options)

    def _as_agent(self, built: Any) -> Any:
        return built.as_agent() if hasattr(built, "run") and hasattr(built, "as_agent") else built

    def _copier(self, name: str, agent: Any) -> Callable[[], Any]:
        if not self._is_workflow:
            return lambda: agent
        # Agents keep nothing between sessions, and they hold connections, so the copies share them.
        shared = {id(each): each for each in self._agents_in(agent)}
        try:
            unused = deepcopy(agent, dict(shared))
        except Exception as error:
            raise ConfigError(
                f"The workflow of agent {name!r} cannot be copied ({error}), and each vote needs its own. "
                "Pass a function that builds it."
            ) from None
        return lambda: deepcopy(unused, dict(shared))

    def _agents_in(self, holder: Any) -> Iterator[Any]:
        """The agents and chat clients that a workflow's executors hold, in nested workflows too."""
        workflow = getattr(holder, "workflow", holder)
        for executor in getattr(workflow, "executors", {}).values():
            for held in vars(executor).values():
                if isinstance(held, self._sdk.Workflow) or _is_workflow(held):
                    yield from self._agents_in(held)
                elif isinstance(held, self._sdk.SupportsAgentRun | self._sdk.BaseChatClient):
                    yield held

    async def send(self, prompt: Prompt) -> Reply:
        calls: list[Tokens | None] = []
        asked: dict[str, Any] = {}
        if self._structured:
            asked["options"] = {"response_format": {"title": "vote", **prompt.schema}}
        if self._is_workflow:  # its response counts only the agents whose output it shows
            asked["client_kwargs"] = {"middleware": [self._counter(calls)]}
        try:
            response = await self._fresh().run(str(prompt), **asked)
        except Exception as raised:
            return Reply("", added(calls), framework_error(raised))
        # Earlier messages are the agent's working, which may name an option that it went on to reject.
        last = next((message for message in reversed(response.messages) if message.text), None)
        tokens = added(calls) or _tokens(response.usage_details)
        return Reply(last.text if last else "", tokens, _failure(response, last))

    def _counter(self, calls: list[Tokens | None]) -> Any:
        """Middleware that notes each model call's tokens, and stops the workflow at a cut-off reply."""

        async def count(context: Any, call_next: Callable[[], Awaitable[None]]) -> None:
            await call_next()
            calls.append(_tokens(getattr(context.result, "usage_details", None)))
            if failure := stop_error(getattr(context.result, "finish_reason", None)):
                raise failure

        return self._sdk.chat_middleware(count)


def _is_workflow(agent: object) -> bool:
    """Whether it is a WorkflowAgent or a FunctionalWorkflowAgent, which share no base class of their own."""
    return any(kind.__name__.endswith("WorkflowAgent") for kind in type(agent).__mro__)


def _tokens(usage: Mapping[str, Any] | None) -> Tokens | None:
    return counted(*[usage.get(f"{kind}_token_count") for kind in _COUNTS]) if usage else None


def _failure(response: Any, last: Any) -> CallError | None:
    if response.user_input_requests:
        return CallError("interrupted", "The agent waits for an approval or an input.")
    kinds = [part.additional_properties.get("model_output_kind") for part in last.contents] if last else []
    return stop_error(response.finish_reason, last.text if "refusal" in kinds else None)
