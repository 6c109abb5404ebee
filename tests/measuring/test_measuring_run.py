"""A measuring run, through restarts, missing answers, corrections and changes to the file."""

import asyncio
import random

import pytest

from folkmoot import Council, ErrorBudget, FunctionAgent, Item, Unanimous, Vote
from folkmoot.batch import Run
from folkmoot.errors import ConflictError, InputError
from folkmoot.measuring import round as rounds
from folkmoot.store.copy import copy

VALUES = {"A": 1, "B": 0}
ROWS = 200
_rng = random.Random(5)
TRUTHS = ["A" if _rng.random() < (0.8 if n % 2 else 0.3) else "B" for n in range(ROWS)]
RATE = TRUTHS.count("A") / ROWS
ITEMS = [Item(str(n), f"Pair {n}", ["A", "B"], "odd" if n % 2 else "even") for n in range(ROWS)]


def number(case_id):
    return int(case_id.rpartition(":")[2])


async def fond_of_a(item):
    n = number(item.id)
    return Vote("A" if n % 3 == 0 else TRUTHS[n], 0.99)


def council_on(store=":memory:", policy=None, version="1"):
    agents = [FunctionAgent("judge", fond_of_a, version=version)]
    return Council(agents, policy=policy or Unanimous(), store=store, seed=3)


async def answer(council, cases):
    for case in cases:
        await council.resolve(case.id, TRUTHS[number(case.id)], reviewer="ann")


async def finish(council, run, items=ITEMS):
    summary = await run.decide(items)
    while queue := await run.queue():
        await answer(council, queue)
        summary = await run.next_round()
    return summary


def width(mean):
    return mean.high - mean.low


@pytest.mark.parametrize("policy", [Unanimous, lambda: ErrorBudget(0.1)])
async def test_it_measures_within_its_reviews_and_decides_nothing(policy):
    async with council_on(policy=policy()) as council:
        run = Run(council, "eval", measure=VALUES, reviews=80)
        assert (await run.decide(ITEMS)).measured is None
        assert all(case.blind and not case.ballots for case in await run.queue())
        summary = await finish(council, run)
    measured = summary.measured
    assert (summary.resolved, summary.decided, summary.answers_needed, measured.answers) == (80, 0, 0, 80)
    assert measured.low < RATE < measured.high
    assert width(measured) < 0.2
    assert measured.categories["even"].high < measured.categories["odd"].low


async def test_a_restart_before_each_round_changes_nothing(tmp_path, store_location):
    async with council_on() as council:
        whole = await finish(council, Run(council, "eval", measure=VALUES, reviews=80))
    # On PostgreSQL only workers get votes, so the run is started on SQLite and copied there.
    on_server = store_location.startswith("postgres")
    async with council_on(tmp_path / "first.db" if on_server else store_location) as council:
        await Run(council, "eval", measure=VALUES, reviews=80).decide(ITEMS)
        if on_server:
            await asyncio.to_thread(copy, council.store.database, store_location)
    for _ in range(4):
        async with council_on(store_location) as council:
            run = Run(council, "eval")
            summary = await run.decide(random.sample(ITEMS, ROWS))
            await answer(council, await run.queue())
    assert summary.measured == whole.measured


async def test_a_round_that_was_drawn_and_never_queued_is_queued_once(monkeypatch):
    async def crash(*_):
        raise OSError

    async with council_on() as council:
        with monkeypatch.context() as patch, pytest.raises(OSError):
            patch.setattr(rounds, "_queue", crash)
            await Run(council, "eval", measure=VALUES, reviews=80).decide(ITEMS)
        assert (await Run(council, "eval").decide(ITEMS)).queued == 20


async def test_it_stops_at_its_margin_on_the_scale_of_the_values():
    async with council_on() as council:
        summary = await finish(council, Run(council, "eval", measure={"a": 5, "b": 1}, margin=0.25))
    assert width(summary.measured) <= 0.5
    assert summary.measured.low < 1 + 4 * RATE < summary.measured.high
    assert 60 <= summary.resolved < ROWS


async def test_answering_every_row_gives_the_exact_mean():
    async with council_on() as council:
        measured = (await finish(council, Run(council, "eval", measure=VALUES, reviews=500))).measured
    assert (measured.low, measured.mean, measured.high) == pytest.approx((RATE,) * 3)


@pytest.mark.parametrize("dodge", ["skip", "cancel", "reveal"])
async def test_rows_without_a_blind_answer_count_as_anything(dodge):
    """The reviewer dodges just the rows on which the judge is wrong, or copies its vote on them."""
    async with council_on() as council:
        run = Run(council, "eval", measure=VALUES, reviews=100)
        await run.decide(ITEMS)
        for _ in range(4):
            for case in await run.queue():
                if number(case.id) % 3 or TRUTHS[number(case.id)] == "A":
                    await answer(council, [case])
                elif dodge == "cancel":
                    await council.cancel(case.id)
                elif dodge == "reveal":
                    await council.reveal(case.id)
                    await council.resolve(case.id, "A", reviewer="ann")
            measured = (await run.next_round()).measured
    assert measured.unknown > 0
    assert measured.low < RATE < measured.high


async def test_corrections_count_and_those_that_follow_the_votes_widen_the_interval():
    async with council_on() as council:
        run = Run(council, "eval", measure=VALUES, reviews=100)
        before = (await finish(council, run)).measured
        for id, result in list(run.results()):
            if result.decision == "B" and number(id) % 3 == 0:
                await council.correct(id, "A", reviewer="lee")
        after = (await run.next_round()).measured
    assert after.mean > before.mean + 0.05
    assert after.low < RATE


async def test_rows_added_after_a_pilot_are_unknown_until_a_round_can_draw_them():
    async with council_on() as council:
        await finish(council, Run(council, "eval", measure=VALUES, reviews=20), ITEMS[:50])
        spent = (await Run(council, "eval").decide(ITEMS)).measured
        measured = (await finish(council, Run(council, "eval", reviews=100))).measured
    assert (spent.unknown, measured.unknown) == (150, 0)
    assert width(spent) > 0.75 > 0.25 > width(measured)
    assert measured.low < RATE < measured.high


async def test_new_agents_and_erasures_keep_the_draws(store_path):
    async with council_on(store_path) as council:
        run = Run(council, "eval", measure=VALUES, reviews=80)
        await run.decide(ITEMS)
        first = await run.queue()
        await answer(council, first[:10])
        await council.erase(first[0].id)
    async with council_on(store_path, version="2") as council:
        run = Run(council, "eval")
        await run.decide(ITEMS)
        assert {number(case.id) for case in await run.queue()} == {number(case.id) for case in first[10:]}
        measured = (await finish(council, run)).measured
    assert (measured.answers, measured.unknown) == (80, 0)
    assert measured.low < RATE < measured.high


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"measure": {"A": 1, "B": 1}}, "two different values"),
        ({"measure": {"A": 1, "B": float("nan")}}, "The value of 'B'"),
        ({"measure": ["A", "B"]}, "maps each option"),
        ({"measure": {"A": 1, "C": 0}}, "'B' has no value"),
        ({"measure": VALUES, "margin": 0}, "margin must be"),
        ({"margin": 0.03}, "needs something to measure"),
    ],
)
async def test_bad_settings_are_refused_before_any_vote(settings, words):
    async with council_on() as council:
        with pytest.raises(InputError, match=words):
            await Run(council, "eval", **settings).decide(ITEMS)
        assert not await council.cases()


async def test_a_run_that_has_decided_rows_cannot_measure():
    async with council_on() as council:
        await Run(council, "labels").decide(ITEMS[:5])
        with pytest.raises(ConflictError, match="another name"):
            await Run(council, "labels", measure=VALUES).decide(ITEMS)
