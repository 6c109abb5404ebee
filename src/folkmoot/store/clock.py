"""Stored deadlines that cannot be left far in the future by a clock that was ahead.

A deadline is written as the time plus a term, so it is never more than that term away. One that is further
off was written while the clock was ahead, and waiting for it could stall work for hours. It counts as
passed. The limit is two terms, which leaves room for clocks that differ a little.
"""

from __future__ import annotations

from sqlalchemy import ColumnElement, and_

Seconds = ColumnElement[float] | float


def too_far_ahead(deadline: ColumnElement[float], term: Seconds, now: Seconds) -> ColumnElement[bool]:
    return deadline > now + 2 * term


def unexpired(deadline: ColumnElement[float], term: Seconds, now: Seconds) -> ColumnElement[bool]:
    return and_(deadline > now, ~too_far_ahead(deadline, term, now))
