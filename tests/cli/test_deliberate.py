import json

import pytest

CLEAN = (
    "author,position,confidence,weight,text\na,for,0.9,5,Cheap.\nb,for,0.8,,Fast.\nc,against,0.85,1,Risky.\n"
)
ROWS = [
    {"author": "a", "position": "for", "confidence": 0.9, "weight": 5, "text": "Cheap."},
    {"author": "b", "position": "for", "confidence": 0.8, "text": "Fast."},
    {"author": "c", "position": "against", "confidence": 0.85, "text": "Risky.", "caveats": []},
]


@pytest.fixture
def deliberate(cli, tmp_path):
    def run(content, *more):
        (tmp_path / "analyses.txt").write_text(content)
        return cli("deliberate", "analyses.txt", *more)

    return run


def test_it_needs_no_config_and_writes_a_record(deliberate, tmp_path):
    code, out, _ = deliberate(CLEAN, "--record", "r.md")
    assert code == 0 and "'for' has 86.2%" in out and "Opposing conclusion, high severity: a, b and c" in out
    assert "**Consensus:** strong" in (tmp_path / "r.md").read_text()


@pytest.mark.parametrize(
    "content",
    [
        "".join(json.dumps(row) + "\n" for row in ROWS),
        "Review\n\nAuthor;POSITION;Confidence;Weight;Text\na;for;0,9;5;Cheap.\n\nb;for;80%;;Fast.\n"
        "c;for;0,1;1;Hm.\nC;against;0,85;1;Risky.\n",
    ],
)
def test_other_forms_give_the_same_report(deliberate, content):
    assert deliberate(content, "--json").json == deliberate(CLEAN, "--json").json


def test_votes_are_read_from_raw_text_and_an_unreadable_one_is_no_abstention(deliberate):
    raw = "author,text,mood\na,Vote: keep,\nb,Vote: keep,\nc,The office has four floors.,\n"
    result = deliberate(raw, "--options", "keep,refuse", "--json")
    assert (result.json["consensus"]["voted"], result.json["consensus"]["asked"]) == (2, 3)
    assert len(result.json["analyses"]) == 2 and "Row 4" in result.err and "mood" in result.err
    assert deliberate(raw, "--three-valued", "--json").json["unreadable"] == ["c"]
    deadlock = "author,position,confidence,quality\na,keep,0.8,0.5\nb,refuse,0.7,0.5\nc,Abstain,,\n"
    assert "Advice from b: refuse" in deliberate(deadlock, "--three-valued", "--lead", "b").out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("author,position,confidence\na,for,90\n", "row 2: its confidence is '90'"),
        ('author,position,weight\na,for,"1,500"\n', "row 2: its weight"),
        ("author,position\n,for\n", "no author"),
        ("```\nauthor,position\na,for\n```\n", "line 1 is a Markdown code fence"),
        ("author,text\na,Fine.\n", "--options"),
        ("author,position\n", "no analyses"),
        ("author,position,problem\na,for,x\na,for,y\n", "'x' and 'y'. Pick one with --problem"),
    ],
)
def test_a_bad_file_gets_its_cause_and_fix(deliberate, content, message):
    code, _, err = deliberate(content)
    assert code == 2 and message in err
