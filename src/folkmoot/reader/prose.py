"""Go through a reply sentence by sentence, and gather the stances that its writer takes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from folkmoot.reader.answers import has_unknown_remark, open_answer, whole_option
from folkmoot.reader.choices import ABSTAINS, Choices
from folkmoot.reader.clauses import TURN, Stance, in_clauses, is_asserted
from folkmoot.reader.phrases import CONDITION, ends, pauses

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
_THE_ANSWER = re.compile(r"\b(?:my|the) (?:(?:final|correct|right) )?answer is:? ")
_LOOKS_LIKE_ANSWER = re.compile(r"[*\"$]*+(?:-?\d|[A-Z]).{0,200}")
_APPRAISAL = re.compile(
    r"(?:\bi (?:\w++ly )?(?:think|believe) (?:that )?)?\b(?:the|this) (?:proposal|proposition|motion)"
    r"(?: \x00++)? is (?:an? )?(?:\w++ly )?(?:(?P<good>(?:good|great|excellent) idea|right|correct|accurate)"
    r"|(?:bad|terrible) idea|wrong|incorrect|misguided|flawed|unacceptable)"
)


def stances(text: str, folded: str, choices: Choices) -> set[Stance]:
    """`folded` is `text` in lower case and with its quotations blanked."""
    sentences = list(_SENTENCE.finditer(folded))
    found: set[Stance] = set()
    for number, sentence in enumerate(sentences):
        words, start = sentence[0], sentence.start()
        if words.endswith("?") or (choices.options and not choices.may_be_in(words)):
            continue
        first, last = number == 0, number == len(sentences) - 1
        opens_line = folded[start - 1 : start] in ("", "\n")
        previous = "" if first else sentences[number - 1][0]
        own = list(in_clauses(words, choices, at_edge=first or last, previous=previous))
        if not choices.options:
            own += _open_answers(text, sentence, choices)
        elif first or opens_line or not previous.endswith("?"):
            own += _standing_alone(words, choices, first=first, last=last, opens_line=opens_line)
        if own and not last and _SECOND_THOUGHTS.match(sentences[number + 1][0]):
            own = [_after_praise(stance, choices) for stance in own]
        found.update(own)
    if not found and len(sentences) == 1 and _OUTSIDE.search(folded) and not TURN.search(folded):
        found.add(Stance(ABSTAINS, "plain"))
    return found or set(_appraisals(folded, choices))


def _after_praise(stance: Stance, choices: Choices) -> Stance:
    """Weaken a stance in favour that a "however" follows: many refusals open with praise."""
    keeps = stance.strength == "firm" or choices.refuses(stance.position)
    return (
        stance if keeps or not choices.sides or choices.asks_yes_or_no else Stance(stance.position, "passing")
    )


def _standing_alone(
    sentence: str, choices: Choices, *, first: bool, last: bool, opens_line: bool
) -> Iterator[Stance]:
    """A sentence that is an option and no more, or that opens with one: "Denied: there is no receipt"."""
    lead_in = None if choices.at(sentence, 0) else _LEAD_IN.match(sentence)
    words = sentence[lead_in.end() if lead_in else 0 :]
    if not (choice := whole_option(words, choices)) or not pauses(words, choice.end):
        return
    mention, alone = choice.mention, ends(words, choice.end)
    if not mention.is_english and has_unknown_remark(words, choice, choices):
        return
    verb = mention.own and not choices.asks_yes_or_no and len(mention.phrase) > 2
    closing = last and alone and (opens_line or verb) and not _LIST_MARK.match(sentence)
    if mention.everyday:
        # "Yes, this is fraud" answers a question, and is no vote to approve.
        vote_word = first and (mention.phrase in ("+ 1", "-1") or (alone and mention.phrase == "support"))
        if mention.own or choices.asks_yes_or_no or vote_word:
            yield Stance(choice.position, "plain" if first or closing else "passing")
    elif alone and (mention.own or mention.decisive) and not _is_heading_or_entry(sentence):
        yield Stance(choice.position, "firm")
    elif first or closing:
        yield Stance(choice.position, "plain")
    elif alone or mention.own:
        yield Stance(choice.position, "passing")


def _is_heading_or_entry(sentence: str) -> bool:
    return sentence.startswith("#") or _LIST_MARK.match(sentence) is not None


def _open_answers(text: str, sentence: re.Match[str], choices: Choices) -> Iterator[Stance]:
    """A figure or a name after "the answer is". Lower case there is more often "not clear" or "simple"."""
    for lead in _THE_ANSWER.finditer(sentence[0]):
        stated = _LOOKS_LIKE_ANSWER.match(text, sentence.start() + lead.end())
        answer = open_answer(stated[0], choices) if stated else None
        settled = answer and " or " not in answer and not CONDITION.search(answer)
        if answer and settled and is_asserted(sentence[0], lead.start()):
            yield Stance(answer, "plain")


def _appraisals(folded: str, choices: Choices) -> Iterator[Stance]:
    """A judgement of the proposal as a whole, with no "but" after it: "This proposal is a bad idea"."""
    if not choices.sides or choices.asks_yes_or_no or not ("propos" in folded or "motion" in folded):
        return
    for appraisal in _APPRAISAL.finditer(folded):
        before = re.split(r"[.!?\n]", folded[max(appraisal.start() - 300, 0) : appraisal.start()])[-1]
        after = folded[appraisal.end() : appraisal.end() + 300]
        qualified = TURN.search(after) or CONDITION.search(after) or after.startswith("?")
        if pauses(after, 0) and not qualified and is_asserted(before, len(before)):
            yield Stance(choices.sides[0 if appraisal["good"] else 1], "plain")
