"""A row keeps its identity across edits, sorting and changes of agents."""

import asyncio
import random
import sqlite3
from collections import Counter
from contextlib import asynccontextmanager, closing

import pytest

from folkmoot import ConflictError, FunctionAgent, Handler, InputError, Item, Rule, Task, Unanimous, Vote
from folkmoot.batch import Run
from folkmoot.runs.sameness import same_value
from folkmoot.store.audit import verify
from tests.support.councils import council_of
from tests.support.workers import Fleet

OPTIONS = ["approve", "deny"]


class Office:
    """One store, started again and again, and all that its receiver was sent."""

    def __init__(self, store):
        self.store, self.sent, self.calls, self.version, self.says = store, [], 0, 1, "approve"

    @asynccontextmanager
    async def council(self, **settings):
        async def first(item):
            self.calls += 1
            return Vote(self.says, reasoning=item.text)

        async def second(item):
            self.calls += 1
            return Vote(OPTIONS[(self.says == "deny") ^ ("split" in item.text)])

        async def receive(delivery):
            self.sent.append((delivery.outcome, delivery.case))

        agents = [FunctionAgent(vote.__name__, vote, version=str(self.version)) for vote in (first, second)]
        handler = Handler("pay", receive, on=["decided", "resolved", "corrected"])
        settings = {"policy": Unanimous(spot_check=0), "store": self.store, "handlers": [handler], **settings}
        async with council_of(agents, **settings) as council:
            yield council

    async def start(self, items, **settings):
        async with self.council(**settings) as council:
            run = Run(council, "r")
            await run.decide(items)
        self.ids = [id for id, _ in run.results()]
        return [(result.status, result.decision) for _, result in run.results()]

    async def do(self, act, id, *decision):
        async with self.council() as council:
            return await getattr(council, act)(id, *decision, **({"reviewer": "ops"} if decision else {}))

    def change_agents(self, says=None):
        self.version, self.says = self.version + 1, says or self.says

    @property
    def outcomes(self):
        return [(outcome, case.decision) for outcome, case in self.sent]

    def holds(self, text):
        return any(text.encode() in path.read_bytes() for path in self.store.parent.iterdir())


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "a.db")


def refund(id=None, text="My parcel arrived empty.", **data):
    return Item(id, text, OPTIONS, data={"amount": "20.00", "on": "2026-01-31", **data})


SAVED_AGAIN = {
    "number": lambda id: refund(id, amount="20"),
    "date": lambda id: refund(id, on="1/31/2026"),
    "spacing": lambda id: refund(id, "My parcel  arrived\r\nempty."),
    "column added": lambda id: refund(id, shop="Leeds"),
    "column removed": lambda id: refund(id).replace(data={"amount": 20}),
    "column renamed": lambda id: refund(id).replace(data={"Sum": 20.0, "on": "2026-01-31"}),
    "id added or respelled": lambda id: refund("7"),
    "id removed": lambda id: refund(),
}
ids = pytest.mark.parametrize("id", ["007", None])


@ids
@pytest.mark.parametrize("edit", SAVED_AGAIN.values(), ids=SAVED_AGAIN)
async def test_a_correction_stands_when_the_file_is_saved_again(office, id, edit):
    await office.start([refund(id)])
    await office.do("correct", office.ids[0], "deny")
    office.change_agents()
    for _ in range(2):
        assert await office.start([edit(id)]) == [("resolved", "deny")]
    assert (office.outcomes, office.calls) == ([("decided", "approve"), ("corrected", "deny")], 2)


@ids
async def test_a_cancellation_stands_until_the_row_really_changes(office, id):
    await office.start([refund(id, "split")])
    await office.do("cancel", office.ids[0])
    office.change_agents()
    assert await office.start([refund(id, "split", amount="20", shop="Leeds")]) == [("cancelled", None)]
    assert await office.start([refund(id, "split", amount="21")]) == [("review", None)]


@ids
@pytest.mark.parametrize(
    "edit", [{"amount": "9000"}, {"amount": "20.000"}, {"text": "My parcel arived empty!"}]
)
async def test_a_person_is_asked_again_about_a_row_that_really_changed(office, id, edit):
    await office.start([refund(id)])
    first = office.ids[0]
    await office.do("correct", first, "deny")
    for _ in range(3):
        assert await office.start([refund(id, **edit)]) == [("review", None)]
        office.change_agents()
    case = await office.do("resolve", office.ids[0], "approve")
    assert case.earlier.case == first and first in case.verdict.rationale
    assert [outcome for outcome, _ in office.outcomes] == ["decided", "corrected", "corrected"]


@ids
async def test_a_row_is_delivered_as_decided_once_and_then_only_if_its_decision_changes(office, id):
    await office.start([refund(id)])
    await office.start([refund(id, amount="20")])
    assert office.calls == 2
    await office.start([refund(id, shop="Leeds")])
    office.change_agents()
    await office.start([refund(id, shop="Leeds", amount="21")])
    office.change_agents("deny")
    assert await office.start([refund(id, shop="Leeds", amount="21")]) == [("decided", "deny")]
    assert office.outcomes == [("decided", "approve"), ("corrected", "deny")]
    assert office.sent[1][1].earlier.case == office.sent[0][1].id


async def test_a_correction_is_not_delivered_before_the_decision_that_it_corrects(office):
    up, sent = False, []

    async def receive(delivery):
        if not up and delivery.outcome == "decided":
            raise RuntimeError("down")
        sent.append(delivery.outcome)

    await office.start([refund("1")], handlers=[Handler("pay", receive)])
    office.change_agents("deny")
    await office.start([refund("1")], handlers=[Handler("pay", receive)])
    assert sent == []
    up = True
    async with office.council(handlers=[Handler("pay", receive)]) as council, asyncio.timeout(30):
        while len(sent) < 2:
            await council.redeliver()
            await council.drain()
    assert sent == ["decided", "corrected"]


async def test_a_correction_under_the_id_that_was_delivered_stands_over_later_cases(office):
    await office.start([refund("1")])
    office.change_agents()
    assert await office.start([refund("1")], shadow=True) == [("review", None)]
    await office.do("correct", "r:1", "deny")
    assert (await office.do("get", "r~2:1")).status == "cancelled"
    assert await office.start([refund("1")]) == [("resolved", "deny")]


async def test_an_answer_given_while_a_start_is_under_way_stands(office):
    items = [refund(str(n), f"split {n}") for n in range(3)]
    await office.start(items)

    async def vote(item):
        if item.text == "split 0":
            await council.resolve("r:2", "deny", reviewer="ops")
        return Vote("approve")

    async with council_of([FunctionAgent("new", vote)], store=office.store) as council:
        run = Run(council, "r", concurrency=1)
        await run.decide(items)
    assert [(id, result.decision) for id, result in run.results()][2] == ("r:2", "deny")


async def test_rows_with_one_text_keep_their_own_answers_through_an_edit_and_a_sort(office):
    await office.start([refund(text="split", who=str(n)) for n in range(60)])
    await office.do("resolve", office.ids[3], "deny")
    before = office.ids
    results = await office.start([refund(text="split", who=n, amount=20) for n in reversed(range(60))])
    assert (office.ids, results[-4]) == (before[::-1], ("resolved", "deny"))


async def test_identical_rows_keep_their_order_when_the_file_is_saved_again(office):
    await office.start([refund()] * 12)
    before = office.ids
    await office.start([refund(amount="20")] * 12)
    assert office.ids == before


async def test_a_new_batch_without_ids_is_not_taken_for_an_edit_of_the_last(office):
    for numbers in (range(10), range(10, 20)):
        await office.start([refund(text=f"Please refund order {n}.") for n in numbers])
    assert office.outcomes == [("decided", "approve")] * 20


async def test_a_hidden_column_that_a_rule_reads_is_part_of_the_row(office):
    rules = [Rule.on("data.total", over=500)]
    for total, label, status in (("20", "a", "decided"), ("20", "b", "decided"), ("9000", "b", "review")):
        row = refund("1").replace(private={"total": total, "label": label})
        assert (await office.start([row], rules=rules))[0][0] == status
    assert office.calls == 2


async def test_a_row_s_task_is_part_of_its_content_and_gives_it_options_and_a_policy(office):
    tasks = [Task("a", options=OPTIONS), Task("b", options=OPTIONS), Task("c", policy=Unanimous())]
    await office.start([Item("1", "split", task="a")], tasks=tasks)
    assert (await office.do("resolve", "r:1", "Deny")).decision == "deny"
    assert await office.start([Item("1", "split", task="b")], tasks=tasks) == [("review", None)]
    with pytest.raises(InputError, match="one policy"):
        await office.start([Item("1", "x", task="a"), Item("2", "y", task="c")], tasks=tasks)


async def test_erasure_follows_a_row_without_an_id_and_reaches_its_earlier_cases(office):
    texts = ["Ann Quimby's parcel", "A late delivery", "Wrong size"]
    await office.start([refund(text=text) for text in texts])
    await office.start([refund(text=text, shop="Leeds") for text in reversed(texts)])
    await office.do("erase", office.ids[2])
    for data in ({"shop": "Leeds"}, {"amount": "20"}, {"amount": "99"}):
        texts = [*texts[1:], texts[0]]
        results = await office.start([refund(text=text, **data) for text in texts])
        assert [status == "erased" for status, _ in results] == ["Quimby" in text for text in texts]
    assert not office.holds("Quimby")


async def test_only_an_erased_row_without_an_id_leaves_a_digest_and_that_depends_on_the_store(tmp_path):
    async def digests(name, id):
        office = Office(tmp_path / name)
        await office.start([refund(id)])
        await office.do("erase", office.ids[0])
        with closing(sqlite3.connect(office.store)) as database:
            [row] = database.execute("SELECT content, fingerprint, erased_text FROM folkmoot_run_rows")
        return set(row) - {None}

    one, other = await digests("a.db", None), await digests("b.db", None)
    assert len(one | other) == 4 and not await digests("c.db", "1")


async def test_rows_cannot_lose_their_ids_once_one_of_them_is_erased(office):
    await office.start([refund("1", "Ann Quimby's parcel")])
    await office.do("erase", "r:1")
    with pytest.raises(ConflictError, match="their ids again"):
        await office.start([refund(None, "Ann Quimby's parcel")])
    assert not office.holds("Quimby")


@pytest.mark.parametrize("text", ['50% of "a_b" \\ é\n', "long " * 1000])
async def test_the_other_cases_that_hold_a_text_are_named(office, text):
    async with office.council() as council:
        for id, own in (("live", text), ("longer", text + "x"), ("upper", text.upper())):
            await council.decide(refund(id, own))
        for data in ({}, {"shop": "Leeds"}):
            await Run(council, "r").decide([refund("1", text, **data), refund("2", "other")])
        await Run(council, "second").decide([refund("1", text)])
        assert await council.copies("r:1") == ["live", "second:1"]


@pytest.mark.postgres
async def test_rows_are_matched_erased_and_searched_on_postgresql(tmp_path, postgres_url):
    texts = ["Ann's \\ 100%", "Wrong size"]
    with Fleet(tmp_path, postgres_url) as fleet:
        await fleet.start()
        async with fleet.council() as council, asyncio.timeout(120):
            await Run(council, "r", reviews=9).decide([Item(None, text, ["yes", "no"]) for text in texts])
            await council.decide(Item("live", texts[0], ["yes", "no"]))
            assert await council.copies("r:1") == ["live"]
            await council.erase("r:1")
            run = Run(council, "r")
            summary = await run.decide([Item(None, t, ["yes", "no"], data={"a": 1}) for t in reversed(texts)])
    assert [(id, result.status) for id, result in run.results()] == [("r~2:2", "decided"), ("r:1", "erased")]
    assert summary.reviews == 9


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1,200.50", 1200.5, True),
        ("12,50", "12,5", True),
        ("TRUE", True, True),
        ("", None, True),
        ({"a": "1.0"}, {"a": 1}, True),
        ("2026-01-31 00:00:00", "31.01.2026", True),
        ("2026/01/31", "2026-01-31", True),
        ("12.000", "12", False),
        ("-5", "5", False),
        (True, 1, False),
        ("01/02/2026", "02/01/2026", False),
        ("12345678901234567890123456789012", "12345678901234567890123456789013", False),
    ],
)
def test_what_saving_a_file_can_do_to_a_value(one, other, same):
    assert same_value(one, other) == same_value(other, one) == same


@pytest.mark.parametrize("seed", range(6))
async def test_no_sequence_undoes_an_answer_decides_a_row_twice_or_restores_erased_text(office, seed):
    chance, named = random.Random(seed), seed % 2
    words = ["Quimby parcel", "Zabrowski split", "Oyelaran kettle", "Fitzwilliam split", "Nakagawa boots"]
    # What the test knows of each row: its amount, what a person did at which amount, and its cases.
    amounts = {text: 10 * n for n, text in enumerate(words, 1)}
    acts, erased, row_of, extra, spelling = {}, set(), {}, {}, "{}.00"

    async def start():
        items = [
            Item(
                text[0] if named else None,
                text,
                OPTIONS,
                data={"amount": spelling.format(amounts[text]), **extra},
            )
            for text in words
        ]
        results = dict(zip(words, await office.start(items), strict=True))
        for text, id in zip(words, office.ids, strict=True):
            assert row_of.setdefault(id, text) == text
            assert (results[text][0] == "erased") == (text in erased)
            if text in erased:
                assert not office.holds(text.split()[0])
            elif text in acts:
                amount, result = acts[text]
                assert results[text] == (result if amount == amounts[text] else ("review", None))
        return results

    results = await start()
    for _ in range(12):
        text, decision = chance.choice(words), chance.choice(OPTIONS)
        status = results[text][0]
        act = chance.choice(["answer", "answer", "answer", "cancel", "erase", "nothing"])
        own = [id for id in row_of if row_of[id] == text]
        id = office.ids[words.index(text)]
        if act == "erase":
            await office.do("erase", chance.choice(own))
            erased.add(text)
        elif act == "cancel" and status == "review":
            await office.do("cancel", id)
            acts[text] = amounts[text], ("cancelled", None)
        elif act == "answer" and status in ("review", "decided", "resolved"):
            await office.do("resolve" if status == "review" else "correct", id, decision)
            acts[text] = amounts[text], ("resolved", decision)
        for edit in chance.sample(["sort", "save", "column", "amount", "agents"], chance.randint(0, 3)):
            if edit == "sort":
                chance.shuffle(words)
            elif edit == "save":
                spelling = chance.choice(["{}", "{}.0", "{}.00"])
            elif edit == "column":
                extra[f"extra {len(extra)}"] = "x"
            elif edit == "amount":
                amounts[chance.choice(words)] += 100
            else:
                office.change_agents(decision)
        results = await start()
    firsts = Counter(row_of[case.id] for outcome, case in office.sent if outcome != "corrected")
    assert set(firsts.values()) == {1}
    last = {row_of[case.id]: case.decision for _, case in office.sent}
    assert all(last[text] == decision for text, (_, decision) in results.items() if decision)
    async with office.council() as council:
        assert verify(council.store.database).ok
        assert await council.count("review") == sum(status == "review" for status, _ in results.values())
