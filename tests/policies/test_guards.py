"""Rules and vetoes come before any policy."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import (
    ConfigError,
    ConflictError,
    Council,
    DebateRules,
    FunctionAgent,
    InputError,
    Quorum,
    Rule,
    Vote,
)
from folkmoot.policies.guards import rule_problems
from folkmoot.testing import ScriptedAgent
from tests.support.councils import ABSTAIN, DOWN, NO, YES, council_of, decide, item, panel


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


def why(value, field="data.x", **rule):
    """The rule's objection to an item with this value, or "" if it has none."""
    return Rule.on(field, **rule).objection(item(data={"x": value})) or ""


@pytest.mark.parametrize("data", [{}, {"Amount (USD)": 9}, {"amount": None}, {"amount": " \u200b"}])
async def test_a_missing_field_holds_the_case_and_is_named(data):
    case = await decide(panel(YES), item(data=data), rules=[Rule.on("data.amount", over=500)])
    assert (case.status, case.verdict.reason) == ("review", "rule")
    assert "data.amount is missing" in case.verdict.rationale


@pytest.mark.parametrize(
    ("data", "held"),
    [
        ({}, False),
        ({"a": None}, False),
        ({"a": {"b": ""}}, False),
        ({"a": {"b": 5}}, False),
        ({"a": {"b": 900}}, True),
        ({"a": {"b": "lots"}}, True),
        ({"a": [{"b": 900}]}, True),
        ({"A.B ": 900}, True),
        ({"a": {"b": 5, "B": 900}}, True),
    ],
)
def test_an_optional_rule_passes_only_a_missing_or_harmless_value(data, held):
    assert bool(Rule.on("data.a.b", over=500, optional=True).objection(item(data=data))) == held


def test_a_rule_can_be_limited_to_tasks_and_categories():
    rule = Rule.on("data.amount", over=500, task="refunds", category=["Cash", "card"])
    scopes = [
        ("refunds", "cash"),
        ("refunds", "CARD\u200b"),
        ("refunds", "gift"),
        ("spam", "cash"),
        (None, None),
    ]
    held = [bool(rule.objection(item(task=task, category=category))) for task, category in scopes]
    assert held == [True, True, False, False, False]


@pytest.mark.parametrize("amount", ["12.000", "12,000", "1.200"])
def test_a_number_with_two_readings_is_held_only_if_they_disagree(amount):
    assert "ambiguous" in why(amount, over=500)
    assert why(amount, over=50_000) == ""


def test_a_rule_can_name_its_decimal_mark():
    assert why("12.000", over=500, decimal=".") == ""
    assert "requires a review" in why("12.000", over=500, decimal=",")
    assert "not a plain number" in why("12,5", over=500, decimal=".")


@pytest.mark.parametrize(
    "amount", ["0.125", "12,50", " 20 ", "\u2212900", ".5", "\uff12\uff10", 12.345, "1e2"]
)
def test_a_small_number_passes_however_it_is_written(amount):
    assert why(amount, over=500) == ""


@pytest.mark.parametrize(
    "amount",
    ["$20", "20 EUR", "9k", "(20)", "10\u00b2", "1_0", "-inf", "nan", "-", ".", "1,2,3", True, [], {}],
)
def test_what_is_no_plain_number_is_held(amount):
    assert "not a plain number" in why(amount, over=500)


@given(st.integers(501, 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]), st.booleans())
def test_no_way_of_writing_a_large_amount_gets_it_past_a_rule(amount, marks, cents):
    written = f"{amount:,.{2 * cents}f}".translate(str.maketrans(",.", marks))
    assert why(written, over=500)
    assert why(f"-{written}", under=-500)


@pytest.mark.parametrize(
    ("wanted", "held", "passed"),
    [
        (True, [True, "yes", "Y", 1, "1", 1.0, "TRUE ", "ja", 2, [True], "N/A"], [False, "no", 0, "FALSE"]),
        (False, [False, "no", "0", "maybe"], [True, "yes"]),
        ("yes", [True, "YES", 1], ["no", "later"]),
        (1000, [1000.0, "1000", "1e3", "1.000", "1 000,00", "many"], [1, "999"]),
        ("high risk", ["High\u00a0Risk", "high\nrisk", "hi\u200bgh risk", ["low"], "#N/A"], ["low"]),
    ],
)
def test_equals_holds_every_spelling_and_whatever_it_cannot_compare(wanted, held, passed):
    assert [value for value in held + passed if why(value, equals=wanted)] == held


@pytest.mark.parametrize(
    "text",
    [
        "legal\r\n  action",
        "legal\n> action",
        "legal\u200baction",
        "le\u00adgal ac\u2060tion",
        "le-\ngal action",
        "legal-action",
        "\uff2c\uff25\uff27\uff21\uff2c\u3000\U0001d41action",
        "le\u0301gal ACT\u0130ON",
        "l\u0435gal\u3164action",
        ["a note", {"on": "legal\taction"}],
    ],
)
def test_contains_sees_through_spacing_and_unicode_forms(text):
    assert "requires a review" in why(text, contains="legal action")


def test_contains_passes_other_words():
    assert why("A legal transaction.", contains="legal action") == why("An issue.", contains=" sue ") == ""
    assert why("Sue!", contains=" sue ")


@pytest.mark.parametrize(
    "limits",
    [
        {"over": float("nan")},
        {"over": "500"},
        {"over": 500, "under": 0},
        {"contains": " "},
        {"equals": [1]},
        {"over": 1, "category": []},
        {"over": 1, "decimal": ";"},
    ],
)
def test_a_rule_that_would_guard_nothing_is_refused(limits):
    with pytest.raises(ConfigError):
        Rule.on("data.amount", **limits)


async def test_an_async_test_holds_the_case_and_says_why():
    async def harmless(_):
        return False

    case = await decide(panel(YES), rules=[Rule("x", harmless)])
    assert (case.status, "its test is async" in case.verdict.rationale) == ("review", True)


async def test_rules_given_as_a_generator_all_apply():
    rules = (Rule.on("text", contains=word) for word in ("lawyer", "parcel"))
    assert (await decide(panel(YES), rules=rules)).status == "review"


def test_a_rule_for_a_task_that_the_council_lacks_is_refused():
    with pytest.raises(InputError, match="refnds"):
        council_of(panel(YES), rules=[Rule.on("data.amount", over=500, task="refnds")])


async def test_the_config_takes_optional_and_limited_rules(tmp_path):
    path = tmp_path / "folkmoot.toml"
    path.write_text(
        'policy = {kind = "unanimous"}\n'
        'rules = [{field = "data.a", over = 5, optional = true, decimal = ","},\n'
        '{field = "data.b", equals = true, category = ["cash"]}]'
    )
    items = [item("1"), item("2", data={"a": "5,5"}), item("3", category="Cash")]
    async with Council.from_config(path, agents=panel(YES), store=":memory:") as council:
        assert [(await council.decide(each)).status for each in items] == ["decided", "review", "review"]


def test_the_problems_of_a_files_rules_are_known_before_any_call():
    rules = [Rule.on("data.amount", over=500), Rule.on("data.vip", equals=True, optional=True)]
    rows = [item(data={"Amount (USD)": 9}), item(private={"amount": 9}), item()]
    assert rule_problems(rules, rows) == [
        "The rule 'amount over 500' cannot be checked on 2 of 3 rows, which go to review: "
        "data.amount is missing.",
        "The rule 'vip equals True' applies to no row. Check its field, task and category.",
    ]


@pytest.mark.parametrize("vetoed", [["aprove"], ["deny", "aprove"]])
@pytest.mark.parametrize("options", [["approve", "deny"], None])
async def test_a_misspelt_veto_does_not_lapse(vetoed, options):
    agents = [*panel(Vote("approve"), Vote("approve")), ScriptedAgent("legal", Vote("deny"), veto=vetoed)]
    case = await decide(agents, item(options=options), policy=Quorum(2))
    assert (case.status, case.verdict.reason, "'aprove'" in case.verdict.rationale) == (
        "review",
        "veto",
        True,
    )


@pytest.mark.parametrize(
    "rule", [Rule.on("data.amount", over=500), Rule("x", lambda it: it.data["amount"] > 500)]
)
async def test_rules_see_private_data_and_no_agent_does(rule, store_path):
    seen = []

    def agent(name, position):
        return FunctionAgent(name, lambda it, debate=None: seen.append(it) or position)

    debate = DebateRules(rounds=1, arbiter=agent("arbiter", "yes"), when_blind=True)
    agents = [agent("a", "yes"), agent("b", "yes"), agent("c", "no")]
    async with council_of(agents, policy=Quorum(2), rules=[rule], debate=debate, store=store_path) as council:
        assert (await council.decide(item("1", private={"amount": 20}))).status == "decided"
        large = await council.decide(item("2", private={"amount": 987654321012}))
        assert (large.verdict.reason, large.debate.arbiter.position) == ("rule", "yes")
        assert len(seen) == 10
        assert {(it.private, len(it.data)) for it in seen} == {(None, 0)}
        with pytest.raises(ConflictError):
            await council.decide(item("1", private={"amount": 9000}))
        assert (await council.erase("2")).item.private is None
    assert not any(b"987654321012" in file.read_bytes() for file in store_path.parent.iterdir())


async def test_private_data_that_no_rule_reads_is_not_stored():
    subject = item(private={"Amount": 20, "email": "a@example.com"})
    async with council_of(panel(YES), rules=[Rule.on("data.amount", over=500)]) as council:
        for _ in range(2):
            assert (await council.decide(subject)).item.private == {"Amount": 20}
