"""Write a large store of simulated cases: `python benchmarks/fill.py big.db --cases 1000000`.

Verdicts come from a real council's judge and events go through its store, so the chain verifies and the
snapshots are current. Only the polling of agents is left out, which lets the events carry past dates.
Every text is different, and has about 60 words.
"""

import argparse
import asyncio
import gc
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from folkmoot import Ballot, Council, FunctionAgent, Item, Policy, Vote, WeightedVote
from folkmoot.events import Change, Event, apply, begin
from folkmoot.models import Answer, Failure, Usage
from folkmoot.operations.base import runtime_of

OPTIONS = ("approve", "deny")
CATEGORIES = ("refund", "discount", "moderation", "shipping", "account")
# Each agent's chance of being right on a hard case, and its price a call.
AGENTS = {
    "advocate": (0.6, 2e-4),
    "evidence": (0.75, 9e-4),
    "history": (0.65, 1e-4),
    "risk": (0.8, 2e-3),
    "terms": (0.7, 3e-4),
}
REVIEWERS = ("reviewer-1", "reviewer-2", "reviewer-3")
BATCH = 1000
OPENINGS = (
    "arrived damaged, and the customer asks for the money back.",
    "never arrived, although the courier says that it was delivered.",
    "was charged twice to the same card.",
    "came in the wrong size, and the return period has ended.",
    "was cancelled after it had left the warehouse.",
)


def _sentences(chance: random.Random, count: int) -> list[str]:
    """Sentences of invented words, whose frequencies follow Zipf's law as those of a real language do."""
    syllables = [first + second for first in "bdfghklmnprstvz" for second in "aeiou"]
    lengths = [1 + (rank > 30) + (rank > 500) + (rank % 3 == 0) for rank in range(50_000)]
    words = ["".join(chance.choices(syllables, k=length)) for length in lengths]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    drawn = (chance.choices(words, cum_weights=weights, k=chance.randint(6, 18)) for _ in range(count))
    return [" ".join(sentence).capitalize() + "." for sentence in drawn]


def _hearing(chance: random.Random) -> tuple[str, str, tuple[Ballot, ...]]:
    """A category, the right answer, and five ballots that tend to go wrong together."""
    category = chance.choices(CATEGORIES, (8, 4, 4, 2, 1))[0]
    truth, other = OPTIONS if chance.random() < 0.65 else OPTIONS[::-1]
    kind = chance.choices(("easy", "hard", "trap"), (76, 21, 3))[0]
    ballots = []
    for name, (skill, price) in AGENTS.items():
        usage = Usage(calls=1, input_tokens=420, output_tokens=60, cost=price)
        if chance.random() < 0.005:
            failure = Failure(cause="timeout", message="No reply in time.")
            ballots.append(Ballot(agent=name, state="failed", failure=failure, usage=usage))
            continue
        right = chance.random() < {"easy": 0.985, "hard": skill, "trap": 0.15}[kind]
        confidence = round(chance.uniform(0.75, 0.99) if kind == "easy" else chance.uniform(0.5, 0.9), 2)
        vote = Vote(truth if right else other, confidence, "The order history points this way.")
        ballots.append(Ballot(agent=name, state="voted", vote=vote, usage=usage))
    return category, truth, tuple(ballots)


async def _fill(path: str, cases: int, policy: Policy, waiting: int, days: float, seed: int) -> None:
    chance = random.Random(seed)
    hearings = [_hearing(chance) for _ in range(min(cases, 20_000))]
    sentences = _sentences(chance, min(4 * cases, 100_000))
    step = timedelta(days=days) / cases
    start = datetime.now(UTC) - step * cases
    agents = [FunctionAgent(name, lambda item: Vote(None)) for name in AGENTS]
    async with Council(agents, policy=policy, store=path, seed=seed, recover=False) as council:
        runtime = await runtime_of(council)
        learning = runtime.recorder.learning
        await learning.catch_up()
        if learning.seq:
            raise SystemExit(f"{path} already holds cases. Name a new store.")
        for first in range(0, cases, BATCH):
            steps = []
            for number in range(first, min(first + BATCH, cases)):
                category, truth, ballots = chance.choice(hearings)
                name, at = f"case-{number}", start + step * number
                details = " ".join(chance.choices(sentences, k=chance.randint(1, 7)))
                text = f"Order {number} {chance.choice(OPENINGS)} {details}"
                item = Item(name, text, OPTIONS, category, {"amount": f"{chance.uniform(5, 400):.2f}"})
                opening = Event(kind="submitted", case_id=name, at=at, item=item)
                case = begin(opening, chance.randbytes(16).hex())
                steps.append((opening, None, case))
                verdict, blind = runtime.runner.judge.judge(item, ballots, None)
                kind = "decided" if verdict.automatic else "escalated"
                later = [Event(kind=kind, case_id=name, at=at, ballots=ballots, verdict=verdict, blind=blind)]
                if not verdict.automatic and number < cases - waiting:
                    answer = Answer(decision=truth, reviewer=chance.choice(REVIEWERS), at=at, blind=blind)
                    later.append(Event(kind="resolved", case_id=name, at=at, answer=answer))
                for event in later:
                    before, case = case, apply(case, event)
                    steps.append((event, before, case))
            written = [council.store.append(event, case, sync=False) for event, _, case in steps]
            for seq, change in zip(written, steps, strict=True):
                learning.offer(Change(await seq, *change))
            await learning.resumed()


def fill(
    path: str | os.PathLike[str],
    cases: int,
    *,
    policy: Policy | None = None,
    waiting: int | None = None,
    days: float = 180,
    seed: int = 0,
) -> None:
    """Make a store whose ids run from "case-0". Reviews among the last `waiting` cases (2%) stay open."""
    waiting = cases // 50 if waiting is None else waiting
    work = _fill(os.fspath(path), cases, policy or WeightedVote(spot_check=0.05), waiting, days, seed)
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with ThreadPoolExecutor(1) as pool:  # so that async code can call this too
            pool.submit(asyncio.run, work).result()
    finally:
        gc.set_threshold(*thresholds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--cases", type=int, default=50_000)
    parser.add_argument("--waiting", type=int, help="leave open the reviews among this many newest cases")
    parser.add_argument("--max-error", type=float, help="judge by ErrorBudget instead of WeightedVote")
    given = parser.parse_args()
    chosen = None
    if given.max_error:
        from folkmoot import ErrorBudget

        chosen = ErrorBudget(given.max_error)
    began = time.perf_counter()
    fill(given.path, given.cases, policy=chosen, waiting=given.waiting)
    print(
        f"{given.cases:,} cases in {time.perf_counter() - began:.1f} s ({time.process_time():.1f} s of CPU)"
    )
