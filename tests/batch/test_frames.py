"""pandas and Polars frames, and Parquet files, in and out of a run."""

import datetime as dt
import os
import signal
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from folkmoot import (
    BlockingCouncil,
    ConflictError,
    Council,
    ErrorBudget,
    FunctionAgent,
    InputError,
    Item,
    Task,
    Unanimous,
    Vote,
)
from folkmoot.batch import Run, Source

ADDED = ["decision", "status", "decided_by", "probability", "votes", "reason", "case"]
KINDS = pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])


@pytest.fixture
def seen():
    return []


@pytest.fixture
def council(seen):
    async def first(item):
        seen.append(item)
        return Vote(item.options[0])

    async def second(item):
        return Vote(item.options["split" in item.text])

    agents = [FunctionAgent("a", first), FunctionAgent("b", second)]
    tasks = [Task("stars", options=[1, 2, 3], ordered=True)]
    with BlockingCouncil(agents, policy=Unanimous(), tasks=tasks, store=":memory:") as council:
        yield council


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column.to_list()]


@KINDS
def test_a_frame_comes_back_as_the_same_kind_with_its_ids_and_options_as_integers(council, kind):
    frame = kind({"ID": [7, 8], "Text": ["fine", "split"], "status": ["new", "old"]})
    run = council.run("r")
    run.decide(frame, options=np.array([0, 1]))
    out = run.to_frame(votes=True)
    assert type(out) is kind and list(frame.columns) == ["ID", "Text", "status"]
    assert list(out.columns[3:]) == ["decision", "folkmoot_status", *ADDED[2:], "vote_a", "vote_b"]
    assert (cells(out["ID"]), cells(out["case"])) == ([7, 8], ["r:7", "r:8"])
    assert (cells(out["decision"]), str(out["decision"].dtype)) == ([0, None], "Int64")
    council.resolve("r:8", 1, reviewer="ana")
    run.next_round()
    out = run.to_frame(votes=True)
    assert (cells(out["decision"]), cells(out["vote_a"]), cells(out["vote_b"])) == ([0, 1], [0, 0], [0, 1])


@KINDS
@pytest.mark.parametrize(
    ("settings", "decision"),
    [
        ({"options": [True, False]}, True),
        ({"options": [0.5, 1]}, 0.5),
        ({"options": {5: "Good.", 6: "Bad."}}, 5),
        ({"options": ["1", "2"]}, "1"),
        ({"options": "x,y"}, "x"),
        ({"task": "stars"}, 1),
        ({}, 3),
    ],
)
def test_a_decision_has_the_type_of_the_options(council, kind, settings, decision):
    run = council.run("r")
    run.decide(kind({"text": ["fine"]} | ({} if settings else {"options": [[3, 4]]})), **settings)
    [got] = run.to_frame()["decision"].to_list()
    assert (got, type(got)) == (decision, type(decision))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([5, 5, 2]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 0)], names=["shop", None]),
        pd.date_range("2026-01-01", periods=3, tz="UTC"),
    ],
)
def test_the_index_and_the_types_are_kept_and_agents_see_plain_values(council, seen, index):
    frame = pd.DataFrame(
        {
            "text": ["fine", "split", "fine too"],
            "category": pd.Categorical(["x", None, "y"]),
            "count": pd.array([1, None, 3], dtype="Int8"),
            "score": np.array([0.1, np.nan, np.inf], dtype="float32"),
            "day": pd.to_datetime(["2026-01-31", None, "2026-02-01 10:30"], format="ISO8601"),
            0: [np.int64(4), np.array([1.5, np.nan]), Decimal("1.50")],
        },
        index=index,
    )
    run = council.run("r", concurrency=1)
    run.decide(frame, options=["a", "b"])
    pd.testing.assert_frame_equal(run.to_frame().drop(columns=ADDED), frame)
    assert cells(run.to_frame()["status"]) == ["decided", "review", "decided"]
    assert [(item.category, item.data) for item in seen] == [
        ("x", {"count": 1, "score": 0.1, "day": "2026-01-31", "0": 4}),
        (None, {"count": None, "score": None, "day": None, "0": [1.5, None]}),
        ("y", {"count": 3, "score": "inf", "day": "2026-02-01T10:30:00", "0": 1.5}),
    ]
    assert list(run.queue_frame().index) == [index[1]]


def test_pandas_polars_and_parquet_give_the_same_items(council, seen, tmp_path):
    columns = {"id": [1.0, 2.0], "text": ["a", "b"], "day": [dt.datetime(2026, 1, 31), None]}  # noqa: DTZ001
    columns |= {"score": [0.25, float("nan")], "tags": [["x"], []], "gold": ["a", "b"]}
    pd.DataFrame(columns, index=[9, 3]).to_parquet(tmp_path / "rows.parquet")
    run, settings = council.run("r"), {"options": ["a", "b"], "ignore": ["gold"]}
    run.decide(pd.DataFrame(columns).set_index("id"), **settings)
    run.decide(pl.DataFrame(columns).lazy(), **settings)
    run.decide(Source(tmp_path / "rows.parquet", **settings))
    assert [id for id, _ in run.results()] == ["r:1", "r:2"]
    assert [list(item.data) for item in seen] == [["day", "score", "tags"]] * 2


@KINDS
def test_faulty_rows_are_named_before_any_call_or_else_skipped(council, seen, kind):
    frame, run = kind({"id": [1, None, 1, 4], "text": ["a", "b", "c", None]}), council.run("r")
    with pytest.raises(InputError, match=r"Row 1: Its id is empty\. Row 2: Row 0 has the id '1' too"):
        run.decide(frame, options=["x", "y"])
    assert not seen
    run.decide(frame, options=["x", "y"], skip_invalid=True)
    assert cells(run.to_frame()["status"]) == ["decided", *["skipped"] * 3]
    assert len(run.queue_frame()) == 0


def test_wrong_use_names_the_fix(council):
    run = council.run("r")
    for items, settings, message in [
        (pd.DataFrame({"body": ["a"]}), {}, "no column 'text', only 'body'. Name the column to decide"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), {}, "two columns"),
        (pd.DataFrame({"text": []}), {}, "no rows"),
        (pd.DataFrame({"text": ["a"]}), {"text_column": "a"}, "not a setting"),
        (pd.DataFrame({"text": ["a"]}), {"options": [1, np.nan]}, "missing value"),
        ([Item("1", "a")], {"options": ["a", "b"]}, "options= is for a data frame"),
    ]:
        with pytest.raises(InputError, match=message):
            run.decide(items, **settings)
    with pytest.raises(ConflictError, match=r"decide\(frame"):
        run.to_frame()
    with pytest.raises(InputError, match=r"council\.run\('r'\)"):
        Run(council, "r")


@KINDS
def test_rows_are_answered_blind_from_a_frame(kind):
    async def parity(item):
        return int(item.text) % 2

    def filled(queue, answers):
        is_pandas = kind is pd.DataFrame
        return queue.assign(answer=answers) if is_pandas else queue.with_columns(answer=pl.Series(answers))

    with BlockingCouncil([FunctionAgent("a", parity)], policy=ErrorBudget(0.1), store=":memory:") as council:
        run = council.run("r")
        run.decide(kind({"text": list(range(400))}), options=[0, 1])
        assert set(cells(run.to_frame(votes=True)["vote_a"])) == {None}
        queue = run.queue_frame()
        assert list(queue.columns) == ["text", "case", "answer", "note"]
        with pytest.raises(InputError, match="Row 1: '9' is not an option"):
            run.answer(filled(queue[:2], [0, 9]), reviewer="ana")
        assert council.count("resolved") == 0
        one = filled(queue[:2], [float(queue["text"].to_list()[0] % 2), None])
        assert (run.answer(one, reviewer="ana"), run.answer(one, reviewer="ana")) == (1, 0)
        while len(queue := run.queue_frame()):
            run.answer(filled(queue, [n % 2 for n in queue["text"]]), reviewer="ana")
            summary = run.next_round()
        assert all(case.answers[0].blind for case in council.cases(status="resolved"))
        assert summary.decided and "decided by the panel" in summary._repr_html_()
        assert cells(run.to_frame()["decision"]) == [n % 2 for n in range(400)]


def test_a_plain_item_may_have_an_integer_id_and_options(council):
    run = council.run("r")
    run.decide([Item(np.int64(7), "fine", range(3), data={"n": np.int32(2), "x": np.float32(0.5)})])
    assert (council.get("r:7").decision, council.get("r:7").item.data) == ("0", {"n": 2, "x": 0.5})


def test_ctrl_c_stops_a_blocking_run_and_loses_nothing():
    asked = []

    def slow(item):
        asked.append(item.text)
        if len(asked) == 5:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.3)
        return Vote("a")

    frame = pd.DataFrame({"text": list(map(str, range(20)))})
    with BlockingCouncil([FunctionAgent("a", slow)], policy=Unanimous(), store=":memory:") as council:
        run = council.run("r", concurrency=1)
        with pytest.raises(KeyboardInterrupt):
            run.decide(frame, options=["a", "b"])
        time.sleep(0.5)
        assert len(asked) == 5
        assert run.decide(frame, options=["a", "b"]).decided == 20
    assert len(asked) <= 21


@pytest.mark.parametrize(
    ("first", "second"), [("parquet", "parquet"), ("parquet", "csv"), ("csv", "parquet")]
)
def test_parquet_files_go_in_and_out(council, tmp_path, first, second):
    frame = pd.DataFrame({"id": [1, 2], "text": ["fine", "split"], "size": pd.Categorical(["s", "m"])})
    frame["at"] = pd.to_datetime([1_700_000_000_123_456_789, None])
    frame.index = pd.Index([9, 3])
    path, output = tmp_path / f"in.{first}", tmp_path / f"out.{second}"
    getattr(frame, f"to_{first}")(path)
    source, run = Source(path, ["a", "b"]), council.run("r")
    for _ in range(2):
        run.decide(source)
        source.write(output, run.results())
    out = getattr(pd, f"read_{second}")(output)
    assert (cells(out["decision"]), out["probability"].dtype) == (["a", None], float)
    if first == second:
        pd.testing.assert_frame_equal(out.drop(columns=ADDED), frame)


def test_a_cut_off_parquet_file_is_named(tmp_path):
    path = tmp_path / "rows.parquet"
    path.write_bytes(pd.DataFrame({"text": ["a"]}).to_parquet()[:-20])
    with pytest.raises(InputError, match="cut-off Parquet"):
        Source(path).check()


@KINDS
def test_a_runs_own_results_are_refused_as_input_before_any_call(council, seen, kind):
    frame = kind({"id": [7, 8], "text": ["fine", "split"], "status": ["new", "old"]})
    run = council.run("r")
    run.decide(frame, options=[0, 1])
    out = run.to_frame()
    with pytest.raises(InputError, match="columns that a run adds"):
        run.decide(out, options=[0, 1])
    assert len(seen) == 2 and cells(run.to_frame()["case"]) == ["r:7", "r:8"]
    council.run("next").decide(out[["id", "text", "decision"]], options=["x", "y"])
    assert "decision" in seen[-1].data


def test_the_frame_has_what_was_answered_or_corrected_since_the_last_round(council):
    run = council.run("r")
    run.decide(pd.DataFrame({"id": [7, 8], "text": ["fine", "split"]}), options=[0, 1])
    council.correct("r:7", 1, reviewer="ana")
    council.resolve("r:8", 0, reviewer="ana")
    assert cells(run.to_frame()["decision"]) == [1, 0]
    council.close()
    assert cells(run.to_frame()["decision"]) == [1, 0]


async def test_an_async_run_s_frame_has_the_answers_given_since_its_round():
    agents = [FunctionAgent(name, lambda item, name=name: name) for name in "ab"]
    async with Council(agents, policy=Unanimous(), store=":memory:") as council:
        run = council.run("r")
        await run.decide(pl.DataFrame({"id": [1], "text": ["x"]}), options=["a", "b"])
        await council.resolve("r:1", "b", reviewer="ana")
        assert cells(run.to_frame()["decision"]) == ["b"]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_stored_run_is_answered_without_its_frame(council, library, monkeypatch):
    monkeypatch.setattr("folkmoot.batch.queue_frames._LIBRARIES", [library])
    own = {"body": ["fine", "split", "split too"], "answer": ["x", "x", "x"], "mixed": [1, 2.5, [3]]}
    council.run("r").decide(pd.DataFrame(own), options=["x", "y"], text="body")
    queue = council.run("r").queue_frame()
    assert type(queue).__module__.startswith(library)
    assert list(queue.columns) == ["text", "options", "answer", "mixed", "case", "folkmoot_answer", "note"]
    assert (cells(queue["text"]), cells(queue["mixed"])) == (["split", "split too"], ["2.5", "[3]"])
    assert council.run("r").answer(queue, reviewer="me") == 0  # the rows' own column holds no answers
    filled = pd.DataFrame({name: cells(queue[name]) for name in queue.columns}).assign(folkmoot_answer="y")
    assert council.run("r").answer(filled, reviewer="me") == 2
    assert council.get("r:2").decision == "y" and len(council.run("r").queue_frame()) == 0
