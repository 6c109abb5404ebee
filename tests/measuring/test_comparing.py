"""Rival answers reach each agent in its own order, under neutral names."""

import pytest

from folkmoot import Council, FunctionAgent, Item, Task, Unanimous, Vote
from folkmoot.agents import OpenAIAgent
from folkmoot.agents.comparing import Lineup
from folkmoot.agents.protocol import DebateTurn, Request
from folkmoot.batch import Run
from folkmoot.errors import InputError
from folkmoot.policies.position_bias import PositionBias
from tests.support.agents import BACK_ENDS
from tests.support.servers import MockServer, openai_reply, shown_item, vote_json

TEXTS = {"champion": "It is Paris.", "challenger": "It is Lyon."}
PAIR = Item("1", "What is the capital?", TEXTS, compare=list(TEXTS))


@pytest.mark.parametrize("back_end", BACK_ENDS.values(), ids=list(BACK_ENDS))
async def test_no_back_end_learns_the_names_and_each_vote_maps_back(back_end):
    task = Task("pairs", options={"champion": "Our model.", "challenger": "Theirs.", "tie": "Equal."})
    item = PAIR.replace(options=task.options, task="pairs")
    with MockServer(back_end.reply(vote_json("Response 2", reasoning="Response 1 is wrong."))) as server:
        agents = [back_end.agent(server.url)]
        async with Council(agents, policy=Unanimous(), tasks=[task], store=":memory:") as council:
            [ballot] = (await council.decide(item)).ballots
    shown = shown_item(server.requests[0])
    assert shown["options"] == ["Response 1", "Response 2", "tie"]
    assert list(shown["meanings"].values()) == [TEXTS[option] for option in ballot.order]
    assert not any(word in str(server.requests[0].body) for word in ("champion", "challenger", "Our model"))
    assert ballot.vote == Vote(ballot.order[1], 0.8, f"[{ballot.order[0]}] is wrong.")


def test_a_debate_is_told_in_the_listeners_own_names():
    heard = Vote("champion", reasoning="[champion] beats [challenger].")
    for rank in range(2):
        lineup = Lineup(Request(PAIR, 0, "seed", rank, debate=DebateTurn(1, None, (heard,))))
        request = lineup.request()
        [argument] = request.debate.others
        assert request.item.meanings[argument.position] == TEXTS["champion"]
        assert argument.reasoning.startswith(f"{argument.position} beats Response")
        assert lineup.restored(argument) == heard


async def test_erasure_removes_the_answers_and_keeps_the_order(store_path):
    agents = [FunctionAgent(name, lambda item: item.options[0]) for name in "ab"]
    async with Council(agents, policy=Unanimous(), store=store_path) as council:
        await council.decide(PAIR)
        await council.resolve("1", "champion", reviewer="ann")
        await council.erase("1")
        case = await council.get("1")
    assert {ballot.order for ballot in case.ballots} == {tuple(TEXTS), tuple(TEXTS)[::-1]}
    assert not any(b"Lyon" in path.read_bytes() for path in store_path.parent.iterdir() if path.is_file())


def test_only_options_can_be_compared():
    with pytest.raises(InputError, match="own options"):
        Item("1", "Which?", TEXTS, compare=["champion", "other"])


async def test_judges_that_always_take_the_first_answer_are_exposed_and_mislead_nobody():
    items = [Item(str(n), f"Question {n}", TEXTS, compare=list(TEXTS)) for n in range(100)]
    with MockServer(openai_reply(vote_json("Response 1", 0.99))) as server:
        agents = [OpenAIAgent(name, "some-model", base_url=server.url, api_key="none") for name in "abc"]
        async with Council(agents, policy=Unanimous(), store=":memory:", seed=1) as council:
            run = Run(council, "eval", measure={"champion": 1, "challenger": 0}, reviews=60)
            summary = await run.decide(items)
            while queue := await run.queue():
                for case in queue:
                    wins = int(case.id.partition(":")[2]) < 30
                    await council.resolve(case.id, "champion" if wins else "challenger", reviewer="ann")
                summary = await run.next_round()
            report = await council.report()
    assert summary.measured.low < 0.3 < summary.measured.high < 0.45
    assert [(bias.votes, bias.first, bias.biased) for bias in summary.position_bias] == [(100, 1, True)] * 3
    assert tuple(report.position_bias) == summary.position_bias
    firsts = [shown_item(request)["meanings"]["Response 1"] for request in server.requests]
    assert 135 < firsts.count(TEXTS["champion"]) < 165


async def test_a_frames_columns_can_be_its_options():
    import pandas as pd

    frame = pd.DataFrame({"text": ["Capital?"], **{name: [text] for name, text in TEXTS.items()}})
    judge = FunctionAgent("judge", lambda item: next(n for n in item.options if "Paris" in item.meanings[n]))
    async with Council([judge], policy=Unanimous(), store=":memory:") as council:
        run = Run(council, "eval")
        summary = await run.decide(frame, option_columns=list(TEXTS))
    assert list(run.to_frame()["decision"]) == ["champion"]
    assert summary.position_bias[0].votes == 1


@pytest.mark.parametrize(
    ("firsts", "words"),
    [
        (205, "(46% to 56%), which shows no bias:"),
        (225, "(51% to 61%), which may be chance, or may be bias:"),
        (179, "to 49.77%), which may be chance, or may be bias against first place:"),
        (256, "which is bias:"),
        (100, "which is bias against first place:"),
    ],
)
def test_bias_is_stated_as_a_fact_only_when_chance_is_no_likely_cause(firsts, words):
    assert words in str(PositionBias.of("judge", 400, firsts, 200))
