"""Deliberation on a council's case: its ballots as analyses, and its transcript as a debate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from folkmoot.deliberation.analyses import Analysis, Selection, select
from folkmoot.deliberation.conflicts import Conflict, Detector, find_conflicts
from folkmoot.deliberation.consensus import Consensus, Decision, decide, find_consensus
from folkmoot.deliberation.debates import Debate, Round
from folkmoot.deliberation.dissent import find_dissent
from folkmoot.deliberation.report import ReviewReport
from folkmoot.deliberation.reviewing import assemble
from folkmoot.deliberation.scores import score
from folkmoot.deliberation.settings import DEFAULTS, Settings
from folkmoot.deliberation.words import listed
from folkmoot.errors import InputError
from folkmoot.models import Ballot, Case, DebateEnd
from folkmoot.tally import has_quorum

_ENDINGS: dict[DebateEnd, str] = {
    "agreed": "the agents agreed",
    "settled": "no vote changed",
    "rounds": "it reached its limit of rounds",
    "time": "its time ran out",
    "spend": "another round might have passed its spend limit",
    "failed": "every agent failed",
}


def review_case(
    case: Case, *, detectors: Iterable[Detector] = (), settings: Settings = DEFAULTS
) -> ReviewReport | None:
    """The report on a case, or None while it shows no verdict. For a reviewer, pass `case.for_reviewer()`.

    Its outcome is the case's recommendation, and its analyses are the votes as they stand after any debate.
    """
    if not isinstance(case, Case):
        raise InputError(f"Expected a Case, not a {type(case).__name__}.")
    if case.verdict is None or case.status == "pending":
        return None
    first, last = _selection(case, case.ballots), _selection(case, case.last_ballots)
    detectors = list(detectors)
    conflicts = find_conflicts(first, detectors=detectors, settings=settings)
    debates = []
    if case.debate:
        remaining = find_conflicts(last, detectors=detectors, settings=settings)
        debates.append(_debate(case, conflicts, remaining, last))
        conflicts += [new for new in remaining if not any(_continues(old, new) for old in conflicts)]
    consensus = case_consensus(case, settings, conflicts, debates)
    answer = case.answers[-1].decision if case.answers else None
    outcome = last.side(case.recommendation)
    dissent = find_dissent(last, outcome or consensus.leader, answer=answer, item=case.item)
    if case.debate:
        standing = {opinion.author for opinion in dissent}
        earlier = find_dissent(first, outcome or consensus.leader, answer=answer, item=case.item)
        dissent += [opinion.replace(withdrawn=True) for opinion in earlier if opinion.author not in standing]
    scores = score(last, weights=_weights(case), settings=settings)
    decision = _decision(case, outcome, consensus, settings)
    item = None if case.erased else case.item
    report = assemble(last, scores, conflicts, debates, consensus, decision, dissent, item, answer, settings)
    return report.replace(facts=dict(_facts(case)))


def case_consensus(
    case: Case, settings: Settings, conflicts: Sequence[Conflict] = (), debates: Sequence[Debate] = ()
) -> Consensus:
    """The consensus of the votes as they stand after any debate."""
    states = [ballot.state for ballot in case.ballots]
    voted, asked = states.count("voted"), len(states) - states.count("skipped")
    # The council may have had a quorum of its own, and its verdict shows whether that was met.
    reason = case.verdict.reason if case.verdict else None
    if reason == "no_quorum":
        settings = settings.replace(quorum=voted + 1)
    elif reason != "rule" and not has_quorum(voted, asked):
        settings = settings.replace(quorum=voted)
    return find_consensus(
        _selection(case, case.last_ballots),
        weights=_weights(case),
        conflicts=conflicts,
        debates=debates,
        asked=asked,
        settings=settings,
    )


def debate_summary(case: Case) -> str:
    """How long the case's debate went on, who changed their vote, and why it ended."""
    assert case.debate
    count = len(case.debate.rounds)
    changed = sorted({agent for number in range(count) for agent in case.changes(number + 1)})
    moved = f" A vote was changed by {listed(changed)}." if changed else ""
    why = f"ended because {_ENDINGS[case.debate.ended]}" if case.debate.ended else "has no conclusion"
    return f"After {count} round{'s' * (count != 1)} the debate {why}.{moved}"


def _selection(case: Case, ballots: Sequence[Ballot]) -> Selection:
    analyses = [Analysis(**vars(b.vote), author=b.agent, problem=case.id) for b in ballots if b.vote]
    return select(analyses, case.id, case.item.key)


def _weights(case: Case) -> dict[str, float]:
    return {ballot.agent: ballot.weight for ballot in case.ballots}


def _continues(old: Conflict, new: Conflict) -> bool:
    return old.type == new.type and len(set(old.authors) & set(new.authors)) > 1


def _debate(case: Case, opened: list[Conflict], remaining: list[Conflict], last: Selection) -> Debate:
    assert case.debate
    rounds = [
        _round(f"{number}.{place}", ballot)
        for number, ballots in enumerate(case.debate.rounds, 1)
        for place, ballot in enumerate(ballots, 1)
    ]
    if arbiter := case.debate.arbiter:
        rounds.append(_round("arbiter", arbiter).replace(ruling=True))
    positions = {analysis.author: analysis.position for analysis in last}
    resolved = [
        old.id
        for old in opened
        if len({positions[author] for author in old.authors} - {None}) < 2
        and not any(_continues(old, new) for new in remaining)
    ]
    return Debate(
        problem=case.id,
        conflicts=tuple(conflict.id for conflict in opened),
        rounds=tuple(rounds),
        max_rounds=len(rounds) or 1,
        conclusion=debate_summary(case),
        resolved=tuple(resolved),
    )


def _round(id: str, ballot: Ballot) -> Round:
    cause = f" ({ballot.failure.cause})" if ballot.failure else ""
    claim = f"Vote: {ballot.position}" if ballot.position else f"{ballot.state.capitalize()}{cause}"
    evidence = (ballot.vote.reasoning,) if ballot.vote and ballot.vote.reasoning else ()
    return Round(id=id, author=ballot.agent, claim=claim, evidence=evidence)


def _decision(case: Case, outcome: str | None, consensus: Consensus, settings: Settings) -> Decision:
    """The outcome is the council's, which trust or an arbiter may have set apart from the consensus."""
    assert case.verdict
    decision, debate = decide(consensus, settings), case.debate
    if not (debate and debate.ended):
        decision = decision.replace(rationale=case.verdict.rationale or decision.rationale)
    elif debate.arbiter and debate.arbiter.position:
        ruled = f"The arbiter, {debate.arbiter.agent}, chose {outcome!r}."
        decision = decision.replace(rationale=f"{ruled} On the panel: {decision.rationale}")
    if outcome == decision.outcome:
        return decision
    return decision.replace(outcome=outcome, level="none", share=consensus.shares.get(outcome or "", 0.0))


def _facts(case: Case) -> Iterator[tuple[str, str]]:
    states = {"review": "waiting for a person", "decided": "decided by the panel alone"}
    yield "Case", f"{case.id}, {case.created_at:%Y-%m-%d %H:%M} UTC, {states.get(case.status, case.status)}"
    if case.answers:
        last = case.answers[-1]
        yield "Answered by", f"{last.reviewer}, {last.at:%Y-%m-%d %H:%M} UTC. {last.note}"
    if case.item.options:
        yield "Options", ", ".join(case.item.options)
    if isinstance(context := case.item.data.get("context"), dict):
        yield "Context", ", ".join(context)
    if case.debate and case.verdict:
        yield "First votes", ", ".join(f"{b.agent}: {b.position or b.state}" for b in case.ballots)
        yield "Sent to review", case.verdict.rationale or case.verdict.reason
    if failed := [f"{ballot.agent} ({ballot.failure.cause})" for ballot in case.ballots if ballot.failure]:
        yield "Failed", ", ".join(failed)
    if (usage := case.usage).calls:
        cost = "price unknown" if usage.cost is None else f"${usage.cost:.4f}"
        yield "Used", f"{usage.calls:,} calls, {usage.input_tokens + usage.output_tokens:,} tokens, {cost}"
