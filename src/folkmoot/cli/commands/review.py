"""`folkmoot review`."""

import sys
from typing import TYPE_CHECKING

import typer

from folkmoot.cli.command import CategoryFilter, ReviewerOption, TaskFilter, add_command, person
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.prompts import read_key, read_line
from folkmoot.cli.terminal import complain, excerpt, say
from folkmoot.cli.views import show_case, show_status, show_votes, show_words, task_words
from folkmoot.errors import ConflictError, InputError

if TYPE_CHECKING:
    from folkmoot.models import Case

_ACTIONS = {"t": "type an answer", "n": "note", "s": "skip", "q": "quit"}


class _Quit(Exception):
    pass


def register(app: typer.Typer) -> None:
    add_command(app, review)


async def review(
    place: Place, task: TaskFilter = None, category: CategoryFilter = None, reviewer: ReviewerOption = None
) -> None:
    """Answer the queue, with one key for each case.

    Each answer is stored at once. To change one, use `folkmoot correct`.
    """
    if not sys.stdin.isatty():
        raise InputError("review needs a terminal. In a script, use `folkmoot resolve ID DECISION`.")
    name = person(reviewer)
    answered, last = 0, None
    shown: list[tuple[str, str]] = []
    async with place.records() as council:
        # One case at a time, so that what others answer in the meantime is not shown.
        while waiting := await council.queue(
            task=task, category=category, reviewer=name, after=last, limit=1
        ):
            case = waiting[0]
            last = case.id
            words = task_words(council.tasks, case.item)
            show_words([part for part in words if part not in shown])  # a long text would bury each case
            shown = words
            show_case(case)
            try:
                if answer := _ask_person(case, words):
                    resolved = await council.resolve(case.id, answer[0], reviewer=name, note=answer[1])
                    answered += 1
                    show_status(resolved)
                    if case.hidden:
                        show_votes(resolved)
            except (ConflictError, InputError) as error:
                complain(error)
            except _Quit:
                break
            say()
        say(f"You answered {answered:,}; {await council.count('review'):,} still in review.")


def _ask_person(case: "Case", words: list[tuple[str, str]]) -> tuple[str, str] | None:
    """The decision and its note, or None to skip."""
    from folkmoot.shortcuts import answer_keys, typing_keys

    answers, starts_number = answer_keys(case), set(typing_keys(case))
    menu = {**answers, **({"?": "guidelines"} if words else {}), **_ACTIONS}
    note = ""
    while True:
        say("  ".join(f"[{key}] {excerpt(label)}" for key, label in menu.items()), bold=True)
        key = read_key({*menu, *starts_number})
        if key in answers:
            return answers[key], note
        if key == "q":
            raise _Quit
        if key == "s":
            return None
        if key == "?":
            show_words(words)
        elif key == "n":
            note = read_line("Note")
        elif typed := read_line("Answer", start=key if key in starts_number else ""):
            if case.item.match(typed) is not None:
                return typed, note
            say(f"{typed!r} is not one of the options.")
