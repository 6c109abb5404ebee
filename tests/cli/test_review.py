import os
import pty
import select
import subprocess
import sys
import termios
import time
from contextlib import contextmanager

import pytest

from folkmoot import Item
from folkmoot.models import Case
from folkmoot.shortcuts import answer_keys

MENU = "[q] quit"


class Terminal:
    def __init__(self, master):
        self.master, self.unread = master, ""

    def until(self, text):
        while text not in self.unread:
            assert select.select([self.master], [], [], 120)[0], self.unread
            self.unread += os.read(self.master, 4096).decode()
        seen, _, self.unread = self.unread.partition(text)
        return seen

    def press(self, key):
        """Keys typed ahead are dropped, so wait until the command is listening."""
        give_up = time.monotonic() + 120
        while termios.tcgetattr(self.master)[3] & termios.ICANON:
            assert time.monotonic() < give_up
            time.sleep(0.01)
        os.write(self.master, key.encode())

    def reply(self, prompt, line):
        self.until(prompt)
        os.write(self.master, f"{line}\n".encode())


@contextmanager
def reviewing():
    master, slave = pty.openpty()
    command = [sys.executable, "-m", "folkmoot", "review"]
    with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave) as process:
        try:
            yield Terminal(master)
            assert process.wait(120) == 0
        finally:
            process.kill()
            os.close(master)
            os.close(slave)


def test_one_key_a_case(cli, ask, blind):
    for id in "abcde":
        ask("fine", id, "--blind")
    with reviewing() as terminal:
        before = terminal.until(MENU)
        assert "[2] deny" in before and "first reason" not in before
        terminal.press("2")
        assert "first reason" in terminal.until(MENU)
        terminal.press("s")
        terminal.until(MENU)
        terminal.press("n")
        terminal.reply("Note:", "rang them")
        terminal.until(MENU)
        terminal.press("t")
        terminal.reply("Answer:", "Approve")
        terminal.until(MENU)
        cli("resolve", "d", "deny", "--reviewer", "other")
        terminal.press("1")
        assert "already answered 'deny' by other" in terminal.until(MENU)
        terminal.press("q")
        terminal.until("You answered 2; 2 still in review.")
    cases = {case["id"]: case for case in cli("list", "--status", "all", "--json").json}
    assert [cases[id]["decision"] for id in "abcde"] == ["deny", None, "approve", "deny", None]
    assert cases["a"]["answers"][0]["blind"]
    assert cases["c"]["answers"][0]["note"] == "rang them"


def test_without_a_terminal_it_points_to_resolve(cli, config):
    assert "folkmoot resolve" in cli("review").err


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        (["2", "1"], {"2": "2", "1": "1"}),
        (["A", "B"], {"a": "A", "b": "B"}),
        (["y", "n"], {"1": "y", "2": "n"}),
        ([str(n) for n in range(11)], {key: key for key in "023456789"}),
        (["-1", "0", "1"], {"0": "0", "1": "1"}),
        (["0.5", "5", "unsure"], {"5": "5"}),
        (["0 - none", "1 - mild"], {"0": "0 - none", "1": "1 - mild"}),
        (["20", "30"], {}),
    ],
)
def test_keys(options, keys):
    assert answer_keys(Case.model_construct(item=Item("a", "text", options))) == keys
