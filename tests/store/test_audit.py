"""Verifying the log, in the store and in an export."""

import json
import sqlite3
from contextlib import closing

import pytest

from folkmoot import InputError
from folkmoot.store import audit
from folkmoot.store.connect import database_at
from tests.store.processes import verify
from tests.support.councils import NO, YES, council_of, decide, item, panel


@pytest.fixture
async def path(store_path):
    """Cases 1 to 3, each submitted, escalated and resolved: events 1 to 9."""
    async with council_of(panel(YES, NO), store=store_path) as council:
        for id in "123":
            await council.decide(item(id, category="refund"))
            await council.resolve(id, "yes", reviewer="ops")
    assert (verify(store_path).ok, verify(store_path).events) == (True, 9)
    return store_path


def edit(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script.format(events="folkmoot_events", cases="folkmoot_cases"))
        assert database.total_changes


def export(path, **options):
    with closing(database_at(path)) as database:
        return list(audit.export(database, **options))


def verify_lines(folder, lines, head=None):
    (folder / "export.jsonl").write_bytes(b"".join(lines))
    return audit.verify_export(folder / "export.jsonl", head)


TAMPERING = {
    "edited event": "UPDATE {events} SET body = replace(body, 'ops', 'eve') WHERE seq = 6",
    "edited last event": "UPDATE {events} SET body = replace(body, 'ops', 'eve') WHERE seq = 9",
    "edited hash": "UPDATE {events} SET hash = 'x' WHERE seq = 5",
    "removed event": "DELETE FROM {events} WHERE seq = 5",
    "removed last event": "DELETE FROM {events} WHERE seq = 9",
    "removed case": "DELETE FROM {events} WHERE seq < 4; DELETE FROM {cases} WHERE id = '1'",
    "reordered events": "UPDATE {events} SET seq = -seq WHERE seq IN (5, 6);"
    "UPDATE {events} SET seq = 11 + seq WHERE seq < 0",
    "event moved to another case": "UPDATE {events} SET case_number = 4 WHERE seq = 2",
    "edited text": "UPDATE {events} SET content = replace(content, 'empty', 'whole') WHERE seq = 4",
    "blanked text": "UPDATE {events} SET content = '' WHERE seq = 4",
    "text that is not text": "UPDATE {events} SET content = x'ff00' WHERE seq = 4",
    "row status": "UPDATE {cases} SET status = 'review' WHERE id = '2'",
    "row rolled back": "UPDATE {cases} SET status = 'review', revision = 2, last_seq = 5 WHERE id = '2'",
    "row id": "UPDATE {cases} SET id = 'other' WHERE id = '2'",
    "row category": "UPDATE {cases} SET category_key = NULL WHERE id = '2'",
    "row task": "UPDATE {cases} SET task = 'other' WHERE id = '2'",
    "row submitter": "UPDATE {cases} SET submitter = 'other' WHERE id = '2'",
    "row urgency": "UPDATE {cases} SET urgency = 9 WHERE id = '2'",
    "deleted row": "DELETE FROM {cases} WHERE id = '2'",
    "forged row": "INSERT INTO {cases} (number, id, status, revision, last_seq, urgency, created_at)"
    "VALUES (8, 'forged', 'decided', 1, 8, 0, 0)",
}


@pytest.mark.parametrize("kind", TAMPERING)
def test_tampering_is_found(path, kind):
    edit(path, TAMPERING[kind])
    result = verify(path)
    assert not result.ok
    assert result.problems


@pytest.mark.parametrize("kind", [None, "edited event", "removed case", "edited last event"])
def test_several_processes_find_what_one_does(path, kind, monkeypatch):
    monkeypatch.setattr(audit, "_EVENTS_A_PROCESS", 2)
    head = verify(path).head
    if kind:
        edit(path, TAMPERING[kind])
    with closing(database_at(path)) as database:
        shared = audit.verify(database, head, processes=2)
    assert shared == verify(path, head)
    assert shared.ok == (kind is None)


async def test_a_saved_head_shows_a_cut_off_tail(path):
    head = verify(path).head
    await decide(panel(YES), item("4"), store=path)
    assert verify(path, head.upper()).ok
    edit(path, "DELETE FROM {events} WHERE seq > 6; DELETE FROM {cases} WHERE number > 6")
    assert verify(path).ok
    assert "cut off" in verify(path, head).problems[0]
    with pytest.raises(InputError, match="64"):
        verify(path, head[:8])


@pytest.mark.parametrize("content", [False, True])
def test_an_export_verifies_alone(path, content):
    stored, lines = verify(path), export(path, content=content)
    path.unlink()
    assert verify_lines(path.parent, lines, stored.head) == stored
    assert (b"Parcel" in b"".join(lines)) == content


def test_tampering_with_an_export_is_found(path):
    lines = export(path, content=True)
    forgeries = [[line.replace(word, b"x") for line in lines] for word in (b"ops", b"empty", b"refund")]
    for n in range(len(lines)):
        forgeries += [lines[:n], lines[:n] + lines[n + 1 :], [*lines[:n], b"[]\n", *lines[n + 1 :]]]
    forgeries += [[*lines[:n], lines[n + 1], lines[n], *lines[n + 2 :]] for n in range(len(lines) - 2)]
    assert [forgery for forgery in forgeries if verify_lines(path.parent, forgery).ok] == []

    shortened = [*lines[:7], json.dumps({"events": 6, "head": json.loads(lines[6])["hash"]}).encode()]
    assert verify_lines(path.parent, shortened).ok
    assert not verify_lines(path.parent, shortened, verify(path).head).ok


async def test_secrets_are_masked_in_an_export(store_path):
    data = {"user": {"Pass-Word": "hunter2", "keys": [{"apiKey": "abc123xyz"}]}, "city": "Tromso"}
    await decide(panel(YES), item(data=data), store=store_path)
    lines = export(store_path, content=True)
    found = [word for word in (b"hunter2", b"abc123xyz", b"Tromso") if word in b"".join(lines)]
    assert found == [b"Tromso"]
    assert verify_lines(store_path.parent, lines).ok
