"""A measuring run's round: read its rows, draw more if that is due, and queue those that were drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from folkmoot.council import reviews
from folkmoot.council.recorder import event
from folkmoot.events import Event
from folkmoot.measuring.features import clues_of
from folkmoot.measuring.goal import Goal, Measured
from folkmoot.measuring.survey import Row, Survey
from folkmoot.models import Case
from folkmoot.policies.evidence import labels_of
from folkmoot.policies.protocol import Plan
from folkmoot.runs.rows import RunRows
from folkmoot.store.draws import add_draw, draws_of
from folkmoot.threads import in_thread


async def measure_round(
    rows: RunRows,
    ids: Sequence[str],
    seen: Callable[[Case], None],
    goal: Goal,
    limit: int | None,
    final: bool,
) -> tuple[Plan, Measured | None]:
    """`ids` are the cases of all the rows, and `limit` the most answers to ask for in all.

    `seen` is told of each case, and of each change to one.
    """
    database, judge = rows.store.database, rows.judge
    identities = {
        entry.case_id: entry.identity for entry in await rows.store.runs.entries_except(rows.name, ())
    }
    surveyed, scale, held, asked = [], {}, {}, 0
    # The order of the file makes no difference.
    async for page in rows.pages(sorted(ids, key=lambda id: judge.draw("measure", identities[id]))):
        for case in page:
            seen(case)
            scale.update(own := goal.scale(case.item))
            surveyed.append(_row(identities[case.id], case, own))
            asked += bool(case.answers) or surveyed[-1].queued
            if case.standing == "held" and surveyed[-1].open:
                held[identities[case.id]] = case.id
    await goal.save(rows.store, rows.name)  # a round may be given a new goal without a new start
    draws = await draws_of(database, rows.name)
    # A start that was interrupted may have drawn rows without queueing them.
    owed = {id for draw in draws for id in draw.chances if id in held}
    surveyed = [row._replace(queued=True) if row.id in owed else row for row in surveyed]
    room = 0 if final else None if limit is None else max(0, limit - asked - len(owed))
    survey = await in_thread(Survey, surveyed, draws, scale)
    needed = survey.answers_wanted(goal, limit, room) + sum(row.queued for row in surveyed)
    if draw := survey.next_draw(goal, limit, room, judge.draw("round", f"{rows.name}:{len(draws)}")):
        await add_draw(database, rows.name, len(draws), draw)
        draws = await draws_of(database, rows.name)
    chances = {id: chance for draw in draws for id, chance in draw.chances.items()}
    await _queue(rows, seen, [(case_id, chances[id]) for id, case_id in held.items() if id in chances])
    return Plan([], [], needed, survey.out_of_reach(goal, limit), None, None), survey.measured(goal, limit)


def _row(id: str, case: Case, scale: dict[str, float]) -> Row:
    clues = clues_of(case.item, case.ballots, scale)
    row = Row(id, case.item.category or "", clues, open=case.status == "review" and case.blind)
    labels = labels_of(case)
    if not (labels and labels[0].sampled):
        return row._replace(queued=case.standing == "review")
    # A correction is made with the votes in sight, so one that gains votes may only be following them.
    first, last, votes = labels[0].decision, labels[-1].decision, Counter(clues.example.votes)
    followed = labels[-1].source == "correction" and votes[last] > votes[first]
    return row._replace(answer=last, blind_answer=first if followed else None)


async def _queue(rows: RunRows, seen: Callable[[Case], None], drawn: Sequence[tuple[str, float]]) -> None:
    for case_id, chance in drawn:

        def offer(case: Case, chance: float = chance) -> Event | None:
            if case.standing != "held":  # somebody has answered it, or another process has queued it
                return None
            verdict = rows.judge.judge(case.item, case.ballots, case.guards)[0].replace(
                automatic=False,
                reason="measuring",
                rationale=f"Drawn with a chance of {chance:.2%}, to measure its run.",
                check_chance=0.0,
                blind_chance=0.0,
            )
            return event("escalated", case.id, verdict=verdict, blind=case.blind)

        seen(await reviews.take(rows.recorder, case_id, offer))
