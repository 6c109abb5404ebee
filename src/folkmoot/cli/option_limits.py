"""--min-recall and --min-precision, for the commands that are given an error budget."""

from collections.abc import Collection, Iterable
from typing import Annotated

import typer

from folkmoot.errors import InputError

MinRecallOption = Annotated[
    list[str] | None,
    typer.Option(
        "--min-recall",
        metavar="OPTION=SHARE",
        help="Of this option's cases, the share not to be decided alone as another. Repeatable.",
    ),
]
MinPrecisionOption = Annotated[
    list[str] | None,
    typer.Option(
        "--min-precision",
        metavar="OPTION=SHARE",
        help="Of the cases decided alone as this option, the share that must be right. Repeatable.",
    ),
]


def read_share(text: str) -> float:
    """A share that is written like 0.05 or 5%. Raises `ValueError` for anything else."""
    text = text.strip()
    return float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)


def read_limits(flag: str, given: Iterable[str] | None, options: Collection[str]) -> dict[str, float]:
    """The share for each option. A limit on an option that no case has would protect nothing."""
    from folkmoot.tables import fold

    limits = {}
    for limit in given or ():
        name, _, share = limit.rpartition("=")
        try:
            value = read_share(share if name else "")
        except ValueError:
            raise InputError(f"{flag} has {limit!r}. Write it like fraud=0.95 or fraud=95%.") from None
        found = [name] if name in options else [option for option in options if fold(option) == fold(name)]
        if len(found) != 1:
            known = ", ".join(map(repr, sorted(options)[:30])) or "none, since the answers are open"
            raise InputError(f"{flag} names {name!r}, which is not an option. The options are {known}.")
        limits[found[0]] = value
    return limits
