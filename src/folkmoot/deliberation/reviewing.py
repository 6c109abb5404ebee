"""Run every step of the analysis on one problem, and gather the results in a review report."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from folkmoot.deliberation.analyses import Analysis, Selection, Weights, select
from folkmoot.deliberation.conflicts import Conflict, Detector, find_conflicts
from folkmoot.deliberation.consensus import Consensus, Decision, decide, find_consensus
from folkmoot.deliberation.debates import Debate
from folkmoot.deliberation.dissent import MinorityOpinion, find_dissent
from folkmoot.deliberation.quality import unsupported
from folkmoot.deliberation.report import ReviewReport
from folkmoot.deliberation.scores import Scores, score
from folkmoot.deliberation.settings import DEFAULTS, Settings
from folkmoot.deliberation.words import listed, sentences, shorten
from folkmoot.errors import InputError
from folkmoot.models import Item
from folkmoot.tally import TOLERANCE

_CONDITION = re.compile(
    r"\b(?:unless|only if|provided that|assuming|as long as|would (?:change|reconsider|switch)"
    r"|(?:change|reconsider) my)\b",
    re.IGNORECASE,
)
_MOST_CONDITIONS = 4


def review(
    analyses: Iterable[Analysis],
    *,
    problem: str | None = None,
    weights: Weights = None,
    debates: Iterable[Debate] = (),
    detectors: Iterable[Detector] = (),
    item: Item | None = None,
    answer: str | None = None,
    asked: int | None = None,
    settings: Settings = DEFAULTS,
) -> ReviewReport:
    """Deliberate on analyses. `item` is what they are about, and `answer` a person's later decision.

    `asked` counts those who gave no analysis too, for the quorum.
    """
    chosen, debates = select(analyses, problem), list(debates)
    if not chosen.analyses:
        raise InputError(f"There is no analysis of {chosen.problem!r}. Check the problem's name.")
    if not all(isinstance(debate, Debate) for debate in debates):
        raise InputError("Each of the debates must be a Debate.")
    debates = [debate for debate in debates if debate.problem == chosen.problem]
    conflicts = find_conflicts(chosen, detectors=detectors, settings=settings)
    consensus = find_consensus(
        chosen, weights=weights, conflicts=conflicts, debates=debates, asked=asked, settings=settings
    )
    dissent = find_dissent(chosen, consensus.leader, answer=answer, item=item)
    scores = score(chosen, weights=weights, settings=settings)
    decision = decide(consensus, settings)
    return assemble(chosen, scores, conflicts, debates, consensus, decision, dissent, item, answer, settings)


def assemble(
    chosen: Selection,
    scores: Scores,
    conflicts: Sequence[Conflict],
    debates: Sequence[Debate],
    consensus: Consensus,
    decision: Decision,
    dissent: Sequence[MinorityOpinion],
    item: Item | None,
    answer: str | None,
    settings: Settings,
) -> ReviewReport:
    cited = {voter.author: unsupported(voter.argument, item) for voter in chosen.voters} if item else {}
    invented = {author: tuple(passages) for author, passages in cited.items() if passages}
    swing = _swing(chosen, scores, consensus, settings) if decision.outcome == consensus.position else []
    return ReviewReport(
        problem=chosen.problem,
        question=item.text if item else "",
        facts={},
        decision=decision,
        answer=answer,
        consensus=consensus,
        dissent=tuple(dissent),
        would_change=(*_conditions(chosen, decision.outcome), *swing),
        recommendations=_next_steps(consensus, decision, conflicts, scores, list(invented), answer),
        conflicts=tuple(conflicts),
        debates=tuple(debates),
        analyses=tuple(chosen),
        scores=scores,
        unsupported=invented,
    )


def _conditions(chosen: Selection, outcome: str | None) -> list[str]:
    """What the authors themselves made their vote depend on, those behind the outcome first."""
    found: dict[str, str] = {}
    for voter in sorted(chosen.voters, key=lambda voter: voter.position != outcome):
        for condition in voter.caveats or list(filter(_CONDITION.search, sentences(voter.argument)))[-1:]:
            found.setdefault(condition, f"{voter.author} ({voter.position}): {shorten(condition)}")
        if len(found) >= _MOST_CONDITIONS:
            break
    return list(found.values())[:_MOST_CONDITIONS]


def _swing(chosen: Selection, scores: Scores, consensus: Consensus, settings: Settings) -> list[str]:
    """The fewest changes of vote that would end the consensus, or bring one about."""
    if not consensus.quorate:
        return ["Votes from those who gave none: there is no quorum without them."]
    held, side = consensus.position is not None, consensus.leader or next(iter(consensus.shares))
    total = math.fsum(scores.scores.values())
    movable = [voter.author for voter in chosen.voters if total and (voter.position == side) == held]
    movable.sort(key=lambda author: -scores.scores[author])
    # `moved[n]` is the weight of the n heaviest.
    moved = [0.0, *accumulate(scores.scores[author] for author in movable)]

    def tips(weight: float) -> bool:
        share = consensus.shares[side] + weight / total * (-1 if held else 1)
        return (share >= settings.consensus - TOLERANCE) != held

    count = next((n for n in range(1, len(moved)) if tips(moved[n])), None)
    if count is None:
        return []
    # Any `count` of the heaviest will do, as long as the lightest `count` among them do.
    among = max(n for n in range(count, len(moved)) if tips(moved[n] - moved[n - count]))
    who = listed(movable[:among], last="or" if count == 1 else "and")
    if among > count > 1:
        who = f"any {count:,} of {who}"
    effect = "would end the consensus for" if held else "would make a consensus for"
    return [f"A change of vote by {who} {effect} {side!r}."]


def _next_steps(
    consensus: Consensus,
    decision: Decision,
    conflicts: Sequence[Conflict],
    scores: Scores,
    inventors: list[str],
    answer: str | None,
) -> tuple[str, ...]:
    still_open = set(consensus.open if answer is None else ())
    facts = [c.id for c in conflicts if c.id in still_open and c.type == "factual_contradiction"]
    steps = {
        f"Go with {decision.outcome!r}.": answer is None and decision.level in ("unanimous", "strong"),
        f"Read the dissent before going with {decision.outcome!r}.": (
            answer is None and decision.outcome is not None and decision.level not in ("unanimous", "strong")
        ),
        "A person should decide: there is no consensus.": answer is None and decision.outcome is None,
        f"Check the facts that are in dispute in conflict {listed(facts)}.": facts,
        f"Check the quotes and figures from {listed(inventors)}: they are not in the item.": inventors,
        f"Ask why the confidence of {listed(scores.outliers)} is far from the others'.": scores.outliers,
    }
    return tuple(step for step, applies in steps.items() if applies)
