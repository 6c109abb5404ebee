"""The stances that a writer takes in English sentences: "I cannot support this", "Denied".

A clause is read from its subject, over words that only carry a stance, up to a phrase that names an option.
Any other word on the way ends the reading, so an unknown turn of phrase gives no vote instead of a guess.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from folkmoot.reader import english, phrases
from folkmoot.reader.choices import ABSTAINS, TOKEN, Choices, Mention
from folkmoot.reader.markup import REPORTING
from folkmoot.reader.phrases import CONDITION, TURN, closes, ends, pauses, qualifiers, whole_option

_SENTENCE = re.compile(r"(?:[^\n.!?;]++|\.(?=\w)|!(?=[\w=]))++[.!?;]*+")
_LIST_MARK = re.compile(r"[ \t]*+(?:[-*\u2022] |\d{1,2}\) )")
_LEAD_IN = re.compile(
    r"[\s\x00*_#(\[]*+(?:\d{1,2}\) )?(?:(?:so|therefore|thus|hence|overall|actually|wait|no(?=, \w++\W*+\Z)|"
    r"on balance|in short|in conclusion|on (?:second thoughts?|reflection)|(?:happy|glad) to|"
    r"request(?= approved)|motion|proposal|refund|claim)\b[ ,:*_\u2014]++)*+"
)
_SECOND_THOUGHTS = re.compile(r"\W*+(?:but|however|yet|that said|unfortunately|on the other hand)\b")
_OUTSIDE = re.compile(
    r"(?: is|'s| falls| lies) (?:outside|beyond)(?: of)? my "
    r"(?:area|field|expertise|competence|domain|remit)\b"
)
_APPRAISAL = re.compile(
    r"(?:i (?:\w++ly )?(?:think|believe) (?:that )?)?th(?:e|is) (?:proposal|proposition|motion)"
    r"(?: \x00++)? is (?:an? )?(?:\w++ly )?(?:(?P<good>(?:good|great|excellent) idea|right|correct|"
    r"accurate|valid)|(?:bad|terrible) idea|wrong|incorrect|misguided|flawed|unacceptable)"
)

_LONGEST_WALK = 14
_SUBJECT = re.compile(
    r"\b(?=[ciltmow]|\w\W|\A)"  # This only saves time: every subject below begins so.
    r"(?:(?P<speaker>i|we|let(?:'s| us)|our team|(?:our|this|the) (?!other|previous)(?:\w++ ){0,2}?"
    r"(?:committee|panel|council|board|(?:jury|commission|department|office|group)(?= votes| abstains)))"
    r"|(?P<label>(?:my |our |the |\A)(?:(?:final|correct|right|best|overall|most likely) )?"
    r"(?:answer|vote|verdict|decision|choice|position|recommendation|option|label|classification|"
    r"(?<=overall )score|(?<=final )score|(?<=my )(?:score|rating))"
    r"(?: here)?(?= is| would| must| should))"
    r"|(?P<item>it|this|the(?= (?:[\w'-]++ ){1,3}(?:is|are|should|must|can|cannot|has|needs)))"
    r"|(?P<option>(?=(?:(?:option|choice) \S++|\w\W{0,3}) is (?:the )?(?:correct|right|best))))\b"
)
_THE_ITEM = re.compile(r" (?:[\w'-]++ ){0,2}?([\w-]++)(?= (?:is|are|should|must|can|cannot|has|needs|as|be))")
_JOINS = re.compile(r" (?:(?:to|of|with|for) )?(?:(?:the|a|its) )?")
# Each group is named for the one word that its phrases amount to.
_SET_PHRASE = re.compile(
    r"(?P<really>in good conscience)|(?P<not>no longer)|(?P<choose>go(?:ing)?(?= with ))|(?P<recast>"
    r"(?:(?:chang|switch|revis|maintain|keep|reaffirm)\w*+|stand by) (?:my|our) (?:vote|position|answer)\b"
    r"|switch(?:ing)?(?= to ))"
)
# Idioms of the verbs that name a side.
_IDIOM = re.compile(r"pass(?: on\b|\W*+\Z)|keep \w++ (?:in mind|on hold|open|under)\b|accept that\W*+\Z")
_POINTS_BACK = re.compile(r"(?: (?:with|to))?(?: th(?:is|at))?[*_]*+(?:\Z|[^\w ]| but\b| because\b| and\b)")
_CARRIERS = english.LINKS | {"that", "we", "you", "i", "answer"}

_CLAUSE_OPENS = re.compile(
    r"(?:\A[\W_]*+|[,:\u2013\u2014-][ *_]*+"
    r"|\b(?:but|so|and|yet|therefore|thus|hence|overall|(?:is|'s) why|afraid) )\Z"
)
_PREAMBLE = re.compile(r"\W*+(?:after|given|for|on|in|with|without|based|having|as|because|since|all)\b")
_DOUBTFUL_PREAMBLE = re.compile(r"\b(?:no|not|never|that(?! reason| basis))\b")
_SPEAKER = re.compile(
    r"\W*+(?!my |our |in |.*(?:conclusion|summary|review|line|overall))\w++(?:[ -]\w++)?\W*+"
)
_SETTING = re.compile(r"\W*+(?:with|without|in an?|for an?)\b|.*\band \Z")
_CONTRAST = re.compile(r"\b(?:but|however|yet|so)\b")
_SUPPOSING = re.compile(
    r"\b(?:otherwise|normally|usually|ordinarily|ideally|initially|at first|in (?:that|which) case|suppose|"
    r"imagine|one hand|in principle|in theory|(?:last|next) time|when|whenever|whether|hypothetically)\b"
    r"|\A\W*+(?:had|were|should|then) "
)

Strength = Literal["firm", "plain", "passing"]


class Stance(NamedTuple):
    """A position that a sentence takes, and how strongly.

    A `firm` stance is an explicit vote, and can contradict a label. A `plain` one is the vote when there is
    no label. A `passing` one, such as a line in a list of pros and cons, is never the vote, but makes the
    reply unreadable if a plain one differs.

    `voice` is "own" for "I reject this", "negated" for "I cannot approve" and "impersonal" for "Denied".
    """

    position: str
    strength: Strength
    voice: Literal["own", "negated", "impersonal"] = "impersonal"


@dataclass(slots=True)
class _Walk:
    """What the words between a clause's subject and its option have said so far."""

    subject: str
    negations: int = 0
    choosing: bool = False
    wishing: bool = False
    foreseeing: bool = False
    last: str = ""


def stances(folded: str, choices: Choices) -> set[Stance]:
    """Every stance in a text that is in lower case and has its quotations blanked."""
    sentences = list(_SENTENCE.finditer(folded))
    favoured = () if choices.asks_yes_or_no else choices.sides[:1]
    found: set[Stance] = set()
    for number, sentence in enumerate(sentences):
        words, start = sentence[0], sentence.start()
        if words.endswith("?") or not choices.may_be_in(words):
            continue
        first, last = number == 0, number == len(sentences) - 1
        opens_line = folded[start - 1 : start] in ("", "\n")
        previous = "" if first else sentences[number - 1][0]
        own = list(in_clauses(words, choices, at_edge=first or last, previous=previous))
        if first or opens_line or not previous.endswith("?"):
            own += _standing_alone(words, choices, first=first, last=last, opens_line=opens_line)
        for stance in own:
            # Many refusals open with praise, so a "however" weakens a plain stance in favour.
            praise = stance.strength == "plain" and stance.position in favoured
            weakened = praise and not last and _SECOND_THOUGHTS.match(sentences[number + 1][0])
            found.add(Stance(stance.position, "passing") if weakened else stance)
    if not found and len(sentences) == 1 and _OUTSIDE.search(folded) and not TURN.search(folded):
        found.add(Stance(ABSTAINS, "plain"))
    return set(_appraisals(folded, choices)) if favoured and not found else found


def _standing_alone(
    sentence: str, choices: Choices, *, first: bool, last: bool, opens_line: bool
) -> Iterator[Stance]:
    """A sentence that is an option and no more, or that opens with one: "Denied: there is no receipt"."""
    words = _LEAD_IN.sub("", sentence, count=1)
    if words != sentence.lstrip() and choices.at(sentence, 0):
        words = sentence  # "Refund" may be an option, and not a lead-in.
    mention = whole_option(words, choices)
    if not mention or mention.position is None or not pauses(words, mention.end):
        return
    alone = ends(words, mention.end)
    if not mention.is_english and phrases.has_unknown_remark(words, mention, choices):
        return
    is_entry = _LIST_MARK.match(sentence)
    verb = mention.own and not choices.asks_yes_or_no and len(mention.phrase) > 2
    closing = last and alone and (opens_line or verb) and not is_entry
    if mention.everyday:
        # "Yes, this is fraud" answers a question, and is no vote to approve.
        vote_word = first and (mention.phrase in ("+ 1", "-1") or (alone and mention.phrase == "support"))
        if mention.own or choices.asks_yes_or_no or vote_word:
            yield Stance(mention.position, "plain" if first or closing else "passing")
    elif alone and (mention.own or mention.decisive) and not (is_entry or sentence.startswith("#")):
        yield Stance(mention.position, "firm")
    elif first or closing:
        yield Stance(mention.position, "plain")
    elif alone or mention.own:
        yield Stance(mention.position, "passing")


def _appraisals(folded: str, choices: Choices) -> Iterator[Stance]:
    """A judgement of the proposal as a whole, with no "but" after it: "This proposal is a bad idea"."""
    for appraisal in _APPRAISAL.finditer(folded) if "propos" in folded or "motion" in folded else ():
        after = folded[appraisal.end() : appraisal.end() + 300]
        qualified = TURN.search(after) or CONDITION.search(after) or after.startswith("?")
        if pauses(after, 0) and not qualified and is_asserted(folded, appraisal.start()):
            yield Stance(choices.sides[0 if appraisal["good"] else 1], "plain")


def in_clauses(sentence: str, choices: Choices, *, at_edge: bool, previous: str) -> Iterator[Stance]:
    """The stances in a folded sentence. `at_edge` says that it opens or closes the reply."""
    for subject in _SUBJECT.finditer(sentence):
        if subject["option"] is None:
            stance = _from_subject(sentence, subject, choices, previous)
        else:
            clause = qualifiers(sentence, subject.start())  # "Option C is correct"
            right = None if TURN.search(clause) else whole_option(clause, choices)
            stance = Stance(right.position, "plain", "own") if right and right.position else None
        if stance and is_asserted(sentence, subject.start()):
            # In the middle of an argument, "this is true" is about the step before it.
            aside = subject[0] in ("it", "this") and stance.strength == "plain" and not at_edge
            yield stance._replace(strength="passing") if aside else stance


def is_asserted(folded: str, start: int) -> bool:
    """Whether the clause at `start` is the writer's own claim: not reported, supposed or conceded."""
    before = phrases.SENTENCE_END.split(folded[max(start - 300, 0) : start])[-1]
    preamble = _PREAMBLE.match(before) and not _DOUBTFUL_PREAMBLE.search(before)
    if not _CLAUSE_OPENS.search(before[-20:]) and not preamble:
        return False
    if ":" in before and _SPEAKER.fullmatch(before):
        return False
    clause = _CONTRAST.split(before)[-1]
    return not (CONDITION.search(before) or _SUPPOSING.search(clause) or REPORTING.search(clause))


def _from_subject(sentence: str, subject: re.Match[str], choices: Choices, previous: str) -> Stance | None:
    walk = _Walk(subject.lastgroup or "", choosing=bool(subject["label"]))
    at = _past_item(sentence, subject[0], subject.end(), choices) if subject["item"] else subject.end()
    for _ in range(_LONGEST_WALK):
        if at is None or not (token := TOKEN.search(sentence, at)):
            break
        if phrase := _SET_PHRASE.match(sentence, token.start()):
            at = _step(sentence, walk, phrase.lastgroup or "", phrase.end(), choices)
            continue
        if (mention := choices.at(sentence, at)) and _can_follow(walk, mention):
            unframed = walk.subject == "speaker" and not walk.choosing
            if unframed and _is_about_something_else(sentence, mention, choices, previous):
                return None
            # "With a receipt I would approve", "Send it and I will": a condition without its "if".
            if walk.foreseeing and _SETTING.match(sentence, max(subject.start() - 300, 0), subject.start()):
                return None
            # "Without audits, we cannot endorse it" asks for the audits.
            if walk.negations and re.search(r"\bwithout\b", sentence[max(at - 300, 0) : at + 100]):
                return None
            stance = _conclude(sentence, walk, mention, choices)
            if stance or mention.own or token[0] not in english.LINKS:
                return stance
        at = _step(sentence, walk, token[0], token.end(), choices)
    return None


def _is_about_something_else(sentence: str, mention: Mention, choices: Choices, previous: str) -> bool:
    """As in "Finance would deny it. I agree", "I agree, it is fraud" and "I will pass on this"."""
    if _IDIOM.match(sentence, mention.start):
        return True
    if mention.own or mention.decisive or not _POINTS_BACK.match(sentence, mention.end):
        return False
    if mention.phrase in ("agree", "disagree", "concur") and sentence.startswith(",", mention.end):
        return True
    before = f"{previous[-200:]} {sentence[max(mention.start - 200, 0) : mention.start]}"
    return any(choices.refuses(other.position) and not other.everyday for other in choices.mentions(before))


def _past_item(sentence: str, word: str, at: int, choices: Choices) -> int | None:
    """Where a name for the item ends. None when "the" opens something else."""
    noun = _THE_ITEM.match(sentence, at) if word != "it" else None
    if noun and noun[1] in choices.subjects:
        return noun.end()
    return None if word == "the" else at


def _step(sentence: str, walk: _Walk, word: str, at: int, choices: Choices) -> int | None:
    """Take in one word on the way to the option. Gives where to go on, or None to give up."""
    if word in english.ADVERBS:
        return at
    if word == "recast":
        # "I would change my vote to deny" is how an agent says what it is waiting for.
        if walk.subject != "speaker" or walk.negations or walk.wishing:
            return None
        word = "vote"
    if word in english.NEGATIONS:
        walk.negations += 1
    elif word in english.CHOOSING or word in english.THINKING:
        # "I don't think we should" is a no. "I am not sure we should" and "I cannot say" are not.
        doubting = walk.negations and word in english.THINKING - {"think", "believe", "feel"}
        if walk.subject == "item" or doubting:
            return None
        walk.choosing = True
    elif word in english.AUXILIARIES or (word[-1] == "n" and sentence.startswith("'t", at)):
        if word in ("have", "ve") and walk.last in ("would", "d", "should", "t", "not"):
            return at if sentence.startswith(" to ", at) and not walk.negations else None
        walk.wishing |= word in ("would", "d", "like", "inclined", "can")
        walk.foreseeing |= word in ("would", "d", "will", "ll")
    elif walk.choosing and word in ("it", "this", "the"):
        walk.last = word
        return _past_item(sentence, word, at, choices)
    elif word not in _CARRIERS or not (walk.choosing or walk.last in english.BEING):
        return None
    walk.last = word
    return at


def _can_follow(walk: _Walk, mention: Mention) -> bool:
    """Whether this phrase, after these words, is a stance and not an everyday use of the same word."""
    phrase = mention.phrase
    verb = phrase.partition(" ")[0]
    if walk.choosing:
        return phrase != "for" or walk.last.startswith("vot")
    if len(phrase) < 3 or phrase[0].isdigit() or phrase == "for":
        return False
    if walk.subject == "item":
        # "It failed" and "it is blocked" describe; "it should be blocked" decides.
        decides = walk.last == "be" and verb.endswith(("ed", "kept"))
        linked = walk.last in english.BEING or walk.last in ("t", "not", "a", "an")
        return linked and (mention.own or mention.decisive or decides)
    if walk.last in english.BEING:
        return verb.endswith(("ing", "opposed")) or verb in ("against", "in", "neutral")
    if verb.endswith("ed") and verb != "proceed":
        return walk.last in ("have", "ve") and mention.decisive
    return phrase not in english.YES and walk.last not in ("have", "ve", "need")


def _conclude(sentence: str, walk: _Walk, mention: Mention, choices: Choices) -> Stance | None:
    negations = walk.negations
    if choices.sides and (inner := _at_stake(sentence, mention, choices)):
        negations += choices.refuses(mention.position)
        mention = inner
    end = phrases.past_object(sentence, mention, choices)
    if end is None and not _stands(sentence, walk, mention):
        return None
    position = choices.opposites.get(mention.position) if negations == 1 else mention.position
    if position is None or negations > 1 or phrases.is_open(sentence, mention, position, choices):
        return None
    rest = qualifiers(sentence, end or mention.end)
    if phrases.is_conditional(rest, position, choices):
        return None
    deciding = walk.choosing or mention.decisive
    if TURN.search(rest) and not negations and (walk.wishing or not deciding or walk.subject == "item"):
        return None
    own = walk.subject == "speaker"
    firm = (own and deciding) or (walk.last == "be" and mention.decisive)
    strength: Strength = "firm" if firm else "plain"
    if negations:
        return Stance(position, strength, "negated")
    return Stance(position, strength, "own" if own or walk.choosing else "impersonal")


def _at_stake(sentence: str, mention: Mention, choices: Choices) -> Mention | None:
    """The second phrase in "I support rejecting it" and "I refuse to approve this"."""
    joins = _JOINS.match(sentence, mention.end)
    inner = choices.at(sentence, joins.end()) if joins else None
    return inner if inner and not inner.everyday and inner.phrase not in choices.subjects else None


def _stands(sentence: str, walk: _Walk, mention: Mention) -> bool:
    """Whether a phrase with no object is whole. "I agree with Finance" and "true for cats" are not."""
    if pauses(sentence, mention.end):
        return True
    if mention.everyday and not walk.last.startswith("vot"):
        return False
    narrowed = sentence.startswith((" with ", " on ", " in ", " for ", " at "), mention.end)
    return closes(sentence, mention.end) and (walk.choosing or mention.decisive or not narrowed)
