from folkmoot import DebateRules, Quorum, Vote
from folkmoot.deliberation import review_case
from folkmoot.testing import ScriptedAgent
from tests.support.councils import DOWN, NO, YES, council_of, decide, item, panel

SURE, FORGED = Vote("yes", 0.9, "The photo shows it."), Vote("no", 0.8, "That receipt is forged.")


async def test_a_dissent_that_survives_the_debate_is_kept_and_later_vindicated():
    async with council_of(panel(SURE, SURE, FORGED, DOWN), debate=True) as council:
        await council.decide(item())
        report = review_case(await council.resolve("1", "no", reviewer="ops"))
    assert (report.decision.outcome, report.decision.level, report.answer) == ("yes", "majority", "no")
    assert [(o.author, o.withdrawn, o.vindicated) for o in report.dissent] == [("c", False, True)]
    assert (len(report.consensus.open), report.consensus.resolved) == (1, ())
    assert "3 of 4 voted" in report.paragraph() and "no vote changed" in report.paragraph()
    assert "**Failed:** d (error)" in report.markdown()


async def test_a_dissent_that_was_given_up_is_kept_too():
    report = review_case(await decide(panel(SURE, SURE, [FORGED, SURE]), debate=True))
    assert report.decision.level == "unanimous"
    assert [(o.reasoning, o.withdrawn) for o in report.dissent] == [(FORGED.reasoning, True)]
    assert (report.consensus.open, len(report.consensus.resolved)) == ((), 1)
    assert [round.claim for round in report.debates[0].rounds] == ["Vote: yes"] * 3


async def test_the_outcome_is_always_the_cases_recommendation():
    rules = DebateRules(arbiter=ScriptedAgent("judge", NO))
    report = review_case(await decide(panel(YES, YES, NO), debate=rules))
    assert (report.decision.outcome, report.decision.level) == ("no", "none")
    assert [opinion.author for opinion in report.dissent] == ["a", "b"]
    doubt = Vote("yes", 0.1)
    assert review_case(await decide(panel(doubt, doubt, FORGED), policy=Quorum(2))).decision.outcome == "yes"


async def test_the_councils_own_quorum_and_threshold_hold():
    case = await decide(panel(YES, [NO, YES], DOWN, DOWN), debate=True, quorum=2)
    assert (case.recommendation, review_case(case).decision.level) == ("yes", "unanimous")
    assert not review_case(await decide(panel(YES, YES, DOWN), quorum=3)).consensus.quorate
    assert (await decide(panel(YES, YES, NO), debate=DebateRules(consensus=0.7))).recommendation is None


async def test_a_blind_failed_or_erased_case():
    assert review_case((await decide(panel(YES), shadow=True)).for_reviewer()) is None
    assert "none (0 of 2 voted)" in review_case(await decide(panel(DOWN, DOWN))).markdown()
    async with council_of(panel(SURE, FORGED), debate=True) as council:
        await council.decide(item())
        assert "forged" not in review_case(await council.erase("1")).model_dump_json()


async def test_the_arbiter_follows_the_debate_and_only_a_person_settles_the_conflict():
    rules = DebateRules(arbiter=ScriptedAgent("judge", SURE))
    async with council_of(panel(SURE, SURE, FORGED), debate=rules) as council:
        waiting = review_case(await council.decide(item())).markdown()
        answered = review_case(await council.resolve("1", "no", reviewer="ops"))
    assert "Round 2" not in waiting and "no vote changed.\n\n**The arbiter, judge**" in waiting
    assert "severity, open" in waiting and "severity, open" not in answered.markdown()
    assert "1 settled by a person" in answered.paragraph()
