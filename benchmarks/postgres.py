"""On PostgreSQL: durable cases a second beside LangGraph, and how workers scale.

The first table is the job of throughput.py, on a council without workers and on LangGraph with its
PostgreSQL checkpointer. In the second, three agents take a second each, and `folkmoot worker` processes
work off a full queue. The script starts its own cluster, with PostgreSQL's default settings.

    python benchmarks/postgres.py
"""

import argparse
import asyncio
import sys
import tempfile
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from throughput import TEXT, compare, folkmoot_job, langgraph_job

from folkmoot import ErrorBudget, Item, WeightedVote
from tests.support.postgres import Cluster
from tests.support.workers import AGENTS, Fleet

WARM_UP = 3


@asynccontextmanager
async def langgraph_on_postgres(url):
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    async with AsyncPostgresSaver.from_conn_string(url) as saver:
        await saver.setup()
        yield langgraph_job(saver)


async def work_off(url, folder, workers, concurrency, seconds):
    """Cases a second, counted from the times of their verdicts."""
    data = {"seconds": dict.fromkeys(AGENTS, 1)}
    count = workers * concurrency * (WARM_UP + seconds + 2)
    with Fleet(folder, url, 'kind = "weighted"') as fleet:
        async with fleet.council() as council:
            await fleet.start(workers, "--concurrency", str(concurrency))
            start = datetime.now(UTC) + timedelta(seconds=WARM_UP)
            items = [Item(str(number), TEXT, ["yes", "no"], data=data) for number in range(count)]
            await asyncio.gather(*map(council.submit, items))
            await asyncio.sleep((start - datetime.now(UTC)).total_seconds() + seconds)
            times = sorted(case.updated_at for case in await council.cases("decided", limit=10_000))
    # Verdicts come in waves, so each is paired with the one a whole number of waves later.
    times = [at for at in times if at >= start]
    wave = workers * concurrency
    apart = (len(times) // wave - 1) * wave
    spans = [(later - at).total_seconds() for at, later in zip(times, times[apart:], strict=False)]
    return apart * len(spans) / sum(spans)


def scale(cluster, concurrency, seconds):
    print(f"\n{'workers':>8}{'in flight':>10}{'cases/s':>10}{'of linear':>10}")
    alone = None
    for workers in (1, 2, 4):
        with tempfile.TemporaryDirectory() as folder:
            rate = asyncio.run(work_off(cluster.new_database(), Path(folder), workers, concurrency, seconds))
        alone = alone or rate
        print(f"{workers:8}{workers * concurrency:10}{rate:10.1f}{rate / workers / alone:10.0%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["council", "workers"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2.5, help="of each round without workers")
    parser.add_argument("--worker-seconds", type=int, default=10)
    parser.add_argument("--concurrency", type=int, default=32, help="of each worker")
    args = parser.parse_args()
    with Cluster() as cluster:
        if args.only != "workers":
            jobs = {
                "LangGraph": lambda _: langgraph_on_postgres(cluster.new_database()),
                "folkmoot, WeightedVote": lambda _: folkmoot_job(cluster.new_database(), WeightedVote()),
                "folkmoot, ErrorBudget": lambda _: folkmoot_job(
                    cluster.new_database(), ErrorBudget(0.05, learn_text=False)
                ),
            }
            compare(jobs, args.rounds, args.seconds)
        if args.only != "council":
            scale(cluster, args.concurrency, args.worker_seconds)


if __name__ == "__main__":
    main()
