"""Time the report: `python benchmarks/report.py --cases 1000000`, or `--store big.db` for a filled store."""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Awaitable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fill import fill

from folkmoot import Council, Report, Unanimous
from folkmoot.reporting.charts import charts
from folkmoot.reporting.tracker import Tracker


async def timed(work: Awaitable[object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    await work
    return time.perf_counter() - wall, time.process_time() - cpu


def in_words(times: tuple[float, float]) -> str:
    return f"{times[0] * 1e3:.0f} ms ({times[1] * 1e3:.0f} ms of CPU)"


async def any_periods(council: Council, whole: Report) -> list[tuple[float, float]]:
    """The sorted wall times, each with its CPU time, of reports on periods whose ends fall anywhere."""
    first, last, chance, times = whole.periods[0].start, whole.periods[-1].end, random.Random(0), []
    for _ in range(15):
        since, until = sorted(first + (last - first) * chance.random() for _ in range(2))
        times.append(await timed(council.report(since=since, until=until)))
    return sorted(times)


async def warm(store: str) -> None:
    async with Council([], policy=Unanimous(), store=store, recover=False) as council:
        report = await council.report()
        times = [await timed(council.report()) for _ in range(3)]
        periods = await any_periods(council, report)
        _, snapshot = await council.store.load_snapshot(Tracker.key) or (0, b"")
        changes = [c for c in await council.store.changes(0, 20_000) if c.case.status != "pending"]

    def learn() -> None:
        tracker = Tracker()
        for change in changes:
            tracker.observe(change)

    print(f"{report.cases:,} cases")
    print(f"council.report(), warm: {in_words(min(times))}")
    print(f"a random period, the median and the slowest of {len(periods)}:", end=" ")
    print(f"{in_words(periods[len(periods) // 2])} and {in_words(periods[-1])}")
    print(f"charts(report): {min(timeit.repeat(lambda: charts(report), number=1)) * 1e3:.1f} ms")
    each = min(timeit.repeat(learn, timer=time.process_time, number=1)) / len(changes)
    print(f"counting a verdict or an answer: {each * 1e6:.1f} us")
    print(f"the snapshot of the counts: {len(snapshot) / 1e3:,.0f} kB")


def cold(store: str, *options: str) -> None:
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "folkmoot", "report", "--store", store, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    times = time.perf_counter() - wall, sum(os.times()[2:4]) - cpu
    print(f"{' '.join(['folkmoot report', *options[:1]])}, a new process: {in_words(times)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--store")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = given.store or str(Path(folder, "cases.db"))
        if not given.store:
            fill(path, given.cases)
        cold(path)
        cold(path, "--html", str(Path(folder, "report.html")))
        cold(path, "--since", (datetime.now(UTC) - timedelta(days=30)).isoformat())
        asyncio.run(warm(path))
