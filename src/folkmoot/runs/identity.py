"""Which of a run's stored rows each row of the input is.

Most rows are known at once, by their id or else by their exact content. The rest wait until the whole
input has been read. Only then is it known which stored rows are missing, and so may have been edited.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from hashlib import blake2b
from itertools import islice

from folkmoot.errors import ConflictError
from folkmoot.models import Item
from folkmoot.runs.sameness import cells, difference, plain, same_value
from folkmoot.store.runs import Entry, keyed_digest, text_key

# A row is compared with at most this many missing rows, so that the time stays linear.
_MOST_CANDIDATES = 20
# A reworded text is taken for the same row if it is this similar to the old one, in its first characters.
_SIMILAR = 0.7
_COMPARED_CHARACTERS = 500
# If more rows are missing than this, and than were recognised, the input is a new batch and not an edit.
_FEW_MISSING = 3

canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(slots=True)
class InputRow:
    """A row of the input. `place` counts from 1, and `id` is empty if it has none.

    `entries` are those of the stored row that it is. `reworded` says that this rests on a similar text.
    """

    item: Item
    place: int
    id: str
    content: int
    fingerprint: int
    entries: Sequence[Entry] = ()
    reworded: bool = False


@dataclass(slots=True, eq=False)
class MissingRow:
    """A stored row that the input has not shown. `item` is its newest, unless it is erased or has no case."""

    entries: list[Entry]
    item: Item | None

    @property
    def id(self) -> str:
        return self.entries[0].row_id

    @property
    def erased(self) -> bool:
        return any(entry.content is None for entry in self.entries)


def content_digest(item: Item, *, private: bool = True) -> int:
    """Tasks and private data enter only where present, so digests stored before they existed still match."""
    parts = [item.text, sorted(item.options or ()), item.category, item.data]
    hidden = item.private if private else None
    if item.task or item.meanings or hidden:
        parts += [item.task, item.meanings, hidden]
    if item.compare:
        parts.append(sorted(item.compare))
    return int.from_bytes(blake2b(canonical(parts).encode(), digest_size=8).digest()) >> 2


def may_be(row: InputRow, stored_id: str) -> bool:
    """Two different ids are two rows, unless saving the file respelled one, as "007" to "7"."""
    return not row.id or not stored_id or plain(row.id) == plain(stored_id)


class Matcher:
    """Pairs the rows that were not recognised with the stored rows that are missing, surest first."""

    def __init__(self, rows: Sequence[InputRow], missing: Iterable[MissingRow], secret: str) -> None:
        self._rows = rows
        self._missing = dict.fromkeys(missing)
        self._secret = secret

    def match(self, recognised: int) -> None:
        """Set `entries` on each row that is a stored one. `recognised` rows were known at once."""
        secret = self._secret
        self._by_key(lambda row: row.id, lambda entry: entry.row_id)
        self._by_key(lambda row: row.fingerprint, lambda entry: entry.fingerprint)
        self._by_key(lambda row: keyed_digest(secret, row.fingerprint), lambda entry: entry.fingerprint)
        self._by_likeness(_text_and_cells, lambda old, row: difference(old, row.item) != "content")
        self._by_key(lambda row: keyed_digest(secret, text_key(row.item.text)), lambda e: e.erased_text)
        self._by_likeness(_text_and_cells, _mostly_the_same_cells)
        self._match_erased_without_digest()
        recognised += sum(bool(row.entries) for row in self._rows)
        if len(self._missing) <= max(recognised, _FEW_MISSING):
            for row in self._by_likeness(_words_and_cells, _similar):
                row.reworded = True

    def _unmatched(self) -> list[InputRow]:
        return [row for row in self._rows if not row.entries]

    def _pair(self, row: InputRow, stored: MissingRow) -> None:
        row.entries = stored.entries
        del self._missing[stored]

    def _by_key(self, of_row: Callable[[InputRow], Hashable], of_entry: Callable[[Entry], Hashable]) -> None:
        index: dict[Hashable, dict[MissingRow, None]] = defaultdict(dict)
        for stored in self._missing:
            for key in filter(None, map(of_entry, stored.entries)):
                index[key][stored] = None
        for row in self._unmatched() if index else ():
            for stored in index.get(of_row(row), ()):
                if stored in self._missing and may_be(row, stored.id):
                    self._pair(row, stored)
                    break

    def _by_likeness(
        self, features: Callable[[Item, str], set[Hashable]], accept: Callable[[Item, InputRow], bool]
    ) -> list[InputRow]:
        """Give each row the acceptable missing row with which it shares most features. Returns those rows.

        Candidates are found through the row's rarest features. The best pairs are made first.
        """
        known = {stored: features(stored.item, stored.id) for stored in self._missing if stored.item}
        index: dict[Hashable, dict[MissingRow, None]] = defaultdict(dict)
        for stored, its_features in known.items():
            for feature in its_features:
                index[feature][stored] = None

        def best(row: InputRow) -> tuple[int, MissingRow | None]:
            own = features(row.item, row.id)
            sharing = sorted([index[feature] for feature in sorted(own & index.keys(), key=str)], key=len)
            candidates = dict.fromkeys(
                islice((each for group in sharing for each in group), _MOST_CANDIDATES)
            )
            for stored in sorted(candidates, key=lambda stored: -len(known[stored] & own)):
                if stored.item and may_be(row, stored.id) and accept(stored.item, row):
                    return len(known[stored] & own), stored
            return 0, None

        paired = []
        choices = [(*best(row), row) for row in (self._unmatched() if known else ())]
        for _, choice, row in sorted(choices, key=lambda choice: -choice[0]):
            if choice and (found := choice if choice in self._missing else best(row)[1]):
                self._pair(row, found)
                paired.append(row)
                for feature in known[found]:
                    del index[feature][found]
        return paired

    def _match_erased_without_digest(self) -> None:
        """An erasure leaves no digest if the row had an id, or if the first release made it."""
        unknown = [s for s in self._missing if s.erased and not any(e.fingerprint for e in s.entries)]
        new = [row for row in self._unmatched() if not row.id]
        if (named := [s for s in unknown if s.id]) and new and not any(row.id for row in self._rows):
            raise ConflictError(
                f"Row {named[0].id!r} of this run was erased, and without ids it cannot be told from a new "
                "row. Give the rows their ids again, or remove that row and give the run a new name."
            )
        if unnamed := [stored for stored in unknown if not stored.id]:
            self._match_by_place(new, unnamed)

    def _match_by_place(self, new: list[InputRow], erased: list[MissingRow]) -> None:
        """The first release kept only an erased row's places: one for each panel that voted on it."""
        count = max(Counter(entry.panel for stored in erased for entry in stored.entries).values())
        count = min(count, len(erased))
        places = {stored.entries[0].row for stored in erased}
        # If just as many rows are left over, they are the erased ones, even if the input was sorted since.
        rows = new if len(new) == count else [row for row in new if str(row.place) in places][:count]
        for row, stored in zip(rows, erased, strict=False):
            self._pair(row, stored)
        if len(rows) == count:  # the other places belong to the same rows, and must not catch a new one
            rows[-1].entries = [entry for stored in erased[count - 1 :] for entry in stored.entries]


def _values(item: Item, id: str) -> set[str]:
    """The id is among them, since a column may have become the id or ceased to be it."""
    return {*cells(item).values(), plain(id), plain(item.category)} - {""}


def _text_and_cells(item: Item, id: str) -> set[Hashable]:
    text = hash(text_key(plain(item.text)))
    return {text, *[(text, value) for value in _values(item, id)]}


def _words_and_cells(item: Item, id: str) -> set[Hashable]:
    return {*re.findall(r"\w+", text_key(item.text[:_COMPARED_CHARACTERS])), *_values(item, id)}


def _mostly_the_same_cells(old: Item, row: InputRow) -> bool:
    """An edit changes one cell, or at most half of them."""
    was, now = cells(old), cells(row.item)
    shared = was.keys() & now.keys()
    return sum(not same_value(was[column], now[column]) for column in shared) <= max(1, len(shared) // 2)


def _similar(old: Item, row: InputRow) -> bool:
    was, now = [text_key(item.text[:_COMPARED_CHARACTERS]) for item in (old, row.item)]
    if difference(old.replace(text=row.item.text), row.item) == "content":
        return False
    matcher = SequenceMatcher(None, was, now, autojunk=False)
    return matcher.quick_ratio() >= _SIMILAR and matcher.ratio() >= _SIMILAR
