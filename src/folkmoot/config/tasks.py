"""A [[tasks]] table: a task, with its guidelines inline or in a file, and perhaps a policy of its own."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from folkmoot.errors import InputError
from folkmoot.models import MAX_TEXT
from folkmoot.tasks import Task
from folkmoot.text_files import read_text


def build_task(
    name: str,
    *,
    folder: Path,
    options: Any = None,
    guidelines: str = "",
    guidelines_file: str | None = None,
    ordered: bool = False,
    policy: Any = None,
) -> Task:
    """`policy` is the checked table that builds it. Whole numbers may stand for the options of a scale."""
    if guidelines_file is not None:
        if guidelines:
            raise InputError("it has both guidelines and guidelines_file. Keep one.")
        guidelines = _read(folder / Path(guidelines_file).expanduser())
    if isinstance(options, list):
        options = [str(option) if type(option) is int else option for option in options]
    elif not isinstance(options, dict | None):
        raise InputError('options must be a list, such as ["approve", "deny"], or a table of their meanings.')
    # Line ends and blank margins differ between editors, and must not change the version of the votes.
    guidelines = guidelines.replace("\r\n", "\n").strip()
    return Task(
        name, options=options, guidelines=guidelines, ordered=ordered, policy=policy and policy.build()
    )


def _read(path: Path) -> str:
    text = read_text(path, MAX_TEXT)
    if len(text) > MAX_TEXT:
        raise InputError(f"{path} is over {MAX_TEXT:,} characters. Shorten the guidelines.")
    return text
