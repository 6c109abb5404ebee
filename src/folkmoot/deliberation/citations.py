"""The quotes and figures that an argument cites, and whether the item holds them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from folkmoot.errors import InputError
from folkmoot.models import Item, normalise
from folkmoot.reader import markup, objects
from folkmoot.reader.confidence import confidence_spans

MOST_QUOTES = 200
"""Each quote costs a search of the item. Those past this number count as not found."""

_CITED = re.compile(
    r"""(?<![\w"])"(?P<straight>[^"\n]{1,2000}+)"
    |[\u201c\u201e\u00ab\u300c](?P<curly>[^\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d\n]{1,2000}+)
        [\u201c\u201d\u00bb\u300d]
    |(?<![\w'])['\u2018](?P<single>\w(?:[^'\u2018\u2019\n]|['\u2019](?=\w)){0,300}+)['\u2019]
    |(?P<numbering>^[ \t#*]*+\(?\d{1,2}[.)](?=[ *])|\(\d\))
    |[$\u20ac\u00a3]?(?P<figure>\d++(?:[.,]\d++)*+)%?""",
    re.VERBOSE | re.MULTILINE,
)
_NUMBER = re.compile(r"\d++(?:[.,]\d++)*+")
_WORD = re.compile(r"[^\W_]++")
_GAP = re.compile(r"\.\.\.|\u2026|\[[^\[\]]{0,40}\]")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_ORDERING = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
_SPELLED = {word: str(n) for row in (_COUNTING, _ORDERING) for n, word in enumerate(row.split())}


class Citation(NamedTuple):
    """A quote or a figure as it was written. `found` is True when there is no item to check it against."""

    written: str
    is_quote: bool
    start: int
    end: int
    found: bool


def argument_in(text: str) -> str:
    """What a reply argues: the reasons in its JSON, or else its text without any reasoning tags."""
    reply = markup.reply_text(text)
    fields = objects.whole(reply)
    return markup.without_thoughts(reply) if fields is None else objects.reasoning_in(fields)


def citations(argument: str, item: Item | str | None) -> Iterator[Citation]:
    """The quotes and figures in a text. List numbers and a stated confidence are not citations."""
    source = None if item is None else _Source(item)
    own = {at for start, end in confidence_spans(markup.fold(argument)) for at in range(start, end)}
    for cited in _CITED.finditer(argument):
        kind = cited.lastgroup or ""
        if kind == "numbering" or cited.start(kind) in own or not _WORD.search(cited[kind]):
            continue
        is_quote = kind != "figure"
        found = source is None or (source.has_quote if is_quote else source.has_figure)(cited[kind])
        yield Citation(cited[kind].strip(" ,.") if is_quote else cited[0], is_quote, *cited.span(), found)


def unsupported(text: str, item: Item | str) -> list[str]:
    """The quotes and figures in `text` that are not in the item, each once, in order.

    Letter case, punctuation and the way a number is written make no difference. A figure that the writer
    worked out, such as a sum, is listed too: it is for a person to check.
    """
    return list(
        dict.fromkeys(cited.written for cited in citations(argument_in(text), item) if not cited.found)
    )


class _Source:
    """An item's text, data, category and options, ready to be searched."""

    def __init__(self, item: Item | str) -> None:
        if not isinstance(item, Item | str):
            raise InputError(f"item must be an Item or its text, not {type(item).__name__}.")
        # Not the id: a generated one is full of digits, which would vouch for figures by chance.
        parts = [item] if isinstance(item, str) else [item.text, item.category, item.options, item.data]
        self._text = markup.reply_text("\n".join(_texts(parts)))
        self._words = _comparable(self._text)
        self._quotes: dict[str, bool] = {}
        self._figures = {value for number in set(_NUMBER.findall(self._text)) for value in _values(number)}
        self._figures |= {number for word, number in _SPELLED.items() if f" {word} " in self._words}

    def has_quote(self, quote: str) -> bool:
        return all(map(self._has_passage, _GAP.split(quote)))

    def _has_passage(self, passage: str) -> bool:
        if passage not in self._quotes and len(self._quotes) < MOST_QUOTES:
            wanted = _comparable(passage)
            # Scripts without spaces are quoted from the middle of a run of letters.
            self._quotes[passage] = (
                wanted if wanted.isascii() and wanted.strip() else wanted.strip()
            ) in self._words
        return self._quotes.get(passage, False)

    def has_figure(self, figure: str) -> bool:
        return not self._figures.isdisjoint(_values(figure, whole=True))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner)
    elif value is not None:
        yield str(value)


def _comparable(text: str) -> str:
    return f" {' '.join(_WORD.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def _values(number: str, *, whole: bool = False) -> set[str]:
    """What a number may mean, with a decimal point or a decimal comma; else its parts, as in "3,4,5"."""
    readings = {normalise(number), normalise(number.translate({44: 46, 46: 44}))}
    if not whole and number.count(".") + number.count(",") > 1:
        readings.update(re.split("[.,]", number), number.split(","))
    return {reading.lstrip("0") or "0" for reading in readings}
