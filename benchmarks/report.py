"""Time the report: `python benchmarks/report.py --cases 1000000`, or `--store big.db` for a filled store."""

import argparse
import asyncio
import random
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from fill import fill

from folkmoot import Council, Report, Unanimous
from folkmoot.reporting.charts import charts
from folkmoot.reporting.tracker import Tracker


async def any_periods(council: Council, whole: Report) -> list[float]:
    """The sorted times of reports on periods whose ends fall anywhere."""
    first, last, chance, times = whole.periods[0].start, whole.periods[-1].end, random.Random(0), []
    for _ in range(15):
        since, until = sorted(first + (last - first) * chance.random() for _ in range(2))
        began = time.process_time()
        await council.report(since=since, until=until)
        times.append(time.process_time() - began)
    return sorted(times)


async def warm(store: str) -> None:
    async with Council([], policy=Unanimous(), store=store, recover=False) as council:
        report = await council.report()
        times = []
        for _ in range(3):
            began = time.process_time()
            await council.report()
            times.append(time.process_time() - began)
        periods = await any_periods(council, report)
        changes = [c for c in await council.store.changes(0, 20_000) if c.case.status != "pending"]

    def learn() -> None:
        tracker = Tracker()
        for change in changes:
            tracker.observe(change)

    print(f"{report.cases:,} cases")
    print(f"council.report(), warm: {min(times) * 1e3:.1f} ms of CPU")
    print(f"a random period, the median and the slowest of {len(periods)}:", end=" ")
    print(f"{periods[len(periods) // 2]:.2f} s and {periods[-1]:.2f} s of CPU")
    print(f"charts(report): {min(timeit.repeat(lambda: charts(report), number=1)) * 1e3:.1f} ms")
    each = min(timeit.repeat(learn, timer=time.process_time, number=1)) / len(changes)
    print(f"counting a verdict or an answer: {each * 1e6:.1f} us")


def cold(store: str, *options: str) -> None:
    began = time.perf_counter()
    command = [sys.executable, "-m", "folkmoot", "report", "--store", store, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(
        f"{' '.join(['folkmoot report', *options[:1]])}, a new process: {time.perf_counter() - began:.2f} s"
    )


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
        asyncio.run(warm(path))
