"""The review report, and how it is written out: as one paragraph, or as a Markdown decision record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from folkmoot.deliberation.analyses import UNNAMED, Analysis
from folkmoot.deliberation.conflicts import Conflict
from folkmoot.deliberation.consensus import Consensus, Decision
from folkmoot.deliberation.debates import Debate, Round
from folkmoot.deliberation.dissent import MinorityOpinion
from folkmoot.deliberation.scores import Scores
from folkmoot.deliberation.words import listed, shorten
from folkmoot.models import Value

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#]|\$(?=.{0,500}\$)|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class ReviewReport(Value):
    """Everything that the analysis found on one problem.

    `dissent` lists the best argued opinion first. `unsupported` holds, by author, the quotes and figures
    that are not in the item. `answer` is a person's decision. `facts` is what the record says of the case,
    by heading.
    """

    problem: str
    question: str = ""
    facts: dict[str, str]
    decision: Decision
    answer: str | None = None
    consensus: Consensus
    dissent: tuple[MinorityOpinion, ...]
    would_change: tuple[str, ...]
    recommendations: tuple[str, ...]
    conflicts: tuple[Conflict, ...]
    debates: tuple[Debate, ...]
    analyses: tuple[Analysis, ...]
    scores: Scores
    unsupported: dict[str, tuple[str, ...]]

    def paragraph(self) -> str:
        return _paragraph(self)

    def markdown(self) -> str:
        """A decision record, in which whatever the authors wrote stays plain text."""
        return _markdown(self)


def headline(report: ReviewReport) -> str:
    """Such as "approve (3 of 5 voted)", or "split (4 of 4 voted)"."""
    consensus = report.consensus
    outcome = report.decision.outcome or ("split" if consensus.quorate else "none")
    return f"{outcome} ({consensus.voted:,} of {consensus.asked:,} voted)"


def stance(analysis: Analysis) -> str:
    sure = "" if analysis.confidence is None else f" (confidence {analysis.confidence:.0%})"
    return f"{analysis.author}: {analysis.position or 'abstained'}{sure}"


def fate(opinion: MinorityOpinion) -> str:
    """The stance of a minority opinion, and what became of it."""
    withdrawn = ", withdrawn in the debate" if opinion.withdrawn else ""
    return stance(opinion) + withdrawn + ("; a person later sided with it" if opinion.vindicated else "")


def kind(conflict: Conflict) -> str:
    return f"{conflict.type.replace('_', ' ').capitalize()}, {conflict.severity} severity"


def _unresolved(report: ReviewReport) -> str:
    """The state of the conflicts that no debate resolved."""
    return "open" if report.answer is None else "settled by a person"


def _paragraph(report: ReviewReport) -> str:
    consensus = report.consensus
    parts = [f"Recommendation: {headline(report)}.", report.decision.rationale]
    if report.conflicts:
        parts.append(
            f"Conflicts: {len(consensus.open):,} {_unresolved(report)}, {len(consensus.resolved):,} resolved."
        )
    parts += [debate.conclusion for debate in report.debates if debate.conclusion]
    for opinion in report.dissent[:1]:
        said = f': "{shorten(opinion.argument)}"' if opinion.argument else "."
        parts.append(f"The strongest dissent is from {opinion.author}, for {opinion.position!r}{said}")
    if report.answer is not None:
        vindicated = [opinion.author for opinion in report.dissent if opinion.vindicated]
        siding = f", siding with {listed(vindicated)}" if vindicated else ""
        parts.append(f"A person decided {report.answer!r}{siding}.")
    return " ".join(" ".join([*parts, *report.recommendations]).split())


def _markdown(report: ReviewReport) -> str:
    decision = report.decision
    facts = {"Recommendation": headline(report), "Consensus": decision.level, "Why": decision.rationale}
    if report.answer is not None:
        facts["A person's answer"] = report.answer
    sections = {
        "Question": _quote(report.question),
        "Decision": [f"- **{name}:** {_plain(fact)}" for name, fact in (facts | report.facts).items()],
        "Dissent": [line for opinion in report.dissent for line in _entry(fate(opinion), opinion)],
        "What would change the answer": _bullets(report.would_change),
        "Next steps": _bullets(report.recommendations),
        "Conflicts": list(_conflicts(report)),
        "Debate": [line for debate in report.debates for line in _debate(debate)],
        "Analyses": [
            line
            for analysis in report.analyses
            for line in _entry(stance(analysis), analysis, report.unsupported.get(analysis.author, ()))
        ],
    }
    blocks = [f"## {title}\n\n" + "\n".join(lines).strip() for title, lines in sections.items() if lines]
    subject = shorten(report.question, 100) or (report.problem if report.problem != UNNAMED else "")
    title = f"# Decision record: {_plain(subject)}".removesuffix(": ")
    return "\n\n".join([title, *blocks]) + "\n"


def _plain(text: str) -> str:
    """One line that Markdown shows as it was written."""
    line = _CONTROL.sub("\ufffd", " ".join(text.split()))
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))


def _quote(text: str) -> list[str]:
    return [f"> {_plain(line)}".rstrip() for line in text.strip().splitlines()]


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {_plain(text)}" for text in texts]


def _passage(title: str, text: str, notes: Iterable[str] = ()) -> Iterator[str]:
    for block in ([f"**{_plain(title)}**"], _quote(text), _bullets(notes)):
        if block:
            yield from (*block, "")


def _entry(title: str, analysis: Analysis, invented: Iterable[str] = ()) -> Iterator[str]:
    notes = [
        *(f"Caveat: {one}" for one in analysis.caveats),
        *(f"Not in the item: {one}" for one in invented),
    ]
    return _passage(title, analysis.argument, notes)


def _conflicts(report: ReviewReport) -> Iterator[str]:
    resolved = set(report.consensus.resolved)
    for conflict in report.conflicts:
        state = "resolved" if conflict.id in resolved else _unresolved(report)
        title = f"{kind(conflict)}, {state}: {listed(conflict.authors)} ({conflict.id})"
        yield from _passage(title, conflict.description)


def _debate(debate: Debate) -> Iterator[str]:
    for round in debate.rounds:
        if not round.ruling:
            rebuts = f", rebutting {round.rebuts}" if round.rebuts else ""
            yield from _said(f"Round {round.id}, {round.author}{rebuts}", round)
    yield from (_plain(debate.conclusion or "The debate has not been concluded."), "")
    for round in debate.rounds:
        if round.ruling:
            yield from _said(f"The arbiter, {round.author}", round)


def _said(title: str, round: Round) -> Iterator[str]:
    return _passage(title, "\n\n".join([round.claim, *round.evidence]))
