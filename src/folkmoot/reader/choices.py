"""Which option a phrase names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from folkmoot.models import normalise
from folkmoot.reader import english
from folkmoot.reader.markup import fold
from folkmoot.reader.vocabulary import Vocabulary

# Signs are tokens, since they tell "C" from "C++". So is a full stop, which keeps a phrase in its sentence.
TOKEN = re.compile(r"(?<!\w)-?\d++(?:[.,]\d++)*+(?![^\W_])|[^\W_]++|(?<=\w)-(?![\w-])|[+#%<>=$/.;?!\n]")

_WORD = re.compile(r"[^\W_]++")

ABSTAINS = ""
"""The position of an abstention. No option is empty."""

Tokens = tuple[str, ...]


class Meaning(NamedTuple):
    """`own` marks an option's own words. `decisive` ones need no object that names the item."""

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


def tokens(phrase: str) -> Tokens:
    return tuple(TOKEN.findall(fold(phrase).strip().rstrip(".!?")))


@cache
def _inflected(verbs: frozenset[str]) -> frozenset[Tokens]:
    return frozenset(tokens(form) for verb in verbs for form in english.forms(verb))


@cache
def _plain(phrases: frozenset[str]) -> frozenset[Tokens]:
    return frozenset(map(tokens, phrases))


@lru_cache(maxsize=1024)
def _cue(words: Tokens) -> str:
    """The longest word of a phrase, which is likely its rarest."""
    return max(_WORD.findall(" ".join(words)), key=len, default="")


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
        self._longest_spelling = 2 * max(map(len, options), default=0) + 20
        self._spelled: dict[str, str | None] = {}
        self._meanings: dict[Tokens, Meaning] = {}
        written = {option: tokens(option) for option in options}
        for option in options:
            key = normalise(option)
            self._spelled[key] = None if key in self._spelled else option
        abstentions = _plain(english.ABSTAIN) | set(map(tokens, vocabulary.abstain))
        listed = next((option for option in options if written[option] in abstentions), ABSTAINS)

        # Each layer overrides the one before it.
        self._add_sides({option: words for option, words in written.items() if option != listed}, vocabulary)
        self._add_same(written)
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
        self._cues = {_cue(words) for words in self._meanings} - ({"for"} if self.sides else set())
        self._graded = {words[1:] for words in written.values() if words[:1] and words[0] in english.ADVERBS}
        self._continuations: dict[Tokens, set[str]] = {}
        for words in written.values():
            for length in range(1, min(len(words), 8)):
                self._continuations.setdefault(words[:length], set()).add(words[-1])

    def spelled(self, text: str) -> str | None:
        """The option that the whole of `text` spells."""
        if len(text) > self._longest_spelling:
            return None
        return text if text in self.options else self._spelled.get(normalise(text))

    def may_be_in(self, folded: str) -> bool:
        """A quick test that spares most sentences a close reading. "For" is a cue only beside "vote"."""
        return "" in self._cues or "vot" in folded or not self._cues.isdisjoint(_WORD.findall(folded))

    def at(self, text: str, start: int) -> Mention | None:
        """The longest phrase that begins with the first token from `start` in the folded `text`."""
        found = None
        words: Tokens = ()
        at = start
        while token := TOKEN.search(text, at):
            start = start if words else token.start()
            words, at = (*words, token[0]), token.end()
            if words not in self._openings:
                break
            if meaning := self._meanings.get(words):
                found = Mention(*meaning, " ".join(words), start, at)
        return found

    def names_refusal(self, folded: str) -> bool:
        """Whether the side against is spoken of, by anyone."""
        mentions = (self.at(folded, word.start()) for word in _WORD.finditer(folded))
        return any(found and self.refuses(found.position) and not found.everyday for found in mentions)

    def opens_another(self, mention: Mention) -> bool:
        """Whether a longer option starts with this one, as "refund in part" does with "refund"."""
        return tokens(mention.position or "") in self._continuations

    def continues(self, mention: Mention, words: set[str]) -> bool:
        """Whether one of `words` ends such a longer option."""
        return not self._continuations[tokens(mention.position or "")].isdisjoint(words)

    def negated(self, position: str | None) -> str | None:
        """Not to support is to oppose. Not to oppose is no vote, and neither is "not B"."""
        return self.sides[1] if self.sides and position == self.sides[0] else self._opposites.get(position)

    def refuses(self, position: str | None) -> bool:
        return self.sides is not None and position == self.sides[1]

    def has_grades(self, mention: Mention) -> bool:
        """Whether another option is this one with an adverb, as "strongly agree" is."""
        return bool(self._graded) and tokens(mention.position or "") in self._graded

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
