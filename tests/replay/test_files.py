import json

import pytest

from folkmoot import InputError, Unanimous
from folkmoot.replay import read_records, replay

GOOD = {"id": "a", "options": ["x", "y"], "truth": "x", "votes": [{"agent": "one", "position": "x"}]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "a"}, "line 1 has the id"),
        ({"truth": "z"}, "not one of the options"),
        ({"truth": None}, "truth"),
        ({"options": ["x", "x"]}, "listed twice"),
        ({"votes": GOOD["votes"] * 2}, "votes twice"),
        ({"votes": [{"agent": "one", "position": "x", "confidence": 95}]}, "confidence"),
    ],
)
def test_a_bad_record_names_its_line(tmp_path, change, message):
    (tmp_path / "rows").write_text(f"{json.dumps(GOOD)}\n{json.dumps({**GOOD, 'id': 'b', **change})}")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_records(tmp_path / "rows")


def test_spellings_of_a_category_are_one_category(tmp_path):
    rows = [{**GOOD, "id": n, "category": name} for n, name in enumerate(["refund", " Refund ", "other", ""])]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    assert [r.category for r in read_records(tmp_path / "rows")] == ["refund", "refund", "other", None]


TABLE = """Task,Worker,Label,Truth,Confidence
t1,risk,Approve,approve,85%
t1,terms,deny,,"0,6"
t2,Risk ,approve.,deny,
t2,evidence,,deny,0.5
"""


def test_a_row_for_each_vote(tmp_path):
    (tmp_path / "votes.csv").write_text(TABLE)
    first, second = read_records(tmp_path / "votes.csv")
    assert (first.options, first.truth, second.truth) == (("Approve", "deny"), "Approve", "deny")
    said = [(vote.agent, vote.position, vote.confidence) for vote in first.votes + second.votes]
    assert said == [
        ("risk", "Approve", 0.85),
        ("terms", "deny", 0.6),
        ("risk", "Approve", None),
        ("evidence", None, 0.5),
    ]


@pytest.mark.parametrize(
    ("cell", "share"), [("NaN", None), ("NA", None), ("\uff10.\uff15", 0.5), ("7 %", 0.07)]
)
def test_a_confidence_as_other_programs_write_it(tmp_path, cell, share):
    (tmp_path / "votes.csv").write_text(TABLE.replace("85%", cell), encoding="utf-8")
    assert read_records(tmp_path / "votes.csv")[0].votes[0].confidence == share


def test_many_labels_are_open_answers(tmp_path):
    rows = [f"{n},one,{n},{n}" for n in range(40)]
    (tmp_path / "votes.csv").write_text("\n".join(["task,worker,label,truth", *rows]))
    assert {record.options for record in read_records(tmp_path / "votes.csv")} == {None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "t1,evidence,deny,deny,", "line 6: task 't1' has the truth 'Approve'"),
        (TABLE + "t1,risk,deny,,", "line 6: task 't1' already has a label"),
        (TABLE + "t3,risk,deny,,", "line 6: task 't3' has no truth"),
        (TABLE + ",risk,deny,deny,", "line 6 has no task"),
        (TABLE + "t3,risk,deny,deny,85", "line 6: .*confidence"),
        (TABLE.replace("Truth", "Gold"), "no column 'truth'"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, text, message):
    (tmp_path / "votes.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_records(tmp_path / "votes.csv")


def votes(tmp_path, pairs):
    rows = [f"{n},one,{label},{truth}" for n, (label, truth) in enumerate(pairs)]
    (tmp_path / "votes.csv").write_text("\n".join(["task,worker,label,truth", *rows]))
    return read_records(tmp_path / "votes.csv")


@pytest.mark.parametrize("others", [0, 40])
async def test_labels_that_differ_in_their_digits_differ(tmp_path, others):
    pairs = [("3.1", "3.10"), ("3.1", "3.1"), *((n, n) for n in range(others))]
    score = await replay(votes(tmp_path, pairs), policy=Unanimous())
    assert (score.decided, score.wrong) == (2 + others, 1)


def test_whole_numbers_that_pandas_saved_as_floats(tmp_path):
    records = votes(tmp_path, [("1.0", "1"), ("", "2"), ("2.0", "1")])
    assert [record.votes[0].position for record in records] == ["1", None, "2"]
    assert records[0].options == ("1", "2")


def test_votes_and_truths_with_no_label_in_common(tmp_path):
    with pytest.raises(InputError, match=r"votes \('0', '1'\) and the truths \('no', 'yes'\) have no label"):
        votes(tmp_path, [("0", "no"), ("1", "yes")])
    (tmp_path / "rows").write_text(json.dumps({**GOOD, "votes": [{"agent": "one", "position": 0}]}))
    with pytest.raises(InputError, match="no label in common"):
        read_records(tmp_path / "rows")
