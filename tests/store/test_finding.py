"""Search in the text, and the cases that one person answered."""

import asyncio
import random

import pytest
from sqlalchemy import func, select

from folkmoot import InputError, NotFoundError
from folkmoot.store import finding, words, writer
from folkmoot.store.schema import word_blocks
from tests.support.councils import council_of, item, panel


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (words, finding, writer):
        monkeypatch.setattr(module, "BLOCK", 8)


@pytest.fixture
async def council(store_location):
    """Every case goes to review."""
    async with council_of(panel("yes", "no"), store=store_location) as council:
        yield council


async def ids(council, *status, **filters):
    return [case.id for case in await council.cases(*status, **filters)]


async def test_search_agrees_with_a_plain_scan_under_every_filter_order_and_page(council):
    chance = random.Random(1)
    vocabulary = ["parcel", "parcels", "late", "plate", "100%", "a_b", "退款申请", "refund"]
    texts = {str(n): " ".join(chance.sample(vocabulary, 3)) for n in range(40)}
    for id, text in texts.items():
        await council.decide(item(id, text, category=chance.choice("ab"), urgency=chance.randint(0, 2)))
    for id in chance.sample(sorted(texts), 15):
        await council.resolve(id, "yes", reviewer="ana")
    for _ in range(40):
        wanted = chance.sample([*vocabulary, "%", "_", "款申", "ate"], chance.randint(1, 2))
        filters = {
            "status": chance.choice([None, "review", "resolved"]),
            "category": chance.choice([None, "a"]),
            "order": chance.choice(["newest", "oldest", "queue"]),
            "answered_by": chance.choice([None, None, "ana"]),
        }
        expected = [id for id in await ids(council, **filters) if all(word in texts[id] for word in wanted)]
        found = []
        while page := await ids(
            council, search=" ".join(wanted), limit=4, after=(found or [None])[-1], **filters
        ):
            found += page
        assert found == expected


async def test_a_search_is_plain_text_without_capitals_or_accents_and_sees_only_the_item(council):
    await council.decide(
        item("Order-7", 'Café "STRASSE" (a.*b) \\', data={"shop": [{"name": "Nordlys"}], "n": 412})
    )
    await council.decide(item("other", "axxb"))
    await council.resolve("other", "yes", reviewer="ana", note="secretive")
    for search in ("cafe", "CAFÉ straße", '"strasse"', "a.*b", "\\", "order-7", "nordlys 412", "(a"):
        assert await ids(council, search=search) == ["Order-7"], search
    for search in ("' OR 1=1 --", "cafe axxb", "\x00", "\ud800", "!", "secretive", "yes", "shop"):
        assert await ids(council, search=search) == [], search
    assert await ids(council, search="  ") == ["other", "Order-7"]
    with pytest.raises(InputError, match="200 characters"):
        await council.cases(search="a" * 201)


async def test_an_erasure_reaches_the_index_and_leaves_no_word_in_the_file(council, store_location):
    for n in range(30):
        await council.decide(item(str(n), f"common xylophonist{n}x"))
    database = council.store.database
    await words.Indexer(database).start()
    assert await database.read(lambda db: db.scalar(select(func.count()).select_from(word_blocks))) == 7
    assert await ids(council, search="xylophonist5x") == ["5"]
    await council.erase("5")
    if not database.on_server:
        for suffix in ("", "-wal"):
            with open(f"{store_location}{suffix}", "rb") as file:
                assert b"xylophonist5x" not in file.read()
    assert await ids(council, search="xylophonist5x") == []
    assert len(await ids(council, search="common")) == 29


async def test_a_search_that_began_before_an_erasure_does_not_store_its_words(council):
    for n in range(8):
        await council.decide(item(str(n), f"word{n}"))
    database = council.store.database
    with database.reading() as earlier:
        earlier.execute(select(word_blocks)).all()
        erasing = asyncio.create_task(council.erase("1"))
        while not (await council.get("1")).erased:
            await asyncio.sleep(0.01)
        assert words.WordSearch(database, "word1").in_block(earlier, 0)
    await erasing
    assert await ids(council, search="word1") == []


async def test_a_persons_answers_come_latest_first_and_outlive_an_erasure(council):
    for id in "abcd":
        await council.decide(item(id))
    for id, reviewer in (("c", "ana"), ("a", "ana"), ("b", "ben"), ("d", "ana")):
        await council.resolve(id, "yes", reviewer=reviewer)
    await council.correct("c", "no", reviewer="ana")
    await council.correct("a", "no", reviewer="ben")
    await council.erase("d")
    assert await ids(council, answered_by="ana") == ["c", "d", "a"]
    assert await ids(council, answered_by="ana", after="d") == ["a"]
    assert await ids(council, answered_by="ben", order="oldest") == ["b", "a"]
    with pytest.raises(NotFoundError):
        await council.cases(answered_by="ana", after="b")
    with pytest.raises(InputError):
        await council.cases(answered_by="\x00")


async def test_waiting_reviews_are_counted_by_category_with_their_age(council):
    cases = [await council.decide(item(str(n), category=c)) for n, c in enumerate(["A", "a", "b", None, "c"])]
    await council.cancel("4")
    store = council.store
    assert set(await finding.waiting(store)) == {(None, "a", 2), (None, "b", 1), (None, None, 1)}
    assert await finding.in_use(store, "category_key", 10) == ["a", "b", "c"]
    assert await finding.queue_age(store, None) == (cases[0].created_at, cases[2].created_at)
    assert await finding.queue_age(store, "other") == (None, None)
