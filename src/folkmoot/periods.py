"""A period of time, as people give it to a report or a sample."""

from __future__ import annotations

from datetime import UTC, date, datetime, time, timedelta

from folkmoot.errors import InputError

Moment = datetime | date | str | None


def read_period(since: Moment, until: Moment) -> tuple[datetime | None, datetime | None]:
    """The period's start, which it includes, and its end, which it does not. Both are in UTC.

    A time without a zone is in UTC. A date stands for its whole day, so `until` a date includes that day.
    """
    start, end = _read("since", since, days_on=0), _read("until", until, days_on=1)
    if start and end and start >= end:
        raise InputError(f"The period is empty: since ({since}) must come before until ({until}).")
    return start, end


def _read(name: str, moment: Moment, *, days_on: int) -> datetime | None:
    if moment is None:
        return None
    try:
        given = _parse(moment.strip()) if isinstance(moment, str) else moment
        if not isinstance(given, datetime):
            return datetime.combine(given + timedelta(days_on), time(), UTC)
        return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f"{name} must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00+01:00; "
            f"got {moment!r}."
        ) from None


def _parse(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(text)
