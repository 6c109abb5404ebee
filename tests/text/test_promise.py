"""The error budget holds on simulated streams that are made to mislead a text model."""

import random

import pytest

from folkmoot import ErrorBudget
from folkmoot.replay.simulation import simulate
from tests.support.councils import council_of
from tests.support.texts import noisy_panel, other, stream, worded

CASES, BUDGET, SEEDS = 1500, 0.1, 2


def repeated_texts(seed):
    """Sixty texts come again and again, and one answer in seven differs from its text's usual one."""
    chance, usual = random.Random(seed), stream(60, seed)
    drawn = enumerate(chance.choices(usual, k=CASES))
    return [
        (item.replace(id=str(n)), other(truth) if chance.random() < 1 / 7 else truth)
        for n, (item, truth) in drawn
    ]


def _halves(seed, first, second):
    return stream(CASES, seed, first)[: CASES // 2] + stream(CASES, seed + 100, second)[CASES // 2 :]


def new_topic(seed):
    return _halves(seed, worded, lambda chance, truth: worded(chance, truth, "second"))


def phrase_stops_predicting(seed):
    def wording(telling):
        def write(chance, truth):
            said = truth if chance.random() < telling else other(truth)
            return worded(chance, truth, telling=0.5) + (" as agreed by phone" if said == "yes" else "")

        return write

    return _halves(seed, wording(0.97), wording(0.5))


@pytest.mark.parametrize("save_calls", [False, True])
@pytest.mark.parametrize("scenario", [repeated_texts, new_topic, phrase_stops_predicting])
async def test_the_budget_holds(scenario, save_calls):
    decided = wrong = 0
    for seed in range(SEEDS):
        pairs, policy = scenario(seed), ErrorBudget(BUDGET, save_calls=save_calls)
        async with council_of(noisy_panel(pairs, seed=seed), policy=policy, seed=seed) as council:
            score = await simulate(council, pairs)
        decided, wrong = decided + score.decided, wrong + score.wrong
    assert decided > 0.25 * SEEDS * CASES
    assert wrong <= BUDGET * decided
