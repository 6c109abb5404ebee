"""Hashed n-grams of an excerpt, weighted by inverse document frequency (IDF).

There are four blocks of features: character n-grams, words and word pairs, data fields, and an intercept.
Each block is scaled by itself, so that a long text does not drown a field. Character n-grams need no word
boundaries, which makes the model work in any script.
"""

from __future__ import annotations

import re
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from folkmoot.text.excerpt import Excerpt

Hashes = NDArray[np.uint32]
Floats = NDArray[np.float32]

LONGEST_NGRAM = 4
# The usual squared length of each block: characters, words, fields, intercept.
BLOCK_WEIGHTS = np.array([0.65, 0.35, 0.5, 0.1])

_BLOCK_SHIFT = np.uint32(30)
_INTERCEPT = np.array([3 << 30], np.uint32)
_MIX = np.uint32(0x9E3779B1)
_DROPPED_BITS = np.uint32(12)
_WORD = re.compile(r"\w+|[^\w\s]")
# A long number keeps its first digit and its length. The rest is mostly an id, which tells nothing.
_NUMBER = re.compile(r"\b(\d)(\d+)\b")


def plain(excerpt: Excerpt) -> Excerpt:
    """The excerpt without the differences that the model ignores: letter case, spacing and later digits."""
    text = _NUMBER.sub(lambda number: number[1] + "0" * len(number[2]), excerpt.text)
    return Excerpt(" ".join(text.casefold().split()), excerpt.fields)


def hashes_of(excerpt: Excerpt) -> Hashes:
    """The sorted, distinct features of a `plain` excerpt. The top two bits of each name its block."""
    codes = np.frombuffer(f" {excerpt.text} ".encode("utf-32-le", "replace"), np.uint32)
    grams, characters = codes * _MIX, []
    for length in range(1, LONGEST_NGRAM):
        grams = (grams[:-1] ^ codes[length:]) * _MIX
        characters.append(grams)
    words = _checksums(_WORD.findall(excerpt.text))
    pairs = (words[:-1] * _MIX ^ words[1:]) * _MIX
    found = np.concatenate([*characters, words, pairs, _checksums(excerpt.fields)]) >> _DROPPED_BITS
    first_word, first_field = sum(map(len, characters)), len(found) - len(excerpt.fields)
    found[first_word:first_field] |= np.uint32(1 << 30)
    found[first_field:] |= np.uint32(2 << 30)
    found = np.concatenate([found, _INTERCEPT])
    found.sort()
    distinct: Hashes = found[np.concatenate([[True], found[1:] != found[:-1]])]
    return distinct


def _checksums(tokens: list[str] | tuple[str, ...]) -> Hashes:
    encoded = map(str.encode, tokens, repeat("utf-8"), repeat("replace"))
    return np.fromiter(map(crc32, encoded), np.uint32, len(tokens))


def columns_of(hashes: Hashes, width: int) -> NDArray[np.intp]:
    """`width` is a power of two."""
    return (hashes & np.uint32(width - 1)).astype(np.intp)


def blocks_of(hashes: Hashes) -> NDArray[np.intp]:
    return (hashes >> _BLOCK_SHIFT).astype(np.intp)


def scales_of(lengths: NDArray[np.number], usual: NDArray[np.float64]) -> Floats:
    """The factor on each block's IDFs, given their sum of squares and the usual such sum.

    A long text holds more evidence than a short one, so blocks are scaled only half-way to a fixed length.
    """
    scales: Floats = np.sqrt(BLOCK_WEIGHTS / (np.sqrt(lengths * usual) + 1e-9)).astype(np.float32)
    return scales
