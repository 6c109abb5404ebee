"""Durable cases a second, beside LangGraph, in one run.

The job: three instant async agents, a weighted vote and a durable record. On every fifth case one agent
dissents, and the case is paused for a person, who answers at once. The person upholds half of the dissents,
so an error budget cannot learn to ignore them. Both sides use SQLite in WAL mode with synchronous=FULL, and
LangGraph runs with durability="exit", its fastest durable mode. The text model is off (see text_model.py).

    python benchmarks/throughput.py
"""

import argparse
import asyncio
import operator
import os
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from typing import Annotated, TypedDict
from zlib import crc32

from folkmoot import Council, ErrorBudget, FunctionAgent, Item, Vote, WeightedVote

os.environ["LANGSMITH_TRACING"] = "false"

OPTIONS = ["approve", "deny"]
TEXT = "The parcel arrived empty, and the customer asks for a refund."


def opinion(seat, number):
    """The agents take turns to dissent on every fifth case, so their trust stays level."""
    return "deny" if number % 5 == 0 and number % 3 == seat else "approve"


def answer(number):
    """The person sides with half of the dissents, in no pattern that the votes could give away."""
    return "deny" if number % 5 == 0 and crc32(b"%d" % number) % 1000 < 500 else "approve"


def agent(seat):
    async def vote(item):
        return Vote(position=opinion(seat, item.data["number"]), confidence=0.9, reasoning="Within policy.")

    return FunctionAgent(f"agent-{seat}", vote)


@asynccontextmanager
async def folkmoot_job(store, policy, id_of=str):
    async with Council([agent(seat) for seat in range(3)], policy=policy, store=store) as council:

        async def run(number):
            item = Item(id=id_of(number), text=TEXT, options=OPTIONS, data={"number": number})
            case = await council.decide(item)
            if case.status == "review":
                await council.resolve(case.id, answer(number), reviewer="ops")
            return case.status == "review"

        yield run


class State(TypedDict, total=False):
    number: int
    text: str
    votes: Annotated[list, operator.add]
    decision: str


def langgraph_job(checkpointer, text_of=lambda number: TEXT):
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Command, interrupt

    def voter(seat):
        async def vote(state):
            position = opinion(seat, state["number"])
            return {"votes": [{"position": position, "confidence": 0.9, "reasoning": "Within policy."}]}

        return vote

    async def tally(state):
        sides = Counter()
        for vote in state["votes"]:
            sides[vote["position"]] += vote["confidence"]
        leader, weight = sides.most_common(1)[0]
        return {"decision": leader if weight / sides.total() >= 0.85 else interrupt(state["votes"])}

    builder = StateGraph(State)
    names = [f"agent-{seat}" for seat in range(3)]
    for seat, name in enumerate(names):
        builder.add_node(name, voter(seat)).add_edge(START, name)
    graph = builder.add_node(tally).add_edge(names, "tally").add_edge("tally", END).compile(checkpointer)

    async def run(number):
        config = {"configurable": {"thread_id": str(number)}}
        state = await graph.ainvoke({"number": number, "text": text_of(number)}, config, durability="exit")
        if "__interrupt__" in state:
            await graph.ainvoke(Command(resume=answer(number)), config, durability="exit")
        return "__interrupt__" in state

    return run


@asynccontextmanager
async def langgraph_on_sqlite(path, text_of=lambda number: TEXT):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
        await saver.setup()
        await saver.conn.execute("PRAGMA synchronous=FULL")
        yield langgraph_job(saver, text_of)


async def measure(job, in_flight, seconds):
    """Cases a second after a short warm-up, and the share of them that were reviewed.

    The warm-up has 100 in flight, so that an error budget is past its first answers when timing starts.
    """
    numbers = iter(range(10**9))

    async def work(until, reviewed):
        while time.perf_counter() < until:
            reviewed.append(await run(next(numbers)))

    async with job as run:
        for span, workers in ((seconds / 3, 100), (seconds, in_flight)):
            start, reviewed = time.perf_counter(), []
            await asyncio.gather(*[work(start + span, reviewed) for _ in range(workers)])
        return len(reviewed) / (time.perf_counter() - start), sum(reviewed) / len(reviewed)


def compare(jobs, rounds, seconds, in_flight_counts=(1, 100)):
    """`jobs` maps a name to a function from a scratch path to a job. The first is the baseline."""
    print(f"{'':28}{'in flight':>10}{'cases/s':>10}{'reviewed':>10}{'ratio':>8}")
    for in_flight in in_flight_counts:
        results = {name: [] for name in jobs}
        for _ in range(rounds):
            for name, job in jobs.items():
                with tempfile.TemporaryDirectory() as folder:
                    results[name].append(asyncio.run(measure(job(Path(folder, "a.db")), in_flight, seconds)))
        baseline = next(iter(results.values()))
        for name, runs in results.items():
            rate, reviewed = (median(column) for column in zip(*runs, strict=True))
            ratio = median(run[0] / base[0] for run, base in zip(runs, baseline, strict=True))
            print(f"{name:28}{in_flight:10}{rate:10,.0f}{reviewed:10.0%}{ratio:8.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5)
    args = parser.parse_args()
    jobs = {
        "LangGraph": langgraph_on_sqlite,
        "folkmoot, WeightedVote": lambda path: folkmoot_job(path, WeightedVote()),
        "folkmoot, ErrorBudget": lambda path: folkmoot_job(path, ErrorBudget(0.05, learn_text=False)),
    }
    compare(jobs, args.rounds, args.seconds)


if __name__ == "__main__":
    main()
