"""Why a call failed: one cause and one fix for each way, whatever the back end."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from pydantic import BaseModel

from folkmoot.errors import AgentError
from folkmoot.masking import mask_text

FIXES = {
    "auth": "Check the key in the variable that api_key_env names, and that it may use this model.",
    "bad_reply": "Check that the address is that of the API, not of a web page or a proxy's sign-in.",
    "bad_request": "Check the model and its settings against the server's message.",
    "billing": "Add credit, or raise the spending limit, with the provider.",
    "connection": "Check the address, and that the server is running.",
    "error": "Fix the fault in the agent; its own log may say more.",
    "filtered": "The provider's content filter stopped it; have a person decide this case.",
    "interrupted": "An agent must vote unattended: take out the step that waits for a person or a tool.",
    "not_found": "Check the model's name and the address; the model may have been retired.",
    "rate_limit": "Set or lower requests_per_minute, or retry later.",
    "redirect": "Configure the final address; redirects are not followed, to keep credentials on one host.",
    "refusal": "The model declined; have a person decide this case, or reword the instructions.",
    "timeout": "Raise the deadline, or check the server.",
    "too_large": "Have the agent send a shorter reply.",
    "too_long": "Shorten the item, or raise the model's context size (OLLAMA_CONTEXT_LENGTH for Ollama).",
    "truncated": "Raise max_tokens, or ask for shorter reasoning.",
    "unavailable": "Retry later; the fault is the server's.",
}
_TRANSIENT = {"connection", "rate_limit", "timeout", "unavailable"}
# Without a count of tokens, these still may have been billed.
_AFTER_WORK = {"bad_reply", "error", "interrupted", "refusal", "too_large", "truncated"}
_BY_STATUS = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "not_found",
    408: "timeout",
    409: "unavailable",
    410: "not_found",
    413: "too_long",
    429: "rate_limit",
}
# A gateway that gave up waiting does not stop the model behind it.
_GATEWAY_TIMEOUTS = (504, 524)
# Providers give these the same status as faults that have another fix. All are compared in lower case.
_BY_WORDING = {
    **dict.fromkeys(["insufficient_quota", "credit balance is too low", "billing_hard_limit"], "billing"),
    **dict.fromkeys(["spend_limit", "api usage limits"], "billing"),
    **dict.fromkeys(["context_length_exceeded", "exceed_context_size", "maximum context length"], "too_long"),
    **dict.fromkeys(["prompt is too long", "longer than the context", "messagesizetoobig"], "too_long"),
    "content_filter": "filtered",
}
# A 403 may be about one item and not the key. Moderation comes first, since its report quotes the item.
_BY_FORBIDDEN_WORDING = {
    **dict.fromkeys(["flagged", "moderation", "prompt injection", "content_filter"], "filtered"),
    **dict.fromkeys(["key limit exceeded", "spend_limit"], "billing"),
}
# What hosts and Copilot Studio write into the report of a run that failed.
_BY_REPORT = {
    **_BY_WORDING,
    **dict.fromkeys(["rate_limit_exceeded", "ratelimitreached", "the usage limit for"], "rate_limit"),
    **dict.fromkeys(["contentfiltered", "openaihate", "openaijailbreak", "indirectattack"], "filtered"),
    **dict.fromkeys(["openaiselfharm", "openaisexual", "openaiviolence"], "filtered"),
    "filtered due to responsible ai": "filtered",
    **dict.fromkeys(["enforcementmessage", "reached its usage limit", "there is a billing issue"], "billing"),
    **dict.fromkeys(["toomuchdatatohandle", "contexttokenlimitexceeded"], "too_long"),
    "authenticationnotconfigured": "auth",
    "latestpublishedversionnotfound": "not_found",
}
_BY_STOP = {
    **dict.fromkeys(["length", "max_tokens", "max_output_tokens"], "truncated"),
    **dict.fromkeys(["model_context_window_exceeded", "model_length"], "too_long"),
    **dict.fromkeys(["content_filter", "content_filtered", "guardrail_intervened", "safety"], "filtered"),
    **dict.fromkeys(["abort", "error", "insufficient_system_resource"], "unavailable"),
    "refusal": "refusal",
}


class CallError(AgentError):
    """A failed call. `cause` is a key of `FIXES`, and `detail` is the server's own text."""

    def __init__(self, cause: str, message: str, detail: str = "", *, retry_after: float = 0) -> None:
        self.detail = mask_text(detail)[:4000]
        printable = "".join(char if char.isprintable() else " " for char in self.detail[:300])
        super().__init__(" ".join([message, *printable.split()]), cause=cause, fix=FIXES[cause])
        self.retry_after = retry_after
        self.transient = cause in _TRANSIENT
        self.after_work = cause in _AFTER_WORK


def call_error(raised: Exception) -> CallError:
    """SDKs wrap what the HTTP client raises, and stumble over a 200 that is not their protocol's."""
    error: BaseException | None = raised
    while error is not None:
        if isinstance(error, CallError):
            return error
        error = error.__cause__
    return CallError(
        "bad_reply", "The reply is not in the expected form.", f"{type(raised).__name__}: {raised}"
    )


def status_error(status: int, headers: Mapping[str, str], body: str) -> CallError:
    """The failure in an HTTP status. As in the vendors' SDKs, `x-should-retry` overrules the status."""
    cause = "unavailable" if status >= 500 else "redirect" if status < 400 else "bad_request"
    cause = _BY_STATUS.get(status, cause)
    if status in (400, 403, 429):
        cause = _worded(body, _BY_FORBIDDEN_WORDING if status == 403 else _BY_WORDING) or cause
    if cause == "billing":
        return CallError(cause, f"The server answered {status}.", body)
    error = CallError(cause, f"The server answered {status}.", body, retry_after=_retry_after(headers))
    error.transient = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), error.transient)
    error.after_work = status in _GATEWAY_TIMEOUTS
    return error


def embedded_error(error: object) -> CallError | None:
    """The failure in an `error` object that has an HTTP status as its code, as OpenRouter sends in a 200."""
    code = str(error.get("code")) if isinstance(error, Mapping) else ""
    if not re.fullmatch(r"[45]\d\d", code):
        return None
    failure = status_error(int(code), {}, str(error))
    failure.after_work = failure.cause == "unavailable"  # the model may have read the prompt by then
    return failure


def empty_reply_error(reply: object, lacks: str) -> CallError:
    """The failure in a 200 that lacks what its protocol promises."""
    error = getattr(reply, "error", None)
    error = error.model_dump(warnings=False) if isinstance(error, BaseModel) else error
    return embedded_error(error) or CallError("bad_reply", f"The reply holds no {lacks}.", str(error or ""))


def reported_cause(report: str) -> str | None:
    """The cause that a host's report of a failed run names, if it is a known one."""
    return _worded(report, _BY_REPORT)


def reported_error(message: str, report: str) -> CallError:
    """A failure that the agent's host reported in a well-formed reply."""
    error = CallError(reported_cause(report) or "error", message, report)
    error.after_work = error.cause in ("error", "filtered", "too_long")
    return error


def _worded(text: str, causes: Mapping[str, str]) -> str | None:
    text = text.lower()
    return next((cause for words, cause in causes.items() if words in text), None)


def stop_error(reason: object, refusal: object = None) -> CallError | None:
    """The failure in why a model stopped, in any provider's word for it, or in its refusal."""
    if refusal:
        return CallError("refusal", "The model refused.", str(refusal))
    cause = _BY_STOP.get(str(reason).lower())
    return CallError(cause, f"The model stopped with {reason}.") if cause else None


def _retry_after(headers: Mapping[str, str]) -> float:
    stated = headers.get("retry-after", "0")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        else:
            seconds = mktime_tz(date) - time.time() if (date := parsedate_tz(stated)) else float(stated)
    except (ValueError, OverflowError):
        return 0
    return seconds if 0 < seconds < math.inf else 0
