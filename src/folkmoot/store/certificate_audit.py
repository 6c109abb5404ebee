"""Check a sample's certificate against the log: repeat each draw, and count the answers again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import orjson

from folkmoot.events import Change
from folkmoot.proof.drawing import Lottery
from folkmoot.proof.sample import Certificate, DrawnAt, result_of
from folkmoot.store import codec

# Gives the lines of an export, from the start, each time that it is called.
Export = Callable[[], Iterable[bytes]]


def check_certificate(export: Export, certificate: Certificate) -> list[str]:
    """What is wrong with the certificate. The export's chain must have been verified already."""
    draws: dict[str, DrawnAt] = {}
    members: dict[str, set[str]] = defaultdict(set)
    problems, end = [], (0, codec.GENESIS)
    for line in _events(export, certificate.events):
        end = (line["seq"], line["hash"])
        if '"kind":"sampled"' in line["body"]:
            drawn = DrawnAt.from_body(line["body"])
            draw = drawn.draw
            members[draw.id].add(orjson.loads(line["body"])["case_id"])
            if draws.setdefault(draw.id, drawn).draw != draw or draw.as_of >= line["seq"]:
                problems.append(f"Event {line['seq']} does not fit the draw of sample {draw.id}.")
    if end != (certificate.events, certificate.head):
        return [
            "The certificate's head is not in this log. Export the log again, from the store that made it."
        ]
    own = draws.get(certificate.sample.id)
    if own is None:
        return [f"The log has no sample {certificate.sample.id}."]
    listed = [own, *[other for other in draws.values() if own.overlaps(other)]]
    drawn_cases = set().union(*[members[one.draw.id] for one in listed])
    lotteries, histories = _repeat(export, certificate.events, listed, drawn_cases)
    for (draw, _), lottery in zip(listed, lotteries, strict=True):
        population, ids = lottery.finish()
        if (population, len(ids)) != (draw.population, draw.size):
            problems.append(f"Sample {draw.id} was not drawn from all {population:,} of its decisions.")
        elif not members[draw.id] <= set(ids):
            problems.append(f"Sample {draw.id} holds cases that its seed does not draw.")
    if problems:
        return problems[:1]
    sample, *others = [result_of(one, [histories[id] for id in members[one.draw.id]]) for one in listed]
    return _differences(certificate, Certificate.of(sample, others, *end))


def _events(export: Export, last: int) -> Iterator[dict[str, Any]]:
    for text in filter(bytes.strip, export()):
        line = orjson.loads(text.decode("utf-8-sig"))
        if "body" in line:
            if line["seq"] > last:
                return
            yield line


def _repeat(
    export: Export, last: int, listed: list[DrawnAt], drawn_cases: set[str]
) -> tuple[list[Lottery], dict[str, list[Change]]]:
    """Hold each lottery again, and collect the histories of the drawn cases."""
    lotteries = [Lottery(one.draw) for one in listed]
    histories: dict[str, list[Change]] = defaultdict(list)
    for line in _events(export, last):
        seq, body = line["seq"], orjson.loads(line["body"])
        case_id = body["case_id"]
        for (draw, _), lottery in zip(listed, lotteries, strict=True):
            if seq <= draw.as_of:
                lottery.observe(body)
        if case_id in drawn_cases:
            history = histories[case_id]
            before = history[-1].case if history else None
            event, case = codec.decode(before, line["body"], "")
            history.append(Change(seq, event, before, case))
    return lotteries, histories


def _differences(claimed: Certificate, found: Certificate) -> list[str]:
    ids = [[other.id for other in certificate.others] for certificate in (claimed, found)]
    if ids[0] != ids[1]:
        return [f"The certificate does not list the period's other samples: {', '.join(ids[1]) or 'none'}."]
    return [
        f"Sample {true.id}: the certificate gives {name} as {value}, but the log gives {getattr(true, name)}."
        for said, true in zip((claimed.sample, *claimed.others), (found.sample, *found.others), strict=True)
        for name, value in vars(said).items()
        if value != getattr(true, name)
    ]
