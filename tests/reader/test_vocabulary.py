import pytest

from folkmoot import ConfigError, Council, FunctionAgent, InputError, Item, Unanimous, read_vote
from folkmoot.deliberation import Vocabulary
from tests.support.agents import BACK_ENDS, ITEM
from tests.support.replies import ABSTAINS, REFUND, UNREADABLE, reading
from tests.support.servers import MockServer


@pytest.mark.parametrize(
    ("words", "text", "options", "result"),
    [
        ({"synonyms": {"approve": ["pay out"]}}, "I recommend we pay out.", REFUND, "approve"),
        ({"synonyms": {"Approve": ["pay out"], "other": ["x"]}}, "We should not pay out.", REFUND, "deny"),
        ({"in_favour": ["Ja"], "against": ["Nein"]}, "Urteil: nein", REFUND, "deny"),
        (
            {"in_favour": ["publish"], "against": ["hide"]},
            "I cannot approve this.",
            ["hide", "publish"],
            "hide",
        ),
        ({"abstain": ["Enthaltung"]}, "Stimme: Enthaltung", REFUND, ABSTAINS),
        ({"labels": ["Oordeel"]}, "Geen bon. Oordeel: deny", REFUND, "deny"),
        ({"labels": ["risk call"]}, '{"risk_call": "deny"}', REFUND, "deny"),
        ({"subjects": ["invoice"]}, "I support this invoice.", REFUND, "approve"),
    ],
)
def test_added_words_are_read_only_where_they_are_given(words, text, options, result):
    assert reading(text, options, vocabulary=Vocabulary(**words)) == result
    assert reading(text, options, vocabulary=words) == result
    assert reading(text, options) == UNREADABLE


def test_a_user_s_word_overrides_a_built_in_one_but_not_an_option():
    assert reading("Vote: pass", REFUND, vocabulary={"abstain": ["pass"]}) == ABSTAINS
    assert reading("Vote: deny", REFUND, vocabulary={"synonyms": {"approve": ["deny"]}}) == "deny"


@pytest.mark.parametrize(
    "words",
    [{"synonyms": {"approve": ["hold"], "deny": ["hold"]}}, {"in_favour": ["hold"], "against": ["hold"]}],
)
def test_a_word_for_two_options_names_neither(words):
    assert reading("Vote: hold", REFUND, vocabulary=words) == UNREADABLE


@pytest.mark.parametrize("words", [{"label": ["x"]}, {"labels": "x"}, {"labels": [" "]}, ["x"]])
def test_a_bad_vocabulary_is_refused(words):
    with pytest.raises(InputError, match=r"(?i)vocabulary"):
        read_vote("keep", REFUND, vocabulary=words)


async def test_a_function_agent_reads_with_its_vocabulary():
    agent = FunctionAgent("clerk", lambda item: "Pay out.", vocabulary={"synonyms": {"approve": ["pay out"]}})
    async with Council([agent], policy=Unanimous(), store=":memory:") as council:
        assert (await council.decide(Item(text="Late.", options=REFUND))).decision == "approve"


def config(folder, url, vocabulary):
    path = folder / "folkmoot.toml"
    path.write_text(
        f'store = ":memory:"\n[policy]\nkind = "unanimous"\n[[agents]]\nname = "clerk"\nkind = "openai"\n'
        f'model = "m"\nbase_url = "{url}"\nvocabulary = {vocabulary}\n'
    )
    return path


async def test_a_model_in_a_config_file_reads_with_its_vocabulary(tmp_path):
    with MockServer(BACK_ENDS["openai"].reply("Urteil: nein")) as server:
        async with Council.from_config(config(tmp_path, server.url, '{ against = ["nein"] }')) as council:
            case = await council.decide(ITEM)
        with pytest.raises(ConfigError, match="agianst"):
            Council.from_config(config(tmp_path, server.url, '{ agianst = ["nein"] }'))
    assert (case.decision, len(server.requests)) == ("deny", 1)
