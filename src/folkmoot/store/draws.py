"""A measuring run's goal, and its rounds. A round is stored whole before any of its rows is queued."""

from __future__ import annotations

from typing import NamedTuple

import orjson
from sqlalchemy import select

from folkmoot.store.database import Database
from folkmoot.store.schema import run_draws, run_goals


class Draw(NamedTuple):
    """The rows that could have been drawn, and the chance of each that was. Rows go by `Entry.identity`."""

    frame: list[str]
    chances: dict[str, float]


async def goal_of(database: Database, run: str) -> str | None:
    query = select(run_goals.c.goal).filter_by(run=run)
    goal: str | None = await database.read(lambda connection: connection.scalar(query))
    return goal


async def set_goal(database: Database, run: str, goal: str) -> None:
    insert = database.insert(run_goals).values(run=run, goal=goal)
    upsert = insert.on_conflict_do_update(index_elements=[run_goals.c.run], set_={"goal": goal})
    await database.write(lambda connection: connection.execute(upsert).close())


async def draws_of(database: Database, run: str) -> list[Draw]:
    query = select(run_draws.c.frame, run_draws.c.chances).filter_by(run=run).order_by(run_draws.c.round)
    found = await database.read(lambda connection: connection.execute(query).all())
    return [Draw(*map(orjson.loads, row)) for row in found]


async def add_draw(database: Database, run: str, round: int, draw: Draw) -> None:
    """If another process has stored this round first, its draw stands."""
    columns = {name: orjson.dumps(value).decode() for name, value in draw._asdict().items()}
    insert = database.insert(run_draws).values(run=run, round=round, **columns).on_conflict_do_nothing()
    await database.write(lambda connection: connection.execute(insert).close())
