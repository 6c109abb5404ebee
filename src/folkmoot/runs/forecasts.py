"""The error that a run last forecast for its decisions, kept so that the report gives the same figure.

It comes from the run's plan, which sees all of its rows at once, so no single event holds it.
"""

from __future__ import annotations

from typing import TypedDict

import orjson

from folkmoot.store.protocol import Store


class RunForecast(TypedDict, total=False):
    forecast: float | None
    forecast_bound: float | None


async def save(store: Store, run: str, error: float | None, bound: float | None) -> None:
    state = orjson.dumps(RunForecast(forecast=error, forecast_bound=bound), option=orjson.OPT_SERIALIZE_NUMPY)
    await store.save_snapshot(f"run-forecast/{run}", await store.last_seq(), state)


async def load(store: Store, run: str) -> RunForecast:
    saved = await store.load_snapshot(f"run-forecast/{run}")
    forecast: RunForecast = orjson.loads(saved[1]) if saved else {}
    return forecast
