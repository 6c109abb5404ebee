"""Check the audit log, in the store or in an export, in flat memory."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Select, func, select

from folkmoot.errors import InputError
from folkmoot.masking import mask
from folkmoot.models import Value, category_key
from folkmoot.proof.sample import Certificate
from folkmoot.store import codec
from folkmoot.store.certificate_audit import Export, check_certificate
from folkmoot.store.connect import database_at
from folkmoot.store.database import Database
from folkmoot.store.schema import cases, events

FORMAT = "folkmoot-audit/1"

_PAGE = 500
_EVENTS_A_PROCESS = 200_000
_MOST_PROBLEMS = 20
_NO_CONTENT = sha256().hexdigest()


class Verification(Value):
    """`head` is the last event's hash. Keep it elsewhere: it lets a later check notice a cut-off tail."""

    ok: bool
    events: int
    head: str
    problems: tuple[str, ...] = ()


class _Chain:
    def __init__(self, saved_head: str | None) -> None:
        self.seq = self.count = self.opened = 0
        self.blanked: set[str] = set()  # cases whose text is gone, and whose erasure is yet to be seen
        self.head = codec.GENESIS
        self.problems: list[str] = []
        wanted = saved_head.strip().lower() if saved_head is not None else None
        if wanted is not None and (len(wanted) != 64 or wanted.strip("0123456789abcdef")):
            raise InputError("A head is the 64 hexadecimal digits that an earlier verification printed.")
        self._missing_head = None if wanted == codec.GENESIS else wanted

    def report(self, problem: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)

    def add(self, seq: int, link: str, body: str, content: str | None) -> dict[str, Any] | None:
        """Check one event, and return its body if the chain vouches for it."""
        follows, sound = seq == self.seq + 1, codec.link(self.head, body) == link
        if not follows:
            self.report(f"Event {seq} comes after event {self.seq}: events were removed or reordered.")
        elif not sound:
            self.report(f"Event {seq} does not match its hash: it was edited or moved.")
        self.seq, self.head = seq, link
        self.count += 1
        if link == self._missing_head:
            self._missing_head = None
        if not sound:
            return None
        fields: dict[str, Any] = orjson.loads(body)
        if content is not None and sha256(content.encode()).hexdigest() != fields["digest"]:
            self.report(f"The text of event {seq} (case {fields['case_id']!r}) was edited.")
        return fields

    def extend(self, part: _Chain) -> None:
        """Take in the check of the next stretch of the log."""
        self.seq, self.head = part.seq, part.head
        self.count += part.count
        self.opened += part.opened
        self.blanked |= part.blanked
        self._missing_head = self._missing_head and part._missing_head
        for problem in part.problems:
            self.report(problem)

    def result(self) -> Verification:
        if self._missing_head:
            self.problems.append("The saved head is not in the log: its tail was cut off or rewritten.")
        problems = tuple(self.problems)
        return Verification(ok=not problems, events=self.count, head=self.head, problems=problems)


def _pages(connection: Connection, query: Select[Any], after: int | None) -> Iterator[Any]:
    """The rows past event `after` of a query whose first column is the event's number."""
    query = query.order_by(events.c.seq).limit(_PAGE)
    while True:
        with connection.execute(query if after is None else query.where(events.c.seq > after)) as result:
            rows = result.cursor.fetchall()  # the driver's own tuples, which cost less than SQLAlchemy's rows
        if not rows:
            return
        yield from rows
        after = rows[-1][0]


def verify(
    database: Database, head: str | None = None, *, processes: int = 1, certificate: Certificate | None = None
) -> Verification:
    """Check the chain, each event's text, each case's row against its events, and a sample's certificate.

    A long log is shared among up to `processes`. They are spawned, so the main module must be importable.
    """
    whole = _Chain(head)
    last = database.read_now(lambda connection: connection.scalar(select(func.max(events.c.seq)))) or 0
    shares = 1 if database.in_memory else min(processes, 1 + last // _EVENTS_A_PROCESS)
    if shares <= 1:
        parts = [_check(database, head, None, last)]
    else:
        ends = [last * share // shares for share in range(1, shares + 1)]
        check = partial(_check_at, database.url.render_as_string(hide_password=False), head)
        with ProcessPoolExecutor(shares, multiprocessing.get_context("spawn")) as pool:
            parts = list(pool.map(check, [None, *ends[:-1]], ends))
    for part in parts:
        whole.extend(part)
    with database.reading() as connection:
        final = events.alias()
        its_last = (final.c.seq == cases.c.last_seq) & (final.c.case_number == cases.c.number)
        orphaned = select(cases.c.id).outerjoin(final, its_last).where(final.c.seq.is_(None))
        for case_id in connection.scalars(orphaned.limit(_MOST_PROBLEMS)):
            whole.report(f"The row of case {case_id!r} rests on an event that is not in the log.")
        rows = connection.scalar(select(func.count()).select_from(cases).where(cases.c.number <= last))
        if not whole.problems and whole.opened != rows:
            whole.report("There are case rows that the log does not know.")
        for case_id in whole.blanked:
            own = select(events.c.body).join(cases, cases.c.number == events.c.case_number)
            if not any('"kind":"erased"' in body for body in connection.scalars(own.filter_by(id=case_id))):
                whole.report(f"The text of case {case_id!r} is gone, but the log records no erasure.")
    return _with_certificate(whole.result(), partial(export, database), certificate)


def _check_at(url: str, head: str | None, after: int | None, last: int) -> _Chain:
    with closing(database_at(url)) as database:
        return _check(database, head, after, last)


def _check(database: Database, head: str | None, after: int | None, last: int) -> _Chain:
    """Check the events that follow number `after`, or all from the first, as far as number `last`."""
    chain = _Chain(head)
    joined = select(
        *events.c["seq", "hash", "body", "content"],
        *cases.c["number", "id", "status", "revision", "last_seq"],
        *cases.c["category_key", "urgency", "created_at", "task", "submitter"],
    ).outerjoin(cases, cases.c.number == events.c.case_number)
    with database.reading() as connection:
        if after is not None:
            before = select(events.c.seq, events.c.hash).where(events.c.seq <= after)
            start = connection.execute(before.order_by(events.c.seq.desc()).limit(1)).first()
            chain.seq, chain.head = start or (0, codec.GENESIS)
        for row in _pages(connection, joined.where(events.c.seq <= last), after):
            seq, link, body, content, number, case_id, status, revision, last_seq, *fixed = row
            try:
                blank = not content or content.isspace()
                fields = chain.add(seq, link, body, None if blank else content)
                if fields is None:
                    continue
                if fields["kind"] == "erased":
                    chain.blanked.discard(case_id)
                elif blank and fields["digest"] != _NO_CONTENT:
                    chain.blanked.add(case_id)
                agrees = case_id == fields["case_id"] and seq <= last_seq
                if fields["revision"] == 1:
                    chain.opened += 1
                    agrees = agrees and number == seq and fixed == _fixed_columns(fields)
                if agrees and (seq == last_seq or revision <= fields["revision"]):
                    agrees = (status, revision, last_seq) == (fields["status"], fields["revision"], seq)
                if not agrees:
                    chain.report(f"The row of case {fields['case_id']!r} disagrees with event {seq}.")
            except (ValueError, KeyError, TypeError, AttributeError):
                chain.report(f"Event {seq} or its case's row is not in the format that folkmoot writes.")
    return chain


def _fixed_columns(first: dict[str, Any]) -> list[object]:
    """What a case's row must hold in the columns that never change, given the body of its first event."""
    item, began = first["item"], datetime.fromisoformat(first["at"]).timestamp()
    category = category_key(item["category"]) or None
    return [category, item["urgency"], began, item.get("task"), first.get("actor")]


def export(database: Database, *, content: bool = False) -> Iterator[bytes]:
    """The log as JSON Lines, between a header and a trailer. Item text is left out unless `content`."""

    def line(**fields: object) -> bytes:
        return orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)

    yield line(format=FORMAT)
    seq, head = 0, codec.GENESIS
    columns = select(events.c.seq, events.c.hash, events.c.body, events.c.content)
    # The log only grows, so each page can be a read of its own, and a slow consumer holds no lock.
    while True:
        with database.reading() as connection:
            rows = connection.execute(columns.where(events.c.seq > seq).order_by("seq").limit(_PAGE)).all()
        if not rows:
            break
        for seq, head, body, text in rows:
            yield line(seq=seq, hash=head, body=body, **(_shareable(text) if content else {}))
    yield line(events=seq, head=head)


def _shareable(content: str) -> dict[str, object]:
    """An event's text. If it holds a secret, a masked copy goes instead, which no digest vouches for."""
    if codec.is_erased(content):
        return {}
    event = orjson.loads(content)[1]
    masked = mask(event)
    return {"content": content} if masked == event else {"unverified_masked_content": masked}


def verify_export(
    source: str | os.PathLike[str], head: str | None = None, *, certificate: Certificate | None = None
) -> Verification:
    """Check an export without its store, and a sample's certificate against it."""

    def lines() -> Iterator[bytes]:
        try:
            with Path(source).open("rb") as file:
                yield from file
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from None

    if certificate and Path(source).exists() and not Path(source).is_file():
        raise InputError("Checking a certificate reads the export three times, so save it as a file first.")
    return _with_certificate(_verify_lines(lines(), head), lines, certificate)


def _with_certificate(result: Verification, lines: Export, certificate: Certificate | None) -> Verification:
    if certificate is None or not result.ok:
        return result
    try:
        problems = check_certificate(lines, certificate)
    except (ValueError, KeyError, TypeError, StopIteration):
        problems = ["The events of the certificate's samples are not in the format that folkmoot writes."]
    return result.replace(ok=not problems, problems=tuple(problems[:_MOST_PROBLEMS]))


def _verify_lines(lines: Iterable[bytes], head: str | None) -> Verification:
    chain = _Chain(head)
    trailer = None
    for number, text in enumerate(filter(bytes.strip, lines), 1):
        try:
            line = orjson.loads(text.decode("utf-8-sig"))
            if number == 1:
                if line != {"format": FORMAT}:
                    raise ValueError
            elif "body" in line:
                chain.add(line["seq"], line["hash"], line["body"], line.get("content"))
            else:
                trailer = (line["events"], line["head"])
        except (ValueError, KeyError, TypeError, AttributeError):
            chain.report(f"Line {number} is not part of a {FORMAT} export in UTF-8.")
    if trailer != (chain.seq, chain.head):
        chain.report("The export does not end where its last line says: it was cut off or edited.")
    return chain.result()
