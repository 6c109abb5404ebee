"""The error budget holds on simulated streams that are made to mislead a text model."""

import random
from functools import partial
from itertools import chain

import pytest

from folkmoot import ErrorBudget
from folkmoot.batch import Run
from folkmoot.policies.budget.file_rows import PICKED_BY_TEXT, FileRows
from folkmoot.policies.budget.labels import Labels
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.task_budget import TaskBudget
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.votes import AgentVote, TextScores, Votes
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


def test_text_scores_that_part_from_the_votes_bring_checks_and_not_a_new_warm_up():
    """A text model also parts from the agents when it has learned where they go wrong."""
    task = TaskBudget(TaskState(), Budget(BUDGET, 0.9), False, background=lambda work: work)
    agents = tuple(AgentVote(name, "yes", None) for name in "abc")
    for n, ranked in enumerate([("yes", "no")] * 200 + [("no", "yes")] * 30):
        assert n > 200 or task.state.probation is None
        text = TextScores(tuple(zip(ranked, (-0.1, -2.4), strict=True)), -11.5)
        task.note_case(str(n), Votes("", ("no", "yes"), agents, text))
    assert (task.state.probation, task.state.restarted_at) == (0, 0)


async def test_rows_that_text_scores_picked_do_not_speak_for_the_others():
    pairs, rows = stream(900, wording=partial(worded, telling=0.7)), FileRows(lambda id: 0.5)
    async with council_of(noisy_panel(pairs), policy=ErrorBudget(0.05), seed=0) as council:
        run, rounds = Run(council, "file"), []
        await run.decide([item for item, _ in pairs])
        for _ in range(2):
            truths = {case.id: pairs[int(case.id.rpartition(":")[2])][1] for case in await run.queue()}
            rounds.append([await council.resolve(id, truth, reviewer="ops") for id, truth in truths.items()])
            await run.next_round()
    picked = [sum(PICKED_BY_TEXT in (case.verdict.figures or ()) for case in cases) for cases in rounds]
    assert picked[0] == 0
    assert 0 < picked[1] < len(rounds[1])
    for case in chain(*rounds):
        rows.add_closed(case)
    examples = rows.examples(lambda task: Labels())
    assert sum(times for example, times in examples.items() if not example.is_proof) == sum(picked)
