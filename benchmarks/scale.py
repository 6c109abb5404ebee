"""Each way in, on a large store and on an empty one, in turns.

    python benchmarks/fill.py big.db --cases 1000000 --max-error 0.05
    python benchmarks/scale.py big.db

The store gains some cases. With --worker, it is copied to a PostgreSQL cluster that this script starts.
"""

import argparse
import asyncio
import os
import resource
import secrets
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1]))

import file_speed
from throughput import OPTIONS, TEXT, agent, folkmoot_job, measure

from folkmoot import BlockingCouncil, ErrorBudget, Item, WeightedVote

QUIET = subprocess.DEVNULL
CASES = 5000
CONFIG = """
[policy]
kind = "error-budget"
max_error = 0.05

[[agents]]
name = "fixed"
kind = "python"
call = "fixed:vote"
"""


def command(folder, *arguments, times=3):
    """Print the quickest of some runs of a command, and its peak memory."""
    runs = []
    for _ in range(times):
        began = time.perf_counter()
        words = [sys.executable, "-m", "folkmoot", *arguments]
        _, status, usage = os.wait4(subprocess.Popen(words, cwd=folder, stdout=QUIET, stderr=QUIET).pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 3):
            raise SystemExit(f"{arguments} failed.")
        runs.append((time.perf_counter() - began, usage.ru_maxrss // 1024))
    print(f"  folkmoot {' '.join(arguments[:2]):22}{min(runs)[0]:7.2f} s{min(runs)[1]:6} MB", flush=True)


def council_on(store):
    return BlockingCouncil([agent(seat) for seat in range(3)], policy=ErrorBudget(0.05), store=store)


def commands(folder, store):
    Path(folder, "folkmoot.toml").write_text(CONFIG)
    Path(folder, "fixed.py").write_text("vote = lambda item: 'approve'")
    command(folder, "ask", "Refund?", "--options", "approve,deny", "--json", "--store", store)
    command(folder, "list", "--json", "--store", store)
    command(folder, "report", "--json", "--store", store)
    command(folder, "audit", "verify", "--store", store, times=1)
    began = time.perf_counter()
    with council_on(store) as council:
        council.trust()
        print(f"  open a council, and load what it learned {time.perf_counter() - began:.2f} s")


def embedded(_, store, seconds):
    # Random ids are the hard case: they touch the whole index.
    job = folkmoot_job(store, WeightedVote(), lambda _: uuid.uuid4().hex)
    return asyncio.run(measure(job, 100, seconds))[0]


def blocking(_, store, seconds):
    with council_on(store) as council:
        # The first case waits for the text model to be fitted, which the time of `ask` already shows.
        council.decide(Item(text=TEXT, options=OPTIONS, data={"number": 0}))
        began, cases = time.perf_counter(), 0
        while time.perf_counter() < began + seconds:
            council.decide(Item(text=TEXT, options=OPTIONS, data={"number": cases}))
            cases += 1
    return cases / seconds


def file(folder, store, _):
    # Rows that the store has seen would reuse their votes.
    file_speed.prepare(folder, CASES, "weighted", first=secrets.randbits(48))
    return CASES / file_speed.measure(folder, "--store", store, "--name", secrets.token_hex(4))[0]


def http(_, store, __):
    import service
    import uvloop

    first = secrets.randbits(48)
    with service.service(store, 'kind = "weighted"') as (url, token, _):
        began = time.perf_counter()
        uvloop.run(service.post(url, token, range(first, first + CASES), 32))
        return CASES / (time.perf_counter() - began)


def mcp(folder, store, _):
    import mcp_calls

    async def ask():
        words = ["-m", "folkmoot", "mcp", "--store", store]
        server = mcp_calls.StdioServerParameters(command=sys.executable, args=words, cwd=folder)
        async with mcp_calls.Client(server) as client:
            name = secrets.token_hex(4)
            return await mcp_calls.rate(client, "ask_council", 1000, 32, name, text=TEXT, options=OPTIONS)

    mcp_calls.prepare(folder)
    return asyncio.run(ask())


def worker(folder, url, seconds):
    from tests.support.workers import Fleet

    @asynccontextmanager
    async def job():
        with Fleet(folder, url, 'kind = "weighted"') as fleet:
            async with fleet.council() as council:
                await fleet.start()

                async def run(_):
                    return (await council.dispatch(Item(text=TEXT, options=["yes", "no"]))).status == "review"

                yield run

    return asyncio.run(measure(job(), 100, 3 * seconds))[0]


def compare(name, way, new_store, large, args):
    """`way` takes a scratch folder, a store and about how long to run, and gives cases a second."""

    def rate(store):
        with tempfile.TemporaryDirectory() as folder:
            return way(Path(folder), store or new_store(folder), args.seconds)

    pairs = [(rate(None), rate(large)) for _ in range(args.rounds)]
    empty, full = (median(column) for column in zip(*pairs, strict=True))
    print(f"{name:32}{empty:8,.0f}{full:8,.0f}{median(big / small for small, big in pairs):7.2f}", flush=True)


def on_postgres(large, args):
    from tests.support.postgres import Cluster

    with Cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        url = cluster.new_database()
        command(folder, "store", "copy", url, "--store", large, times=1)
        compare("one worker, 100 waiting", worker, lambda _: cluster.new_database(), url, args)
        compare("Council, 100 in flight", embedded, lambda _: cluster.new_database(), url, args)


def on_sqlite(large, args):
    with tempfile.TemporaryDirectory() as folder:
        command(folder, "--help", times=5)
        for name, store in {"empty": str(Path(folder, "empty.db")), "large": large}.items():
            print(name)
            commands(folder, store)
    print(f"{'cases a second':32}{'empty':>8}{'large':>8}{'ratio':>7}")
    ways = {
        "BlockingCouncil, one at a time": blocking,
        "Council, 100 in flight": embedded,
        "folkmoot run, start-up included": file,
        "HTTP, 32 connections": http,
        "MCP, 32 in flight": mcp,
    }
    for name, way in ways.items():
        compare(name, way, lambda folder: str(Path(folder, "empty.db")), large, args)
        if way is embedded:
            print(f"  peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--worker", action="store_true", help="measure on PostgreSQL instead")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5)
    args = parser.parse_args()
    (on_postgres if args.worker else on_sqlite)(str(args.store.resolve(strict=True)), args)


if __name__ == "__main__":
    main()
