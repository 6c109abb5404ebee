"""What only PostgreSQL can do to a store: lost answers, restarts, frozen clients and wrong URLs."""

import asyncio
import socket
import sys
import threading
import time
from contextlib import asynccontextmanager, closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url, select

from folkmoot import ConfigError, StoreError
from folkmoot.store import audit, migrate, postgres, schema
from folkmoot.store.connect import database_at
from folkmoot.store.sql import SqlStore
from tests.support.councils import YES, HeldAgent, council_of, decide, item, panel, reaches, until
from tests.support.postgres import Cluster

pytestmark = pytest.mark.postgres


@asynccontextmanager
async def unreliable(url, request=b"COMMIT\0", answer=b"COMMIT\0"):
    """A relay to the server. Set `cut` to drop the connection "before" or "after" the next `request`."""
    url = make_url(url)
    links = []

    async def relay(reader, writer):
        server_reader, server_writer = await asyncio.open_connection(url.host, url.port)
        links.append(asyncio.current_task())

        async def down():
            while data := await server_reader.read(1 << 16):
                if relay.cut == "answer" and answer in data:
                    relay.cut = None
                    break
                writer.write(data)
            writer.close()

        answers = asyncio.create_task(down())
        while data := await reader.read(1 << 16):
            if relay.cut == "before" and request in data:
                relay.cut = None
                break
            if relay.cut == "after" and request in data:
                relay.cut = "answer"
            server_writer.write(data)
        server_writer.close()
        await answers

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        relay.cut = None
        relay.url = url.set(port=server.sockets[0].getsockname()[1]).render_as_string(hide_password=False)
        yield relay
        await asyncio.wait(links)


@pytest.mark.parametrize("cut", ["before", "after"])
async def test_a_commit_that_gets_no_answer_is_made_exactly_once(postgres_url, cut):
    async with unreliable(postgres_url) as relay, council_of(panel(YES), store=relay.url) as council:
        database, runs = council.store.database, []

        def count(connection):
            runs.append(connection.execute(schema.rates.insert(), {"provider": str(len(runs)), "free_at": 0}))
            return len(runs)

        relay.cut = cut
        assert await database.write(count) == {"before": 2, "after": 1}[cut]
        assert relay.cut is None
        assert (
            len(await database.read(lambda connection: connection.execute(select(schema.rates)).all())) == 1
        )
        relay.cut = "after"
        assert (await council.decide(item())).decision == "yes"
        assert [change.event.kind for change in await council.history("1")] == ["submitted", "decided"]


@pytest.fixture
def attempts(monkeypatch):
    """For each batch that is written optimistically, whether that worked, or None if no answer came."""
    outcomes, write = [], postgres.PostgresDatabase._write_optimistically

    def watched(*arguments):
        outcomes.append(None)
        outcomes[-1] = write(*arguments)
        return outcomes[-1]

    monkeypatch.setattr(postgres.PostgresDatabase, "_write_optimistically", watched)
    return outcomes


@pytest.mark.parametrize("cut", ["before", "after"])
async def test_an_optimistic_write_that_gets_no_answer_is_written_exactly_once(postgres_url, attempts, cut):
    async with (
        unreliable(postgres_url, b"the-second-item", b"INSERT 0 1") as relay,
        council_of(panel(YES), store=SqlStore(relay.url, lease=6000)) as council,
    ):
        await council.decide(item("1"))
        relay.cut = cut
        assert (await council.decide(item("2", "the-second-item"))).decision == "yes"
        assert attempts[0] is None
        assert [change.event.kind for change in await council.history("2")] == ["submitted", "decided"]
        assert (await asyncio.to_thread(audit.verify, council.store.database)).ok


async def test_an_optimistic_write_writes_nothing_if_its_id_is_taken_or_another_process_wrote(
    postgres_url, attempts
):
    agent = HeldAgent("a")
    agent.go.set()
    async with (
        council_of([agent], store=SqlStore(postgres_url, lease=6000)) as council,
        council_of([], store=postgres_url, recover=False) as other,
    ):
        first = await council.decide(item("1"))
        assert await council.decide(item("1")) == first
        assert (attempts, len(agent.calls)) == ([False], 1)
        agent.go.clear()
        agent.asked.clear()
        deciding = asyncio.create_task(council.decide(item("2")))
        await agent.asked.wait()
        await other.cancel("2")
        attempts.clear()
        agent.go.set()
        assert (await deciding).status == "cancelled"
        assert attempts == [False]
        assert audit.verify(other.store.database).ok


async def test_an_optimistic_write_writes_nothing_if_another_process_wrote_while_it_waited_for_the_lock(
    postgres_url, attempts
):
    agent = HeldAgent("a")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = %s"
    async with (
        council_of([agent], store=SqlStore(postgres_url, lease=6000)) as council,
        council_of([], store=postgres_url, recover=False) as other,
    ):
        agent.go.set()
        await council.decide(item("1"))
        agent.go.clear()
        agent.asked.clear()
        deciding = asyncio.create_task(council.decide(item("2")))
        await agent.asked.wait()
        with closing(psycopg.connect(postgres_url, autocommit=True)) as gate:

            async def queued(count):
                return gate.execute(waiting, ["advisory"]).fetchone()[0] >= count

            patience = "SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0"
            for each in (council, other):  # or a slow machine could reorder the queue for the lock
                await each.store.database.write(lambda db: db.exec_driver_sql(patience).close())
            gate.execute(f"SELECT pg_advisory_lock({postgres._LOCK})")
            cancelling = asyncio.create_task(other.cancel("2"))
            await until(lambda: queued(1))
            agent.go.set()
            await until(lambda: queued(2))
        assert (await deciding).status == (await cancelling).status == "cancelled"
        assert attempts == [True, False]
        assert audit.verify(other.store.database).ok


async def test_a_case_in_flight_outlasts_a_crash_of_the_server_and_keeps_its_lease():
    agent = HeldAgent("a")
    with Cluster() as cluster:
        url = cluster.new_database()
        async with council_of([agent], store=url) as council, council_of([], store=url) as other:
            deciding = asyncio.create_task(council.decide(item()))
            await agent.asked.wait()
            await asyncio.to_thread(cluster.stop, "immediate")
            looking = asyncio.create_task(other.store.abandoned(10))
            agent.go.set()
            await asyncio.to_thread(cluster.start)
            assert ((await deciding).decision, await looking, len(agent.calls)) == ("yes", [], 1)
            assert audit.verify(other.store.database).ok


async def test_a_writer_that_freezes_loses_the_lock_and_commits_once_when_it_thaws(postgres_url):
    frozen, thawed = threading.Event(), threading.Event()

    def freeze(connection):
        connection.execute(schema.rates.insert(), {"provider": "once", "free_at": 0})
        frozen.set()
        thawed.wait()

    async with council_of([], store=postgres_url) as council:
        writing = council.store.database.write(freeze)
        try:
            await asyncio.to_thread(frozen.wait)
            assert (await decide(panel(YES), store=postgres_url)).decision == "yes"
        finally:
            thawed.set()
        await writing
        assert await council.store.database.read(lambda db: db.scalars(select(schema.rates)).all()) == [
            "once"
        ]


async def test_a_writer_that_freezes_while_sending_is_evicted(postgres_url):
    async with council_of(panel(YES), store=postgres_url) as council:
        with closing(psycopg.connect(postgres_url)) as frozen:
            frozen.execute(f"SELECT {postgres._TAKE_LOCK}")
            frozen.pgconn.enter_pipeline_mode()
            frozen.pgconn.send_query_params(b"SELECT 1", None)
            frozen.pgconn.flush()
            assert (await council.decide(item())).decision == "yes"


async def test_leases_run_on_the_servers_clock(postgres_url, monkeypatch):
    agent = HeldAgent("a")
    async with council_of([agent], store=SqlStore(postgres_url, lease=600)) as council:
        deciding = asyncio.create_task(council.decide(item()))
        await agent.asked.wait()
        tomorrow = time.time() + 86400
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        async with council_of([], store=SqlStore(postgres_url, lease=0.01)) as other:
            assert await other.store.abandoned(10) == []
        agent.go.set()
        await deciding


async def test_a_case_that_a_council_left_is_finished_by_the_next(postgres_url):
    agent = HeldAgent("a")
    council = council_of([agent], store=postgres_url)
    deciding = asyncio.create_task(council.decide(item()))
    await agent.asked.wait()
    await council.close(finish=False)
    await asyncio.gather(deciding, return_exceptions=True)
    async with council_of(panel(YES), store=postgres_url) as council:
        await reaches(council, "1", "decided")


async def test_many_processes_may_open_a_new_database_at_once(postgres_url):
    stores = [SqlStore(postgres_url.replace("postgresql:", "postgres:")) for _ in range(6)]
    seeds = await asyncio.gather(*[store.open() for store in stores])
    await asyncio.gather(*[asyncio.to_thread(store.queue.prepare) for store in stores])
    await asyncio.gather(*[store.close() for store in stores])
    assert len(set(seeds)) == 1


def test_the_migrations_equal_the_schema(postgres_url):
    with closing(database_at(postgres_url)) as database:
        database.write_now(migrate.upgrade)
        with database.reading() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": schema.version.name})
            assert compare_metadata(context, schema.metadata) == []


async def test_any_text_is_kept_and_erasure_leaves_none_for_sql_to_find(postgres_url):
    text = "secret \x00 \\u0000 '\"%s $1 \U0001f600"
    items = [item(f"{n}'%\\", text, ["y\x00", "yes"], data={"\x00": text}) for n in range(30)]
    items.append(item("large", "é" * 2_000_000))
    async with council_of(panel(YES), store=postgres_url) as council:
        database = council.store.database
        await asyncio.gather(*map(council.decide, items))
        assert [(await council.get(one.id)).item for one in items] == items
        assert await council.store.get("\x00") is None
        await database.write(lambda connection: connection.exec_driver_sql("ANALYZE").close())
        await asyncio.gather(*[council.erase(one.id) for one in items])
        with database.reading() as connection:
            for table in [*schema.metadata.tables, "pg_stats WHERE schemaname = 'public'"]:
                assert "secret " not in repr(connection.exec_driver_sql(f"SELECT * FROM {table}").all())
        assert audit.verify(database).ok


async def test_a_wrong_url_names_its_cause_and_never_the_password(postgres_cluster, postgres_url):
    good = make_url(postgres_url)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        wrong = {
            "password authentication failed": good.set(password="wr0ng-s3cret"),
            "authentication failed": good._replace(password=None, query={"password": "wr0ng-s3cret"}),
            "does not exist": good.set(database="missing"),
            "refused": good.set(port=unused.getsockname()[1]),
            "LATIN1": make_url(postgres_cluster.new_database("ENCODING LATIN1 TEMPLATE template0")),
        }
        for cause, url in wrong.items():
            with pytest.raises(StoreError, match=cause) as raised:
                await decide(panel(YES), store=url.render_as_string(hide_password=False))
            assert "s3cret" not in str(raised.value)
            assert postgres_cluster.password not in str(raised.value)
    with pytest.raises(ConfigError, match="%40") as raised:
        database_at("postgresql://me:wr0ng@s3cret@127.0.0.1/cases")
    assert "s3cret" not in str(raised.value)


def test_without_the_driver_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ConfigError, match=r"install .*\[postgres\]"):
        database_at("postgresql://127.0.0.1/cases")


@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_commits_wait_for_the_disk_whatever_the_server_s_default(postgres_url, default, used):
    with psycopg.connect(postgres_url) as admin:
        admin.execute(f"ALTER DATABASE {make_url(postgres_url).database} SET synchronous_commit = {default}")
    async with council_of([], store=postgres_url) as council:
        write = council.store.database.write
        assert await write(lambda db: db.exec_driver_sql("SHOW synchronous_commit").scalar()) == used


async def test_a_slow_migration_is_not_taken_for_a_frozen_process(postgres_url, monkeypatch):
    upgrade, tries = migrate.upgrade, []
    with closing(database_at(postgres_url)) as database, database.engine.connect() as connection:
        upgrade(connection, "0001")
        connection.execute(schema.settings.insert(), {"name": "seed", "value": "secret"})

    def slowly(connection):
        tries.append(connection)
        time.sleep(postgres.STALL_SECONDS + 1.5 if len(tries) == 1 else 0)
        upgrade(connection)

    monkeypatch.setattr(migrate, "upgrade", slowly)
    cases = await asyncio.gather(*[decide(panel(YES), item(id), store=postgres_url) for id in "12"])
    assert ([case.status for case in cases], len(tries)) == (["decided", "decided"], 1)
