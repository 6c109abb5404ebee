"""Rules and vetoes come before any policy."""

import pytest

from folkmoot import ConfigError, Quorum, Rule
from folkmoot.testing import ScriptedAgent
from tests.support.councils import ABSTAIN, DOWN, NO, YES, decide, item, panel


@pytest.mark.parametrize(
    ("amount", "held"),
    [(500, False), ("84.50", False)]
    + [(amount, True) for amount in (None, 500.01, "1,200.50", 1e30, "$900", "NaN", "", "900,00", [900])],
)
async def test_a_rule_on_an_amount(amount, held):
    case = await decide(panel(YES), item(data={"amount": amount}), rules=[Rule.on("data.amount", over=500)])
    assert (case.status, case.verdict.reason) == (("review", "rule") if held else ("decided", "aligned"))
    assert ("amount over 500" in case.verdict.rationale) == held


@pytest.mark.parametrize(
    "rule",
    [
        Rule.on("text", contains="PARCEL"),
        Rule.on("category", equals="Tax"),
        Rule("x", lambda it: it.data["x"]),
    ],
)
async def test_a_rule_that_holds_or_raises_forces_a_review(rule):
    case = await decide(panel(YES), item(category="tax"), rules=[rule])
    assert (case.status, case.verdict.recommendation) == ("review", "yes")


@pytest.mark.parametrize(("field", "limits"), [("amount", {"over": 1}), ("data.amount", {})])
def test_a_rule_that_could_never_hold_is_refused(field, limits):
    with pytest.raises(ConfigError):
        Rule.on(field, **limits)


@pytest.mark.parametrize(
    ("others", "holder", "decision"),
    [(YES, NO, None), (YES, DOWN, None), (YES, ABSTAIN, None), (YES, YES, "yes"), (NO, YES, "no")],
)
async def test_a_veto_covers_its_options_whatever_the_weights(others, holder, decision):
    agents = [*panel(others, others), ScriptedAgent("legal", holder, weight=0, veto=["Yes"])]
    case = await decide(agents, policy=Quorum(2))
    assert (case.decision, case.verdict.reason) == (decision, "aligned" if decision else "veto")
