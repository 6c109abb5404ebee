"""Three-valued voting: keep, refuse or abstain, weighed by how well each vote is argued."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from folkmoot.deliberation.analyses import Analysis, select
from folkmoot.deliberation.quality import argument_quality
from folkmoot.errors import InputError
from folkmoot.models import Item, Value
from folkmoot.ranges import SHARE
from folkmoot.reader import Vocabulary, confidence_of, read_vote
from folkmoot.tally import TOLERANCE, Tally, fill_confidences, has_quorum, tally

Method = Literal["strong_consensus", "quality_weighted", "lead_fallback"]
OPTIONS = ("keep", "refuse")
MARGIN = 0.15
_LEAST_CONFIDENCE = 0.1


class QualityTally(Value):
    """The result of three-valued voting.

    `advice` is the lead's vote in a deadlock. `unreadable` names the authors whose text held no vote.
    """

    outcome: Literal["keep", "refuse", "deadlock"]
    method: Method
    margin: float
    sides: dict[str, float]
    voted: int
    asked: int
    advice: str | None = None
    unreadable: tuple[str, ...] = ()


def read_analysis(
    author: str, text: str, item: Item | None = None, *, vocabulary: Vocabulary | None = None
) -> Analysis | None:
    """The keep, refuse or abstention in a text, with its confidence and quality. None if it is unreadable."""
    if (vote := read_vote(text, OPTIONS, vocabulary=vocabulary)) is None:
        return None
    confidence = confidence_of(text) if vote.confidence is None else max(vote.confidence, _LEAST_CONFIDENCE)
    quality = argument_quality(vote.reasoning or text, item)
    return Analysis(position=vote.position, confidence=confidence, author=author, text=text, quality=quality)


def quality_weights(voters: Sequence[Analysis], item: Item | None = None) -> list[float]:
    """Quality x confidence. Where no confidence is stated, the argument's hedging gives it."""
    stated = [
        confidence_of(voter.argument) if voter.confidence is None and voter.argument else voter.confidence
        for voter in voters
    ]
    qualities = [argument_quality(v.argument, item) if v.quality is None else v.quality for v in voters]
    return [q * max(c, _LEAST_CONFIDENCE) for q, c in zip(qualities, fill_confidences(stated), strict=True)]


def method_of(result: Tally, voted: int, margin: float) -> Method:
    if result.leader is None or result.margin < margin - TOLERANCE:
        return "lead_fallback"
    return "strong_consensus" if voted > 1 and len(result.sides) == 1 else "quality_weighted"


def tally_quality(
    votes: Mapping[str, str] | Iterable[Analysis],
    *,
    lead: str | None = None,
    margin: float = MARGIN,
    quorum: int | None = None,
    problem: str | None = None,
    item: Item | None = None,
    vocabulary: Vocabulary | None = None,
) -> QualityTally:
    """Tally analyses, or raw texts by author. An unreadable text counts against the quorum."""
    SHARE.check("margin", margin)
    unreadable = []
    if isinstance(votes, Mapping):
        read = {
            author: read_analysis(author, text, item, vocabulary=vocabulary) for author, text in votes.items()
        }
        unreadable = sorted(author for author in read if read[author] is None)
        votes, problem = [analysis for analysis in read.values() if analysis], None
    chosen = select(votes, problem)
    positions = {one.author: _three_valued(one) for one in chosen}
    if lead is not None and lead not in positions and lead not in unreadable:
        raise InputError(f"The lead {lead!r} is not among the authors. Check the name.")
    voters = [voter for voter in chosen.voters if positions[voter.author]]
    sides = [positions[voter.author] or "" for voter in voters]
    result = tally(zip(sides, quality_weights(voters, item), strict=True))
    asked = len(positions) + len(unreadable)
    quorate = has_quorum(len(voters), asked, quorum)
    method = method_of(result, len(voters), margin) if quorate else "lead_fallback"
    deadlock = method == "lead_fallback"
    return QualityTally(
        outcome="deadlock" if deadlock else "keep" if result.leader == "keep" else "refuse",
        method=method,
        margin=result.margin,
        sides=dict.fromkeys(OPTIONS, 0.0) | result.sides,
        voted=len(voters),
        asked=asked,
        advice=positions.get(lead or "") if deadlock else None,
        unreadable=tuple(unreadable),
    )


def _three_valued(analysis: Analysis) -> str | None:
    position = (analysis.position or "abstain").strip().casefold()
    if position not in (*OPTIONS, "abstain"):
        raise InputError(f"{analysis.author} voted {position[:80]!r}. Vote keep, refuse or abstain.")
    return None if position == "abstain" else position
