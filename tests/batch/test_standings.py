"""A run starts again from what it saved, and that never hides a change."""

import asyncio
import gzip

import openpyxl
import pytest

from folkmoot import ErrorBudget, FunctionAgent, NotFoundError, Rule, Vote
from folkmoot.batch import Source
from folkmoot.store.copy import copy
from folkmoot.store.run_records import RunRecords
from folkmoot.store.sql import SqlStore
from tests.support.councils import NO, YES, council_of, item, panel


def rows(count):
    return [item(str(n), f"row {n}") for n in range(count)]


async def start(tmp_path, location, agents, count, **options):
    """On PostgreSQL only workers get votes, so the run is started on SQLite and copied there."""
    on_server = location.startswith("postgres")
    async with council_of(
        agents, store=tmp_path / "first.db" if on_server else location, **options
    ) as council:
        await council.run("my_run").decide(rows(count))
        if on_server:
            await asyncio.to_thread(copy, council.store.database, location)


@pytest.fixture
def read(monkeypatch):
    """The ids of the cases that are read in bulk."""
    ids, get_many = [], SqlStore.get_many

    async def counting(self, wanted):
        ids.extend(wanted)
        return await get_many(self, wanted)

    monkeypatch.setattr(SqlStore, "get_many", counting)
    return ids


async def test_a_repeated_start_reads_few_cases_until_one_is_answered(read):
    async with council_of(panel(YES, YES), policy=ErrorBudget(0.1)) as council:
        first, again = council.run("r"), council.run("r")
        summary = await first.decide(rows(300))
        [asked, *_] = await first.queue()
        read.clear()
        assert await again.decide(rows(300)) == summary
        assert list(again.results()) == list(first.results())
        assert len(read) <= 20  # a summary looks at the first few, to see whether they compare answers
        await council.resolve(asked.id, "yes", reviewer="ana")
        assert (await again.decide(rows(300))).resolved == 1
        assert len(set(read)) == 300 and len(read) < 450


async def test_a_correction_an_edit_and_a_dropped_row_all_show():
    async def vote(item):
        return Vote("yes")

    async with council_of([FunctionAgent("a", vote)]) as council:
        run = council.run("r")
        await run.decide(rows(2))
        await council.correct("r:0", "no", reviewer="ana")
        await run.decide(rows(2))
        assert [result.decision for _, result in run.results()] == ["no", "yes"]
        await run.decide([rows(1)[0], item("1", "edited")])
        assert [id for id, _ in run.results()] == ["r:0", "r~2:1"]
        await run.decide(rows(1))
        assert [(state.state, state.rows, state.decided) for state in await council.runs()] == [
            ("finished", 1, 0)
        ]


async def test_a_new_panel_or_budget_is_not_taken_for_a_repeat(tmp_path, read):
    for agents, budget in [(panel(YES), 0.1), (panel(YES), 0.2), (panel(YES, YES), 0.2)]:
        async with council_of(agents, policy=ErrorBudget(budget), store=tmp_path / "s.db") as council:
            read.clear()
            await council.run("r").decide(rows(50))
            assert len(set(read)) >= 50
    assert len(agents[1].calls) == 50


async def test_an_erasure_reaches_the_saved_results(tmp_path, store_location):
    async def saved():
        return gzip.decompress((await RunRecords(council.store.database, "my_run").load())[1])

    await start(tmp_path, store_location, panel(YES, NO), 2)
    async with council_of([], store=store_location) as council:
        run = council.run("my_run")
        await council.resolve("my_run:0", "no", reviewer="ana", note="Lives at 12 Elm Street.")
        await run.next_round()
        assert b"Elm" in await saved()
        await council.erase("my_run:0")
        assert await saved() == b""
        assert (await council.next_round("my_run")).withdrawn == 1
        await run.next_round()
        assert b"Elm" not in await saved()


async def test_a_stored_run_is_finished_without_its_items_or_its_agents(tmp_path, store_location):
    await start(tmp_path, store_location, panel(YES, YES), 300, policy=ErrorBudget(0.1))
    async with council_of([], policy=ErrorBudget(0.1), store=store_location) as council:
        while (state := (await council.runs())[0]).state != "finished":
            assert state.state == "waiting"
            assert (await council.next_round("my_run")).queued == state.queued
            for case in await council.run("my_run").queue():
                await council.resolve(case.id, "yes", reviewer="ana")
            assert (await council.runs())[0].state in ("ready", "finished")
            await council.next_round("my_run")
        assert state.decided and state.decided + state.resolved == state.rows == 300
        with pytest.raises(NotFoundError, match="no run named"):
            await council.next_round("other")


async def test_a_rule_reads_a_workbook_s_numbers_as_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in [("text", "amount"), ("a", 12.125), ("b", 12125), ("c", "12.125")]:
        book.active.append(row)
    book.save(tmp_path / "rows.xlsx")
    async with council_of(panel(YES), rules=[Rule.on("data.amount", over=1000)]) as council:
        run = council.run("r")
        await run.decide(Source(tmp_path / "rows.xlsx", ["yes", "no"]))
        assert [result.status for _, result in run.results()] == ["decided", "review", "review"]
