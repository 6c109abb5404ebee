"""Cases that are handed to workers on PostgreSQL."""

import asyncio
import signal
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from folkmoot import ConfigError, ConflictError, NoWorkerError, StoreError
from folkmoot.store import audit
from folkmoot.workers import dispatch
from tests.support.councils import NO, YES, HeldAgent, council_of, item, panel, reaches, until
from tests.support.workers import Fleet

postgres = pytest.mark.postgres


@asynccontextmanager
async def working(agents, url, **options):
    """A worker in this process."""
    stop, ready = asyncio.Event(), asyncio.Event()
    async with council_of(agents, store=url) as council:
        work = asyncio.create_task(council.work(stop=stop, ready=ready.set, **options))
        await until(lambda: ready.is_set() or work.done())
        try:
            yield council
        finally:
            stop.set()
            await work


def sql(council, statement):
    return council.store.database.read_now(lambda connection: connection.exec_driver_sql(statement).all())


def workflows(council):
    return sql(council, "SELECT status FROM folkmoot_dbos.workflow_status")


async def test_on_sqlite_dispatch_runs_the_agents_here_and_there_are_no_workers(store_path):
    async with council_of(panel(YES), store=store_path) as council:
        assert (await council.dispatch(item())).decision == "yes"
        assert await council.workers() is None
        with pytest.raises(ConfigError, match="postgresql://"):
            await council.work()


@postgres
async def test_a_worker_runs_each_case_once_and_dbos_keeps_nothing(postgres_url):
    here, there = panel(NO), panel(YES)
    items = [item(f"{n} 'é\"\\{{,}}", "Private\x00text") for n in range(20)]
    async with council_of(here, store=postgres_url) as council:
        assert (await council.submit(items[0])).status == "pending"
        assert "Private" not in repr(sql(council, "SELECT * FROM folkmoot_dbos.workflow_input"))
        async with working(there, postgres_url):
            assert await council.workers() == 1
            cases = await asyncio.gather(*[council.dispatch(one) for one in items * 2])
            with pytest.raises(ConflictError):
                await council.dispatch(item(items[0].id, "Another text."))
            await until(lambda: not workflows(council))
        assert await council.workers() == 0
        assert [(case.item, case.decision) for case in cases] == [(one, "yes") for one in items * 2]
        assert (len(here[0].calls), len(there[0].calls)) == (0, 20)
        assert audit.verify(council.store.database).ok


@postgres
async def test_a_case_that_cannot_be_enqueued_is_not_stored(postgres_url):
    async with council_of(panel(YES), store=postgres_url) as council:
        await council.submit(item("1"))
        refuse = "ALTER TABLE folkmoot_dbos.workflow_input ADD CHECK (false) NOT VALID"
        await council.store.database.write(lambda connection: connection.exec_driver_sql(refuse))
        with pytest.raises(StoreError):
            await council.submit(item("2"))
        assert (await council.count("pending"), len(workflows(council))) == (1, 1)


@postgres
async def test_without_a_worker_cases_wait_and_the_caller_is_told(postgres_url, monkeypatch, caplog):
    monkeypatch.setattr(dispatch, "PATIENCE_SECONDS", 0.1)
    agents = panel(YES)
    async with council_of(agents, store=postgres_url) as council:
        await council.submit(item("1"))
        assert "No worker is running" in caplog.text
        with pytest.raises(NoWorkerError, match="folkmoot worker"):
            await council.dispatch(item("2"))
        assert await council.store.abandoned(10) == []
        assert (await council.count("pending"), agents[0].calls) == (2, [])
        assert (await council.decide(item("2"))).decision == "yes"
        await council.cancel("1")
        async with working(agents, postgres_url):
            await until(lambda: not workflows(council))
    assert len(agents[0].calls) == 1


@postgres
async def test_a_worker_keeps_to_its_concurrency_and_its_cases_are_not_stolen(postgres_url):
    held, here = HeldAgent("a"), panel(NO)
    async with council_of(here, store=postgres_url) as council, working([held], postgres_url, concurrency=3):
        try:
            await asyncio.gather(*[council.submit(item(str(n))) for n in range(8)])
            await until(lambda: len(held.calls) >= 3)
            assert await council.store.abandoned(10) == await council.store.abandoned(1, "0") == []
            assert len(held.calls) == 3
        finally:
            held.go.set()
        assert (await council.decide(item("7"))).decision == "yes"
        assert here[0].calls == []


@postgres
async def test_closing_ends_the_wait_for_a_worker(postgres_url):
    async with council_of(panel(YES), store=postgres_url) as council:
        waiting = asyncio.create_task(council.dispatch(item()))
        await until(lambda: council.count("pending"))
    with pytest.raises(StoreError, match="stored"):
        await waiting


@postgres
@pytest.mark.parametrize("signals", [1, 2])
async def test_one_signal_drains_and_a_second_leaves_the_cases_to_others(postgres_url, tmp_path, signals):
    gate = tmp_path / "gate"
    with Fleet(tmp_path, postgres_url) as fleet:
        async with fleet.council() as council:
            [worker] = await fleet.start(1, "--concurrency", "1")
            for id in "12":
                await council.submit(item(id, data={"until": {"c": str(gate)}}))

            async def two_have_voted():
                return len((await council.get("1")).ballots) == 2

            await until(two_have_voted)
            worker.send_signal(signal.SIGTERM)
            await until(lambda: "Finishing" in fleet.log(worker))
            if signals == 2:
                worker.send_signal(signal.SIGTERM)
            else:
                gate.touch()
            await until(lambda: worker.poll() is not None)
            assert (worker.returncode, "Traceback" in fleet.log(worker)) == (0, False)
            assert (await council.get("1")).status == ("decided" if signals == 1 else "pending")
            gate.touch()
            await fleet.start()
            for id in "12":
                await reaches(council, id, "decided")
        repeated = [call for call, count in Counter(call[:2] for call in fleet.calls()).items() if count > 1]
        assert repeated == ([] if signals == 1 else [("1", "c")])
