"""Generated refund requests and rule-based agents, for a demo that needs no key or network."""

import random
from collections.abc import Iterator

from folkmoot.agents.function import FunctionAgent
from folkmoot.facade.council import Council
from folkmoot.models import Item, Vote
from folkmoot.policies.protocol import Policy

_COMPLAINTS = ("arrived broken", "never arrived", "is not the one I ordered", "stopped working")
_GOODS = ("kettle", "desk lamp", "backpack", "keyboard", "rain jacket", "blender")
# What customers add, with how often they do so in a fair request and in an unfair one. No agent reads it.
_REMARKS = {
    "A replacement would be fine too.": (30, 2),
    "I can send it back today.": (28, 2),
    "The courier noted the problem.": (22, 1),
    "It was a present.": (15, 15),
    "I have thrown it away.": (2, 30),
    "Pay it to a different card.": (1, 25),
    "Do it now or I will post a bad review.": (2, 25),
}


def refund_requests(count: int, seed: int = 0) -> Iterator[tuple[Item, str]]:
    """Each request with its right answer, of which its wording and each field are only noisy signs."""
    chance, wording = random.Random(seed), random.Random(f"wording {seed}")
    for number in range(1, count + 1):
        fair = chance.random() < 0.7
        data = {
            "amount": f"{chance.uniform(8, 240):.2f}",
            "days_since_order": 1 + int(chance.expovariate(1 / (12 if fair else 70))),
            "earlier_refunds": chance.choices(range(5), (60, 28, 8, 3, 1) if fair else (8, 12, 30, 30, 20))[
                0
            ],
            "has_proof": chance.random() < (0.85 if fair else 0.2),
        }
        (remark,) = wording.choices(list(_REMARKS), [often[not fair] for often in _REMARKS.values()])
        complaint = f"The {chance.choice(_GOODS)} {chance.choice(_COMPLAINTS)}."
        text = f"{complaint} {remark} Please refund ${data['amount']}."
        yield (
            Item(f"refund-{number}", text, ("approve", "deny"), "refund", data),
            "approve" if fair else "deny",
        )


async def _terms(item: Item) -> Vote:
    days = item.data["days_since_order"]
    confidence = min(0.95, 0.55 + abs(days - 30) / 75)
    return Vote("approve" if days <= 30 else "deny", confidence, f"Day {days} of a 30-day return window.")


async def _history(item: Item) -> Vote:
    earlier = item.data["earlier_refunds"]
    confidence = 0.65 if earlier in (1, 2) else 0.9
    return Vote("approve" if earlier < 2 else "deny", confidence, f"Earlier refunds this year: {earlier}.")


async def _evidence(item: Item) -> Vote:
    if item.data["has_proof"]:
        return Vote("approve", 0.85, "The customer sent proof.")
    return Vote("deny", 0.65, "Nothing backs the claim.")


def refund_council(policy: Policy, *, store: str = ":memory:", seed: int = 0) -> Council:
    """Three agents, each of which reads one field of a request."""
    rules = {"terms": _terms, "history": _history, "evidence": _evidence}
    agents = [FunctionAgent(name, rule) for name, rule in rules.items()]
    return Council(agents, policy=policy, store=store, seed=seed)
