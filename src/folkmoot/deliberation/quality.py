"""How well a text argues: its specifics, its evidence and its structure. It cannot tell what is true."""

from __future__ import annotations

import re
from functools import cache
from itertools import islice

from folkmoot.deliberation.citations import argument_in, citations, unsupported
from folkmoot.deliberation.words import sentences, stems, words
from folkmoot.models import Item
from folkmoot.reader.markup import fold

__all__ = ["argument_quality", "unsupported"]

_FLOOR = 0.05
_HALFWAY = 25
"""The points that reach the middle of the scale: about three specific sentences."""

_LETTERS = 5
"""A new word earns a point for this many letters, since longer words are rarer and say more."""
_EVIDENCE = 2
_LINK = 1
_CLAIM = 2
"""The new words that make a claim. With fewer behind it, a figure or a "because" earns nothing."""
_FULL_SENTENCE = 5
_LAPSE = 0.9
_MOST_LAPSES = 5

# Words that announce an argument, stress it or give the vote, and say nothing about the item.
_EMPTY = """
    according based first firstly second secondly third thirdly finally lastly furthermore moreover
    additionally addition therefore thus hence however although though consequently since whereas example
    instance evidence data research study show suggest indicate prove demonstrate source expert analysis
    reason conclusion conclude summary overall specifically particular fact clearly obviously definitely
    certainly absolutely really actually basically essentially generally simply quite truly totally indeed
    important note worth mention said say speaking needless course end matter thing stuff something anything
    everything lot many much various several careful carefully consider consideration account relevant
    aspect factor well good bad fine great think believe feel opinion seem maybe perhaps probably like get
    know way even one vote verdict decision confidence keep refuse approve deny reject accept abstain agree
    disagree yes
"""
_LINKS = re.compile(
    r"\b(?:because|since|therefore|thus|hence|so|but|however|although|whereas|which means|as a result|"
    r"for example|for instance|such as|according to|based on)\b"
)
_LAPSES = re.compile(
    r"""[!?]++ | \.{2,}+ | [:;]-?[()](?!\w)                 # exclaiming, asking, trailing off, winking
    | \b[A-Z]{2,}+(?:\ [A-Z]{2,}+){2,}+                    # shouting
    | (?:\A|(?<=\w{3}[.!?])(?<!etc\.)\s++)(?=[a-z]++\ )    # a sentence without its capital
    | \b(?:i(?=[ '])|im|ive|dont|doesnt|didnt|cant|wont|isnt|thats|u|ur)\b
    | \b(?i:lol|lmao|omg|haha|gonna|wanna|gotta|yeah|duh|stupid|dumb|idiots?|idiotic|morons?|crap|sucks?|damn
        |shit|ridiculous|nonsense)\b""",
    re.VERBOSE,
)
_TOKEN = re.compile(r"[^\s\x00-&(-@\[-`{-~]++")
_CITED = "\x00"
"""Marks where a quote or a figure stood. A reply never holds this character."""


@cache
def _empty() -> frozenset[str]:
    return words(_EMPTY)


def argument_quality(text: str, item: Item | str | None = None) -> float:
    """Score an argument from 0.05 to 1. Only new content earns points, so repetition and padding earn none.

    If the item is given, a quote or a figure that is not in it earns nothing.
    """
    argument = argument_in(text)
    marked, own_words = _weigh_citations(argument, item)
    seen = set(_empty())
    points = sum(_points(sentence, seen) for sentence in dict.fromkeys(sentences(fold(marked))))
    points *= _LAPSE ** sum(1 for _ in islice(_LAPSES.finditer(own_words), _MOST_LAPSES))
    return _FLOOR + (1 - _FLOOR) * points / (points + _HALFWAY)


def _weigh_citations(argument: str, item: Item | str | None) -> tuple[str, str]:
    """The argument with each sound citation marked once and the others gone; and without any citation."""
    marked, own_words, start, before = [], [], 0, set()
    for cited in citations(argument, item):
        own_words.append(argument[start : cited.start])
        earns = cited.found and cited.written not in before
        marked += [own_words[-1], f"{_CITED}{cited.written}" if earns else " "]
        before.add(cited.written)
        start = cited.end
    return "".join([*marked, argument[start:]]), "_".join([*own_words, argument[start:]])


def _points(sentence: str, seen: set[str]) -> float:
    """The points for a sentence's word stems that are not in `seen`. Adds those stems to `seen`."""
    specifics, claims = 0.0, []
    for clause in _LINKS.split(sentence):
        known = len(seen)
        for token in _TOKEN.findall(clause):
            for stem, worth in _worth(token):
                specifics += worth if stem not in seen else 0
                seen.add(stem)
        claims.append(len(seen) - known)
    evidence = _EVIDENCE * min(sentence.count(_CITED), sum(claims) // _CLAIM)
    structure = _LINK * sum(claim >= _CLAIM for claim in claims[1:])
    fragment = max(sentence.count(" ") + 1, sum(claims)) < _FULL_SENTENCE
    return (specifics + evidence + structure) / (2 if fragment else 1)


def _worth(token: str) -> list[tuple[str, float]]:
    """A token's stems and their points. In a script without spaces, one token has many stems."""
    found = stems(token)
    return [(stem, min(max(len(token) / len(found), 2), 12) / _LETTERS) for stem in found]
