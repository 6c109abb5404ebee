"""Run recorded panels as files under an error budget, and count the answers that people have to give.

    python benchmarks/file_answers.py exams.jsonl.gz questions.jsonl.gz --seeds 20

Each file has one case a line, as for `folkmoot replay`. The reviewer answers what each round asks, with the
recorded truth, until no row is left or --reviews is used up. A run is over budget when more than
--max-error of the rows decided alone are wrong.
"""

import argparse
import asyncio
import gc
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

from folkmoot import Council, ErrorBudget, FunctionAgent, Vote
from folkmoot.batch import Run
from folkmoot.replay import read_records


async def label(path, max_error, reviews, seed, save_calls):
    calls = 0
    records = read_records(path)
    random.Random(seed).shuffle(records)

    def record_of(case_id):
        return records[int(case_id.partition(":")[2])]

    def recorded(name):
        async def vote(item):
            nonlocal calls
            calls += 1
            said = next((vote for vote in record_of(item.id).votes if vote.agent == name), None)
            return Vote(said.position, said.confidence) if said else Vote(None)

        return FunctionAgent(name, vote)

    agents = [recorded(name) for name in {vote.agent for record in records for vote in record.votes}]
    items = (record.item.replace(id=str(n)) for n, record in enumerate(records))
    policy = ErrorBudget(max_error, save_calls=save_calls)
    async with Council(agents, policy=policy, store=":memory:", seed=seed) as council:
        run = Run(council, f"seed-{seed}", reviews=reviews)
        first = summary = await run.decide(items)
        rounds = 0
        while queue := await run.queue():
            for case in queue:
                await council.resolve(case.id, record_of(case.id).truth, reviewer="answer-key")
            summary, rounds = await run.next_round(), rounds + 1
    alone = [(record_of(id), result.decision) for id, result in run.results() if result.status == "decided"]
    wrong = sum(record.item.key(decision) != record.item.key(record.truth) for record, decision in alone)
    return summary, wrong, rounds, calls / (len(agents) * len(records)), first.answers_range


def one(job):
    gc.set_threshold(100_000)
    return asyncio.run(label(*job))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panels", type=Path, nargs="+")
    parser.add_argument("--max-error", type=float, default=0.1)
    parser.add_argument("--reviews", type=int)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int)
    parser.add_argument("--save-calls", action="store_true")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print("panel             rows  answers  rounds   alone   wrong  stated   calls  first guess  runs over")
    with ProcessPoolExecutor(args.processes) as pool:
        for path in args.panels:
            jobs = [(path, args.max_error, args.reviews, seed, args.save_calls) for seed in seeds]
            summaries, wrong, rounds, calls, guesses = zip(*pool.map(one, jobs), strict=True)
            rows, alone = summaries[0].rows, [summary.decided for summary in summaries]
            over = sum(w > args.max_error * n for w, n in zip(wrong, alone, strict=True))
            print(
                f"{path.name.split('.')[0]:15} {rows:6} {mean(s.resolved for s in summaries):8.0f}",
                f"{mean(rounds):7.1f} {mean(alone) / rows:7.1%} {sum(wrong) / max(1, sum(alone)):7.1%}",
                f"{mean(s.error or 0 for s in summaries):7.1%} {mean(calls):7.1%}",
                f"{guesses[0][0]:6}-{guesses[0][1]:<5} {over:4} of {len(seeds)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
