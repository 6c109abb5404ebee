"""Split text into tokens, and find the option that a run of tokens names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from folkmoot.models import MAX_POSITION
from folkmoot.reader import english
from folkmoot.reader.markup import fold, reply_text
from folkmoot.reader.vocabulary import Vocabulary

CROSSES = "\u274c\u274e\u2716\u2717\u2718\u26d4\U0001f6ab\U0001f44e\U0001f6d1\U0001f645\U0001f534"
"""Marks that say no. They decorate a refusal, and contradict any other answer."""

_DASH = r"[-\u2010-\u2015\u2212\ufe63]"
_PUNCTUATION = r"""\s\x00*_`"'()\[\]{},:\-\u2010-\u2015\u201c-\u201e\xab\xbb\u3001\u300c-\u3011"""
_PICTURES = r"\u2022\u2192\u2611\u26a0\u2705\u2713\u2714\u27a1\u2b50\U0001f300-\U0001faff"
# Only known decoration is skipped. Every other symbol is a token, so "≠ 1" and "C++" are not "1" and "C".
TOKEN = re.compile(
    rf"""(?<![\w.]){_DASH}?\.?\d++(?:[.,]\d++)*+(?![^\W_])  # a number, with its sign
    |[^\W_]++
    |(?<=\w){_DASH}(?![\w-])|(?<![^\W\d]){_DASH}(?=[^\w\n]{{0,3}}\d)  # the dash in "A-", "3-4" or "-(1)"
    |[\n{CROSSES}]
    |[^{_PUNCTUATION}{_PICTURES}]""",
    re.VERBOSE,
)
_GREEK_ACCENT = re.compile(r"(?<=[\u03b1-\u03c9])\u0301")
_WORD = re.compile(r"[^\W_]++")

ABSTAINS = ""
"""The position of an abstention. No option is empty."""

Tokens = tuple[str, ...]


class Meaning(NamedTuple):
    """What a phrase stands for. `own` marks an option's own words, as opposed to a built-in synonym.

    A `decisive` verb is a vote whatever its object is; others must be applied to the item.
    """

    position: str | None
    own: bool = False
    decisive: bool = False


class Mention(NamedTuple):
    """A phrase in a text. Its `position` is None when it could be either of two options."""

    position: str | None
    own: bool
    decisive: bool
    phrase: str
    start: int
    end: int

    @property
    def everyday(self) -> bool:
        """Whether it is a letter, a number or a word that has many other uses."""
        phrase = self.phrase
        return len(phrase) < 3 or phrase[0] in "+-0123456789" or (phrase,) in _inflected(english.EVERYDAY)

    @property
    def is_english(self) -> bool:
        """Whether it is one of the built-in words for or against."""
        verbs = _inflected(english.FOR_VERBS | english.AGAINST_VERBS)
        return (self.phrase,) in verbs or self.phrase in english.FOR | english.AGAINST | english.EVERYDAY


@lru_cache(maxsize=4096)
def _canonical(token: str) -> str:
    """One spelling for a token in any letter case or script of digits. 3.10 stays distinct from 3.1."""
    # Upper case drops the Greek accent, and the difference between Turkish dotted and dotless i.
    token = _GREEK_ACCENT.sub("", unicodedata.normalize("NFD", token.casefold()))
    token = re.sub(_DASH, "-", token.replace("\u0131", "i"))
    token = re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), token)
    if re.fullmatch(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?", token):
        token = token.replace(",", "")
    token = re.sub(r"\A(-?)0?(\.\d{1,20}?)0*+\Z", r"\g<1>0\2", token)
    return re.sub(r"(?<=\d)\.0++\Z", "", token)


def tokens(phrase: str) -> Tokens:
    return tuple(map(_canonical, TOKEN.findall(fold(reply_text(phrase)).rstrip(".!?"))))


@cache
def _inflected(verbs: frozenset[str]) -> frozenset[Tokens]:
    return frozenset(tokens(form) for verb in verbs for form in english.forms(verb))


@cache
def _plain(phrases: frozenset[str]) -> frozenset[Tokens]:
    return frozenset(map(tokens, phrases))


def _judge_forms(written: dict[str, Tokens]) -> Iterator[tuple[Tokens, Meaning]]:
    """How model judges write a score ("4/5", "4 stars") or a comparison of two answers ("A>B")."""
    named = {" ".join(words).removeprefix("+ "): option for option, words in written.items()}
    numbers = [name for name in named if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", name)]
    top = max(numbers, key=float, default="0")
    # Among a few numbered choices, "2/3" is more likely to be two of them than a score.
    scales = ["", f" out of {top}", *([f"/{top}"] if float(top) >= 5 else [])]
    forms = {
        f"{n}{scale}{unit}": n for n in numbers for scale in scales for unit in ("", " stars", " points")
    }
    forms |= {f"+{number}": number for number in numbers if number[0] != "-"}
    if named.keys() - english.TIES == {"a", "b"}:
        forms |= {"a>b": "a", "a>>b": "a", "b<a": "a", "b>a": "b", "b>>a": "b", "a<b": "b"}
        forms |= {form: tie for tie in sorted(named.keys() & english.TIES)[:1] for form in ("a=b", "b=a")}
    return ((tokens(form), Meaning(named[name], True, True)) for form, name in forms.items())


class Choices:
    """One item's options, and every phrase that stands for one of them.

    `sides` is the option in favour and the one against, when the item has just those two.
    """

    def __init__(self, options: tuple[str, ...], vocabulary: Vocabulary) -> None:
        self.options = options
        self.subjects = english.SUBJECTS | {
            word for name in vocabulary.subjects for word in tokens(name)[-1:]
        }
        self.sides: tuple[str, str] | None = None
        self.asks_yes_or_no = False
        self._opposites: dict[str | None, str] = {}
        self._spelled: dict[str, str | None] = {}
        self._meanings: dict[Tokens, Meaning] = {}
        written = {option: tokens(option) for option in options}
        for option in options:
            key = option.strip().casefold()
            self._spelled[key] = None if key in self._spelled else option
        abstentions = _plain(english.ABSTAIN) | set(map(tokens, vocabulary.abstain))
        listed = next((option for option in options if written[option] in abstentions), ABSTAINS)

        # Where two of these steps give a meaning to the same phrase, the later step wins.
        self._add_sides({option: words for option, words in written.items() if option != listed}, vocabulary)
        self._add_same(written)
        self._add(_judge_forms(written))
        self._add((words, Meaning(listed, True, True)) for words in abstentions)
        self._add(
            (tokens(form), self._own(option, words))
            for option, words in written.items()
            for form in english.forms(" ".join(words))
        )
        self._add(
            (tokens(phrase), Meaning(named, True, True))
            for name, phrases in vocabulary.synonyms.items()
            if (named := self.spelled(name))
            for phrase in phrases
        )
        self._add((words, self._own(option, words)) for option, words in written.items())
        self._openings = {words[:length] for words in self._meanings for length in range(1, len(words) + 1)}
        # A phrase's longest word is likely its rarest. Numbers and other scripts have too many spellings.
        self._cues = {max(words, key=len) for words in self._meanings} - ({"for"} if self.sides else set())
        self._cues_suffice = all(cue.isascii() and cue.isalpha() for cue in self._cues - {"+", "-1"})
        self._written = written

    def spelled(self, text: str) -> str | None:
        """The option that `text` is, in any letter case and with nothing else around it."""
        return text if text in self.options else self._spelled.get(text.strip().casefold())

    def may_be_in(self, folded: str) -> bool:
        """A quick test that spares most sentences a close reading. "For" is a cue only beside "vote"."""
        words = _WORD.findall(folded)
        return not self._cues_suffice or "vot" in folded or "1" in words or not self._cues.isdisjoint(words)

    def at(self, text: str, start: int) -> Mention | None:
        """The longest phrase that begins with the first token from `start` in the folded `text`."""
        found = None
        words: Tokens = ()
        for token in TOKEN.finditer(text, start):
            start = start if words else token.start()
            words = (*words, _canonical(token[0][:MAX_POSITION]))
            if words not in self._openings:
                break
            if meaning := self._meanings.get(words):
                found = Mention(*meaning, " ".join(words), start, token.end())
        return found

    def mentions(self, folded: str) -> Iterator[Mention]:
        """Every phrase in the text that stands for an option, from left to right."""
        end = 0
        for token in TOKEN.finditer(folded):
            if token.start() >= end and (mention := self.at(folded, token.start())):
                end = mention.end
                yield mention

    def extensions(self, position: str | None) -> set[str]:
        """The words that longer options add to this one: "partial" for "refund" beside "refund partial"."""
        own = set(self._written.get(position or "", ()))
        return {word for words in self._written.values() if own and own < set(words) for word in words} - own

    def is_refusal(self, position: str | None) -> bool:
        """Whether an option says no by itself, as "reject" and "fail" do, among any number of options."""
        words = self._written.get(position or "")
        against = words in _inflected(english.AGAINST_VERBS) or words in _plain(english.AGAINST)
        return self.refuses(position) or (against and words not in [("-1",), ("negative",)])

    def is_negative(self, position: str | None) -> bool:
        """Whether an option is a refusal, or the negation of another, as "unsafe" is."""
        return self.is_refusal(position) or position in self._opposites.values()

    def negated(self, position: str | None) -> str | None:
        """The option that "not `position`" stands for. "Not approve" is "deny"; "not deny" names none."""
        return self.sides[1] if self.sides and position == self.sides[0] else self._opposites.get(position)

    def refuses(self, position: str | None) -> bool:
        return self.sides is not None and position == self.sides[1]

    def _own(self, option: str, words: Tokens) -> Meaning:
        mild = any(words in _inflected(some) for some in (english.FOR_VERBS, english.AGAINST_VERBS))
        return Meaning(option, True, words in _inflected(english.DECISIVE) or not mild)

    def _add(self, entries: Iterable[tuple[Tokens, Meaning]]) -> None:
        layer: dict[Tokens, Meaning] = {}
        for words, meaning in entries:
            if words and layer.setdefault(words, meaning).position != meaning.position:
                layer[words] = Meaning(None)
        self._meanings.update(layer)

    def _add_words(self, phrases: Iterable[Tokens], option: str) -> None:
        decisive = _inflected(english.DECISIVE)
        self._add((words, Meaning(option, False, words in decisive)) for words in phrases)

    def _add_sides(self, written: dict[str, Tokens], vocabulary: Vocabulary) -> None:
        if len(written) != 2:
            return
        more_for, more_against = set(map(tokens, vocabulary.in_favour)), set(map(tokens, vocabulary.against))
        yes, no = _plain(english.YES), _plain(english.NO)
        in_favour = (_inflected(english.FOR_VERBS) | _plain(english.FOR) | more_for) - more_against
        against = (_inflected(english.AGAINST_VERBS) | _plain(english.AGAINST) | more_against) - more_for
        for (one, its), (other, others) in (written.items(), reversed(written.items())):
            if its in yes and others in no:
                # The question may be "Is this fraud?", so approving is not a yes.
                self.sides, self.asks_yes_or_no = (one, other), True
                self._add_words(more_for, one)
                self._add_words(more_against, other)
            elif others in (("not", *its), ("do", "not", *its), ("non", *its)):
                self._opposites[one] = other
            elif its in in_favour and others in against and its != ("positive",):
                self.sides = (one, other)
                self._add_words(in_favour, one)
                self._add_words(against, other)
            elif len(its) == 1 and others in [(prefix + its[0],) for prefix in english.NEGATING_PREFIXES]:
                self._opposites[one] = other

    def _add_same(self, written: dict[str, Tokens]) -> None:
        for group in english.SAME:
            phrases = _plain(group) if group in (english.YES, english.NO) else _inflected(group)
            near = [option for option, words in written.items() if any((word,) in phrases for word in words)]
            if len(near) == 1 and len(written[near[0]]) == 1:
                self._add_words(phrases, near[0])


choices_for = lru_cache(maxsize=256)(Choices)
