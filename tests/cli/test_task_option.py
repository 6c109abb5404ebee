"""Tasks in the config, and `--task`."""

import pytest

from folkmoot import ConfigError, Quorum
from folkmoot.config import load_config
from tests.cli.test_review import MENU, reviewing

TASKS = """
[[tasks]]
name = "refund"
guidelines_file = "refund.md"
options = { approve = "Pay it back.", deny = "Keep the money." }
[[tasks]]
name = "lenient"
options = ["approve", "deny"]
policy = { kind = "quorum", n = 1 }
"""


@pytest.fixture
def tasks(config):
    config.write_text("seed = 1\n" + config.read_text() + TASKS)
    config.with_name("refund.md").write_text("Be fair.\nBe quick \x1b[2J.\n")


def task_from(tmp_path, table):
    (tmp_path / "folkmoot.toml").write_text(f'[[tasks]]\nname = "t"\n{table}')
    return load_config(tmp_path / "folkmoot.toml").tasks()["t"]


def test_a_scale_with_its_own_policy(tmp_path):
    task = task_from(tmp_path, 'options = [1, 2, 3]\nordered = true\n[tasks.policy]\nkind = "quorum"\nn = 2')
    assert (task.options, task.ordered, type(task.policy)) == (("1", "2", "3"), True, Quorum)


@pytest.mark.parametrize("saved", [b"One.\nTwo.", b"\xef\xbb\xbfOne.\r\nTwo.\r\n", b"\nOne.\rTwo.\n\n"])
def test_guidelines_are_the_same_however_their_file_was_saved(tmp_path, saved):
    (tmp_path / "g.md").write_bytes(saved)
    assert task_from(tmp_path, 'guidelines_file = "g.md"') == task_from(
        tmp_path, 'guidelines = "One.\\nTwo."'
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('guidelines_file = "none.md"', "none.md cannot be read"),
        ('guidelines_file = "utf16.md"', "not UTF-8"),
        ('guidelines_file = "empty.md"', "is empty"),
        ('guidelines = "a"\nguidelines_file = "empty.md"', "Keep one"),
        ('guideline = "a"', "Did you mean 'guidelines'"),
        ('options = "a,b"', "must be a list"),
        ('options = ["a"]', "at least 2"),
        ('options = { a = 1, b = "B" }', "string"),
        ("ordered = true", "no options"),
        ('policy = "quorum"', "a table"),
        ('policy = { kind = "quorum" }', "policy: the key 'n' is missing"),
    ],
)
def test_a_faulty_task_is_named_with_its_cause(tmp_path, table, message):
    (tmp_path / "utf16.md").write_text("Be fair.", encoding="utf-16")
    (tmp_path / "empty.md").write_text("\n")
    with pytest.raises(ConfigError, match=f"task 't'.*{message}"):
        task_from(tmp_path, table)


def test_init_writes_a_task(cli):
    cli("init")
    (task,) = load_config().tasks().values()
    assert task.guidelines and [*task.meanings] == ["approve", "deny"]


def test_ask_list_show_report_and_trust_by_task(cli, tasks):
    assert cli("ask", "split", "--task", "refund", "--id", "r", "--category", "Big").code == 3
    assert cli("ask", "fine", "--task", "lenient", "--json").json["verdict"]["policy"] == "quorum"
    for command in (("ask", "fine"), ("check",), ("list",), ("report",), ("trust",)):
        result = cli(*command, "--task", "refunds")
        assert result.code == 2 and "Choose from: refund, lenient" in result.err
    assert [case["id"] for case in cli("list", "--status", "all", "--task", "refund", "--json").json] == ["r"]
    shown = cli("show", "r").out
    assert "| Be quick \\x1b[2J." in shown and "| deny: Keep the money." in shown
    cli("resolve", "r", "deny")
    assert cli("report", "--task", "refund", "--json").json["cases"] == 1
    assert "refund: Big" in cli("report").out
    assert len(cli("trust", "--task", "refund", "--category", "big", "--json").json) == 2
    assert cli("trust", "--task", "lenient", "--json").json == []


def test_check_tries_an_agent_that_is_limited_to_a_task(cli, config, tasks):
    config.write_text(config.read_text().replace('name = "second"', 'name = "second"\ntasks = ["refund"]'))
    for more in ((), ("--task", "refund"), ("--task", "lenient")):
        assert "2 of 2 agents answered" in cli("check", *more).out


def test_deliberate_reads_the_options_of_a_task(cli, tasks, tmp_path):
    (tmp_path / "a.csv").write_text("author,text\nana,I would approve.\nbo,I would deny.\n")
    by_task = cli("deliberate", "a.csv", "--task", "refund", "--json")
    assert by_task.code == 0 and by_task == cli("deliberate", "a.csv", "--options", "approve,deny", "--json")


def test_review_shows_the_words_once_and_again_on_request(cli, tasks):
    for id in "ab":
        cli("ask", "split", "--task", "refund", "--id", id)
    with reviewing() as terminal:
        first = terminal.until(MENU)
        assert "Be fair." in first and "approve: Pay it back." in first
        terminal.press("1")
        assert "Be fair." not in terminal.until(MENU)
        terminal.press("?")
        assert "Be fair." in terminal.until(MENU)
        terminal.press("q")
