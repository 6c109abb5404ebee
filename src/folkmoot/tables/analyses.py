"""Analyses that were written elsewhere, one to a row."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from folkmoot.deliberation.analyses import UNNAMED, Analyses, Analysis
from folkmoot.errors import InputError
from folkmoot.models import Item, Vote, normalise
from folkmoot.reader import read_vote
from folkmoot.tables.numbers import read_number
from folkmoot.tables.reader import read_rows
from folkmoot.tables.row import Reading, fold
from folkmoot.tables.strays import is_total

COLUMNS = ("author", "position", "confidence", "text", "reasoning", "caveats", "problem", "weight", "quality")


@dataclass
class AnalysisFile:
    """`weights` and `unreadable` are by problem, then by author. `notes` says what was passed over."""

    analyses: Analyses = field(default_factory=Analyses)
    weights: dict[str, dict[str, float]] = field(default_factory=dict)
    unreadable: dict[str, set[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_analyses(
    path: str | os.PathLike[str], options: Collection[str] | None = None, reading: Reading | None = None
) -> AnalysisFile:
    """An empty position abstains. With no position at all, one of `options` is read from the text."""
    found, item = AnalysisFile(), Item(text="", options=None if options is None else list(options))
    names: dict[tuple[str, str], str] = {}
    ignored: dict[str, None] = {}
    for number, values in read_rows(path, COLUMNS, reading):
        ignored |= dict.fromkeys(column for column in values if column not in COLUMNS)
        try:
            author, problem = _text(values, "author"), _text(values, "problem") or UNNAMED
            if not any(map(str.isalnum, author)):
                raise InputError(f"it has no author. The columns are: {', '.join(COLUMNS)}.")
            if is_total(author, values.values()):
                raise InputError("it is a line of totals. Delete it.")
            author = names.setdefault(("author", fold(author)), author)
            problem = names.setdefault(("problem", fold(problem)), problem)
            weights = found.weights.setdefault(problem, {})
            if author in weights:
                found.notes.append(f"Row {number} replaces an earlier analysis by {author}.")
            weight = read_number(values, "weight")
            weights[author] = 1.0 if weight is None else weight
            vote = _vote(values, item)
            unreadable = found.unreadable.setdefault(problem, set())
            (unreadable.discard if vote else unreadable.add)(author)
            if vote is None:
                found.notes.append(f"Row {number} states no vote that can be read, so {author} has none.")
            found.analyses.add(_analysis(values, vote or Vote(), author, problem))
        except InputError as error:
            raise InputError(f"{path}, row {number}: {error}") from None
    if not len(found.analyses):
        raise InputError(f"{path} holds no analyses. Give one a row, with the columns author and position.")
    if ignored:
        found.notes.append(f"These columns are not used: {', '.join(list(ignored)[:10])}.")
    return found


def _vote(values: Mapping[str, Any], item: Item) -> Vote | None:
    if "position" not in values:
        if not item.options:
            raise InputError(
                "it has no position. Add that column, or give --options to read it from the text."
            )
        return read_vote(f"{_text(values, 'text')}\n{_text(values, 'reasoning')}", item.options)
    written = _text(values, "position")
    option = item.match(written) if item.options else None
    if option is None and normalise(written) in ("", "abstain"):
        return Vote()
    if item.options and option is None:
        raise InputError(f"{written[:80]!r} is not one of the options. Correct it, or add it to them.")
    return Vote(option or written)


def _analysis(values: Mapping[str, Any], vote: Vote, author: str, problem: str) -> Analysis:
    confidence, caveats = read_number(values, "confidence", most=1), values.get("caveats")
    if not isinstance(caveats, list):
        caveats = [line.strip() for line in _text(values, "caveats").splitlines() if line.strip()]
    return Analysis(
        position=vote.position,
        confidence=vote.confidence if confidence is None else confidence,
        reasoning=_text(values, "reasoning"),
        author=author,
        problem=problem,
        text=_text(values, "text"),
        caveats=tuple(caveats),
        quality=read_number(values, "quality", most=1),
    )


def _text(values: Mapping[str, Any], column: str) -> str:
    value = values.get(column)
    if isinstance(value, dict | list):
        raise InputError(f"its {column} is a list or an object. Give one value.")
    return "" if value is None else unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip()
