"""A run loses nobody's work, keeps its limits, and goes on from where the first release left it."""

import tarfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.comments import Comment

from folkmoot import ConflictError
from folkmoot.batch import Result, Source
from folkmoot.outputs import replacing
from tests.cli.test_run import column, run

pytestmark = pytest.mark.usefixtures("config")

ROWS = "id,text\n1,fine\n2,split a\n3,split b\n"


def edit(path, old, new):
    content = Path(path).read_bytes()
    assert old.encode() in content
    Path(path).write_bytes(content.replace(old.encode(), new.encode(), 1))


def refused(command, path, why):
    before = Path(path).read_bytes()
    result = command()
    assert (result.code, why in " ".join(result.err.split())) == (1, True), result.err
    assert Path(path).read_bytes() == before


def test_the_cap_and_the_number_of_reviews_stand_until_they_are_changed(cli, config):
    config.write_text(config.read_text().replace('"python"', '"python"\ncall_price = 0.25'))
    rows = "text\n" + "".join(f"split {n}\n" for n in range(20))
    run(cli, rows, "--max-cost", 1, "--reviews", 1, "--concurrency", 1)
    again = run(cli, None, "--json")
    assert (again.code, again.json["cost"], again.json["queued"]) == (1, 1, 1)
    assert "over --max-cost" in run(cli, None, "--dry-run").out
    lifted = run(cli, None, "--max-cost", "unlimited", "--json").json
    assert (lifted["cost"], lifted["queued"], lifted["max_cost"]) == (10, 1, None)
    assert "--reviews 1" in run(cli).out
    assert run(cli, None, "--reviews", "unlimited", "--json").json["queued"] == 20


@pytest.mark.parametrize("output", ["decisions.db", "decisions.db-wal", "folkmoot.toml", "link.csv"])
def test_the_output_replaces_no_other_file(cli, output):
    run(cli, ROWS)
    Path("link.csv").symlink_to("decisions.db")
    result = run(cli, output=output)
    assert (result.code, "left as it is" in " ".join(result.err.split())) == (1, True)
    assert run(cli, None, "--json").json["decided"] == 1


def test_the_output_of_another_run_is_not_replaced_and_costs_no_call(cli):
    run(cli, ROWS)
    refused(lambda: run(cli, ROWS + "4,new\n", name="renamed.csv"), "out.csv", "--name rows-")
    assert run(cli, None, "--dry-run", "--json", name="renamed.csv").json["calls"] == 2


@pytest.mark.parametrize("receipt", [True, False])
def test_a_decision_typed_into_the_output_is_not_overwritten(cli, receipt):
    run(cli, ROWS)
    if not receipt:
        Path(".out.csv.folkmoot").unlink()
    edit("out.csv", "split a,,", "split a,deny,")
    refused(lambda: run(cli), "out.csv", "left as it is")
    edit("out.csv", "split a,deny,", "split a,,")
    assert run(cli).code == 0


def test_a_program_s_output_is_guarded_too(cli):
    Path("rows.csv").write_text("text\nfine\n")
    source, results = Source("rows.csv"), [("r:1", Result("approve", "decided", "panel"))]
    source.check()
    source.write("out.csv", [("r:1", Result(None, "review"))])
    for _ in range(2):
        Path(".out.csv.folkmoot").unlink()
        source.write("out.csv", results)
    edit("out.csv", "approve", "deny")
    with pytest.raises(ConflictError, match="has been changed"):
        source.write("out.csv", results)


def test_a_file_that_is_saved_while_its_successor_is_written_stays(tmp_path):
    with pytest.raises(ConflictError), replacing(tmp_path / "a.html", "a report"):
        (tmp_path / "a.html").write_text("mine")
    assert (tmp_path / "a.html").read_text() == "mine" and not list(tmp_path.glob(".*"))


def test_a_report_replaces_only_an_unchanged_report(cli, ask):
    ask("fine", "1")
    assert [cli("report", "--html", "a.html").code for _ in range(2)] == [0, 0]
    edit("a.html", "<body", "<!-- mine --><body")
    Path("b.html").write_text("mine")
    for path, why in (("a.html", "has been changed"), ("b.html", "is not a report")):
        refused(lambda path=path: cli("report", "--html", path), path, why)


ADDITIONS = {
    "the column 'why'": lambda book: book.active.cell(1, 9, "why"),
    "another sheet": lambda book: book.create_sheet("Mine"),
    "a comment": lambda book: setattr(book.active["D3"], "comment", Comment("Odd.", "ops")),
    "an edit of 'text' in row 3": lambda book: book.active.cell(3, 4, "split b, see the invoice"),
    "row 4, which names no case": lambda book: book.active.cell(4, 3, "Ask finance."),
}


@pytest.mark.parametrize("addition", ADDITIONS)
def test_what_was_added_to_the_answer_sheet_is_kept_and_its_answers_are_stored(cli, addition):
    more = ("--answers", "a.xlsx", "--name", "r")
    run(cli, ROWS, *more)
    book = openpyxl.load_workbook("a.xlsx")
    book.active["B2"] = "deny"
    ADDITIONS[addition](book)
    book.save("a.xlsx")
    refused(lambda: run(cli, None, *more), "a.xlsx", addition)
    Path("a.xlsx").rename("mine.xlsx")
    assert run(cli, None, *more, "--json").json["resolved"] == 1


def test_a_note_stays_in_the_sheet_until_it_is_stored(cli):
    more = ("--answers", "a.csv", "--name", "r")
    run(cli, ROWS, *more)
    edit("a.csv", "r:2,,", "r:2,,Ask finance.")
    run(cli, None, *more)
    assert column("note", "a.csv") == ["Ask finance.", ""]
    cli("cancel", "r:2")
    assert "a note on case 'r:2'" in " ".join(run(cli, None, *more).err.split())
    assert column("note", "a.csv") == ["Ask finance.", ""]


def test_the_sheet_gives_a_task_s_guidelines_once_and_its_meanings(cli, config):
    task = (
        '[[tasks]]\nname = "t"\nguidelines = "Be fair."\noptions = { approve = "Pay.", deny = "Do not." }\n'
    )
    config.write_text(config.read_text() + task)
    Path("rows.csv").write_text(ROWS)
    for _ in range(2):
        assert cli("run", "rows.csv", "--task", "t", "--output", "out.csv", "--answers", "a.csv").code == 0
    assert column("guidelines", "a.csv") == ["Be fair.", ""]
    assert column("meanings", "a.csv") == ["approve: Pay.\ndeny: Do not."] * 2


@pytest.mark.parametrize("more", [["--dry-run"], []])
def test_a_rule_s_missing_field_is_reported(cli, config, more):
    config.write_text(config.read_text() + '[[rules]]\nfield = "data.amount"\nover = 500\n')
    said = " ".join(run(cli, "text,Amount (USD)\nfine,9000\n", *more).err.split())
    assert "cannot be checked on 1 of 1 rows" in said and "data.amount" in said
    assert more or column("status") == ["review"]


def test_erase_names_the_other_cases_with_the_same_text(cli, ask):
    ask("fine", "live")
    run(cli, ROWS, "--name", "r")
    assert "not erased: live" in cli("erase", "r:1", "--yes").err


@pytest.fixture
def released(cli, tmp_path):
    """Start one of the runs that released/make.py began."""
    with tarfile.open(Path(__file__).parent / "released" / "runs-0001.tar.xz") as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    more = {
        "named": ["named-out.csv", "--ignore", "truth", "--answers", "answers.csv"],
        "plain": ["plain-out.xlsx"],
    }
    return lambda name: cli(
        "run", f"{name}.csv", "--options", "approve,deny", "--name", name, "--json", "--output", *more[name]
    )


def test_a_run_from_the_first_release_goes_on_with_its_files_and_asks_no_agent(released):
    edit("answers.csv", "named~2:3,,", "named~2:3,approve,")
    for _ in range(2):
        assert released("named").json["max_cost"] == 3
        assert column("decision", "named-out.csv") == ["approve", "deny", "approve", "deny", ""]
    assert not Path("calls").exists()


@pytest.mark.parametrize("sort", [False, True])
def test_a_row_without_an_id_that_the_first_release_erased_stays_erased(released, sort):
    header, *rows = Path("plain.csv").read_text().splitlines()
    for order in (rows[::-1] if sort else rows, sorted(rows), [*rows, "new,5"]):
        assert not Path("calls").exists()
        Path("plain.csv").write_text("\n".join([header, *order]))
        assert released("plain").code == 0
        erased = [status == "erased" for status in column("status", "plain-out.xlsx")]
        assert erased == ["Zabrowski" in row for row in order]
    assert not any(b"Zabrowski" in path.read_bytes() for path in Path().glob("decisions.db*"))


@pytest.mark.parametrize(
    ("old", "new"), [("approve,decided", "deny,decided"), ("a,,review", "a,deny,review"), ("fine", "my note")]
)
def test_an_output_from_the_first_release_that_was_edited_is_not_overwritten(released, old, new):
    edit("named-out.csv", old, new)
    refused(lambda: released("named"), "named-out.csv", "left as it is")


TASK = '[[tasks]]\nname = "t"\nguidelines = "Be fair."\noptions = { approve = "Pay.", deny = "Do not." }\n'


def run_task(cli, answers="a.csv"):
    return cli("run", "rows.csv", "--task", "t", "--output", "out.csv", "--answers", answers)


@pytest.mark.parametrize(("old", "name"), [("Be fair.", "guidelines"), ("Pay.", "meanings")])
def test_an_edit_of_the_task_s_words_in_the_sheet_is_not_overwritten(cli, config, old, name):
    config.write_text(config.read_text() + TASK)
    Path("rows.csv").write_text(ROWS)
    run_task(cli)
    edit("a.csv", old, "Ask me first.")
    refused(lambda: run_task(cli), "a.csv", f"an edit of {name!r} in row 2")


def test_words_that_were_changed_in_the_config_replace_those_in_the_sheet(cli, config):
    config.write_text(config.read_text() + TASK)
    Path("rows.csv").write_text(ROWS)
    run_task(cli)
    edit(config, "Be fair.", "Be kind.")
    edit("a.csv", ":2,,", ":2,deny,")
    assert run_task(cli).code == 0
    assert column("guidelines", "a.csv") == ["Be kind."]


def test_a_title_above_the_sheet_s_header_is_kept(cli):
    run(cli, ROWS, "--answers", "a.csv")
    edit("a.csv", "case,", "Due on Friday\r\n\r\ncase,")
    edit("a.csv", ":2,,", ":2,deny,")
    for _ in range(2):
        assert run(cli, None, "--answers", "a.csv").code == 0
    title, gap, header, row = Path("a.csv").read_text("utf-8-sig").splitlines()
    assert (title, gap, header[:5], "split b" in row) == ("Due on Friday", "", "case,", True)

    run(cli, None, "--answers", "a.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    book.active.insert_rows(1)
    book.active["A1"] = "Due on Friday"
    book.save("a.xlsx")
    assert run(cli, None, "--answers", "a.xlsx").code == 0
    page = openpyxl.load_workbook("a.xlsx").active
    assert (page["A1"].value, page["A2"].value, page.freeze_panes) == ("Due on Friday", "case", "A3")
    assert str(page.data_validations.dataValidation[0].sqref) == "B3"
