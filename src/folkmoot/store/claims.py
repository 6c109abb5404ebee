"""Who is working on which review, and the answers that can still be undone.

A claim moves through these stages, each step in one transaction:

    open -> delayed (answered; undo goes back) -> sealed (past undoing) -> done (kept to tell its holder)
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, delete, select, update

from folkmoot.errors import ConflictError
from folkmoot.store.clock import too_far_ahead
from folkmoot.store.database import Database
from folkmoot.store.schema import cases, claims

Stage = Literal["open", "delayed", "sealed", "done"]

# How long a reviewer is told that an answer was not recorded.
LOSS_SECONDS = 24 * 3600

_ANSWERED = claims.c.stage.in_(["delayed", "sealed"])


class Claim(NamedTuple):
    """`seconds` is what is left of this stage. `blind` says that the answer was given without the votes."""

    case_id: str
    reviewer: str
    stage: Stage
    seconds: float
    decision: str = ""
    note: str = ""
    blind: bool = False

    @property
    def answered(self) -> bool:
        return self.stage in ("delayed", "sealed")

    @property
    def binding(self) -> bool:
        """Whether it keeps others off the case. An answer does so until it has been recorded."""
        return self.answered or (self.stage == "open" and self.seconds > 0)

    def bars(self, reviewer: str) -> bool:
        return self.answered or (self.binding and self.reviewer != reviewer)

    def repeats(self, other: Claim) -> bool:
        return (self.reviewer, self.decision, self.note) == (other.reviewer, other.decision, other.note)

    def admit(self, reviewer: str) -> None:
        if self.answered:
            raise ConflictError(f"{self.reviewer} has just answered case {self.case_id!r}.")
        if self.bars(reviewer):
            raise ConflictError(
                f"{self.reviewer} is working on case {self.case_id!r}. Take another, or ask an admin."
            )


def erase_claim(db: Connection, database: Database, case_id: str) -> None:
    """Remove the text of an erased case's claim. An answer leaves a notice, so that its author is told."""
    notice = {"stage": "done", "decision": "", "note": "", **_lasting(database, LOSS_SECONDS)}
    db.execute(update(claims).where(claims.c.case_id == case_id, _ANSWERED).values(notice))
    db.execute(delete(claims).filter_by(case_id=case_id, stage="open"))


def release_all(db: Connection, reviewer: str) -> None:
    """Free every case that this person has open. Their answers still take effect."""
    db.execute(delete(claims).filter_by(reviewer=reviewer, stage="open"))


def _lasting(database: Database, seconds: float) -> dict[str, Any]:
    return {"until": database.clock() + seconds, "term": seconds}


class Claims:
    """Times are on the database's clock, which all the service's processes share."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, case_id: str) -> Claim | None:
        return await self._database.look_up(lambda db: self._get(db, case_id))

    async def all(self) -> list[Claim]:
        """There are about as many as there are people at work."""
        query = select(*self._columns()).order_by(claims.c.until)
        return [Claim(*row) for row in await self._database.look_up(lambda db: db.execute(query).all())]

    async def take(self, claim: Claim, revision: int) -> bool:
        """Store or renew a claim. False if the case has changed; raises if another is in the way."""

        def take(db: Connection) -> bool:
            # Checked here, so that no note can be stored after its case's erasure.
            if not db.execute(select(cases.c.id).filter_by(id=claim.case_id, revision=revision)).first():
                return False
            row = claim._asdict()
            row |= _lasting(self._database, row.pop("seconds"))
            if found := self._get(db, claim.case_id):
                if found.answered and claim.answered and found.repeats(claim):
                    return True
                found.admit(claim.reviewer)
                if found.binding and not claim.answered:
                    row["note"] = found.note
                db.execute(delete(claims).filter_by(case_id=claim.case_id))
            db.execute(claims.insert().values(row))
            return True

        return await self._database.write(take, sync=claim.answered)

    async def take_free(self, case_ids: Sequence[str], claimant: str, seconds: float) -> set[str]:
        """Claim, in one transaction, those of these cases that nobody has claimed, and return their ids."""
        row = {"reviewer": claimant, "stage": "open", "decision": "", "note": ""}
        row |= _lasting(self._database, seconds)
        lapsed = delete(claims).where(claims.c.case_id.in_(case_ids), ~_ANSWERED, self._seconds_left() <= 0)
        insert = self._database.insert(claims).values([{"case_id": id, **row} for id in case_ids])

        def take(db: Connection) -> set[str]:
            db.execute(lapsed)
            return set(db.scalars(insert.on_conflict_do_nothing().returning(claims.c.case_id)))

        return await self._database.write(take, sync=False)

    async def release_all(self, claimant: str) -> None:
        await self._database.write(lambda db: release_all(db, claimant), sync=False)

    async def release(self, case_id: str, reviewer: str | None) -> None:
        """Drop this reviewer's claim, or with None anyone's. An answer is never dropped."""
        dropped = delete(claims).where(claims.c.case_id == case_id, ~_ANSWERED)
        if reviewer is not None:
            dropped = dropped.filter_by(reviewer=reviewer)
        await self._database.write(lambda db: db.execute(dropped).close(), sync=False)

    async def reopen(self, case_id: str, reviewer: str, seconds: float) -> bool:
        """Take back a delayed answer, keeping its note. It can be repeated. False if it is too late."""
        own = update(claims).filter_by(case_id=case_id, reviewer=reviewer)
        undone = own.where(claims.c.stage.in_(["delayed", "open"])).values(stage="open", decision="")
        return bool(await self._changed(undone.values(_lasting(self._database, seconds))))

    async def seal(self, within: float) -> list[Claim]:
        """The answers due within these seconds, now past undoing, and any that a dead process had sealed."""
        due = update(claims).where(_ANSWERED, self._seconds_left() <= within)
        return await self._changed(due.values(stage="sealed"))

    async def finish(self, kept_for: Sequence[tuple[str, float]]) -> None:
        """Mark these cases' answers as done, to be kept for some seconds, and forget what has lapsed."""

        def finish(db: Connection) -> None:
            for case_id, seconds in kept_for:
                sealed = update(claims).filter_by(case_id=case_id, stage="sealed")
                done = sealed.values(stage="done", decision="", note="")
                db.execute(done.values(_lasting(self._database, seconds)))
            db.execute(delete(claims).where(~_ANSWERED, self._seconds_left() <= 0))

        await self._database.write(finish, sync=False)

    def _seconds_left(self) -> ColumnElement[float]:
        now = self._database.clock()
        return case((too_far_ahead(claims.c.until, claims.c.term, now), 0.0), else_=claims.c.until - now)

    def _columns(self) -> list[Any]:
        return [self._seconds_left() if name == "seconds" else claims.c[name] for name in Claim._fields]

    def _get(self, db: Connection, case_id: str) -> Claim | None:
        row = db.execute(select(*self._columns()).where(claims.c.case_id == case_id)).first()
        return Claim(*row) if row else None

    async def _changed(self, statement: Any) -> list[Claim]:
        returning = statement.returning(*self._columns())
        return [Claim(*row) for row in await self._database.write(lambda db: db.execute(returning).all())]
