"""Cases as people read them. The caller chooses whether to pass `case.for_reviewer()`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from folkmoot.cli.decision_records import show_summary
from folkmoot.cli.terminal import excerpt, print_json, print_table, quote, say

if TYPE_CHECKING:
    from folkmoot.models import Ballot, Case, Item
    from folkmoot.tasks import Tasks

_CHECKS = {"sample": "Answer in a sample", "second": "Second answer", "outcome": "Later outcome"}
_COLOURS = {"decided": "green", "resolved": "green", "review": "yellow"}


def show_status(case: Case) -> None:
    state = "needs a person" if case.status == "review" else case.status
    decision = "" if case.decision is None else f": {case.decision}"
    erased = " (erased)" if case.erased else ""
    say(f"Case {case.id} {state}{decision}{erased}", bold=True, colour=_COLOURS.get(case.status))


def show_outcome(case: Case, as_json: bool) -> None:
    """The result of one step on a case."""
    (print_json if as_json else show_status)(case.for_backend())


def task_words(tasks: Tasks, item: Item) -> list[tuple[str, str]]:
    """What the agents were told about the question, as headings and passages."""
    task = tasks.of(item)
    guidelines = [(f"Guidelines for {task.name}:", task.guidelines)] if task and task.guidelines else []
    known = tasks.meanings(item).items()
    meanings = "\n".join(f"{option}: {text}" for option, text in known if option not in (item.compare or ()))
    return [*guidelines, ("What the options mean:", meanings)] if meanings else guidelines


def show_words(words: Sequence[tuple[str, str]]) -> None:
    for heading, passage in words:
        say(heading, bold=True)
        quote(passage)


def show_case(case: Case) -> None:
    show_status(case)
    item = case.item
    if not case.erased:
        quote(item.text)
        texts = item.meanings or {}
        show_words([(f"{option}:", texts.get(option, "(empty)")) for option in item.compare or ()])
    facts = {
        "Task": item.task,
        "Options": ", ".join(item.options or ()),
        "Category": item.category,
        "Data": item.data and json.dumps(item.data, ensure_ascii=False),
        "Hidden from agents": item.private and json.dumps(item.private, ensure_ascii=False),
        "Urgency": item.urgency,
    }
    for label, fact in facts.items():
        if fact:
            say(f"{label}: {fact}")
    show_votes(case)
    for answer in case.answers:
        blind = ", blind" if answer.blind else ""
        say(f"Answer: {answer.decision} ({answer.reviewer}, {answer.at:%Y-%m-%d %H:%M} UTC{blind})")
        if answer.note:
            quote(answer.note)
    for check in case.checks:
        say(f"{_CHECKS[check.source]}: {check.decision} ({check.by}, {check.at:%Y-%m-%d %H:%M} UTC)")
        if check.note:
            quote(check.note)


def show_votes(case: Case, *, explain: bool = False) -> None:
    """With `explain`, and after a debate, the dissent and what would change the answer come first."""
    if case.hidden and not case.ballots:
        waiting = case.status == "pending"
        say(
            "The agents are still to vote."
            if waiting
            else "Blind review: the votes show once it is answered."
        )
        return
    report = None
    if explain or case.debate:
        from folkmoot.deliberation.cases import review_case

        report = review_case(case)
    if report:
        show_summary(report)
        say()
        say("First votes:" if case.debate else "Votes:", bold=True)
    elif verdict := case.verdict:
        say(f"Recommendation: {verdict.recommendation or 'none'} ({case.turnout})", bold=True)
        say(f"Why: {verdict.rationale or verdict.reason}")
    for ballot in case.ballots:
        show_ballot(ballot)
    if debate := case.debate:
        for number, ballots in enumerate(debate.rounds, 1):
            say(f"Round {number}:", bold=True)
            for ballot in ballots:
                show_ballot(ballot)
        if debate.arbiter:
            say("Arbiter:", bold=True)
            show_ballot(debate.arbiter)


def show_ballot(ballot: Ballot) -> None:
    vote, failure = ballot.vote, ballot.failure
    if failure:
        say(f"  {ballot.agent}: failed ({failure.cause})", colour="red")
        if failure.message:
            quote(failure.message, 4)
        if failure.fix:
            say(f"    Fix: {failure.fix}")
        return
    confidence = f" (confidence {vote.confidence:.0%})" if vote and vote.confidence is not None else ""
    say(f"  {ballot.agent}: {ballot.position or ballot.state}{confidence}")
    if vote and vote.reasoning:
        quote(vote.reasoning, 4)


def show_cases(cases: Sequence[Case]) -> None:
    rows = [
        (
            case.id,
            case.status,
            excerpt(case.decision or "-", 20),
            case.turnout or ("hidden" if case.status == "review" else "-"),
            "(erased)" if case.erased else excerpt(case.item.text, 50),
        )
        for case in cases
    ]
    print_table(("ID", "STATUS", "DECISION", "VOTES", "TEXT"), rows)
