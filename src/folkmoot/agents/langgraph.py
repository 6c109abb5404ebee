"""A compiled LangGraph graph as an agent. For a council inside a graph, see `folkmoot.langgraph`."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from folkmoot.agents.base import kept_vote
from folkmoot.agents.failures import CallError, stop_error
from folkmoot.agents.framework import FrameworkAgent, as_text, framework_error
from folkmoot.agents.prices import Tokens, added, counted
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.protocol import Request
from folkmoot.agents.remote import Reply
from folkmoot.errors import ConfigError
from folkmoot.extras import require
from folkmoot.models import Vote
from folkmoot.ranges import POSITIVE_INT

_TASK_PARTS = ("task", "guidelines", "meanings")
_PARTS = ("item", "id", "text", "options", "category", "data", "debate", *_TASK_PARTS)
_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


class LangGraphAgent(FrameworkAgent):
    """Runs `graph` once for each vote.

    Args:
        input_key: The state key that gets the prompt; "messages" gets it as a message. That is the default,
            unless `item_keys` is given.
        item_keys: State keys that get a part of the item, such as `{"ticket": "text", "sum": "data.amount"}`.
        output_key: The state key that holds the reply: messages, text, a `Vote`, a mapping or a model.
        confidence_key, reasoning_key: For a graph that writes these beside a bare position.
        context: The graph's run-time context.
    """

    def __init__(
        self,
        name: str,
        graph: Any,
        *,
        input_key: str | None = None,
        item_keys: Mapping[str, str] | None = None,
        output_key: str = "messages",
        confidence_key: str | None = None,
        reasoning_key: str | None = None,
        context: Any = None,
        recursion_limit: int = 50,
        **options: Any,
    ) -> None:
        if not isinstance(graph, require("langgraph.graph.state", "langgraph").CompiledStateGraph):
            raise ConfigError(
                f"Agent {name!r} needs a compiled graph, not a {type(graph).__name__}. Call .compile() on it."
            )
        self._item_keys = dict(item_keys or {})
        self._input_key = input_key or (None if item_keys else "messages")
        self._output_key = output_key
        self._beside = {"confidence": confidence_key, "reasoning": reasoning_key}
        for part in self._item_keys.values():
            if part not in _PARTS and not part.startswith("data."):
                raise ConfigError(f"item_keys cannot send {part!r}. Use {', '.join(_PARTS)} or data.NAME.")
        # LangGraph drops an unknown input key without a word, and the graph would vote on nothing.
        builder = graph.builder
        inputs, outputs = builder.schemas[builder.input_schema], builder.schemas[builder.output_schema]
        _require_keys([self._input_key, *self._item_keys], inputs, "input_key or item_keys")
        _require_keys([output_key, *self._beside.values()], outputs, "output_key and the keys beside it")
        # A vote is never resumed, and a checkpoint would keep a copy of the item that no erasure reaches.
        self.graph = graph.copy({"checkpointer": None})
        self._context = context
        self._recursion_limit = POSITIVE_INT.check("recursion_limit", recursion_limit)
        self.repairs = self._input_key is not None
        super().__init__(name, [self._input_key, self._item_keys, output_key], **options)
        self.debates = bool(self._input_key) or "debate" in self._item_keys.values()
        self.reads_task = bool(self._input_key) or not set(_TASK_PARTS).isdisjoint(self._item_keys.values())
        if self.instructions and not self._input_key:
            raise ConfigError("instructions are part of the prompt; name a key for that with input_key.")

    async def vote(self, request: Request) -> Vote:
        if request.debate and not self.debates:
            return kept_vote(request.debate, 'Give it an input_key, or "debate" among its item_keys.')
        return await super().vote(request)

    def show(self, prompt: Prompt) -> str:
        return as_text(self._state(prompt)) if self._item_keys else str(prompt)

    async def send(self, prompt: Prompt) -> Reply:
        from langchain_core.runnables.config import var_child_runnable_config

        given, calls = self._state(prompt), _model_calls()()
        config = {
            "callbacks": [calls],
            "recursion_limit": self._recursion_limit,
            "configurable": {"thread_id": uuid.uuid4().hex},
        }
        state: Mapping[str, Any] = {}
        interrupted = False
        # Inside another graph's node it would run as a subgraph, and share that graph's checkpoints.
        outer = var_child_runnable_config.set(None)
        try:
            # Only the updates show a stop at `interrupt_before`; `ainvoke` returns as if it had finished.
            steps = self.graph.astream(
                given, config, context=self._context, stream_mode=["updates", "values"]
            )
            async for mode, step in steps:
                interrupted = interrupted or "__interrupt__" in step
                state = step if mode == "values" else state
        except Exception as raised:
            return Reply("", _tokens(calls.replies), framework_error(raised))
        finally:
            var_child_runnable_config.reset(outer)
        tokens = _tokens(calls.replies)
        if interrupted:
            return Reply("", tokens, CallError("interrupted", "The graph stopped at an interrupt."))
        output = state.get(self._output_key)
        if isinstance(output, list) and output:
            output = output[-1]
        if isinstance(output, str) and output in given.values():
            output = None
        failure = _stop(output) or _stop(calls.replies[-1] if calls.replies else None)
        return Reply(self._text(output, state), tokens, failure)

    def _state(self, prompt: Prompt) -> dict[str, Any]:
        task = prompt.task or {}
        parts = {**prompt.item, "item": prompt.item, "debate": prompt.debate, "task": prompt.task}
        parts["guidelines"] = task.get("guidelines", "")
        parts["meanings"] = task.get("meanings", {}) | prompt.item.get("meanings", {})
        parts |= {f"data.{name}": value for name, value in prompt.item["data"].items()}
        state = {key: parts.get(part) for key, part in self._item_keys.items()}
        if self._input_key == "messages":
            from langchain_core.messages import HumanMessage

            state["messages"] = [HumanMessage(str(prompt))]
        elif self._input_key:
            state[self._input_key] = str(prompt)
        return state

    def _text(self, output: Any, state: Mapping[str, Any]) -> str:
        if hasattr(output, "response_metadata"):
            output = str(output.text) if output.type != "human" else None
        elif isinstance(output, Mapping) and "role" in output:
            output = output.get("content") if output["role"] != "user" else None
        if output is not None and any(self._beside.values()):
            output = {"position": output} | {part: state.get(key or "") for part, key in self._beside.items()}
        return as_text(output)


def _require_keys(keys: list[str | None], known: Collection[str], setting: str) -> None:
    for key in keys:
        if key is not None and key not in known:
            raise ConfigError(f"The graph has no key {key!r}. Set {setting} from: {', '.join(known)}.")


@cache
def _model_calls() -> type[Any]:
    from langchain_core.callbacks import BaseCallbackHandler

    class ModelCalls(BaseCallbackHandler):
        run_inline = True

        def __init__(self) -> None:
            self.replies: list[Any] = []

        def on_llm_end(self, response: Any, **_: Any) -> None:
            self.replies += [getattr(each[0], "message", None) for each in response.generations if each]

    return ModelCalls


def _tokens(replies: list[Any]) -> Tokens | None:
    return added(_counted(usage) for reply in replies if (usage := getattr(reply, "usage_metadata", None)))


def _counted(usage: Mapping[str, Any]) -> Tokens | None:
    details = usage.get("input_token_details") or {}
    cached = details.get("cache_read"), details.get("cache_creation")
    return counted(usage["input_tokens"], usage["output_tokens"], usage.get("total_tokens"), *cached)


def _stop(message: Any) -> CallError | None:
    if not hasattr(message, "response_metadata"):
        return None
    facts = message.response_metadata
    reasons = [*map(facts.get, _STOP_KEYS), (facts.get("incomplete_details") or {}).get("reason")]
    return stop_error(next(filter(None, reasons), None), message.additional_kwargs.get("refusal"))
