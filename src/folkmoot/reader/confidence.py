"""How sure a reply says it is."""

from __future__ import annotations

import re

from folkmoot.reader import markup

_FLOOR = 0.1
_UNHEDGED = 0.7

_FIGURE = r"(\d{1,3}(?:[.,]\d{1,20})?|\.\d{1,20})(?: ?(%|percent)| ?(?:/|out of) ?(\d{1,3}))?"
_ONE_FIGURE = rf"{_FIGURE}(?![\w/]|[.,]\d| ?(?:[-\u2013]|to) ?\d| ?%| out of)"
_WHOLE = re.compile(_FIGURE)
_AFTER_WORD = re.compile(
    rf"""(?:confidence|certainty)(?:[ _](?:level|score))?[*_"']{{0,3}}
    (?:\ ?[:=|>]|\ is|\ of|\ at|(?=\ |\n))[\s*_"'~(]{{0,6}}
    (?:(?:about|around|roughly|high|medium|low)\W{{1,3}})?
    {_ONE_FIGURE.replace(" ", "[ ]")}""",
    re.VERBOSE,
)
_BEFORE_WORD = re.compile(r"%\**+ (?:confident|sure|certain|confidence(?! (?:interval|level|bound)))\b")
_SOMEONE = re.compile(
    r"\b(?!(?:my|our|with|a|at|and|overall|final|vote|answer|high|medium|low)\b)[a-z']++ \Z"
)
_PERCENTAGE = re.compile(r"(?<![\d.,\u2013-])(?<!not )(?<!n't be )(\d{1,3}(?:\.\d{1,20})?) ?\Z")

# The first group that fits a phrase takes it, so "not sure" is a doubt and not an assurance.
_HEDGING = re.compile(
    r"""\b(?:
    (?P<doubt>(?:not|n't|hardly|far\ from)\ (?:\w++\ )?(?:sure|certain|confident|clear|convinced)(?:ly)?|
        unsure|uncertain|unclear|hard\ to\ (?:say|tell)|guess|low\ confidence|confidence\W{1,5}(?:very\ )?low)
    |(?P<hedge>maybe|perhaps|possibly|might|probably|likely|seems?|appears?|lean(?:ing)?|tentatively|somewhat|
        arguably|i\ think|i\ suspect|on\ balance|could\ be|may\ be|(?:fairly|reasonably)\ (?:sure|confident)|
        (?:medium|moderate)\ confidence|confidence\W{1,5}(?:medium|moderate))
    |(?P<assurance>certainly|definitely|clearly|undoubtedly|unquestionably|obviously|absolutely|strongly|firmly|
        (?:no|without(?:\ a)?)\ doubt|(?:am|'m|are)\ (?:very\ |quite\ )?(?:sure|certain|confident)(?!\ if)|
        high\ confidence|confidence\W{1,5}(?:very\ )?high)
    )\b""",
    re.VERBOSE,
)
_STEPS = {"doubt": -0.3, "hedge": -0.1, "assurance": 0.1}


def as_share(stated: object) -> float | None:
    """A figure such as 0.9, 90% or 9/10. None for anything else: 30.57 is not made to fit."""
    figure = _WHOLE.fullmatch(stated.strip().lower()) if isinstance(stated, str) else None
    return _share(*figure.groups()) if figure else None


def _share(number: str, percent: str | None, scale: str | None) -> float | None:
    whole = 100 if percent else int(scale or 1)
    value = float(number.replace(",", "."))
    return round(value / whole, 12) if whole and value <= whole else None


def _is_own(folded: str, start: int) -> bool:
    """Whether "confidence" here is the writer's, and not that of consumers or of a fraud model."""
    labelled = folded.startswith("confidence:", start) and not folded.endswith("'s ", 0, start)
    return labelled or _SOMEONE.search(folded, max(start - 30, 0), start) is None


def confidence_spans(folded: str) -> dict[tuple[int, int], float | None]:
    """Where a text gives its confidence as a figure, and each figure as a share."""
    spans = {
        (figure.start(1), figure.end()): _share(*figure.groups())
        for figure in _AFTER_WORD.finditer(folded)
        if _is_own(folded, figure.start())
    }
    for word in _BEFORE_WORD.finditer(folded):
        if figure := _PERCENTAGE.search(folded, max(word.start() - 30, 0), word.start()):
            spans[figure.span()] = _share(figure[1], "%", None)
    return spans


def stated_confidence(folded: str) -> float | None:
    """None when the text gives no figure, or several that differ."""
    shares = set(confidence_spans(folded).values())
    return shares.pop() if len(shares) == 1 else None


def confidence_of(text: str) -> float:
    """From 0.1 to 1: the figure that `text` states, else a reading of its hedging.

    A text with no hedge gets 0.7. Each different hedge takes off 0.1, a doubt 0.3, and an assurance adds 0.1.
    """
    reply = markup.fold(markup.without_quoted_blocks(markup.without_thoughts(markup.reply_text(text))))
    # In JSON the writer's own words are the ones in quotes.
    own = reply if reply.lstrip("`json \n").startswith("{") else markup.without_quotes(reply)
    share = stated_confidence(own)
    if share is None:
        kinds = {phrase[0]: phrase.lastgroup or "" for phrase in _HEDGING.finditer(own)}
        share = round(_UNHEDGED + sum(_STEPS[kind] for kind in kinds.values()), 2)
    return min(max(share, _FLOOR), 1.0)
