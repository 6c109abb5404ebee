import pytest

from folkmoot import ConfigError, DebateRules, Vote
from folkmoot.testing import ScriptedAgent
from tests.support.councils import YES, council_of, decide, item, panel

AGENTS = [
    ScriptedAgent("dba", YES, expertise=["database", "migration"]),
    ScriptedAgent("ops", YES, expertise=["database", "pager"]),
    ScriptedAgent("sre", YES, expertise=["database", "pager"], weight=2),
    ScriptedAgent("tax", YES, expertise="tax"),
]


async def seated(agents, text, **fields):
    case = await decide(agents, item(text=text, **fields), top_k=2)
    return [ballot.agent for ballot in case.ballots], case.seated_everyone


async def test_a_council_seats_the_top_k():
    assert await seated(AGENTS, "Migrating databases") == (["dba", "sre"], False)
    assert await seated(AGENTS, "Is this due?", category="tax") == (["tax"], False)


async def test_when_no_expertise_matches_everyone_sits():
    assert await seated(AGENTS, "Lunch?") == (["dba", "ops", "sre", "tax"], True)


async def test_the_wording_of_an_item_cannot_unseat_a_veto_or_a_generalist():
    more = [ScriptedAgent("law", YES, expertise="contracts", veto="yes"), ScriptedAgent("any", YES)]
    assert await seated(AGENTS + more, "Tax") == (["any", "law", "tax"], False)


@pytest.mark.parametrize("category", ["refund", "REFUND", "Refund."])
async def test_the_spelling_of_a_category_cannot_unseat_a_veto(category):
    agents = [*panel(YES), ScriptedAgent("law", Vote("no"), categories=["Refund"], veto="yes")]
    assert (await decide(agents, item(category=category))).status == "review"


def test_top_k_needs_expertise():
    with pytest.raises(ConfigError, match="expertise"):
        council_of(panel(YES, YES), top_k=1)
    with pytest.raises(ConfigError, match="top_k"):
        council_of(AGENTS, top_k=0)


def test_an_agent_or_arbiter_whose_version_is_not_text_is_refused():
    agent = ScriptedAgent("risk", YES)
    agent.version = 2
    for agents, debate in (([agent], None), (panel(YES), DebateRules(arbiter=agent))):
        with pytest.raises(ConfigError, match="its version"):
            council_of(agents, debate=debate)
