"""Templates, in which everything is escaped, and the addresses of pages."""

from __future__ import annotations

import json
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.responses import HTMLResponse
from starlette.types import Scope

from folkmoot.deliberation import cases
from folkmoot.deliberation.report import fate, kind
from folkmoot.reporting.words import REASONS
from folkmoot.server.errors import Refusal

STATIC = Path(__file__).with_name("static")
# The address changes with the files, so a browser can cache them and never mixes two releases.
_EDITION = sha256(b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))).hexdigest()[:12]
STATIC_PATH = f"/static/{_EDITION}"


def link(path: str, **query: str | None) -> str:
    """Ids go in the query, since a browser would rewrite one such as ".." in a path."""
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _columns(rows: list[Any]) -> list[str]:
    """The fields of a list that can be laid out as a table: records with the same fields. Else none."""
    if len(rows) > 1 and all(isinstance(row, dict) and row.keys() == rows[0].keys() for row in rows):
        return list(rows[0])
    return []


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(link=link, static=STATIC_PATH)
_templates.filters.update(
    as_text=_as_text,
    columns=_columns,
    debate_summary=cases.debate_summary,
    fate=fate,
    kind=kind,
    count="{:,}".format,
    percent="{:.0%}".format,
    reason=lambda word: REASONS.get(word, word.replace("_", " ")),
)
for _name in _templates.list_templates():
    _templates.get_template(_name)  # compiled now, rather than while a reviewer waits


def render(scope: Scope, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    call = scope.get("call")
    shared = {
        "viewer": call and call.caller,
        "csrf": scope.get("csrf", ""),
        "receipts": (),
        "query": "",
        "task": None,
        "category": None,
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(shared | values), status)


def error_page(scope: Scope, refused: Refusal) -> HTMLResponse:
    return render(scope, "error", refused.status, status=refused.status, message=refused.message)
