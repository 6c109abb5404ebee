"""A store that the first release wrote opens whole, on SQLite and on PostgreSQL. See `released/make.py`."""

import asyncio
import csv
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData

from folkmoot import ConflictError, Council, Handler, Item
from folkmoot.store import audit, migrate, schema
from folkmoot.store.access import Access
from folkmoot.store.connect import database_at
from tests.store.released.refund_panel import truth

RELEASED = Path(__file__).with_name("released")
OPTIONS = ["approve", "deny"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The team's folder, as the current directory."""
    with tarfile.open(RELEASED / "store-0001.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for name in ("refund_panel.py", "folkmoot.toml"):
        shutil.copy(RELEASED / name, tmp_path)
    (tmp_path / "calls.txt").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "refund_panel", raising=False)
    return tmp_path


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture
def store(folder, store_location):
    """The store, still in format 0001."""
    with closing(sqlite3.connect("decisions.db")) as dump:
        dump.execute("PRAGMA synchronous=OFF")
        dump.executescript((folder / "store.sql").read_text(encoding="utf-8"))
    if "://" in store_location:
        tables = MetaData()
        with (
            closing(database_at("decisions.db")) as source,
            closing(database_at(store_location)) as target,
            source.reading() as reader,
            target.engine.connect() as writer,
        ):
            migrate.upgrade(writer, "0001")
            tables.reflect(writer, only=lambda name, _: name != schema.version.name)
            for table in tables.sorted_tables:
                if rows := reader.execute(table.select()).mappings().all():
                    writer.execute(table.insert(), rows)
    return store_location


def calls():
    """The case id of each call to an agent since the store was unpacked, counted."""
    return Counter(line.split()[1] for line in Path("calls.txt").read_text().splitlines())


def only_fields_of(old, new):
    """`new` without the fields that have been added since `old` was written."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: only_fields_of(old[name], new[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(only_fields_of, old, new))
    return new


def test_its_export_verifies(folder, expected):
    checked = audit.verify_export(folder / "export.jsonl", expected["head"])
    assert (checked.problems, checked.head) == ((), expected["head"])


async def test_it_opens_whole_and_its_open_work_can_be_finished(store, expected):
    async with Council.from_config(store=store, recover=False) as council:
        database = council.store.database
        checked = audit.verify(database, expected["head"])
        assert (checked.problems, checked.head) == ((), expected["head"])
        cases = await council.cases(order="oldest", limit=1000)
        dumped = [case.model_dump(mode="json") for case in cases]
        assert only_fields_of(expected["cases"], dumped) == expected["cases"]
        assert (await council.report()).statuses == Counter(case.standing for case in cases)
        refunds = [case for case in cases if case.item.category in ("Refund", "refund")]
        assert await council.cases(category="REFUND", order="oldest", limit=1000) == refunds
        for name, role in (("shop", "submitter"), ("ana", "reviewer")):
            assert await Access(database).caller("token", expected["tokens"][name]) == (name, role)

        for case in cases:
            if not case.run and not case.erased:
                assert await council.decide(case.item) == case
        with pytest.raises(ConflictError, match="erased"):
            await council.decide(Item("erased", "An unclear note from a lawyer 4", OPTIONS))
        assert not calls()

        assert (await council.resolve("open-1", "deny", reviewer="ana")).decision == "deny"
        assert (await council.erase("corrected")).item.text == ""
        assert audit.verify(database, expected["head"]).ok


async def test_its_undelivered_outcomes_arrive_once_and_in_order(store):
    arrived = []
    handlers = [Handler("billing", arrived.append)]
    async with Council.from_config(store=store, recover=False, handlers=handlers) as council:
        await council.redeliver()
        await council.drain()
        assert await council.failed_deliveries() == []
    outcomes = {}
    for delivery in arrived:
        if not delivery.case.run:
            outcomes.setdefault(delivery.case.id, []).append(delivery.outcome)
    assert outcomes == {
        "open-1": ["escalated"],
        "open-2": ["escalated", "resolved"],
        "open-answer": ["escalated"],
        "cancelled": ["escalated", "cancelled"],
        "corrected": ["escalated", "resolved", "corrected"],
        "erased": ["escalated", "resolved"],
    }


async def test_it_keeps_the_automation_that_it_had_earned(store):
    items = [Item(f"new-{n}", f"Refund request {2000 + n}", OPTIONS, category="refund") for n in range(30)]
    async with Council.from_config(store=store, recover=False) as council:
        cases = await asyncio.gather(*map(council.decide, items))
    alone = [case for case in cases if case.status == "decided"]
    assert len(alone) >= 15
    assert sum(case.decision != truth(case.item) for case in alone) <= 0.1 * len(alone)


def test_its_half_finished_run_goes_on_with_its_output(store, expected):
    # On PostgreSQL a run needs a worker.
    command = [sys.executable, "-m", "folkmoot", "--store", store]
    worker = subprocess.Popen([*command, "worker"], stdout=subprocess.PIPE) if "://" in store else None
    try:
        assert worker is None or b"Working" in worker.stdout.readline()
        run = ["run", "rows.csv", "--name", "june", "--options", "approve,deny", "--output", "out.csv"]
        done = subprocess.run([*command, *run], capture_output=True, text=True)
    finally:
        if worker:
            worker.kill()
            worker.communicate()
    assert done.returncode == 0, done.stderr

    before = {case["id"]: case for case in expected["cases"] if case["run"]}
    votes = Counter({id: sum(b["state"] == "voted" for b in case["ballots"]) for id, case in before.items()})
    assert 0 < votes.total() < 90
    assert calls() + votes == {f"june:r{n}": 3 for n in range(30)}
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {f"june:{row['id']}": row for row in csv.DictReader(file)}
    assert len(rows) == 30
    (answered,) = [case for case in before.values() if case["status"] == "resolved"]
    assert rows[answered["id"]]["decision"] == answered["decision"]


async def test_cases_from_before_are_found_by_their_words_and_their_reviewer(store):
    async with Council.from_config(store=store, deliver=False, recover=False) as council:
        cases = await council.cases(limit=10_000)
        reviewer = next(case.answers[0].reviewer for case in cases if case.answers)
        theirs = {case.id for case in cases if reviewer in [answer.reviewer for answer in case.answers]}
        assert {case.id for case in await council.cases(answered_by=reviewer, limit=10_000)} == theirs
        kept = next(case for case in cases if not case.erased)
        assert kept in await council.cases(search=f"{kept.id} {kept.item.text[:50]}")
