"""Split text into tokens, and find the option that a run of tokens names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import permutations
from string import ascii_lowercase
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
_LETTERS_ONLY = bytes(byte if chr(byte) in ascii_lowercase else ord(" ") for byte in range(256))
_SIGNED_ONE = re.compile(rf"(?:\+|{_DASH})1\b")

ABSTAINS = ""
"""The position of an abstention. No option is empty."""


class Mention(NamedTuple):
    """A phrase in a text. Its `position` is None when it could be either of two options.

    `own` marks an option's own words, as opposed to a built-in synonym.
    """

    position: str | None
    own: bool
    phrase: str
    start: int
    end: int
    negated: bool = False

    @property
    def decisive(self) -> bool:
        """Whether it is a vote whatever its object is. Other verbs must be applied to the item."""
        is_mild = self.phrase in english.FOR_VERBS or self.phrase in english.AGAINST_VERBS
        return self.phrase in english.DECISIVE or (self.own and not is_mild)

    @property
    def everyday(self) -> bool:
        """Whether it is a letter, a number or a word that has many other uses."""
        return len(self.phrase) < 3 or self.phrase[0] in "+-0123456789" or self.phrase in english.EVERYDAY

    @property
    def is_english(self) -> bool:
        """Whether it is one of the built-in words for or against."""
        return any(self.phrase in words for words in (english.FOR, english.AGAINST, english.EVERYDAY))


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


def _phrase(text: str) -> str:
    """The form in which phrases are compared: their tokens, with one space between them."""
    return " ".join(map(_canonical, TOKEN.findall(fold(reply_text(text)).rstrip(".!?"))))


class Choices:
    """One item's options, every phrase that stands for one of them, and the labels that announce them."""

    def __init__(self, options: tuple[str, ...], vocabulary: Vocabulary) -> None:
        self.options = options
        self.labels = english.LABELS | set(map(fold, vocabulary.labels))
        self.subjects = english.SUBJECTS | {_phrase(name).rpartition(" ")[2] for name in vocabulary.subjects}
        self.sides: tuple[str, ...] = ()
        """The option in favour and the one against, when the item has just those two."""
        self.asks_yes_or_no = False
        self.opposites: dict[str | None, str] = {}
        """What "not" makes of an option. "Not approve" is "deny", but "not deny" names none."""
        self.top_score: float | None = None
        self._meanings: dict[str, tuple[str | None, bool]] = {}
        self._written = written = {option: _phrase(option) for option in options}
        abstentions = english.ABSTAIN | set(map(_phrase, vocabulary.abstain))
        listed = next((option for option in options if written[option] in abstentions), ABSTAINS)

        # Where two of these steps give a meaning to the same phrase, the later step wins.
        self._add(self._sides([option for option in options if option != listed], vocabulary), own=False)
        self._add(self._close_synonyms(), own=False)
        self._add(self._judge_forms())
        self._add((phrase, listed) for phrase in abstentions)
        self._add((form, option) for option in options for form in english.forms(written[option]))
        for_options = [(self.spelled(name), texts) for name, texts in vocabulary.synonyms.items()]
        self._add((_phrase(text), option) for option, texts in for_options if option for text in texts)
        self._add((written[option], option) for option in options)

        against = english.AGAINST - {"-1", "negative"}
        self.refusals = {option for option in options if written[option] in against or self.refuses(option)}
        """The options that say no, as "reject" and "fail" do among any number of options."""
        self.negatives = self.refusals | set(self.opposites.values())
        phrases = [phrase.split(" ") for phrase in self._meanings]
        self._openings = {" ".join(words[: last + 1]) for words in phrases for last in range(len(words))}
        # A phrase's longest word is likely its rarest. Numbers and other scripts have too many spellings.
        cues = {max(words, key=len) for words in phrases} - ({"for", "+", "-1"} if self.sides else set())
        self._cues = {cue.encode() for cue in cues}
        self._cues_suffice = all(cue.isalpha() for cue in self._cues) and "".join(options).isascii()

    def spelled(self, text: str) -> str | None:
        """The option that `text` is, in any letter case and with nothing else around it."""
        if text in self.options:
            return text
        key = text.strip().casefold()
        same = [option for option in self.options if option.strip().casefold() == key]
        return same[0] if len(same) == 1 else None

    def may_be_in(self, folded: str) -> bool:
        """A quick test that spares most sentences a close reading. "For" is a cue only beside "vote"."""
        if not self._cues_suffice or "vot" in folded or ("1" in folded and _SIGNED_ONE.search(folded)):
            return True
        return not self._cues.isdisjoint(folded.encode().translate(_LETTERS_ONLY).split())

    def at(self, text: str, start: int) -> Mention | None:
        """The longest phrase that begins with the first token from `start` in the folded `text`."""
        found, phrase = None, ""
        for token in TOKEN.finditer(text, start):
            start = start if phrase else token.start()
            phrase = f"{phrase} {_canonical(token[0][:MAX_POSITION])}".removeprefix(" ")
            if phrase not in self._openings:
                break
            if meaning := self._meanings.get(phrase):
                found = Mention(*meaning, phrase, start, token.end())
        return found

    def mentions(self, folded: str) -> Iterator[Mention]:
        """Every phrase in the text that stands for an option, from left to right."""
        end = 0
        for token in TOKEN.finditer(folded):
            if token.start() >= end and (mention := self.at(folded, token.start())):
                end = mention.end
                yield mention

    def extensions(self, position: str) -> set[str]:
        """The words that longer options add to this one: "partial" for "refund" beside "refund partial"."""
        own = set(self._written.get(position, "").split())
        others = (set(phrase.split()) for phrase in self._written.values())
        return {word for words in others if own and own < words for word in words - own}

    def refuses(self, position: str | None) -> bool:
        """Whether `position` is the side against."""
        return position in self.sides[1:]

    def _add(self, entries: Iterable[tuple[str, str]], *, own: bool = True) -> None:
        """Give each phrase its option. A phrase that is given two stands for neither."""
        layer: dict[str, tuple[str | None, bool]] = {}
        for phrase, option in entries:
            if phrase and layer.setdefault(phrase, (option, own))[0] != option:
                layer[phrase] = (None, False)
        self._meanings.update(layer)

    def _sides(self, options: list[str], vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
        """Note whether two options are opposites, and give the words of each side if they are sides."""
        more_for = frozenset(map(_phrase, vocabulary.in_favour))
        more_against = frozenset(map(_phrase, vocabulary.against))
        for one, other in permutations(options) if len(options) == 2 else ():
            its, others = self._written[one], self._written[other]
            in_favour = (english.FOR | more_for) - more_against
            against = (english.AGAINST | more_against) - more_for
            if its in english.YES and others in english.NO:
                # The question may be "Is this fraud?", so approving is not a yes.
                self.asks_yes_or_no, in_favour, against = True, more_for, more_against
            elif its not in in_favour or others not in against or its == "positive":
                if others in [prefix + its for prefix in english.NEGATING_PREFIXES]:
                    self.opposites[one] = other
                continue
            self.sides, self.opposites = (one, other), {one: other}
            yield from ((phrase, one) for phrase in in_favour)
            yield from ((phrase, other) for phrase in against)

    def _close_synonyms(self) -> Iterator[tuple[str, str]]:
        """Such as "rejected" for "deny", where no other option uses a word of that group."""
        for group in (english.APPROVE, english.REJECT, english.YES, english.NO):
            near = [option for option, phrase in self._written.items() if group & set(phrase.split())]
            if len(near) == 1 and self._written[near[0]] in group:
                yield from ((phrase, near[0]) for phrase in group)

    def _judge_forms(self) -> Iterator[tuple[str, str]]:
        """How model judges write a score ("4/5", "4 stars") or a comparison of two answers ("A>B")."""
        named = {phrase.removeprefix("+ "): option for option, phrase in self._written.items()}
        numbers = [name for name in named if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", name)]
        top = max(numbers, key=float, default="0")
        self.top_score = float(top) if len(numbers) > 1 else None
        # Among a few numbered choices, "2/3" is more likely to be two of them than a score.
        scales = ["", f" out of {top}", *([f"/{top}"] if float(top) >= 5 else [])]
        units = ("", " stars", " points")
        forms = {f"{n}{scale}{unit}": n for n in numbers for scale in scales for unit in units}
        forms |= {f"+{number}": number for number in numbers if number[0] != "-"}
        if named.keys() - english.TIES == {"a", "b"}:
            forms |= {"a>b": "a", "a>>b": "a", "b<a": "a", "b>a": "b", "b>>a": "b", "a<b": "b"}
            forms |= {form: tie for tie in sorted(named.keys() & english.TIES)[:1] for form in ("a=b", "b=a")}
        return ((_phrase(form), named[name]) for form, name in forms.items())


choices_for = lru_cache(maxsize=256)(Choices)
