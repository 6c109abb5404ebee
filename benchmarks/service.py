"""Cases a second over HTTP, and how long the inbox's pages take on a large store.

    python benchmarks/service.py rate
    python benchmarks/fill.py big.db --cases 1000000 && python benchmarks/service.py pages big.db

Both run the real `folkmoot serve` as one process on SQLite, with three instant agents. In `rate`, every
fifth case goes to review, and each request waits for its durable verdict.
"""

import argparse
import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import httptools
import httpx2
import orjson
import uvloop

from folkmoot.store.connect import database_at
from folkmoot.store.words import Indexer

AGENTS = """
from folkmoot import Vote

def __getattr__(name):
    if not name.startswith("seat_"):
        raise AttributeError(name)
    seat = int(name[-1])

    async def vote(item):
        number = item.data["number"]
        return Vote("deny" if number % 5 == 0 and number % 3 == seat else "approve", 0.9, "Within policy.")

    return vote
"""
REPEATS = 9
PAGES = (
    "/",
    "/?category=account",
    "/?category=unused",
    "/?status=decided",
    "/?status=all&category=unused",
    "/case?id=case-1",
    "/?status=mine",
    "/dashboard",
    "/dashboard?days=1",
    "/dashboard?days=7",
    "/dashboard?days=30",
    "/dashboard?days=90",
    "/admin",
    # A word in every case, in one case and in none; then common words that no case has together.
    "/search?q=order",
    "/search?q=123456",
    "/search?q=xylophone",
    "/search?q=damaged+courier",
    "/search?q=xylophone&status=review",
    "/search?q=courier&status=resolved&category=account",
)


@contextmanager
def service(store, policy):
    """The address, an admin's token and the process of a running service."""
    with tempfile.TemporaryDirectory() as folder:
        agents = [f'[[agents]]\nname = "a{n}"\nkind = "python"\ncall = "instant:seat_{n}"' for n in range(3)]
        config = [f"store = '{store or 'decisions.db'}'", "[policy]", policy, *agents]
        Path(folder, "folkmoot.toml").write_text("\n".join(config))
        Path(folder, "instant.py").write_text(AGENTS)
        folkmoot = [sys.executable, "-m", "folkmoot"]
        create = [*folkmoot, "token", "create", f"benchmark-{secrets.token_hex(3)}", "--role", "admin"]
        token = subprocess.check_output(create, cwd=folder, text=True).strip()
        serve = [*folkmoot, "serve", "--port", "0"]
        with subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().split()[-1], token, process
            finally:
                process.terminate()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


class Poster(asyncio.Protocol):
    """Sends its next request when the last is answered. A full client would cost more than the service."""

    def __init__(self, requests, statuses):
        self.requests, self.statuses = requests, statuses
        self.done = asyncio.get_running_loop().create_future()
        self.parser = httptools.HttpResponseParser(self)
        self.body = b""

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        if request := next(self.requests, None):
            self.transport.write(request)
        else:
            self.transport.close()

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, body):
        self.body += body

    def on_message_complete(self):
        self.statuses[orjson.loads(self.body).get("status", "error")] += 1
        self.body = b""
        self.send()

    def connection_lost(self, error):
        self.done.set_result(None)


async def post(url, token, numbers, connections):
    def request(number):
        text = "The parcel arrived empty, and the customer asks for a refund."
        item = {"id": str(number), "text": text, "options": ["approve", "deny"], "data": {"number": number}}
        body = orjson.dumps(item)
        head = f"POST /v1/cases HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

    requests, statuses = map(request, numbers), Counter()
    connect, address = asyncio.get_running_loop().create_connection, urlsplit(url)
    opened = [
        connect(lambda: Poster(requests, statuses), address.hostname, address.port)
        for _ in range(connections)
    ]
    await asyncio.gather(*[poster.done for _, poster in await asyncio.gather(*opened)])
    if statuses["decided"] + statuses["review"] != len(numbers):
        sys.exit(f"Not every case got a verdict: {dict(statuses)}")
    return statuses


def rate(given, policy):
    starts = count(0, given.cases)
    with service(None, policy) as (url, token, process):
        for connections in given.connections:
            start = next(starts)
            numbers = range(start, start + min(given.cases, 500 * connections))
            began, used = time.perf_counter(), cpu_seconds(process)
            statuses = uvloop.run(post(url, token, numbers, connections))
            seconds, used = time.perf_counter() - began, cpu_seconds(process) - used
            print(
                f"{connections:>4} connections: {len(numbers) / seconds:6,.0f} cases a second, "
                f"{used / len(numbers) * 1e6:4.0f} µs of the service's CPU a case, "
                f"{statuses['review']:,} of {len(numbers):,} in review"
            )


async def index_words(store):
    """The service does this in the background when the queue is first opened, which would skew the times."""
    with closing(database_at(store)) as database:
        await Indexer(database).start()


def pages(given, policy):
    store = given.store.resolve(strict=True)
    began = time.process_time()
    asyncio.run(index_words(store))
    print(f"Completing the index of words took {time.process_time() - began:.1f} s of CPU")
    with service(store, policy) as (url, token, process), httpx2.Client(base_url=url, timeout=600) as client:
        client.post("/sign-in", json={"secret": token}, headers={"Origin": url}).raise_for_status()
        report = client.get("/v1/report", headers={"Authorization": f"Bearer {token}"}).json()
        print(f"{report['cases']:,} cases, {report['statuses'].get('review', 0):,} in review")
        for path in PAGES:
            used = cpu_seconds(process)
            times = [
                client.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(REPEATS)
            ]
            print(
                f"{path:52} first {times[0]:5.0f} ms, median {median(times):5.1f} ms, "
                f"worst {max(times):5.0f} ms, CPU {(cpu_seconds(process) - used) * 1000 / REPEATS:5.1f} ms"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--max-error", type=float, help="judge by ErrorBudget instead of WeightedVote")
    commands = parser.add_subparsers(required=True)
    posting = commands.add_parser("rate")
    posting.add_argument("--cases", type=int, default=20_000)
    posting.add_argument("--connections", type=int, nargs="+", default=[1, 32, 100])
    posting.set_defaults(run=rate)
    reading = commands.add_parser("pages")
    reading.add_argument(
        "store", type=Path, help="from benchmarks/fill.py; it gains a token and its index of words"
    )
    reading.set_defaults(run=pages)
    given = parser.parse_args()
    budget = f'kind = "error-budget"\nmax_error = {given.max_error}'
    given.run(given, budget if given.max_error else 'kind = "weighted"')
