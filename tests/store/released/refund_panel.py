"""Simulated agents and reviewers. The right answer is "deny" if an item's number is a multiple of three."""

import os
import random
from pathlib import Path

from folkmoot import Vote


def _number(item):
    return int(item.text.split()[-1])


def truth(item):
    return "approve" if _number(item) % 3 else "deny"


def _vote(name, item):
    with Path("calls.txt").open("a") as calls:
        calls.write(f"{name} {item.id}\n")
    if name == "c" and _number(item) >= float(os.environ.get("DOWN_FROM", "inf")):
        raise ConnectionError("The agent is down.")
    right = truth(item)
    if random.Random(f"{name} {item.text}").random() < 0.04 or (name == "c" and "unclear" in item.text):
        return Vote("deny" if right == "approve" else "approve", 0.6, "Hard to say.")
    return Vote(right, 0.9, "The photo settles it.")


def a(item):
    return _vote("a", item)


def b(item):
    return _vote("b", item)


def c(item):
    return _vote("c", item)
