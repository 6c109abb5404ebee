"""The tests that a custom `Store` must pass. They need pytest, and no plugin.

Subclass `StoreContract` in a test module:

    class TestMyStore(StoreContract):
        def make_store(self, folder):
            return MyStore(folder / "cases")

If the store keeps its cases after it closes, subclass `SharedStoreContract`, which adds to these tests.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pytest

from folkmoot.events import Event, Kind, apply, begin
from folkmoot.facade.council import Council
from folkmoot.models import Case, Item, Verdict, Vote
from folkmoot.policies.voting import Unanimous
from folkmoot.store.protocol import Query, Store
from folkmoot.testing.scripted import ScriptedAgent

_START = datetime(2020, 1, 1, tzinfo=UTC)


def _opening(
    case_id: str, at: datetime = _START, submitter: str | None = None, **fields: Any
) -> tuple[Event, Case]:
    item = Item(case_id, "Parcel arrived empty. 空", ["approve", "deny"], data={"code": "007"}, **fields)
    event = Event(kind="submitted", case_id=case_id, at=at, item=item, actor=submitter)
    return event, begin(event, "salt")


def _step(case: Case, kind: Kind) -> tuple[Event, Case]:
    verdict = Verdict(reason="tie") if kind == "escalated" else None
    event = Event(kind=kind, case_id=case.id, at=case.updated_at, verdict=verdict)
    return event, apply(case, event)


async def _add(store: Store, case_id: str, *kinds: Kind, **fields: Any) -> Case:
    event, case = _opening(case_id, **fields)
    assert await store.append(event, case)
    for kind in kinds:
        event, case = _step(case, kind)
        assert await store.append(event, case)
    return case


async def _ids(found: Awaitable[list[Case]]) -> list[str]:
    return [case.id for case in await found]


def _on_open_stores(test: Callable[..., Awaitable[None]]) -> Callable[[StoreContract, Path], None]:
    """Run an async test with one open store for each parameter after `self`, all in one place."""

    async def run(contract: StoreContract, folder: Path) -> None:
        stores: list[Store] = []
        try:
            for _ in range(test.__code__.co_argcount - 1):
                store = contract.make_store(folder)
                await store.open()
                stores.append(store)
            await test(contract, *stores)
        finally:
            for store in stores:
                await store.close()

    def blocking(self: StoreContract, tmp_path: Path) -> None:
        asyncio.run(run(self, tmp_path))

    return blocking


class StoreContract:
    def make_store(self, folder: Path) -> Store:
        """A store that is not yet open. Each test has its own `folder`, and must start with no cases."""
        raise NotImplementedError("Give the subclass a make_store(self, folder) that returns your store.")

    @_on_open_stores
    async def test_a_new_store_is_empty(self, store: Store) -> None:
        assert isinstance(store, Store)
        assert await store.get("a") is None
        assert await store.history("a") == await store.changes(0, 10) == []
        assert await store.find(Query()) == await store.abandoned(10) == []
        assert await store.count("pending") == 0
        assert await store.last_seq() == 0

    @_on_open_stores
    async def test_a_case_comes_back_as_it_was_stored(self, store: Store) -> None:
        case = await _add(store, "a", "escalated")
        assert await store.get("a") == case
        assert await store.get("A") is None
        first, second = await store.history("a")
        assert (first.seq, first.event, first.before, first.case) == (
            1,
            _opening("a")[0],
            None,
            second.before,
        )
        assert (second.seq, second.event.kind, second.case) == (2, "escalated", case)

    @_on_open_stores
    async def test_numbers_start_at_one_and_have_no_gaps(self, store: Store) -> None:
        numbers = await asyncio.gather(*[store.append(*_opening(str(n // 2))) for n in range(100)])
        assert sorted(filter(None, numbers)) == list(range(1, 51))

    @_on_open_stores
    async def test_only_the_next_revision_is_stored(self, store: Store) -> None:
        case = await _add(store, "a")
        assert await store.append(*_opening("a")) is None
        assert await store.append(*_step(_step(case, "escalated")[1], "expired")) is None
        assert await store.append(*_step(_opening("unknown")[1], "cancelled")) is None
        rivals = [store.append(*_step(case, "escalated")), store.append(*_step(case, "cancelled"))]
        assert set(await asyncio.gather(*rivals)) == {2, None}

    @_on_open_stores
    async def test_changes_come_in_pages_with_whole_cases(self, store: Store) -> None:
        first = await _add(store, "a")
        await _add(store, "b", "cancelled")
        await store.append(*_step(first, "escalated"))
        log = await store.changes(0, 10)
        assert [(change.seq, change.case.id) for change in log] == [(1, "a"), (2, "b"), (3, "b"), (4, "a")]
        assert log[3].before == first
        for after in range(5):
            assert await store.changes(after, 2) == log[after : after + 2]

    @_on_open_stores
    async def test_find_filters_orders_and_pages(self, store: Store) -> None:
        for n, (name, urgency) in enumerate(zip("abcd", [0, 5, 0, 5], strict=True)):
            await _add(store, name, "escalated", urgency=urgency, at=_START + timedelta(days=n))
        await _add(store, "e", "cancelled", category="refund", at=_START + timedelta(days=9))
        orders: dict[Any, str] = {"newest": "dcba", "oldest": "abcd", "queue": "bdac"}
        for order, expected in orders.items():
            for n, after in enumerate([None, *expected]):
                page = await _ids(store.find(Query(status="review", order=order, after=after, limit=2)))
                assert page == list(expected[n : n + 2])
        assert await _ids(store.find(Query(category="refund"))) == ["e"]
        assert await _ids(store.find(Query(created_before=_START + timedelta(days=1)))) == ["a"]
        assert [await store.count("review"), await store.count("cancelled")] == [4, 1]

    @_on_open_stores
    async def test_find_filters_by_task_category_and_submitter(self, store: Store) -> None:
        await _add(store, "a", "escalated", task="triage", category="Refund", submitter="shop")
        await _add(store, "b", "escalated", task="tone", category="refund ")
        await _add(store, "c", "cancelled", task="triage", submitter="app")
        assert await _ids(store.find(Query(task="triage"))) == ["c", "a"]
        assert await _ids(store.find(Query(task="triage", status="review", order="queue"))) == ["a"]
        assert await _ids(store.find(Query(category="REFUND"))) == ["b", "a"]
        assert await _ids(store.find(Query(category="refund", task="tone"))) == ["b"]
        assert await _ids(store.find(Query(submitter="shop"))) == ["a"]

    @_on_open_stores
    async def test_a_pending_case_is_held_until_released(self, store: Store) -> None:
        for name in "abc":
            await _add(store, name)
        await _add(store, "d", "escalated")
        assert await store.abandoned(10) == []
        for name in "dcb":
            store.release(name)
        assert await _ids(store.abandoned(10)) == ["b", "c"]
        assert await _ids(store.abandoned(1)) == ["b"]
        assert await _ids(store.abandoned(1, "c")) == ["c"]

    @_on_open_stores
    async def test_a_snapshot_replaces_the_one_before(self, store: Store) -> None:
        await store.save_snapshot("trust", 1, b"old")
        await store.save_snapshot("trust", 2, b"\x00\xff")
        assert await store.load_snapshot("trust") == (2, b"\x00\xff")
        assert await store.load_snapshot("other") is None

    @pytest.mark.parametrize("options", [["hunch", "other"], None])
    def test_a_council_decides_learns_and_erases(self, tmp_path: Path, options: list[str] | None) -> None:
        agents = [ScriptedAgent("a", Vote("hunch", 1, "secret")), ScriptedAgent("b", Vote("other"))]

        async def run() -> None:
            async with Council(agents, policy=Unanimous(), store=self.make_store(tmp_path)) as council:
                await council.decide(Item("1", "secret", options, data={"name": "secret"}))
                await council.resolve("1", "hunch", reviewer="ops", note="secret")
                assert (await council.erase("1")).erased
                kept = repr([await council.history("1"), await council.store.changes(0, 100)])
                assert "secret" not in kept
                assert options or "hunch" not in kept
                await council.rebuild()
                assert await council.trust() == pytest.approx({"a": 0.55, "b": 0.45})

        asyncio.run(run())


class SharedStoreContract(StoreContract):
    """For a store that lasts: every `make_store` with the same folder must reach the same cases."""

    def test_closing_keeps_everything_and_gives_up_leases(self, tmp_path: Path) -> None:
        async def run() -> None:
            first, second = self.make_store(tmp_path), self.make_store(tmp_path)
            seed = await first.open()
            case = await _add(first, "a")
            await first.save_snapshot("trust", 1, b"state")
            await first.close()
            try:
                assert await second.open() == seed != ""
                assert await second.abandoned(10) == [case]
                assert await second.load_snapshot("trust") == (1, b"state")
            finally:
                await second.close()

        asyncio.run(run())

    @_on_open_stores
    async def test_two_stores_write_one_log(self, one: Store, two: Store) -> None:
        writes = [store.append(*_opening(str(n))) for n in range(30) for store in (one, two)]
        assert sorted(filter(None, await asyncio.gather(*writes))) == list(range(1, 31))
        assert await one.changes(0, 100) == await two.changes(0, 100)
        assert await one.last_seq() == await two.last_seq() == 30

    @_on_open_stores
    async def test_another_stores_case_is_not_abandoned(self, one: Store, two: Store) -> None:
        case = await _add(one, "a")
        assert await two.get("a") == case
        assert await two.abandoned(10) == []
