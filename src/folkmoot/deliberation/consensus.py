"""What a set of analyses agrees on, and the decision that follows, in plain words."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from folkmoot.deliberation.analyses import Analysis, Weights, select
from folkmoot.deliberation.scores import score
from folkmoot.deliberation.settings import DEFAULTS, Settings
from folkmoot.deliberation.words import listed
from folkmoot.errors import InputError
from folkmoot.models import Value
from folkmoot.ranges import Range
from folkmoot.tally import TOLERANCE, has_quorum, tally

if TYPE_CHECKING:
    from folkmoot.deliberation.conflicts import Conflict
    from folkmoot.deliberation.debates import Debate

Level = Literal["none", "unanimous", "strong", "majority", "split"]


class Consensus(Value):
    """How far the authors agree.

    `position` is None when there is no consensus. `leader` is then still the side with the most weight,
    unless there is a tie. `share`, `supporters` and `dissenters` describe the leader. `resolved` and `open`
    hold ids of conflicts.
    """

    position: str | None
    leader: str | None
    share: float
    shares: dict[str, float]
    supporters: tuple[str, ...]
    dissenters: tuple[str, ...]
    voted: int
    asked: int
    quorate: bool
    resolved: tuple[str, ...] = ()
    open: tuple[str, ...] = ()

    def level(self, settings: Settings = DEFAULTS) -> Level:
        if self.position is None:
            return "none"
        if not self.dissenters:
            return "unanimous"
        if self.share < settings.consensus - TOLERANCE:
            return "split"
        return "strong" if self.share >= settings.strong - TOLERANCE else "majority"


class Decision(Value):
    """The outcome that the analysis recommends, and the reasons for it."""

    outcome: str | None
    level: Level
    share: float
    rationale: str


def find_consensus(
    analyses: Iterable[Analysis],
    *,
    problem: str | None = None,
    weights: Weights = None,
    conflicts: Iterable[Conflict] = (),
    debates: Iterable[Debate] = (),
    asked: int | None = None,
    settings: Settings = DEFAULTS,
) -> Consensus:
    """Weigh the positions, and say whether one has enough support.

    `asked` is the size of the panel for the quorum, including those who gave no analysis. A conflict counts
    as resolved only if a debate resolved it.
    """
    chosen = select(analyses, problem)
    voters, scores = chosen.voters, score(chosen, weights=weights).scores
    if asked is None:
        asked = len(chosen.analyses)
    else:
        least = len(chosen.analyses)
        Range(int, f"a whole number of {least} or more", ge=least).check("asked", asked)
    result = tally((voter.position or "", scores[voter.author]) for voter in voters)
    total = math.fsum(result.sides.values())
    quorate = has_quorum(len(voters), asked, settings.quorum)
    ids = dict.fromkeys(conflict.id for conflict in conflicts if conflict.problem == chosen.problem)
    settled = {id for debate in debates for id in debate.resolved}
    return Consensus(
        position=result.leader if quorate and result.reaches(settings.consensus) else None,
        leader=result.leader,
        share=result.share,
        shares={side: weight / (total or 1) for side, weight in result.sides.items()},
        supporters=tuple(voter.author for voter in voters if voter.position == result.leader),
        dissenters=tuple(voter.author for voter in voters if voter.position != result.leader),
        voted=len(voters),
        asked=asked,
        quorate=quorate,
        resolved=tuple(id for id in ids if id in settled),
        open=tuple(id for id in ids if id not in settled),
    )


def decide(consensus: Consensus, settings: Settings = DEFAULTS) -> Decision:
    if not isinstance(consensus, Consensus):
        raise InputError(f"Expected the result of find_consensus, not a {type(consensus).__name__}.")
    level = consensus.level(settings)
    leads = f"{consensus.leader!r} has {consensus.share:.1%} of the weight x confidence"
    if not consensus.quorate:
        why = f"No quorum: {consensus.voted:,} of {consensus.asked:,} voted."
    elif consensus.leader is None:
        why = "No position leads."
    elif level == "unanimous":
        why = f"Everyone who voted chose {consensus.position!r}."
    elif level == "none":
        why = f"{leads}, which is short of a consensus."
    else:
        why = f"{leads}. For: {listed(consensus.supporters)}. Against: {listed(consensus.dissenters)}."
    return Decision(outcome=consensus.position, level=level, share=consensus.share, rationale=why)
