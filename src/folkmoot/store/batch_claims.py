"""Claim many cases in one transaction, for a pass over the backlog."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import Connection, delete

from folkmoot.store.claims import _ANSWERED, Claims, _lasting
from folkmoot.store.schema import claims


class BatchClaims(Claims):
    async def take_free(self, case_ids: Sequence[str], claimant: str, seconds: float) -> set[str]:
        """Claim those of these cases that nobody has claimed, and return their ids."""
        row = {"reviewer": claimant, "stage": "open", "decision": "", "note": ""}
        row |= _lasting(self._database, seconds)
        lapsed = delete(claims).where(claims.c.case_id.in_(case_ids), ~_ANSWERED, self._seconds_left() <= 0)
        insert = self._database.insert(claims).values([{"case_id": id, **row} for id in case_ids])

        def take(db: Connection) -> set[str]:
            db.execute(lapsed)
            return set(db.scalars(insert.on_conflict_do_nothing().returning(claims.c.case_id)))

        return await self._database.write(take, sync=False)

    async def release_all(self, claimant: str) -> None:
        dropped = delete(claims).filter_by(reviewer=claimant, stage="open")
        await self._database.write(lambda db: db.execute(dropped).close(), sync=False)
