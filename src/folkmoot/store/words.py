"""An index of the words in the cases, for search. It works the same on SQLite and PostgreSQL.

The log is cut into blocks of `BLOCK` events. A block's row has one line for each distinct word in the cases
that were opened in it: the word, a tab, and one character for each case that holds the word. A search reads
rows and never the log, which is many times larger.

Searches write the rows that they find missing, so `decide` pays nothing. An erasure deletes the row of its
case's block in the same transaction, and the next search writes it again without that case.
"""

from __future__ import annotations

import asyncio
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import orjson
from sqlalchemy import Connection, bindparam, func, select

from folkmoot.errors import InputError, StoreError
from folkmoot.store import codec
from folkmoot.store.database import Database
from folkmoot.store.schema import cases, events, word_blocks

BLOCK = 2048
MAX_SEARCH = 200

# A case's place in its block is written as the character this far on, clear of the tab and the line break.
_FIRST_PLACE = 0x21
# SQLite keeps the start of a long value on a page that it shares with other rows, and may leave stale copies
# of that page. With a page of padding, the words lie only on the row's own pages, which a deletion wipes.
_PADDING = b"\n" * 4096
_ACCENTS = re.compile("[\u0300-\u036f]")

_ROW = select(word_blocks.c.words).where(word_blocks.c.block == bindparam("block"))
_OPENINGS = (
    select(events.c.seq, events.c.content)
    .join(cases, cases.c.number == events.c.seq)
    .where(cases.c.number.between(bindparam("first"), bindparam("last")))
)
_LAST_SEQ = select(func.coalesce(func.max(events.c.seq), 0))
_ERASED_SINCE = select(events.c.seq).where(
    events.c.seq > bindparam("seq"), events.c.body.contains('"kind":"erased"')
)


def words_of(text: str) -> set[str]:
    """A text's words in the form in which they are compared: without capitals or accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return set(text.casefold().split())


class WordSearch:
    """One search. A case matches if its text, id and data hold each word of `text`, even inside another."""

    def __init__(self, database: Database, text: str) -> None:
        if len(text) > MAX_SEARCH:
            raise InputError(f"A search may have {MAX_SEARCH} characters, and this has {len(text):,}.")
        # Long words are the rarest, so they rule out a block soonest.
        wanted = sorted(words_of(text), key=len, reverse=True)
        self._patterns = [
            re.compile(re.escape(word.encode(errors="surrogatepass")) + rb"[^\t\n]*+\t([^\n]*)")
            for word in wanted
        ]
        self._database = database

    def in_block(self, connection: Connection, block: int) -> set[int]:
        """The numbers of the matching cases in a block."""
        row = connection.scalar(_ROW, {"block": block}) or _index(self._database, connection, block)
        found: set[str] | None = None
        for pattern in self._patterns:
            holders = set(b"".join(pattern.findall(row)).decode())
            found = holders if found is None else found & holders
            if not found:
                break
        return {block * BLOCK + ord(place) - _FIRST_PLACE for place in found or ()}


def _index(database: Database, connection: Connection, block: int) -> bytes:
    """Make a block's row as `connection` sees the log, and save it if the block is full."""
    seen = connection.execute(_LAST_SEQ).scalar_one()
    span = {"first": block * BLOCK, "last": (block + 1) * BLOCK - 1}
    places: defaultdict[str, list[str]] = defaultdict(list)
    for seq, content in connection.execute(_OPENINGS, span):
        if not codec.is_erased(content):
            item = orjson.loads(content)[1]["item"]
            place = chr(seq % BLOCK + _FIRST_PLACE)
            for word in words_of(" ".join([item["id"], item["text"], *_values(item.get("data"))])):
                places[word].append(place)
    row = _PADDING + "".join([f"{word}\t{''.join(held)}\n" for word, held in places.items()]).encode()

    def save(writer: Connection) -> None:
        if not writer.execute(_ERASED_SINCE, {"seq": seen}).first():
            insert = database.insert(word_blocks).values(block=block, words=row)
            writer.execute(insert.on_conflict_do_nothing())

    if seen >= span["last"]:
        with suppress(StoreError):  # a store that cannot be written can still be searched
            database.write_now(save, sync=False)
    return row


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, (dict, list)):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _values(value)
    elif data is not None:
        yield str(data)


class Indexer:
    """Writes the missing rows in the background, newest first, so that no search has to wait for them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._task: asyncio.Task[None] | None = None
        self._stopping = False

    def start(self) -> asyncio.Task[None]:
        """Begin a pass, unless one is under way."""
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._fill())
        return self._task

    async def stop(self) -> None:
        self._stopping = True
        if self._task:
            await self._task

    async def _fill(self) -> None:
        database = self._database
        with suppress(StoreError):  # the next search meets the same failure, and reports it
            for block in await database.read(_missing):
                if self._stopping:
                    break
                await database.read(partial(_index, database, block=block))
                await asyncio.sleep(0)  # a store in memory is read without a pause


def _missing(connection: Connection) -> list[int]:
    written = set(connection.scalars(select(word_blocks.c.block)))
    full = (connection.execute(_LAST_SEQ).scalar_one() + 1) // BLOCK
    return [block for block in reversed(range(full)) if block not in written]
