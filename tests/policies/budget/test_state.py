"""What ErrorBudget has learned: restarts, rebuilds, corrections, open answers and its settings."""

import random

import pytest

from benchmarks.promise import Simulation, independent, other
from folkmoot import ConfigError, Council, ErrorBudget, FunctionAgent, Item, Vote
from folkmoot.policies.budget import account, labels


def outcomes(cases):
    return [(case.status, case.blind, case.verdict) for case in cases]


@pytest.mark.parametrize("save_calls", [False, True])
async def test_restarts_change_no_decision_and_the_log_rebuilds_the_state(tmp_path, save_calls):
    steady = Simulation(ErrorBudget(0.1, save_calls=save_calls))
    async with steady.council:
        expected = await steady.play(independent, 300)
    restarted = Simulation(ErrorBudget(0.1, save_calls=save_calls), store=tmp_path / "a.db")
    cases = []
    for _ in range(10):
        async with restarted.council:
            cases += await restarted.play(independent, 30)
    assert outcomes(cases) == outcomes(expected)
    async with restarted.council as council:
        await council.rebuild()
        assert council.policy.snapshot() == steady.council.policy.snapshot()


async def test_the_state_does_not_grow_with_history(monkeypatch):
    monkeypatch.setattr(labels, "MOST_LABELS", 20)
    monkeypatch.setattr(account, "MOST_RECENT_CASES", 50)
    monkeypatch.setattr(account, "MOST_DECISIONS", 15)
    simulation, sizes = Simulation(ErrorBudget(0.15)), []
    async with simulation.council as council:
        for _ in range(12):
            await simulation.play(independent, 100)
            sizes.append(len(council.policy.snapshot()))
    assert simulation.count["alone"] > 800
    assert max(sizes[6:]) < 1.5 * max(sizes[:6])


async def test_a_correction_can_count_against_the_panel_but_not_for_it():
    simulation = Simulation(ErrorBudget(0.05))
    async with simulation.council as council:
        case, *_ = await simulation.play(lambda rng: ("yes", ["yes"] * 5, None), 3)
        for decision in ("no", "yes"):
            await council.correct(case.id, decision, reviewer="ops")
            labelled = council.policy._state(None).labels.items()
            assert sorted(one.example.answer for _, one in labelled) == ["no", "yes", "yes"]


async def test_answers_given_with_the_votes_on_show_earn_nothing():
    agents = [FunctionAgent(name, lambda item: Vote("yes")) for name in "abc"]
    async with Council(agents, policy=ErrorBudget(0.2), store=":memory:") as council:
        for number in range(80):
            case = await council.decide(Item(str(number), "A case.", ["yes", "no"]))
            await council.reveal(case.id)
            await council.resolve(case.id, "yes", reviewer="ops")
    assert case.verdict.reason == "warm_up"


@pytest.mark.parametrize("options", [None, [f"answer {n}" for n in range(200)]], ids=["open", "many"])
async def test_open_answers_and_many_options(options):
    rng = random.Random(0)

    async def vote(item):
        answer = item.text if rng.random() < 0.85 else f"answer {rng.randrange(200)}"
        return Vote(rng.choice([answer, answer, answer.upper()]))

    agents = [FunctionAgent(name, vote) for name in "abcd"]
    right = []
    async with Council(agents, policy=ErrorBudget(0.05), store=":memory:", seed=0) as council:
        for number in range(300):
            case = await council.decide(Item(str(number), truth := f"answer {rng.randrange(200)}", options))
            if case.status == "review":
                await council.resolve(case.id, truth, reviewer="ops")
            else:
                right.append(case.decision.lower() == truth)
        assert options or b"answer " not in council.policy.snapshot().lower()
    assert len(right) > 180
    assert sum(right) >= 0.95 * len(right)


async def test_the_shadow_switch_reaches_every_council(tmp_path):
    from tests.support.councils import council_of, until

    simulation = Simulation(ErrorBudget(0.2), store=tmp_path / "a.db")
    sure = lambda rng: (truth := rng.choice(["yes", "no"]), [truth] * 4 + [other(truth)], None)  # noqa: E731

    async def next_reason_is(reason):
        return (await simulation.play(sure, 1))[0].verdict.reason == reason

    async with simulation.council, council_of([], store=tmp_path / "a.db") as elsewhere:
        await until(lambda: next_reason_is("within_budget"))
        assert await elsewhere.shadow(True)
        await until(lambda: next_reason_is("shadow"))
        assert all(case.status == "review" and case.blind for case in await simulation.play(sure, 20))
        assert not await elsewhere.shadow(False)
        await until(lambda: next_reason_is("within_budget"))


@pytest.mark.parametrize("settings", [(5,), (0,), ("5%",), (float("nan"),), (0.05, 90), (0.05, 1)])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ConfigError, match="such as"):
        ErrorBudget(*settings)
