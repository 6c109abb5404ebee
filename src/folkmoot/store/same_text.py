"""Find the cases that hold a text, so that whoever erases one of them hears of the others."""

from __future__ import annotations

from pydantic_core import to_json
from sqlalchemy import select

from folkmoot.store.schema import cases, events
from folkmoot.store.sql import SqlStore

# The database compares only this many characters, since SQLite limits the length of a pattern.
_PREFIX = 2_000
_PAGE = 500


async def cases_with_text(store: SqlStore, text: str) -> list[str]:
    """The ids of the cases whose item has exactly this text, oldest first. It scans every first event."""
    start = '"text":' + to_json(text[:_PREFIX]).decode()[: -1 if len(text) > _PREFIX else None]
    query = (
        select(cases.c.id)
        .join(events, events.c.seq == cases.c.number)
        .where(events.c.content.contains(start, autoescape=True))
        .order_by(cases.c.number)
    )
    candidates = await store.database.read(lambda connection: list(connection.scalars(query)))
    same = []
    for at in range(0, len(candidates), _PAGE):
        page = await store.get_many(candidates[at : at + _PAGE])
        same += [id for id in candidates[at : at + _PAGE] if page[id].item.text == text]
    return same
