"""Where analyses disagree. Those in one dispute make one conflict, however many pairs they form."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from folkmoot.deliberation.analyses import Analysis, Selection, select
from folkmoot.deliberation.figures import figures
from folkmoot.deliberation.pairs import Overlaps, Row, linked
from folkmoot.deliberation.settings import DEFAULTS, Settings
from folkmoot.deliberation.words import jaccard, sentences, shorten, words
from folkmoot.errors import InputError
from folkmoot.models import Name, Value
from folkmoot.tally import TOLERANCE

Severity = Literal["high", "medium", "low"]
_MOST_QUOTES = 4
_MOST_SENTENCES = 40


class Conflict(Value):
    """A disagreement between analyses.

    `id` is derived from the type and from what the authors wrote, so it is the same in every run.
    """

    id: str
    problem: str
    type: Name
    severity: Severity
    authors: tuple[str, ...]
    description: str


class Finding(NamedTuple):
    """What a detector reports: a type of conflict, the analyses in it, and what they dispute."""

    type: str
    analyses: Sequence[Analysis]
    description: str


Detector = Callable[[Sequence[Analysis]], Iterable[Finding]]


def find_conflicts(
    analyses: Iterable[Analysis],
    *,
    problem: str | None = None,
    detectors: Iterable[Detector] = (),
    settings: Settings = DEFAULTS,
) -> list[Conflict]:
    """The conflicts among the analyses, the most severe first.

    Each of your `detectors` is given the analyses that took a position.
    """
    chosen = select(analyses, problem)
    findings = [*_opposing(chosen, settings), *_by_overlap(chosen, settings), *_by_figures(chosen, settings)]
    for detector in detectors:
        findings += [_checked(finding, chosen) for finding in detector(tuple(chosen.voters))]
    digests = {v.author: _digest(v.author, v.position, v.confidence, v.argument) for v in chosen.voters}
    # Findings of one type about the same analyses are one conflict.
    grouped: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for finding in findings:
        authors = tuple(sorted({analysis.author for analysis in finding.analyses}))
        grouped.setdefault((finding.type, authors), []).append(finding)
    conflicts = [
        Conflict(
            id=_digest(chosen.problem, kind, [digests[author] for author in authors]),
            problem=chosen.problem,
            type=kind,
            severity=_severity(same[0].analyses, chosen, settings),
            authors=authors,
            description="\n".join(list(dict.fromkeys(one.description for one in same))[:_MOST_QUOTES]),
        )
        for (kind, authors), same in grouped.items()
    ]
    return sorted(conflicts, key=lambda conflict: ("high", "medium", "low").index(conflict.severity))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def _checked(finding: Finding, chosen: Selection) -> Finding:
    if not isinstance(finding, Finding):
        raise InputError(f"A detector must yield Finding values, not a {type(finding).__name__}.")
    authors = {getattr(analysis, "author", None) for analysis in finding.analyses}
    if len(authors) < 2 or not authors <= chosen.confidence.keys():
        raise InputError("A finding must name two or more of the analyses that its detector was given.")
    return finding


def _severity(involved: Sequence[Analysis], chosen: Selection, settings: Settings) -> Severity:
    confidences = {analysis.author: chosen.confidence[analysis.author] for analysis in involved}.values()
    gap = max(confidences) - min(confidences) + TOLERANCE
    sure = {one.position for one in involved if chosen.confidence[one.author] >= settings.high_confidence}
    if gap >= settings.high_gap or len(confidences) >= settings.high_count or len(sure) > 1:
        return "high"
    return "medium" if gap >= settings.medium_gap else "low"


def _quoted(analysis: Analysis, passage: str) -> str:
    said = f': "{shorten(passage)}"' if passage else ""
    return f"{analysis.author} ({shorten(analysis.position or '', 60)}){said}"


def _against(quotes: Sequence[str]) -> str:
    more = f", and {len(quotes) - _MOST_QUOTES:,} more" if len(quotes) > _MOST_QUOTES else ""
    return " against ".join(quotes[:_MOST_QUOTES]) + more


def _opposing(chosen: Selection, settings: Settings) -> Iterator[Finding]:
    confident = [voter for voter in chosen.voters if chosen.confidence[voter.author] > settings.confident]
    surest: dict[str | None, Analysis] = {}
    for voter in sorted(confident, key=lambda voter: -chosen.confidence[voter.author]):
        surest.setdefault(voter.position, voter)
    if len(surest) > 1:
        quotes = _against([_quoted(voter, voter.argument) for voter in surest.values()])
        yield Finding("opposing_conclusion", confident, f"Confident of different positions: {quotes}")


def _by_overlap(chosen: Selection, settings: Settings) -> Iterator[Finding]:
    voters, language = chosen.voters, settings.language
    numbers = {position: n for n, position in enumerate({voter.position for voter in voters})}
    sides = np.array([numbers[voter.position] for voter in voters])
    # A plain vote has only its reasoning, which then stands for its text and cannot diverge from it.
    texts = Overlaps([words(voter.text or voter.reasoning, language) for voter in voters])
    reasons = Overlaps([words(voter.reasoning if voter.text else "", language) for voter in voters])

    def contradicts(n: int) -> Row:
        shared = texts.row(n)
        return np.where((sides != sides[n]) & (shared >= settings.same_facts), shared, -1.0)

    def diverges(n: int) -> Row:
        if not reasons.sizes[n]:
            return np.full(len(voters), -1.0)
        shared = texts.row(n)
        alike = (sides == sides[n]) & (shared > settings.same_subject) & (reasons.sizes > 0)
        return np.where(alike & (reasons.row(n) < settings.same_reasoning), shared, -1.0)

    for members, closest in linked(len(voters), contradicts):
        one, other = (voters[n] for n in closest)
        passages = _nearest(one.text or one.reasoning, other.text or other.reasoning, language)
        quotes = _against([_quoted(one, passages[0]), _quoted(other, passages[1])])
        involved = [voters[n] for n in members]
        yield Finding("factual_contradiction", involved, f"The same facts, read two ways: {quotes}")
    for members, closest in linked(len(voters), diverges):
        quotes = _against([_quoted(voters[n], voters[n].reasoning) for n in closest])
        involved = [voters[n] for n in members]
        yield Finding("divergent_reasoning", involved, f"The same position for different reasons: {quotes}")


def _nearest(one: str, other: str, language: str) -> tuple[str, str]:
    """The two sentences, one from each text, that are most alike without being the same."""
    ours, theirs = ([(s, words(s, language)) for s in sentences(t)[:_MOST_SENTENCES]] for t in (one, other))
    pairs = [(jaccard(a[1], b[1]) * (a[0] != b[0]), a[0], b[0]) for a, b in product(ours, theirs)]
    return max(pairs, key=lambda pair: pair[0], default=(0, one, other))[1:]


def _by_figures(chosen: Selection, settings: Settings) -> Iterator[Finding]:
    stated: dict[object, dict[int, dict[Decimal, str]]] = {}
    for number, voter in enumerate(chosen.voters):
        for thing, value, sentence in figures(voter.argument, settings.language):
            stated.setdefault(thing, {}).setdefault(number, {}).setdefault(value, sentence)
    for by_voter in stated.values():
        # An author who gives several figures for one thing is comparing them, not asserting one.
        single = {n: next(iter(values.items())) for n, values in by_voter.items() if len(values) == 1}
        first_with: dict[Decimal, int] = {}
        for number, (value, _) in single.items():
            first_with.setdefault(value, number)
        if len(first_with) > 1:
            quotes = _against([_quoted(chosen.voters[n], single[n][1]) for n in first_with.values()])
            involved = [chosen.voters[number] for number in single]
            yield Finding("factual_contradiction", involved, f"Different figures for one thing: {quotes}")
