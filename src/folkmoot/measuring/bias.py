"""The agents' position bias over a run's rows."""

from __future__ import annotations

from collections.abc import Sequence

from folkmoot.models import Ballot
from folkmoot.policies.position_bias import PositionBias, position_bias
from folkmoot.runs.recognition import PAGE
from folkmoot.store.sql import SqlStore

# A run whose first rows compare no answers is not read any further.
_FIRST_ROWS = 20


async def bias_in_run(store: SqlStore, ids: Sequence[str]) -> tuple[PositionBias, ...]:
    ballots = await _with_order(store, ids[:_FIRST_ROWS])
    for start in range(_FIRST_ROWS, len(ids) if ballots else 0, PAGE):
        ballots += await _with_order(store, ids[start : start + PAGE])
    return position_bias(ballots)


async def _with_order(store: SqlStore, ids: Sequence[str]) -> list[Ballot]:
    cases = await store.get_many(ids)
    return [ballot for case in cases.values() for ballot in case.ballots if ballot.order]
