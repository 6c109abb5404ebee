"""The words of a text as they are compared, and the overlap of two texts, in any script."""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache

import regex
import Stemmer

from folkmoot.errors import InputError

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Korean has spaces, but its particles join the word, and Snowball has no stemmer for it.
_PAIRED = regex.compile(rf"[{_UNSPACED}\p{{Hangul}}]+")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:'\p{L}+|[+#]{1,2}(?!\w))?")
_SENTENCE_END = re.compile(r"(?<=[.!?\u061f\u0964])\s+|(?<=[\u3002\uff01\uff1f])|\n")
_SCRIPTS = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_FUNCTION_WORDS = {
    "english": """a about after again all also am an and any are aren't as at be because been before being
        both but by can can't cannot could did didn't do does doesn't don't each for from had has have he
        her here him his how i i'd i'm i've if in into is isn't it it's its just may me might more most must
        my no nor not of on only or other our out over shall she should so some such than that that's the
        their them then there these they this those through to too under until up us very was wasn't we were
        what when where which while who whom why will with won't would you your""",
    "french": """à au aux avec ce ces cette dans de des du elle en est et il ils je la le les mais ne nous on
        ou par pas plus pour que qui sa se ses son sont sur un une vous y""",
    "german": """aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer er es
        für hat ich im in ist mit nicht oder sich sie sind und von war wir wird zu zum zur""",
    "italian": "a al che con da del della di e è gli i il in la le lo ma non o per più si sono su un una",
    "portuguese": "a ao as com da das de do dos e é em mas na não no o os ou para por que se são um uma",
    "spanish": "a al con de del el en es la las lo los más no o para pero por que se son su un una y",
    "russian": "а бы в во да для до же за и из к как мы на не но о он она они от по с то у что это я",  # noqa: RUF001
    "arabic": "أن أو إلى إن التي الذي على عن في لا ما مع من هذا هذه هو هي",
    "greek": "από για δεν είναι η θα και με να ο οι σε τα την τησ το του",  # noqa: RUF001
    "hindi": "और का कि की के को ने नहीं पर में यह से है हैं",
}


@cache
def _language(name: str) -> tuple[Stemmer.Stemmer, frozenset[str]]:
    if name not in Stemmer.algorithms():
        raise InputError(f"There is no stemmer for {name!r}. Use one of: {', '.join(Stemmer.algorithms())}.")
    return Stemmer.Stemmer(name, 0), frozenset(_FUNCTION_WORDS.get(name, "").split())


@lru_cache(maxsize=65_536)
def _stem(word: str, language: str) -> str:
    """The word's stem, or "" for a stop word."""
    script = unicodedata.name(word[0], "").partition(" ")[0]
    stemmer, stop_words = _language(_SCRIPTS.get(script, language))
    return "" if word in stop_words else str(stemmer.stemWord(word))


def _pairs(run: regex.Match[str]) -> str:
    """Split a script without spaces into overlapping pairs of characters, which stand in for words."""
    letters = regex.findall(r"\X", run[0])
    return f" {' '.join(map(str.__add__, letters, letters[1:])) or run[0]} "


def stems(text: str, language: str = "english") -> list[str]:
    """The words in order, case-folded and stemmed, without stop words.

    `language` is that of words in the Latin script; other scripts have a stemmer of their own.
    """
    if not text.isascii():
        text = _PAIRED.sub(_pairs, unicodedata.normalize("NFKC", text).replace("\u2019", "'"))
    return [stem for word in _WORD.findall(text.casefold()) if (stem := _stem(word, language))]


def words(text: str, language: str = "english") -> frozenset[str]:
    if not isinstance(text, str):
        raise InputError(f"Expected text, not {type(text).__name__}.")
    return frozenset(stems(text, language))


def jaccard(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def overlap(one: str, other: str, language: str = "english") -> float:
    """The Jaccard index of two texts' words: 0 when they share none, 1 when they have the same."""
    return jaccard(words(one, language), words(other, language))


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def shorten(text: str, width: int = 240) -> str:
    """The text on one line, with a mark where it was cut short."""
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def listed(names: list[str] | tuple[str, ...], most: int = 5, last: str = "and") -> str:
    """Join names for a sentence: "a, b and c", or "a, b and 7 others"."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} others"] if len(names) > most else [*names]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
