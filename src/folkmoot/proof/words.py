"""A sample in words, for the terminal and the certificate alike.

`audit verify` compares a certificate with what these give, so changing them needs a new certificate format.
"""

from __future__ import annotations

import math
from datetime import UTC, datetime

from folkmoot.proof.sample import Sample


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def at_most(share: float) -> str:
    """Rounded up, so that the bound as printed still holds."""
    return percent(math.ceil(round(share * 10_000, 6)) / 10_000)


def at_least(share: float) -> str:
    return percent(math.floor(round(share * 10_000, 6)) / 10_000)


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def period(sample: Sample) -> str:
    start = moment(sample.since) if sample.since else "the first case"
    return f"From {start} to {moment(min(sample.until or sample.at, sample.at))}"


def scope(sample: Sample) -> str:
    if sample.run:
        return f"Run {sample.run}, task {sample.task}" if sample.task else f"Run {sample.run}"
    return f"Live cases of task {sample.task}" if sample.task else "Live cases of every task"


def headline(sample: Sample) -> str:
    if sample.budget is None:
        return "No error budget was set for this sample."
    budget = percent(sample.budget)
    if sample.status == "unproven":
        return f"The {budget} error budget is unproven."
    return f"The {budget} error budget was {sample.status}."


def finding(sample: Sample) -> str:
    bound = (
        f"at least {at_least(sample.low)}"
        if sample.status == "exceeded"
        else f"at most {at_most(sample.high)}"
    )
    return (
        f"With {percent(sample.confidence)} confidence, {bound} of the {sample.population:,} cases "
        "decided alone were wrong."
    )


def facts(sample: Sample) -> list[tuple[str, str]]:
    waiting = f" ({sample.waiting:,} still in the queue)" if sample.waiting else ""
    confidence = f"one-sided, at {percent(sample.confidence)} confidence"
    return [
        ("Period", period(sample)),
        ("Covers", scope(sample)),
        ("Decided alone", f"{sample.population:,}"),
        ("Drawn at random", f"{sample.size:,}, on {moment(sample.at)}"),
        ("Answered blind", f"{sample.answered:,}"),
        ("Right", f"{sample.right:,}"),
        ("Wrong", f"{sample.wrong:,}"),
        ("Unconfirmed", f"{sample.unconfirmed:,}{waiting}"),
        ("Error at most", f"{at_most(sample.high)}, {confidence}"),
        ("Error at least", f"{at_least(sample.low)}, {confidence}"),
    ]


LIST_HEADINGS = ("Sample", "Covers", "Period", "Drawn", "Wrong", "Unconfirmed", "Error at most", "Status")


def list_row(sample: Sample) -> tuple[str, ...]:
    drawn = f"{sample.size:,} of {sample.population:,}"
    status = f"{sample.status} at {percent(sample.budget)}" if sample.budget else "no budget"
    counts = (drawn, f"{sample.wrong:,}", f"{sample.unconfirmed:,}", at_most(sample.high))
    return (sample.id, scope(sample), period(sample), *counts, status)
