"""Claims, and answers that can be undone."""

import pytest

from folkmoot import ConflictError, InputError
from folkmoot.facade import claims as module
from folkmoot.facade.claims import ReviewClaims
from tests.support.councils import NO, YES, council_of, item, panel, reaches, until


@pytest.fixture
async def council(store_location):
    async with council_of(panel(YES, NO), store=store_location) as council:
        for id in "123":
            await council.decide(item(id))
        yield council


@pytest.fixture
def claims(council, monkeypatch):
    monkeypatch.setattr(module, "UNDO_SECONDS", 0)
    return ReviewClaims(council, council.store.database)


async def test_a_claim_keeps_others_off_until_it_lapses(claims, monkeypatch):
    await claims.claim("1", "ana")
    await claims.release("1", "bo")
    for step in (
        claims.claim("1", "bo"),
        claims.resolve("1", "no", "bo", ""),
        claims.delay("1", "no", "bo", ""),
    ):
        with pytest.raises(ConflictError, match="ana is working"):
            await step
    assert (await claims.claim_next("bo", None, skip=["2"])).case_id == "3"
    monkeypatch.setattr(module, "CLAIM_SECONDS", -1)
    await claims.claim("1", "ana")
    assert (await claims.resolve("1", "no", "bo", "")).status == "resolved"


async def test_undo_keeps_the_note_and_records_nothing(claims, council):
    with pytest.raises(InputError, match="not an option"):
        await claims.delay("1", "maybe", "ana", "")
    await claims.delay("1", "no", "ana", "A note.")
    with pytest.raises(ConflictError, match="just answered"):
        await claims.delay("1", "yes", "ana", "")
    with pytest.raises(ConflictError):
        await claims.undo("1", "bo")
    await claims.undo("1", "ana")
    await claims.claim("1", "ana")
    async with claims.running():
        pass
    assert (await claims.stored.get("1")).note == "A note."
    assert (await council.get("1")).status == "review"


async def test_a_delayed_answer_outlives_its_tab_and_its_process_and_counts_once(claims, council):
    await claims.delay("1", "No", "ana", "A note.")
    assert len(await claims.stored.seal(0)) == 1  # and here its process dies
    with pytest.raises(ConflictError, match="too late"):
        await claims.undo("1", "ana")
    await claims.delay("2", "no", "ana", "A note.")
    await claims.release("2", None)
    async with (
        ReviewClaims(council, council.store.database).running(),
        ReviewClaims(council, council.store.database).running(),
    ):
        for id in "12":
            (answer,) = (await reaches(council, id, "resolved")).answers
            assert (answer.decision, answer.reviewer, answer.note) == ("no", "ana", "A note.")
    assert [claim[2::3] for claim in await claims.stored.all()] == [("done", "")] * 2


async def test_stopping_records_what_is_delayed(claims, council, monkeypatch):
    monkeypatch.setattr(module, "UNDO_SECONDS", 600)
    async with claims.running():
        await claims.delay("1", "no", "ana", "")
    assert (await council.get("1")).decision == "no"


async def test_an_answer_that_came_too_late_is_kept_to_tell_its_reviewer(claims, council, caplog):
    await claims.delay("1", "no", "ana", "")
    await council.resolve("1", "yes", reviewer="bo")
    async with claims.running():
        await until(lambda: "delayed answer of ana" in caplog.text)
    assert (await claims.stored.get("1")).seconds > 3600


async def test_erasing_takes_a_delayed_note(store_path):
    async with council_of(panel(YES, NO), store=store_path) as council:
        await council.decide(item())
        await ReviewClaims(council, council.store.database).delay("1", "no", "ana", "A private note.")
        await council.erase("1")
        assert not any(b"private" in file.read_bytes() for file in store_path.parent.iterdir())
