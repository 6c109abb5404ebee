"""A list of options as people type it, after `--options` or in a cell."""

import ast
import json
import re
import warnings

from folkmoot.errors import InputError
from folkmoot.tables.jsonl import as_text

_QUOTED = r"""  "(?:[^"]|"")*" | '[^']*' | \u201c[^\u201d]*\u201d | \u2018[^\u2019]*\u2019  """
_ONE_QUOTED = re.compile(_QUOTED, re.VERBOSE)
# An option in quotes, or else all up to the next separator. The first pattern stops at either separator.
_OPTION = {
    separators: re.compile(rf"\s*+({_QUOTED} | [^{separators}]*+) \s*+ ([{separators}] | \Z)", re.VERBOSE)
    for separators in (",|", ",", "|")
}
_FORMS = """Write them like approve,deny, or as a JSON list such as ["Oil, gas", "Retail"]."""
# Far more than any list of options, and little enough to parse at once.
_LONGEST = 2_100_000


def parse_options(written: object, subject: str) -> list[str] | dict[str, str] | None:
    """The options in a list, a mapping to their meanings or text; None if there are none.

    `subject` names them in an error. Text is a list or mapping in JSON or Python, or else options between
    bars or, if it has none, between commas. An option that holds a separator goes in quotes.
    """
    if isinstance(written, str):
        if len(written) > _LONGEST:
            raise InputError(f"{subject} is over {_LONGEST:,} characters. Give fewer or shorter options.")
        text = written.strip()
        written = _literal(text, subject) if text.startswith(("[", "{")) else _split(text, subject)
    options: list[str] | dict[str, str]
    if isinstance(written, dict):
        options = {_word(option, subject): _word(meaning, subject) for option, meaning in written.items()}
    else:
        listed = written if isinstance(written, list) else [written]
        options = [word for option in listed if (word := _word(option, subject))]
    if len(options) == 1:
        raise InputError(f"{subject} needs two or more answers. {_FORMS}")
    return options or None


def _word(value: object, subject: str) -> str:
    if not isinstance(value, str | int | float | None):
        raise InputError(f"{subject} is not a plain list of answers. {_FORMS}")
    return as_text(value).strip()


def _literal(text: str, subject: str) -> object:
    try:
        # Numbers keep their spelling, since 3.10 is another option than 3.1.
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)  # pandas saves a list as ['a', 'b']
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(f"{subject} starts like a JSON list but is not one. {_FORMS}") from None


def _split(text: str, subject: str) -> list[str]:
    separator = "|" if any(after == "|" for _, after in _OPTION[",|"].findall(text)) else ","
    options = []
    for option, _ in _OPTION[separator].findall(text):
        if _ONE_QUOTED.fullmatch(option):
            option = option[1:-1].replace('""', '"')
        elif _is_cut(option.strip()):
            raise InputError(
                f"{subject} has {option[:40]!r}, which opens a quote or a bracket and does not close it. "
                "Put an option that holds a comma or a bar in double quotes."
            )
        options.append(option)
    return options


def _is_cut(option: str) -> bool:
    """Whether this looks like the first half of an option, as "Other (tax" is of "Other (tax, fees)"."""
    opened = option.rfind("(", 0, -1) > option.rfind(")")  # one at the very end is a face, as in :(
    return opened or (option.startswith('"') and option.count('"') % 2 == 1)
