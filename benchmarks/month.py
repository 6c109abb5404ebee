"""Simulate a start from history, and a month of prompt edits with too few reviewers.

    python benchmarks/month.py [--seeds N] [--first-seed N]

All panels are simulated: five agents, three options, and an error budget of 5%.
"""

import argparse
import asyncio
import random
import tempfile
from statistics import mean

from folkmoot import Council, ErrorBudget, FunctionAgent, Item, Vote

OPTIONS = ["keep", "remove", "warn"]
BUDGET = 0.05


def item(n):
    return Item(str(n), f"post {n}", OPTIONS)


def truth(seed, id):
    return random.Random(f"{seed}/truth/{id}").choice(OPTIONS)


def panel(seed, misled, hard=0.0, edits=0):
    """Five agents. All are misled together on a share `misled(id)`, and each guesses on a share `hard`.

    Otherwise each slips on 3% of the cases. The first agent has been edited `edits` times, and each
    version slips and guesses in its own way.
    """

    def agent(name, version):
        async def vote(item):
            case = random.Random(f"{seed}/case/{item.id}")
            own = random.Random(f"{seed}/{name}/{version}/{item.id}")
            right = truth(seed, item.id)
            others = [option for option in OPTIONS if option != right]
            if case.random() < hard:
                return Vote(own.choice(OPTIONS))
            if case.random() < misled(item.id):
                return Vote(case.choice(others))
            return Vote(own.choice(others) if own.random() < 0.03 else right)

        return FunctionAgent(name, vote, version=str(version))

    return [agent(name, edits if name == "a" else 0) for name in "abcde"]


async def from_history(seed, live_error, live=200, history=500):
    """Learn from a history that is 1% wrong. Returns how many live cases were decided alone, and wrongly."""
    agents = panel(seed, lambda id: 0.01 if int(id) < history else live_error)
    alone = wrong = 0
    async with Council(agents, policy=ErrorBudget(BUDGET), store=":memory:", seed=seed) as council:
        await council.learn([(item(n), truth(seed, n)) for n in range(history)])
        for n in range(history, history + live):
            case = await council.decide(item(n))
            if case.status == "review":
                await council.resolve(case.id, truth(seed, n), reviewer="ana")
            else:
                alone += 1
                wrong += case.decision != truth(seed, n)
    return alone, wrong


async def month(seed, *, qualify=True, rejudge=True, weeks=4, days=7, cases=200, reviews=60):
    """One agent is edited after each week. Returns each week's decisions, wrong decisions and backlog.

    The agents only guess on 20% of the cases, so the panel can automate about 80%.
    """
    results, n = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for week in range(weeks):
            agents = panel(seed, lambda id: 0.01, hard=0.2, edits=week)
            decided = []
            async with Council(
                agents, policy=ErrorBudget(BUDGET), store=f"{folder}/a.db", seed=seed
            ) as council:
                council.on("decided", _collect(decided))
                if week and qualify:
                    await council.qualify()
                for _ in range(days):
                    for _ in range(cases):
                        await council.decide(item(n := n + 1))
                    for case in await council.queue(limit=reviews):
                        await council.resolve(case.id, truth(seed, case.id), reviewer="ana")
                    if rejudge:
                        await council.rejudge()
                wrong = sum(case.decision != truth(seed, case.id) for case in decided)
                results.append((len(decided), wrong, await council.count("review")))
    return results


def _collect(cases):
    async def listener(case):
        cases.append(case)

    return listener


async def main(seeds, parts):
    if "history" in parts:
        alone = [(await from_history(seed, 0.01))[0] / 200 for seed in seeds]
        print(f"History: {mean(alone):.0%} of the first 200 decided alone; least {min(alone):.0%}")
        wrong = [(await from_history(seed, 0.2, live=600))[1] for seed in seeds]
        print(f"Live cases 20% wrong: {mean(wrong):.1f} wrong decisions in 600 cases; most {max(wrong)}")
    for qualify, rejudge in ((True, True), (False, True), (False, False)) if "month" in parts else ():
        print(f"A month with {qualify=}, {rejudge=}")
        for seed in seeds:
            decided, wrong, backlog = zip(*await month(seed, qualify=qualify, rejudge=rejudge), strict=True)
            error = sum(wrong) / max(1, sum(decided))
            print(f"  seed {seed}: decided {decided}, {error:.1%} wrong, backlog {backlog}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=["history", "month"])
    given = parser.parse_args()
    asyncio.run(main(range(given.first_seed, given.first_seed + given.seeds), given.only or "history month"))
