"""What the text model costs: cases a second beside LangGraph, memory, and the effect of a 2 MB text.

The job is that of throughput.py, but each case has its own simulated text of 200 characters. The wording
tells something about the answer, so the model is in use and is refitted as answers come.

    python benchmarks/text_model.py [speed] [memory] [large]
"""

import argparse
import asyncio
import gc
import random
import resource
import tempfile
import time
from contextlib import asynccontextmanager
from hashlib import blake2b
from itertools import accumulate
from pathlib import Path
from statistics import median
from string import ascii_lowercase

from throughput import OPTIONS, compare, langgraph_on_sqlite

from folkmoot import Council, ErrorBudget, FunctionAgent, Item, Vote
from folkmoot.models import MAX_TEXT

_chance = random.Random(0)
WORDS = ["".join(_chance.choices(ascii_lowercase, k=_chance.randint(2, 9))) for _ in range(5000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
PHRASES = [" ".join(_chance.choices(WORDS, cum_weights=ZIPF, k=12)).ljust(60)[:60] for _ in range(4999)]


def truth_of(number):
    return OPTIONS[hash((number, 1)) % 10 < 3]


def text_of(number):
    """Three phrases and a word that fits the answer four times in five. It is quick, as it is timed too."""
    fits = hash((number, 2)) % 5 > 0
    word = WORDS[100 + 2 * (number % 20) + ((truth_of(number) == "deny") == fits)]
    phrases = [PHRASES[hash((number, place)) % len(PHRASES)] for place in (3, 4, 5)]
    return f"{word} {' '.join(phrases)}".ljust(200, ".")


def agent(seat):
    async def vote(item):
        number = int(item.id)
        wrong = blake2b(b"%d" % (3 * number + seat)).digest()[0] < 0.15 * 256
        position = OPTIONS[(truth_of(number) == "deny") != wrong]
        return Vote(position=position, confidence=0.9, reasoning="Within policy.")

    return FunctionAgent(f"agent-{seat}", vote)


@asynccontextmanager
async def folkmoot_job(store, learn_text=True):
    policy = ErrorBudget(0.03, learn_text=learn_text)
    async with Council([agent(seat) for seat in range(3)], policy=policy, store=store, seed=0) as council:

        async def run(number, text=None):
            case = await council.decide(Item(str(number), text or text_of(number), OPTIONS))
            if case.status == "review":
                await council.resolve(case.id, truth_of(number), reviewer="ops")
            return case.status == "review"

        yield run


async def run_all(run, numbers, in_flight=100):
    """Returns the seconds that each case took."""
    numbers, seconds = iter(numbers), []

    async def work():
        for number in numbers:
            start = time.perf_counter()
            await run(number)
            seconds.append(time.perf_counter() - start)

    await asyncio.gather(*[work() for _ in range(in_flight)])
    return sorted(seconds)


async def memory(store, cases):
    print(f"{'cases':>10}{'cases/s':>10}{'peak MB':>10}")
    async with folkmoot_job(store) as run:
        for end in range(step := cases // 10, cases + 1, step):
            start = time.perf_counter()
            await run_all(run, range(end - step, end))
            rate = step / (time.perf_counter() - start)
            print(f"{end:10,}{rate:10,.0f}{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:10.0f}")


async def large(store):
    """The slowest of 100 ordinary cases, ten at a time, without and with a 2 MB text among them.

    Cases also wait whenever a refit is due before it has finished, with or without such a text. So this
    gives the median and the worst of several tries.
    """
    text = (" ".join(PHRASES) * 10)[:MAX_TEXT]
    for learn_text in (False, True):
        async with folkmoot_job(store.with_name(f"{learn_text}.db"), learn_text) as run:
            await run_all(run, range(2000))
            slowest = {"alone": [], "beside it": []}
            for first in range(2000, 5500, 500):
                for start, (name, found) in zip((first, first + 200), slowest.items(), strict=True):
                    await asyncio.sleep(0.3)  # for the last refit
                    gc.collect()
                    large_case = [run(start + 100, text)] if name == "beside it" else []
                    seconds, *_ = await asyncio.gather(
                        run_all(run, range(start, start + 100), 10), *large_case
                    )
                    found.append(seconds[-1] * 1000)
        figures = [f"{median(ms):.0f} ms {name} (worst {max(ms):.0f})" for name, ms in slowest.items()]
        print(f"learn_text={learn_text}: {', '.join(figures)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["memory", "large", "speed"])
    parser.add_argument("--cases", type=int, default=100_000, help="for the memory part")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=8)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "memory" in args.parts:
            asyncio.run(memory(Path(folder, "memory.db"), args.cases))
        if "large" in args.parts:
            asyncio.run(large(Path(folder, "large.db")))
    if "speed" in args.parts:
        jobs = {
            "LangGraph": lambda path: langgraph_on_sqlite(path, text_of),
            "folkmoot, learn_text=False": lambda path: folkmoot_job(path, False),
            "folkmoot": folkmoot_job,
        }
        compare(jobs, args.rounds, args.seconds, in_flight_counts=[100])


if __name__ == "__main__":
    main()
