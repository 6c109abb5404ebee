"""One reading of a run's input against the store's record of its rows, which it brings up to date."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence

from folkmoot.models import Item
from folkmoot.runs.identity import InputRow, Matcher, MissingRow, content_digest
from folkmoot.runs.sameness import plain
from folkmoot.store.runs import Entry, keyed_digest, text_key
from folkmoot.store.sql import SqlStore

PAGE = 500


class Recognition:
    """Finds each input row's stored entries, and makes the entries of new cases. `count` rows were read."""

    def __init__(self, store: SqlStore, run: str) -> None:
        self.count = 0
        self._store = store
        self._run = run
        self._stored_rows = 0
        self._recognised: set[str] = set()
        self._twins: dict[int, int] = {}
        self._new: list[Entry] = []
        self._changed: list[Entry] = []

    async def rows(self, pages: Iterable[Sequence[Item]]) -> AsyncIterator[list[InputRow]]:
        """The input's rows, a page at a time. Those that may be edits of missing rows come last."""
        self._stored_rows = await self._store.runs.count_rows(self._run)
        waiting: list[InputRow] = []
        for page in pages:
            rows = [self._row(item) for item in page]
            if self._some_missing:
                await self._recognise(rows)
            if self._some_missing:
                waiting += [row for row in rows if not row.entries]
                rows = [row for row in rows if row.entries]
            if rows:
                yield rows
        if waiting and self._some_missing:
            await self._match(waiting)
        for start in range(0, len(waiting), PAGE):
            yield waiting[start : start + PAGE]

    async def entries_for(
        self, wanted: Sequence[tuple[InputRow, str]], opened: Collection[str]
    ) -> list[Entry]:
        """An entry for the next case of each row, with its panel's digest. `opened` are the known cases."""
        keys = [row.entries[0].row if row.entries else row.id or str(row.place) for row, _ in wanted]
        editions: Counter[str] = Counter()
        for entry in await self._store.runs.entries(self._run, keys, []) if self._stored_rows else ():
            editions[entry.row] = max(editions[entry.row], entry.edition)
        entries = []
        for key, (row, panel) in zip(keys, wanted, strict=True):
            if unused := [entry for entry in row.entries if entry.case_id not in opened]:
                entry = unused[0]._replace(content=row.content, fingerprint=row.fingerprint, panel=panel)
                self._changed.append(entry)
            else:
                editions[key] += 1
                entry = Entry(
                    self._run, key, editions[key], bool(row.id), row.content, row.fingerprint, panel
                )
                if row.entries:
                    first = row.entries[0]
                    entry = entry._replace(named=first.named, first_case=first.identity, alias=first.alias)
                elif self._stored_rows:  # so that it does not pass for a stored row later in this reading
                    self._stored_rows += 1
                    self._recognised.add(entry.identity)
                self._new.append(entry)
            entries.append(entry)
        return entries

    async def save(self, *, dry_run: bool) -> None:
        new, changed, self._new, self._changed = self._new, self._changed, [], []
        if (new or changed) and not dry_run:
            await self._store.runs.save(new, changed)

    @property
    def _some_missing(self) -> bool:
        return len(self._recognised) < self._stored_rows

    def _row(self, item: Item) -> InputRow:
        self.count += 1
        content = content_digest(item)
        twins = self._twins.get(content, 0)
        self._twins[content] = twins + 1
        id = item.id if "id" in item.model_fields_set else ""
        return InputRow(item, self.count, id, content, content + twins)

    async def _recognise(self, rows: list[InputRow]) -> None:
        """Find the rows that have the id that they began with, or have none and are exactly as last seen."""
        ids, fingerprints = [r.id for r in rows if r.id], [r.fingerprint for r in rows if not r.id]
        found: dict[str | int | None, list[Entry]] = defaultdict(list)
        for entry in await self._store.runs.entries(self._run, ids, fingerprints):
            if entry.run == self._run and entry.row_id in ("", entry.row if entry.named else ""):
                found[entry.row_id or entry.fingerprint].append(entry)
        for row in rows:
            if entries := found.get(row.id or row.fingerprint):
                identity = entries[0].identity
                row.entries = [entry for entry in entries if entry.identity == identity]
                self._recognised.add(identity)

    async def _match(self, rows: list[InputRow]) -> None:
        missing = await self._missing(rows)
        secret = await self._store.runs.secret()
        Matcher(rows, missing, secret).match(len(self._recognised))
        for row in rows:
            entries = [_as_seen(entry, row, secret) for entry in row.entries]
            self._changed += [new for old, new in zip(row.entries, entries, strict=True) if new != old]
            row.entries = entries

    async def _missing(self, rows: list[InputRow]) -> list[MissingRow]:
        """The stored rows that the input has not shown, and that one of these rows could be."""
        ids = {plain(row.id) for row in rows}
        by_identity: dict[str, list[Entry]] = defaultdict(list)
        for entry in await self._store.runs.entries_except(self._run, self._recognised):
            if not entry.row_id or "" in ids or plain(entry.row_id) in ids:
                by_identity[entry.identity].append(entry)
        missing = [MissingRow(entries, None) for entries in by_identity.values()]
        # In the order in which they first came, which is all that tells rows with the same cells apart.
        missing.sort(key=lambda stored: min((e.edition, len(e.row), e.row) for e in stored.entries))
        for start in range(0, len(missing), PAGE):
            page = [stored for stored in missing[start : start + PAGE] if not stored.erased]
            cases = await self._store.get_many([entry.case_id for stored in page for entry in stored.entries])
            for stored in page:
                own = [cases[entry.case_id] for entry in stored.entries if entry.case_id in cases]
                stored.item = max(own, key=lambda case: case.created_at).item if own else None
        return missing


def _as_seen(entry: Entry, row: InputRow, secret: str) -> Entry:
    """The entry with the row's present id and fingerprint, by which the next start knows it at once."""
    entry = entry._replace(alias=None if row.id == (entry.row if entry.named else "") else row.id)
    if entry.content is not None:
        return entry._replace(fingerprint=row.fingerprint)
    if row.id:
        return entry
    text = entry.erased_text or keyed_digest(secret, text_key(row.item.text))
    return entry._replace(fingerprint=keyed_digest(secret, row.fingerprint), erased_text=text)
