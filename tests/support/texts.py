"""Simulated items whose wording says something about their answer."""

import random
from string import ascii_lowercase

from folkmoot import FunctionAgent, Item, Vote

OPTIONS = ("yes", "no")


def vocabulary(name, size, letters=ascii_lowercase):
    chance = random.Random(name)
    return ["".join(chance.choices(letters, k=5)) for _ in range(size)]


def worded(chance, truth, topic="first", telling=0.9):
    """Five filler words, and two that each belong to the right answer with the chance `telling`."""
    sides = [truth if chance.random() < telling else other(truth) for _ in range(2)]
    words = [chance.choice(vocabulary(f"{topic} {side}", 6)) for side in sides]
    return " ".join(words + chance.choices(FILLERS, k=5))


FILLERS = vocabulary("filler", 200)


def other(option):
    return "no" if option == "yes" else "yes"


def stream(count, seed=0, wording=worded):
    """Pairs of an item and its right answer."""
    chance = random.Random(seed)
    truths = chance.choices(OPTIONS, k=count)
    return [(Item(str(n), wording(chance, truth), OPTIONS), truth) for n, truth in enumerate(truths)]


def noisy_panel(pairs, right=0.8, seed=0):
    """Three agents that err independently, whatever the text says."""

    def agent(name):
        async def vote(item):
            number = int(item.id.rpartition(":")[2])
            truth = pairs[number][1]
            return Vote(truth if random.Random(f"{seed} {name} {number}").random() < right else other(truth))

        return FunctionAgent(name, vote)

    return [agent(name) for name in "abc"]
