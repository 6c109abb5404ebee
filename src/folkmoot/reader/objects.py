"""Find the JSON objects in a reply, and the fields of those that are damaged.

A damaged object is not repaired. A repair would complete a vote that was cut off, and would silently keep
one of two votes that differ.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from folkmoot.reader.markup import introduces_quote

MOST_OBJECTS = 100
CUT_OFF = object()
"""The value of a field that was not written to its end."""


class Fields(list[tuple[str, Any]]):
    """An object's keys and values in order, so that a key that is given twice is seen twice."""


# Numbers stay as they were written: 1.10 and 1.1 may be different options.
_DECODER = json.JSONDecoder(object_pairs_hook=Fields, strict=False, parse_int=str, parse_float=str)
_QUOTES = "\"'\u201c\u201d"
_KEY = rf"(?:[{_QUOTES}](\w[\w -]{{0,40}}+)[{_QUOTES}]|([^\W\d]\w{{0,40}}+))[ \t]*+:"
_OPENING = re.compile(rf"\{{\s*+{_KEY}")
_STEP = re.compile(rf"[{{}}]|[,\n][ \t]*+(?={_KEY})|(?<=\{{)(?=[ \t]*+{_KEY})")
_FIELD = re.compile(rf"[ \t]*+{_KEY}\s*+")
_ENDS_VALUE = re.compile(rf"(?:[{_QUOTES}\d\]{{}}%]|true|false|null|:\s*+[\w-]++)[\s,]*+\Z", re.IGNORECASE)
_COMMENT = re.compile(rf"(?<=[{_QUOTES},\d])[ \t]{{1,8}}(?://|#) [^\n{{}}\"]{{0,200}}+(?=\n)")
_BEFORE = re.compile(r"(?:\A|[\n\x00:.!>\[},]|\bis|```\w*+)[ \t`*]*+\Z")
_AFTER = re.compile(r"[ \t`*]*+(?:\Z|[\n.,\]<{\x00A-Z])")
_REASONING_KEYS = ("reasoning", "reason", "rationale", "explanation", "justification")
_LITERALS = {"null": None, "none": None, "true": True, "false": False}


def whole(text: str) -> Fields | None:
    """The object, when the reply is one sound object and nothing else but a fence."""
    body = text.removeprefix("```json").removeprefix("```").removesuffix("```").strip()
    if body.startswith("{") and (found := _sound(body, 0)) and found[1] == len(body):
        return found[0]
    return None


def reasoning_in(fields: Fields) -> str:
    texts = (
        value for key, value in fields if key.strip().lower() in _REASONING_KEYS and isinstance(value, str)
    )
    return next(texts, "").encode(errors="replace").decode()


def split(text: str) -> tuple[list[Fields], str] | None:
    """The writer's own objects and the text around all objects. None when there are too many to weigh."""
    objects: list[Fields] = []
    prose: list[str] = []
    start, unclosed = 0, 0
    while opening := _OPENING.search(text, start):
        if len(prose) == MOST_OBJECTS or unclosed > 1:
            return None
        at = opening.start()
        fields, end = _sound(text, at) or _damaged(text, at)
        unclosed += text[end - 1] != "}"
        lead_in = text[max(start, at - 200) : at]
        if (
            _BEFORE.search(lead_in)
            and _AFTER.match(text, end)
            and not introduces_quote(lead_in, len(lead_in))
        ):
            objects.append(fields)
        prose.append(text[start:at])
        start = end
    return objects, "\x00".join([*prose, text[start:]])


def _sound(text: str, start: int) -> tuple[Fields, int] | None:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def _damaged(text: str, start: int) -> tuple[Fields, int]:
    """Quotes cannot be trusted here, so a value is whatever stands between two of the object's own keys."""
    fields, key = Fields(), None
    for step in _own_steps(text, start):
        if key:
            fields.append((key[1] or key[2], _value(text[key.end() : step.start()], ended=True)))
        if step[0] == "}":
            return fields, step.end()
        key = _FIELD.match(text, step.end())
    if not key:
        return fields, len(text)
    line = text[key.end() :].partition("\n")[0]
    if not line.rstrip(", ").endswith(tuple(f"{_QUOTES}0123456789")):
        line = text[key.end() :]
    end = key.end() + len(line)
    fields.append((key[1] or key[2], _value(line, ended=end < len(text) or line.rstrip().endswith(","))))
    return fields, end


def _own_steps(text: str, start: int) -> Iterator[re.Match[str]]:
    """Where each of the object's keys begins, and then its closing brace."""
    depth, last = 0, start
    quoted = bool((opening := _OPENING.match(text, start)) and opening[1])
    for step in _STEP.finditer(text, start):
        if step[0] in ("{", "}"):
            depth += 1 if step[0] == "{" else -1
            if not depth:
                yield step
                return
        elif depth == 1 and (step[1] or step[3] or not quoted):
            before = _COMMENT.sub("", text[max(last, step.start() - 100) : step.end()])
            if _ENDS_VALUE.search(before):
                last = step.end()
                yield step


def _value(written: str, *, ended: bool) -> Any:
    written = _COMMENT.sub("", f"{written}\n").strip().rstrip(", \n")
    if len(written) > 1 and written[0] in _QUOTES and written[-1] in _QUOTES and written[-2] != "\\":
        found = _sound(written, 0)
        return found[0] if found and found[1] == len(written) else written[1:-1]
    if not ended or not written or written[0] in f"{_QUOTES}[{{":
        return CUT_OFF
    return _LITERALS.get(written.lower(), written)
