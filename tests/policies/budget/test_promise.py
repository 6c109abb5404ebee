"""The promise, on simulated panels. benchmarks/promise.py runs them for longer."""

import random

import pytest

from benchmarks.promise import PANELS, Simulation, copies, fooled, independent, noise, other, trial
from folkmoot import ErrorBudget, FunctionAgent, Item
from tests.support.councils import council_of

WITHIN_REACH = {"independent agents", "copies of one agent", "2% fool them all", "a reviewer who follows"}


@pytest.mark.parametrize("name", PANELS)
async def test_the_promise_holds(name):
    total = await trial(name, 0.05, runs=8, cases=800)
    # At one run in ten over budget, three or more of eight would happen about 4% of the time.
    assert total["over"] <= 2
    if name in WITHIN_REACH:
        assert total["alone"] > 0.2 * total["cases"]
        assert total["wrong"] <= 0.05 * total["alone"]


async def warmed(policy=None, draw=independent, cases=500, **options):
    simulation = Simulation(policy or ErrorBudget(0.05), **options)
    await simulation.play(draw, cases)
    return simulation


async def test_it_starts_with_blind_reviews_and_earns_its_automation():
    simulation = Simulation(ErrorBudget(0.05))
    async with simulation.council:
        cases = await simulation.play(independent, 500)
    assert all(case.status == "review" and case.blind for case in cases[:45])
    assert cases[0].verdict.probability is None
    assert sum(case.status == "decided" for case in cases[-200:]) > 160
    checks = [case for case in cases if case.verdict.reason == "spot_check"]
    assert checks and all(case.blind and case.verdict.check_chance > 0 for case in checks)
    verdict = next(case.verdict for case in reversed(cases) if case.status == "decided")
    assert f"probability {verdict.probability:.1%}" in verdict.rationale
    assert "threshold" in verdict.rationale
    assert f"Weighed most: {verdict.lead}" in verdict.rationale


async def test_a_budget_out_of_reach_says_so():
    simulation = await warmed(draw=noise, cases=300)
    async with simulation.council as council:
        (case,) = await simulation.play(noise, 1)
    assert simulation.count["alone"] == 0
    assert case.verdict.reason == "out_of_reach"
    assert "out of reach" in case.verdict.rationale
    assert "out of reach" in council.policy.describe()


async def test_three_copies_earn_the_weight_of_about_one():
    simulation = await warmed(ErrorBudget(0.01), copies, 900)
    async with simulation.council:
        (case,) = await simulation.play(lambda rng: ("no", ["yes", "yes", "yes", "no", "no"], None), 1)
    # One vote at 80% against two at 85% leaves the two right 89% of the time.
    assert case.verdict.recommendation == "no"
    assert case.verdict.probability == pytest.approx(0.89, abs=0.07)
    assert "More agents chose another option" in case.verdict.rationale


async def test_a_new_category_earns_trust_on_its_own_answers():
    simulation = await warmed()
    async with simulation.council:
        good = await simulation.play(lambda rng: independent(rng, category="good"), 150)
        bad = await simulation.play(lambda rng: (*fooled(0.4)(rng)[:2], "bad"), 150)
    assert all(case.status == "review" for case in good[:20] + bad)
    assert sum(case.status == "decided" for case in good[-50:]) > 30


async def test_a_new_version_starts_the_warm_up_again(tmp_path):
    await (await warmed(store=tmp_path / "a.db")).council.close()
    simulation = Simulation(ErrorBudget(0.05), seed=1, store=tmp_path / "a.db", version="2")
    async with simulation.council:
        cases = await simulation.play(independent, 400)
    assert cases[0].verdict.reason == "new_agent"
    assert all(case.status == "review" for case in cases[:45])
    assert sum(case.status == "decided" for case in cases[-100:]) > 70


async def test_an_agent_that_breaks_is_noticed_without_answers():
    simulation = await warmed()
    async with simulation.council:
        cases = await simulation.play(lambda rng: independent(rng, slips=(0.5, 0.08, 0.12, 0.2, 0.3)), 90)
    assert any("agent-0 changed how it votes" in case.verdict.rationale for case in cases)


async def test_a_world_that_changes_under_the_same_votes_is_noticed_by_spot_checks():
    def reversed_world(rng):
        truth, votes, _ = independent(rng)
        return other(truth), votes, None

    simulation = await warmed()
    async with simulation.council:
        cases = await simulation.play(reversed_world, 600)
    adopted = [case.decision == case.ballots[0].position for case in cases]
    assert sum(adopted[:20]) > 10
    assert sum(adopted[-200:]) <= 20


async def test_a_split_that_was_never_seen_is_not_decided():
    simulation = await warmed(draw=lambda rng: independent(rng, slips=(0,) * 5), cases=200)
    async with simulation.council:
        (case,) = await simulation.play(lambda rng: ("no", ["yes", "yes", "yes", "no", "no"], None), 1)
    assert case.verdict.reason == "uncertain"


async def test_a_case_that_is_more_likely_wrong_than_right_goes_to_a_person():
    """The budget has room for the one case in twenty on which the agents guess among twelve options."""
    rng, options = random.Random(0), [f"option-{n}" for n in range(12)]
    agents = [FunctionAgent(f"agent-{n}", lambda item, n=n: item.data["votes"][n]) for n in range(3)]
    guesses = []
    async with council_of(agents, policy=ErrorBudget(0.2, learn_text=False), seed=0) as council:
        for n in range(600):
            truth = rng.choice(options)
            votes = [truth] * 3 if n % 20 else rng.sample(options, 3)
            case = await council.decide(Item(str(n), "A case.", options, data={"votes": votes}))
            if case.status == "review":
                await council.resolve(case.id, truth, reviewer="ops")
            guesses += [] if n % 20 else [case.status]
        assert await council.count("decided") > 450
    assert set(guesses) == {"review"}


async def test_reviews_just_outside_the_threshold_stay_blind():
    simulation = Simulation(ErrorBudget(0.03))
    async with simulation.council:
        cases = await simulation.play(fooled(0.1), 800)
    stated = [(1 - case.verdict.probability, case.verdict) for case in cases[600:] if case.status == "review"]
    assert {verdict.blind_chance for risk, verdict in stated if risk < 0.05} == {1}
    assert max(verdict.blind_chance for risk, verdict in stated if risk > 0.3) < 1
