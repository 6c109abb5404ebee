"""Tell a writer's own words from private reasoning, quotations and decoration."""

from __future__ import annotations

import re
import unicodedata

from folkmoot.errors import InputError

_INVISIBLE = re.compile("[\x00\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufe0f\ufeff\r]")
_WIDE = re.compile("[\u00a0\u202f\u3000\uff01-\uff5e]")
_PILE = re.compile(r"[^\x00-\x7f](?:[^\w\s\x00-\x7f]|[\uff9e\uff9f]){32,}+")

_THOUGHT = re.compile(r"[<\[](/?)(?i:think|thinking|thought|scratchpad)[>\]]")
_TAGGED = re.compile(r"<(item|quote|blockquote|reasoning|analysis)>.*?(?:(?P<closed></\1>)|\Z)", re.DOTALL)
_QUOTE_OR_CODE = re.compile(
    r"\n[ \t]*+(?:>[^\n]*+|```(?!(?i:json[c5]?|yaml|te?xt|markdown|md|xml)\b)\w.*?(?:```|\Z))", re.DOTALL
)
_QUOTE = re.compile(r'"(?<![\w\\]")[^"\n]{0,2000}+"|\u201c[^\u201c\u201d]{0,2000}+\u201d')
_SINGLE_QUOTE = re.compile(r"'(?<![\w']')(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){0,500}+'")
_ENTRY = r"[^\n\[\u2611]*+"
_STRUCK = re.compile(rf"~~[^~\n]{{1,500}}+~~|\[ \]{_ENTRY}|\( \){_ENTRY}|\u2610{_ENTRY}|\[x(?=\])")

_INTRODUCTION = re.compile(r":[*_ \t]*+\n\s*+")
_PASSAGE = re.compile(
    r'(```|"""|").*?(?:\1|\Z)|\u201c[^\u201d]*+\u201d?|---.*?(?:\n---|\Z)|\{\n.*?(?:\n\}|\Z)|[^\n]*+',
    re.DOTALL,
)
"""What an introduction covers: a fenced, quoted or ruled passage, an object, or else one line."""
REPORTING = re.compile(
    r"\b(?:says?|said|saying|writes?|wrote|reads|states|stated|contains?|containing|holds|includes?|quot\w++|"
    r"embed\w*+|inject\w*+|claims|argues|argued|asks|asked|told|tells|replied|according to|e\.g|example|"
    r"(?:this|following) format|template)\b"
)
_CITING = re.compile(
    r"(?!\W*+(?:after|based|having|given)\b).*\b(?:item|input|text|message|payload|ticket|original|previous|"
    r"earlier|another|other|their|his|her|customer|user)\b"
)
_OWNING = re.compile(r"\b(?:my|our|final|here(?: is|'s) the (?:answer|verdict|vote|decision|json))\b")
_BLANK = "\x00"
"""Stands where text was taken out, so that the words on either side do not join up."""


def reply_text(text: str) -> str:
    """`text` without invisible characters and halves of surrogate pairs."""
    if not isinstance(text, str):
        raise InputError(f"A reply must be text, not {type(text).__name__}.")
    text = _INVISIBLE.sub("", text)
    if not text.isascii():
        text = _PILE.sub(_without_accents, text.encode(errors="replace").decode())
        text = unicodedata.normalize("NFC", text)
        text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return text.strip()


def _without_accents(pile: re.Match[str]) -> str:
    """Drop a run of over 32 combining marks. No script needs one, and normalising it takes quadratic time."""
    return pile[0][0] + "".join(sign for sign in pile[0][1:] if unicodedata.category(sign)[0] not in "ML")


def fold(text: str) -> str:
    """Lower-case `text` without changing its length, so that an index into one fits the other."""
    return text.replace("\u0130", "i").lower().replace("\u2019", "'").replace("\u2018", "'")


def without_thoughts(text: str) -> str:
    """`text` without what is in reasoning tags. One that never closes takes all that follows."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THOUGHT.finditer(text):
        if not tag[1]:
            if not thinking and not _in_quotes(text, tag.start()):
                kept.append(text[start : tag.start()])
                thinking = True
        elif thinking:
            start, thinking = tag.end(), False
        elif not start and not _in_quotes(text, tag.start()):
            # Some chat templates put the opening tag in the prompt.
            start = tag.end()
    return "\n".join(kept if thinking else [*kept, text[start:]]).strip()


def _in_quotes(text: str, at: int) -> bool:
    line = text[max(at - 500, 0) : at].rpartition("\n")[2]
    return bool((line.count('"') - line.count('\\"')) % 2 or line.count("`") % 2)


def introduces_quote(text: str, end: int) -> bool:
    """Whether the sentence that runs up to `end` introduces someone else's words."""
    line = fold(text[max(end - 200, 0) : end]).rpartition("\n")[2]
    lead_in = re.split(r"(?<!e\.g)[.!?] ", line)[-1]
    *owned, rest = _OWNING.split(lead_in)
    return bool(REPORTING.search(rest) or (not owned and _CITING.match(rest.rpartition(", ")[2])))


def without_quoted_blocks(text: str) -> str:
    """`text` without block quotes, code, tagged material, and whatever follows a line like "It says:"."""
    text = _TAGGED.sub(lambda tagged: _BLANK if tagged["closed"] else tagged[0], text)
    kept, start = [], 0
    for colon in _INTRODUCTION.finditer(text):
        is_quote = colon.start() >= start and introduces_quote(text, colon.start())
        if is_quote and (passage := _PASSAGE.match(text, colon.end())):
            kept.append(text[start : passage.start()])
            start = passage.end()
    text = _BLANK.join([*kept, text[start:]])
    return _QUOTE_OR_CODE.sub(f"\n{_BLANK}", f"\n{text}")[1:]


def without_copied_lines(reply: str, item_text: str) -> str:
    """`reply` without the lines that repeat a line of the item, or the last sentence of one.

    A lone word is not a copy, and nor is a reply of one line, unless it is the whole item.
    """
    lines = reply_text(item_text).splitlines()
    last_sentences = [re.split(r"[.!?] ", line)[-1] for line in lines]
    parts = {part.strip() for part in lines + last_sentences if " " in part.strip()}
    if "\n" not in reply and [reply] != lines:
        return reply
    return "\n".join(_BLANK if line.strip() in parts else line for line in reply.split("\n"))


def without_quotes(folded: str) -> str:
    """The text with quotations, struck words and unticked boxes blanked, each character for one.

    A quotation of one or two words stays, since it may be an option in quotes.
    """

    def blank(quote: re.Match[str]) -> str:
        sentence = quote[0].count(" ") > 1 or quote[0][1:3] == "i " or ": " in quote[0]
        ending = "." if quote[0][-2] in ".!?" else ""
        return ending.rjust(len(quote[0]), _BLANK) if sentence else quote[0]

    return _SINGLE_QUOTE.sub(blank, _QUOTE.sub(blank, without_struck(folded)))


def without_struck(folded: str) -> str:
    """The text with struck words and unticked boxes blanked, each character for one."""
    return _STRUCK.sub(lambda struck: _BLANK * len(struck[0]), folded)
