"""Match a phrase to one option in whole: where it ends, and whether what follows takes it back.

Labels and sentences share these rules. Only known decoration may stand around an answer, though an
explanation may follow it.
"""

from __future__ import annotations

import re

from folkmoot.reader import english
from folkmoot.reader.choices import CROSSES, TOKEN, Choices, Mention

CONDITION = re.compile(
    r"(?<!even )\b(?:if|unless|provided|providing|assuming|until|pending|subject to|as long as|so long as|"
    r"only (?:when|after|with)|on (?:the )?condition|conditional\w*+|contingent|depend\w++)\b"
    r"|(?<!at )\bonce\b(?! again| more)|\b(?:in part|partly|partially|except)\b"
    r"|\b(?:si|se|s'il|sauf|siempre que|desde que|wenn|sofern|если)\b(?= )|如果|除非|場合"
)
TURN = re.compile(r"\b(?:but|however|although|though|yet)\b")
_REASON = re.compile(r"(?:\A that |\b(?:because|since)\b)[^?]*+")
_DECORATION = r"""[ \t*_`"'\u201c\u201d\xbb\u300d\u300f\u3011)\]}$]*+"""
_ENDS = re.compile(
    rf"{_DECORATION}(?:\Z|[\n;|\u3002]|<[/|]|<br|[.!](?![\w=])|[\u2600-\u27bf\u2b50\U0001f300-\U0001faff])"
)
_PAUSES = re.compile(rf"{_DECORATION}(?:[,:(\[\u2014\u3001]|(?<= )[-\u2013]|--|\u2013\w{{3}})|[*_]*+[)\]] ")
_GIVES_REASON = re.compile(
    rf"{_DECORATION}(?<= )(?:because|since|due to|given|based on|as(?! (?:a|an|to|though|if|well)\b)|"
    r"for lack of|with (?:[\w.%]++ )?confidence|(?:confidence|reason|reasoning|explanation)(?=:| \d)|per)\b"
)
_GOES_ON = re.compile(
    rf"{_DECORATION}(?<= )(?:with|without|for|on|in|at|by|but|and|here|now|today|so|despite|outright|"
    r"overall|anyway|regardless|though|although|until|unless|even|from voting|wholeheartedly|completely)\b"
)
_LINK = r"(?:or|nor|and|but|so|vs|also|maybe|perhaps|possibly|probably|then|actually|rather|i mean|though)"
_ONLY_LINKS = re.compile(rf"(?:[^\w.]|_|\b(?:{_LINK}|option|as well as)\b)*+")
_ENDS_WITH_LINK = re.compile(rf"""(?:[^\w\s"'*]|\b{_LINK})[ *_"']*+\Z""")
_LEFT_OPEN = re.compile(
    r"\W*+(?:or|nor|vs|(?:but )?only (?:if|when)|provided|assuming|as long as|subject to)\b|\W*?\?"
)
# In "B) No" the second word is the text of option B. In "Approved: no" it cancels the first.
_MARKED_WRONG = re.compile(
    rf"\W*?[{CROSSES}]|(?:(?!\**+[).] )\W++(?:no|false|none|n/a|0)|\W++(?:wrong|incorrect|eliminated|nope|"
    r"ruled out|no wait|(?:i guess )?not(?: correct| really)?))\b(?![ .]?\w)"
)
SENTENCE_END = re.compile(r"[.!?](?!\w)|[\n;]")
_OBJECT = re.compile(rf"{_DECORATION} ?(?:(?:with|to|of|on) )?(it|this|that|these|the|your|their)\b")
_WORD = re.compile(r" ([\w$#-]++(?:'s)?)")
_REMARKS = r"with (?:(?:a few|some|one|two|minor|small) )*+(?:comment|nit|note|suggestion|adjustment)s?"
_KNOWN_ENDING = re.compile(
    rf"{_DECORATION}(?<= )(?:{_REMARKS}|wins|"
    r"is (?:\w+ly |much )?(?:the )?(?:better|best|correct|right)(?: answer| option| choice| one)?)\b"
)
_ASIDE = re.compile(rf"{_DECORATION}[(\[]++([^)\]]*+)")
_KNOWN_ASIDE = re.compile(
    rf"{_REMARKS}|(?:because|since|reason)\b.*|(?:[\w.%]++ ){{0,2}}confiden.*|[\d.]++%?|poster|oral|spotlight"
    r"|(?:minor|small|major|blocking|targeted)\b.*"
)
_ENGLISH = re.compile(r"\b(?:the|this|that|it|they|there|and|but|with|because|since|are|has|confidence|i)\b")
_OWN_WORD = re.compile(r"\b(?!(?:but|and|only|just)\b)\w")


def rest_of_sentence(text: str, start: int) -> str:
    """With its final mark. Long sentences are cut, so that each costs a bounded time."""
    end = SENTENCE_END.search(text, start, start + 300)
    return text[start : end.end() if end else start + 300]


def ends(text: str, at: int) -> bool:
    return _ENDS.match(text, at) is not None


def pauses(text: str, at: int) -> bool:
    """Whether a phrase that reaches `at` is whole: punctuation or a reason follows it."""
    return bool(ends(text, at) or _PAUSES.match(text, at) or _GIVES_REASON.match(text, at))


def closes(text: str, at: int) -> bool:
    """Whether a phrase is whole, or what follows only adds to it."""
    return pauses(text, at) or _GOES_ON.match(text, at) is not None


def qualifiers(text: str, start: int) -> str:
    """What may qualify a phrase that ends at `start`: not its reasons, and not what a proposition says."""
    return _REASON.sub("", rest_of_sentence(text, start))


def is_conditional(rest: str, position: str, choices: Choices, *, stated: bool = False) -> bool:
    """Whether the qualifiers of a position are a question, or make it depend on something."""
    if not (condition := CONDITION.search(rest)):
        return rest.endswith("?")
    # After a stated refusal, a condition may say what would lift it: "Denied; resubmit if you find it".
    has_own_verb = stated and _OWN_WORD.search(rest, 0, condition.start())
    return not (choices.refuses(position) and (has_own_verb or condition[0] in ("until", "unless")))


def is_open(text: str, mention: Mention, position: str, choices: Choices) -> bool:
    """Whether the words around a mention leave `position` in doubt: "A, C", "3 - 7", "Approved: no"."""
    rest = text[mention.end : mention.end + 300].partition("\n")[0]
    if _LEFT_OPEN.match(rest) or (_MARKED_WRONG.match(rest) and position not in choices.negatives):
        return True
    if mention.phrase[-1].isdigit() and re.match(r"[^\w\n]++\d++(?![.,]?\d*+ ?%)", rest):
        return True
    if extensions := choices.extensions(position) - english.NEGATIONS - english.NO:
        # The writer may mean a longer option: "weakly accept" for "weak accept", or "refund_" cut short.
        graded = text.endswith(("ly ", "strong ", "weak "), 0, mention.start)
        cut = rest.startswith("_") or not pauses(rest, 0)
        following = TOKEN.findall(rest_of_sentence(rest, 0))
        if (graded if extensions & english.ADVERBS else cut) or not extensions.isdisjoint(following):
            return True
    rest = re.split(r"\b(?:because|since)\b|confidence", rest, maxsplit=1)[0]
    return any(other.position != position and _is_offered(rest, other) for other in choices.mentions(rest))


def _is_offered(rest: str, other: Mention) -> bool:
    """Whether a second option is put forward as an answer, and is not only a word in the explanation."""
    if _ONLY_LINKS.fullmatch(rest, 0, other.start):
        return other.phrase not in english.EVERYDAY | {"a", "i"} or pauses(rest, other.end)
    alone = ends(rest, other.end) or rest.startswith((")", " is also", " too"), other.end)
    return alone and _ENDS_WITH_LINK.search(rest, 0, other.start) is not None


def past_object(text: str, mention: Mention, choices: Choices) -> int | None:
    """Where a verb's object ends, if it is the item: "it", "this", "the revised proposal"."""
    if not (opening := _OBJECT.match(text, mention.end)):
        # Verdicts drop their articles: "Deny refund".
        noun = _WORD.match(text, mention.end)
        named = noun and noun[1] in choices.subjects and not mention.everyday
        return noun.end() if noun and named and _closes_noun(text, noun.end()) else None
    at = opening.end()
    if opening[1] in ("it", "this", "that") and closes(text, at):
        return at
    if opening[1] in ("it", "that"):
        return None
    # "I deny the chargeback" needs no list of nouns. "I reject the theory" and "I approve of the tone" do.
    any_noun = mention.decisive and (mention.own or opening[1] == "this") and " of " not in opening[0]
    for _ in range(4):
        if not (word := _WORD.match(text, at)) or word[1] in english.AUXILIARIES:
            break
        if word[1] == "yet" or CONDITION.match(text, word.start(1)):
            break
        at = word.end()
        if word[1] in english.IDEAS:
            return at if (opening[1], word[1]) == ("this", "idea") and pauses(text, at) else None
        if text.startswith(" that ", at):
            # A proposition is the item, but "the claim that it was late" is something said in it.
            return at if word[1].startswith(("propos", "statement", "motion")) else None
        if _closes_noun(text, at):
            return at if any_noun or word[1] in choices.subjects else None
    return None


def _closes_noun(text: str, at: int) -> bool:
    return closes(text, at) or text.startswith((" of ", " to ", ' "', " \x00"), at)


def whole_option(folded: str, choices: Choices) -> Mention | None:
    """The option that a text consists of, up to its first pause. None if the rest puts it in doubt.

    The result covers a negation before the phrase, and its object after it: "do not approve the refund".
    """
    negated = crossed = False
    for token in TOKEN.finditer(folded):
        mention = choices.at(folded, token.start())
        if mention and (end := _end_of(folded, mention, choices)):
            position = choices.opposites.get(mention.position) if negated else mention.position
            if position is None or (crossed and position not in choices.negatives):
                return None
            conditional = is_conditional(qualifiers(folded, end), position, choices, stated=True)
            in_doubt = conditional or is_open(folded, mention, position, choices)
            return None if in_doubt else mention._replace(position=position, end=end, negated=negated)
        if token[0] in CROSSES:
            crossed = True
        elif token[0] in english.NEGATIONS and not negated:
            negated = True
        elif token[0] not in english.FILLERS or (mention and mention.own) or token.end() > 60:
            return None
    return None


def _end_of(text: str, mention: Mention, choices: Choices) -> int | None:
    """Where the answer ends, with its object ("approve the refund"). None if unknown words follow."""
    end = (len(mention.phrase) > 2 and past_object(text, mention, choices)) or mention.end
    if ending := _KNOWN_ENDING.match(text, end):
        end = ending.end()
    return end if pauses(text, end) or text[end:].lstrip("*").startswith((" until ", " unless ")) else None


def has_unknown_remark(folded: str, answer: Mention, choices: Choices) -> bool:
    """Whether an answer is followed by a remark that could change it, and that the reader cannot judge.

    That is an aside in brackets, or a clause after a comma that is not in English. After a letter or a
    number, an aside is taken to be that option's text: "B (Paris)".
    """
    if aside := _ASIDE.match(folded, answer.end):
        same = whole_option(aside[1], choices)
        is_code = answer.everyday and answer.phrase not in english.EVERYDAY
        return not (
            is_code or _KNOWN_ASIDE.fullmatch(aside[1]) or (same and same.position == answer.position)
        )
    clause = re.match(rf"{_DECORATION}[,\u3001](.*\w)", rest_of_sentence(folded, answer.end))
    return bool(clause and not _ENGLISH.search(clause[1]) and not answer.is_english)
