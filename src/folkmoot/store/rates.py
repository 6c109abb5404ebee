"""One rate limit for each provider, across every process on a database."""

from __future__ import annotations

from hashlib import sha256

from sqlalchemy import and_, case

from folkmoot.store.clock import too_far_ahead
from folkmoot.store.database import Database
from folkmoot.store.schema import rates


def book_call(database: Database, provider: str, per_minute: float) -> float:
    """Take the provider's next free turn, and return the seconds until it comes.

    As in one process, up to a second's worth of calls may go at once.
    """
    gap, now = 60 / per_minute, database.clock()
    # A provider is often named by its URL, which may hold a key.
    first = database.insert(rates).values(
        provider=sha256(provider.encode()).hexdigest(), free_at=now + gap, booked_at=now
    )
    busy = and_(rates.c.free_at > now, ~too_far_ahead(rates.c.booked_at, 1.0, now))
    later = case((busy, rates.c.free_at), else_=now) + gap
    booking = first.on_conflict_do_update(
        index_elements=[rates.c.provider], set_={"free_at": later, "booked_at": now}
    )
    booked: float = database.write_aside(booking.returning(rates.c.free_at - now))[0][0]
    return max(0.0, booked - max(1.0, gap))
