import asyncio
import random
import sqlite3
import threading
from collections import defaultdict

import pytest

from folkmoot import BlockingCouncil, ConfigError, Handler, NotFoundError, Unanimous, Vote
from folkmoot.delivery import outbox, sender
from folkmoot.store.sql import SqlStore
from tests.support.councils import NO, YES, council_of, item, panel, until


class Receiver:
    """A handler that fails while `fails(delivery)` is true."""

    def __init__(self, fails=lambda delivery: False):
        self.fails, self.tried, self.got = fails, [], []

    async def take(self, delivery):
        self.tried.append(delivery)
        if self.fails(delivery):
            raise RuntimeError(f"Cannot book {delivery.case.item.text}")
        self.got.append(delivery)

    def handlers(self, **options):
        return [Handler("books", self.take, **options)]

    @property
    def seen(self):
        return [(delivery.case.id, delivery.outcome) for delivery in self.got]


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_WAIT", 0.005)
    monkeypatch.setattr(sender, "IDLE_SECONDS", 0.02)
    monkeypatch.setattr(outbox, "IDLE_SECONDS", 0.02)


@pytest.fixture
def no_retries(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_WAIT", 300)


async def test_closing_waits_for_each_outcome_and_a_restart_repeats_none(store_path):
    receiver = Receiver()
    for id in "ab":
        async with council_of(panel(YES), store=store_path, handlers=receiver.handlers()) as council:
            await council.decide(item(id))
            await council.correct(id, "no", reviewer="ops")
    assert receiver.seen == [("a", "decided"), ("a", "corrected"), ("b", "decided"), ("b", "corrected")]
    assert [delivery.case.decision for delivery in receiver.got] == ["yes", "no"] * 2
    assert len({delivery.key for delivery in receiver.got}) == 4


def test_a_sync_handler_runs_in_a_thread_and_may_call_the_council():
    got = []

    def book(delivery):
        got.append((council.get(delivery.case.id).decision, threading.current_thread().name))

    handlers = [Handler("books", book, on="resolved")]
    with BlockingCouncil(panel(YES, NO), policy=Unanimous(), store=":memory:", handlers=handlers) as council:
        council.decide(item())
        council.resolve("1", "no", reviewer="ops")
    assert got == [("no", "folkmoot-pool")]


@pytest.mark.parametrize("from_start", [False, True])
async def test_a_first_start_skips_history_and_misses_nothing_after_it(store_location, from_start):
    receiver = Receiver()
    handlers = receiver.handlers(from_start=from_start)
    async with council_of(panel(YES), store=store_location) as unaware:
        await unaware.decide(item("old"))
        async with council_of([], store=store_location, handlers=handlers, deliver=False):
            await unaware.decide(item("while down"))
        assert not receiver.tried
        async with council_of([], store=store_location, handlers=handlers):
            await unaware.decide(item("live"))
            await until(lambda: ("live", "decided") in receiver.seen)
    assert [id for id, _ in receiver.seen] == ["old"] * from_start + ["while down", "live"]


async def test_a_failure_holds_up_its_own_case_only_and_can_be_replayed(store_location, no_retries, caplog):
    receiver = Receiver(lambda delivery: delivery.case.id == "bad")
    async with council_of(panel(YES), store=store_location, handlers=receiver.handlers()) as council:
        await council.decide(item("bad", "Private."))
        await council.drain()
        await council.correct("bad", "no", reviewer="ops")
        await council.decide(item("good"))
        await council.drain()
        assert receiver.seen == [("good", "decided")]
        (backlog,), (failed,) = await council.destinations(), await council.failed_deliveries()
        assert (backlog.running, backlog.unread, backlog.waiting, backlog.failed) == (True, 0, 0, 1)
        assert (failed.destination, failed.case_id, failed.attempts) == ("books", "bad", 1)
        assert failed.error.startswith("RuntimeError at ")
        assert "in take" in caplog.text
        assert "Private" not in failed.error + caplog.text
        receiver.fails = lambda delivery: False
        async with council_of([], store=store_location) as operator:
            assert await operator.redeliver("books") == 1
        await until(lambda: len(receiver.got) == 3)
        await council.drain()
        assert await council.failed_deliveries() == []
    assert receiver.seen[1:] == [("bad", "decided"), ("bad", "corrected")]
    assert (receiver.got[1].key, receiver.got[1].attempt) == (receiver.tried[0].key, 2)


async def test_discarding_a_failure_lets_the_next_outcome_through(no_retries):
    receiver = Receiver(lambda delivery: delivery.outcome == "decided")
    async with council_of(panel(YES), handlers=receiver.handlers()) as council:
        await council.decide(item())
        await council.correct("1", "no", reviewer="ops")
        await council.drain()
        with pytest.raises(NotFoundError, match="This store has: books"):
            await council.discard_delivery("boks", "1")
        await council.discard_delivery("books", "1")
        with pytest.raises(NotFoundError):
            await council.discard_delivery("books", "1")
    assert receiver.seen == [("1", "corrected")]


async def test_a_handler_that_hangs_holds_up_no_other_case_and_is_timed_out(quick):
    got = []

    async def book(delivery):
        if delivery.case.id == "stuck" and delivery.attempt == 1:
            await asyncio.Event().wait()
        got.append(delivery.case.id)

    handlers = [Handler("patient", book, timeout=600), Handler("brisk", book, timeout=0.05)]
    council = council_of(panel(YES), handlers=handlers)
    for id in ["stuck", *map(str, range(1500))]:
        await council.decide(item(id))
    await until(lambda: len(got) == 3001)
    await council.close(finish=False)
    assert got.count("stuck") == 1


def test_a_loop_that_ends_without_closing_the_council_starts_no_further_delivery():
    begun = []

    async def hang(delivery):
        begun.append(delivery)
        await asyncio.Event().wait()

    async def main():
        council = council_of(panel(YES), handlers=[Handler("books", hang, concurrency=1, timeout=600)])
        await asyncio.gather(*[council.decide(item(id)) for id in "ab"])
        await until(lambda: begun)

    asyncio.run(main())
    assert len(begun) == 1


@pytest.mark.parametrize("seed", range(2))
async def test_every_outcome_arrives_in_order_through_failures_and_restarts(store_location, quick, seed):
    draw = random.Random(seed)
    receiver = Receiver(lambda delivery: draw.random() < 0.3)

    async def slow(delivery):
        await asyncio.sleep(draw.choice([0, 0, 0.01, 0.08]))
        await receiver.take(delivery)

    def start():
        return council_of([], store=store_location, handlers=[Handler("books", slow)]).__aenter__()

    senders, revisions = [await start(), await start()], {}
    async with council_of(panel(YES), store=store_location) as council:
        for step in range(150):
            id = str(draw.randrange(25))
            if id in revisions:  # each has its own note, since repeating a correction changes nothing
                case = await council.correct(id, "no", reviewer="a", note=str(step))
            else:
                case = await council.decide(item(id))
            revisions[id] = case.revision
            await asyncio.sleep(draw.random() / 100)
            if draw.random() < 0.04:
                await senders.pop(0).close(finish=False)
                senders.append(await start())
    await until(lambda: len({delivery.key for delivery in receiver.got}) == 150)
    for one in senders:
        await one.close(finish=False)
    arrived = defaultdict(list)
    for delivery in receiver.got:
        arrived[delivery.case.id].append(delivery.case.revision)
    assert arrived == {id: list(range(2, last + 1)) for id, last in revisions.items()}


async def test_of_several_councils_one_delivers_and_another_takes_over(store_location, quick):
    first, second = Receiver(), Receiver()
    one = council_of(panel(YES), store=SqlStore(store_location, lease=60), handlers=first.handlers())
    await one.decide(item("0"))
    await one.drain()
    async with council_of(panel(YES), store=store_location, handlers=second.handlers()) as two:
        await asyncio.gather(*[two.decide(item(str(n))) for n in range(1, 50)])
        await two.drain()
        assert (len(first.got), second.got) == (50, [])
        await one.close()
        await two.decide(item("last"))
    assert second.seen == [("last", "decided")]


async def test_a_blind_review_is_sent_without_its_votes_even_when_late(no_retries):
    receiver = Receiver(lambda delivery: delivery.attempt == 1 and delivery.outcome == "escalated")
    agents = panel(Vote("yes", 0.9, "Because."))
    async with council_of(agents, policy=Unanimous(spot_check=1), handlers=receiver.handlers()) as council:
        await council.decide(item())
        await council.resolve("1", "no", reviewer="ops")
        await council.drain()
        await council.redeliver()
    first, again, resolved = receiver.tried
    assert first.case == again.case
    assert (first.outcome, first.case.ballots, first.case.verdict) == ("escalated", (), None)
    assert resolved.case.ballots[0].vote.reasoning == "Because."


@pytest.mark.parametrize(("options", "decision"), [(("yes", "no"), "yes"), (None, None)])
async def test_an_erasure_reaches_what_is_undelivered(store_path, no_retries, options, decision):
    receiver, go = Receiver(lambda d: d.case.id == "failed" and d.attempt == 1), asyncio.Event()

    async def book(delivery):
        if delivery.case.id == "ahead":
            await go.wait()
        await receiver.take(delivery)

    handlers = [Handler("books", book, concurrency=1)]
    async with council_of(panel(YES), store=store_path, handlers=handlers) as council:
        for id in ("failed", "ahead", "queued"):
            await council.decide(item(id, "Plain." if id == "ahead" else "Private.", options))
        await until(council.failed_deliveries)
        await council.erase("failed")
        await council.erase("queued")
        go.set()
        await council.redeliver()
    _, queued, failed = receiver.got
    assert failed.key == receiver.tried[0].key
    for case in (queued.case, failed.case):
        assert (case.erased, case.item.text, case.decision) == (True, "", decision)
    assert b"Private" not in store_path.read_bytes()


async def test_delivery_goes_on_after_the_store_has_failed(store_path, quick, caplog):
    receiver = Receiver()
    async with council_of(panel(YES), store=store_path, handlers=receiver.handlers()) as council:
        other = sqlite3.connect(store_path, isolation_level=None, timeout=60)
        other.execute("ALTER TABLE folkmoot_deliveries RENAME TO away")
        await council.decide(item())
        await until(lambda: "will start again" in caplog.text)
        other.execute("ALTER TABLE away RENAME TO folkmoot_deliveries")
        other.close()
    assert set(receiver.seen) == {("1", "decided")}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [print], r"Handler\(name, function\)"),
        (lambda: [Handler("a", print), Handler("a", print)], "Rename one"),
        (lambda: [Handler("a", print, on=["approved"])], "decided, escalated"),
        (lambda: [Handler("a", print, concurrency=0)], "concurrency"),
        (lambda: [Handler("a", None)], "needs an uncalled function"),
        (lambda: [Handler(print, "a")], "needs a name"),
    ],
)
def test_a_wrong_handler_is_refused(make, message):
    with pytest.raises(ConfigError, match=message):
        council_of([], handlers=make())


async def test_a_destination_on_a_store_in_memory_is_running_while_it_is_idle():
    store = SqlStore(":memory:", lease=0.05)
    async with council_of(panel(YES), store=store, handlers=Receiver().handlers()) as council:
        await council.decide(item())
        await council.drain()
        await asyncio.sleep(2 * store.lease_seconds)
        assert [backlog.running for backlog in await council.destinations()] == [True]
