"""A simulated panel of three that always agrees, and is wrong as often as its items say.

An item's data holds its right answer, so the default policy here does not learn from it.
"""

from collections import Counter

from folkmoot import Council, ErrorBudget, FunctionAgent, Item

OPTIONS = ("yes", "no")


def council_of(seed, policy=None, versions="111", store=":memory:", **settings):
    async def vote(item):
        return item.data["vote"]

    agents = [
        FunctionAgent(name, vote, version=version) for name, version in zip("abc", versions, strict=True)
    ]
    return Council(
        agents, policy=policy or ErrorBudget(0.05, learn_text=False), store=store, seed=seed, **settings
    )


def items(rng, count, error, options=OPTIONS, **fields):
    """The panel is always unanimous, and wrong on the share `error` of these items."""
    for _ in range(count):
        truth, wrong = rng.sample(options, 2)
        data = {"vote": wrong if rng.random() < error else truth, "truth": truth}
        yield Item(f"{rng.getrandbits(64):x}", "A case.", options, data=data, **fields)


async def play(council, cases):
    count = Counter()
    for item in cases:
        case = await council.decide(item)
        count.update(alone=case.status == "decided", wrong=case.decision not in (None, item.data["truth"]))
        if case.status == "review":
            await council.resolve(case.id, item.data["truth"], reviewer="ops")
    return count


async def finish(council, run, rows):
    summary = await run.decide(list(rows))
    while queue := await run.queue():
        for case in queue:
            await council.resolve(case.id, case.item.data["truth"], reviewer="ops")
        summary = await run.next_round()
    return summary
