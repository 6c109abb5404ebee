"""A run's figures in words, for the terminal and for a notebook."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from html import escape
from typing import Any, NamedTuple

_REFRESH_SECONDS = 0.5
_NUMBER = "text-align:right;padding:0 0.6em"


class Progress(NamedTuple):
    """`heard` counts the rows of this start, and `done` those of all. `paused` says what it waits for."""

    done: int
    heard: int
    cost: float
    paused: str | None


def rows_in_words(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def usd(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"


def counts_as_html(title: str, counts: Mapping[str, int], remarks: Iterable[str]) -> str:
    """A table with a bar for each count. It needs no script or style sheet, which notebooks may strip."""
    total = sum(counts.values()) or 1
    rows = "".join(
        f'<tr><td style="text-align:left">{escape(label)}</td><td style="{_NUMBER}">{count:,}</td>'
        f'<td style="{_NUMBER}">{count / total:.0%}</td><td style="width:12em">'
        f'<div style="background:#4477aa;height:0.8em;width:{count / total:.1%}"></div></td></tr>'
        for label, count in counts.items()
        if count
    )
    said = "".join(f"<p>{escape(remark)}</p>" for remark in remarks)
    return f"<div><p><b>{escape(title)}</b></p><table>{rows}</table>{said}</div>"


@asynccontextmanager
async def notebook_progress(
    progress: Callable[[], Awaitable[Progress]], rows: int | None
) -> AsyncIterator[None]:
    """Keep a progress bar up to date below the cell. Outside a notebook, this does nothing."""
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        yield
        return
    handle = ipython.display.display(_bar(Progress(0, 0, 0.0, None), rows), raw=True, display_id=True)

    async def follow() -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            handle.update(_bar(await progress(), rows), raw=True)

    follower, ending = asyncio.create_task(follow()), " Stopped. All votes so far are kept."
    try:
        yield
        ending = ""
    finally:
        follower.cancel()
        handle.update(_bar(await progress(), rows, ending), raw=True)


def _bar(now: Progress, rows: int | None, ending: str = "") -> dict[str, Any]:
    count = rows_in_words(now.done) if rows is None else f"{now.done:,} of {rows_in_words(rows)}"
    text = f"Votes for {count}, {usd(now.cost)}.{f' Paused: {now.paused}' if now.paused else ''}{ending}"
    bar = f'<progress value="{now.done}" max="{rows}"></progress> ' if rows else ""
    return {"text/plain": text, "text/html": bar + escape(text)}
