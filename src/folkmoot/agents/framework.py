"""The base of back ends that run a team's own agent object in this process."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pydantic_core import to_json

from folkmoot.agents.endpoint import origin
from folkmoot.agents.failures import CallError, embedded_error, status_error
from folkmoot.agents.remote import RemoteAgent

# By name, since any provider's SDK may be under the framework, and none of them need be installed.
_BY_CLASS = {
    "APIConnectionError": "connection",
    "AgentContentFilterException": "filtered",
    "ChatClientContentFilterException": "filtered",
    "ChatClientInvalidAuthException": "auth",
    "ConnectionError": "connection",
    "ContentFilterError": "filtered",
    "ContentFilterFinishReasonError": "filtered",
    "LengthFinishReasonError": "truncated",
    "ModelConnectionError": "connection",
    "ModelInvalidResponseError": "bad_reply",
    "OpenAIRefusalError": "refusal",
    "OutputTokenLimitExceeded": "truncated",
    "TransportError": "connection",
    "UserInputRequiredException": "interrupted",
}


class FrameworkAgent(RemoteAgent):
    """The agent brings its own model, credential and connections. `url` is its model's, where it tells."""

    fixes: ClassVar[Mapping[str, str]] = {
        "auth": "Check the key that the agent's own model client is built with.",
        "bad_request": "Check the model and the settings that the agent is built with.",
    }

    def __init__(
        self,
        name: str,
        behaviour: Sequence[object],
        model: str | None = None,
        url: str | None = None,
        **options: Any,
    ) -> None:
        provider = origin(url) if url and "://" in url else f"agent {name}"
        super().__init__(name, provider, [*behaviour, model], (model, url), **options)


def as_text(output: object) -> str:
    """An agent's output for the reader: a model or a mapping becomes JSON."""
    if output is None:  # JSON's null would be read as an abstention
        return ""
    return output if isinstance(output, str) else to_json(output, fallback=str).decode()


def framework_error(raised: Exception) -> CallError:
    """The cause under a framework's wrappers."""
    for error in _chain(raised):
        if isinstance(error, CallError):
            return error
        status = getattr(error, "status_code", None)
        if isinstance(status, int) and status >= 300:
            headers = getattr(getattr(error, "response", error), "headers", None)
            return status_error(status, headers or {}, str(getattr(error, "body", None) or error))
        if error.args and (failure := embedded_error(error.args[0])):  # as LangChain passes it on
            return failure
        if _met_a_page(error):
            return CallError("bad_reply", "The model's server answered with a web page.")
    detail = f"{type(raised).__name__}: {raised}"
    causes = (_BY_CLASS.get(kind.__name__) for error in _chain(raised) for kind in type(error).__mro__)
    return CallError(next(filter(None, causes), "error"), "The agent raised", detail)


def _met_a_page(error: BaseException) -> bool:
    """OpenAI's SDK returns a page as a string, which each framework then trips over in its own way."""
    tripped_on = error.obj if isinstance(error, AttributeError) else str(error).partition("got str: ")[2][1:]
    return isinstance(tripped_on, str) and tripped_on.lstrip().startswith("<")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):  # a chain can be a loop
        if error is None:
            return
        yield error
        error = error.exceptions[-1] if isinstance(error, BaseExceptionGroup) else error.__cause__
