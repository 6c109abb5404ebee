"""Tasks on a council: their options, words, versions, seats, policies, trust and reports."""

import json

import pytest

from folkmoot import (
    ConfigError,
    DebateRules,
    ErrorBudget,
    FunctionAgent,
    InputError,
    Item,
    Quorum,
    Task,
    Unanimous,
)
from folkmoot.agents.protocol import Seat
from folkmoot.batch import Run
from folkmoot.testing import ScriptedAgent
from tests.support.councils import DOWN, NO, YES, council_of, item, panel

REFUND = Task("refund", options={"yes": "Pay.", "no": "Do not pay."}, guidelines="Be fair.")
EDITED = REFUND.replace(guidelines="Be strict.")
SPAM = Task("spam", options=["yes", "no"])


def case_of(task, id="1", **fields):
    return Item(id, "Parcel arrived empty.", task=task, **fields)


class Reader:
    """An agent whose vote depends on the task's words."""

    version, reads_task = "1", True

    def __init__(self, name, vote=YES, **seat):
        self.name, self.answer, self.seat, self.heard = name, vote, Seat(**seat), []

    async def vote(self, request):
        self.heard.append(request.task)
        return self.answer


class Remembering(Unanimous):
    key = "remembering/1"

    def restore(self, snapshot):
        self.seen = json.loads(snapshot or b"[]")

    def snapshot(self):
        return json.dumps(self.seen).encode()

    def observe(self, change):
        self.seen.append(change.case.id)


async def test_an_item_takes_its_tasks_options_unless_it_gives_its_own():
    async with council_of(panel(YES), tasks=[REFUND]) as council:
        assert (await council.decide(case_of("refund"))).item.options == ("yes", "no")
        own = (await council.decide(case_of("refund", "2", options={"yes": "", "later": "Wait."}))).item
        assert council.tasks.meanings(own) == {"yes": "Pay.", "later": "Wait."}
        for call in (council.decide, council.submit, council.dispatch):
            with pytest.raises(InputError, match=r"no task named 'refunds'\. Choose from: refund"):
                await call(case_of("refunds", "3"))
        assert len(await council.cases()) == 2


@pytest.mark.parametrize(
    ("agents", "tasks", "message"),
    [
        ([], [REFUND, EDITED], "Two tasks"),
        ([], REFUND, "must be a list"),
        ([], ["refund"], "must be a Task"),
        ([Reader("a", tasks={"refunds"})], [REFUND], "'refunds', which is not defined"),
    ],
)
def test_faulty_tasks_are_refused(agents, tasks, message):
    with pytest.raises(ConfigError, match=message):
        council_of(agents, tasks=tasks)


def test_a_version_follows_the_words_but_not_the_order_of_unordered_options():
    def version(options, **more):
        return Task("t", options=options, **more).version

    assert version(["a", "b"]) == version(["b", "a"]) == version(["a", "b"], policy=Unanimous())
    edits = [
        version(["a", "b"]),
        version(["a", "c"]),
        version({"a": "First.", "b": ""}),
        version(["a", "b"], guidelines="Think."),
        version(["a", "b"], ordered=True),
        version(["b", "a"], ordered=True),
    ]
    assert len(set(edits)) == len(edits)


async def test_editing_the_words_changes_only_the_versions_that_depend_on_them(store_path):
    agents, versions = [Reader("a"), FunctionAgent("b", lambda item: "yes")], []
    for id, task in enumerate([REFUND, EDITED]):
        async with council_of(agents, tasks=[task], store=store_path, shadow=True) as council:
            assert await council.trust(task="refund") == {"a": 0.5, "b": [0.5, 0.55][id]}
            await council.decide(case_of("refund", "0"))  # the same item, whatever the words are now
            await council.decide(case_of("refund", str(id)))
            case = await council.resolve(str(id), "yes", reviewer="ops")
            versions.append([ballot.version for ballot in case.ballots])
    assert agents[0].heard == [REFUND, EDITED]
    assert versions == [[f"1+{task.version}", agents[1].version] for task in (REFUND, EDITED)]


async def test_each_vote_has_the_version_of_the_words_that_it_was_given(store_path):
    async with council_of([Reader("a"), ScriptedAgent("b", DOWN)], tasks=[REFUND], store=store_path) as first:
        await first.decide(case_of("refund"))
    agents = [Reader("a"), Reader("b")]
    async with council_of(agents, store=store_path, quorum=1) as without_the_task:
        case = await without_the_task.retry("1")
    assert (case.status, case.ballots[1].failure.cause) == ("review", "unknown_task")
    async with council_of(agents, tasks=[EDITED], store=store_path) as later:
        case = await later.retry("1")
    assert [agent.heard for agent in agents] == [[], [EDITED]]
    assert [ballot.version for ballot in case.ballots] == [f"1+{REFUND.version}", f"1+{EDITED.version}"]


async def test_a_debate_and_its_arbiter_get_the_task():
    agents, arbiter = [Reader("a"), Reader("b", NO)], Reader("judge")
    rules = DebateRules(rounds=1, arbiter=arbiter, when_blind=True)
    async with council_of(agents, tasks=[REFUND], debate=rules) as council:
        case = await council.decide(case_of("refund"))
    assert (agents[0].heard, arbiter.heard) == ([REFUND, REFUND], [REFUND])
    assert {ballot.version for ballot in case.debate.ballots} == {f"1+{REFUND.version}"}


async def test_an_agent_sits_only_on_its_tasks_even_if_that_leaves_nobody():
    agents = [Reader("a", tasks={"refund"}, categories={"big"}), Reader("b", tasks={"spam"})]
    async with council_of(agents, tasks=[REFUND, SPAM]) as council:
        cases = [await council.decide(each) for each in (case_of("refund"), case_of("spam", "2"), item("3"))]
    assert [[ballot.agent for ballot in case.ballots] for case in cases] == [["a"], ["b"], []]
    assert [case.status for case in cases] == ["decided", "decided", "review"]


async def test_a_tasks_own_policy_decides_its_cases():
    async with council_of(panel(YES, YES, NO), tasks=[REFUND, SPAM.replace(policy=Quorum(2))]) as council:
        cases = [await council.decide(case_of(task, task)) for task in ("refund", "spam")]
        assert [case.status for case in cases] == ["review", "decided"]
        reports = [await council.report(task=task) for task in ("refund", "spam", None)]
    assert [report.policy for report in reports] == ["unanimous", "quorum", None]
    assert "spam" in reports[2].policy_status


async def test_a_report_on_all_cases_has_the_status_of_each_task():
    class Describing(Unanimous):
        def describe(self, task=None):
            return f"Fine in {task}."

    async with council_of(panel(YES), policy=Describing(), tasks=[REFUND, SPAM]) as council:
        await council.decide(case_of("refund"))
        assert (await council.report()).policy_status == "Task 'refund': Fine in refund."
        await council.decide(item("2"))
        assert (await council.report()).policy_status.endswith("Cases with no task: Fine in None.")


async def test_each_policy_learns_from_its_own_cases_and_keeps_its_own_snapshot(store_path):
    for _ in range(2):
        default, own = Remembering(), Remembering()
        tasks = [REFUND.replace(policy=own), SPAM]
        async with council_of(panel(YES), policy=default, tasks=tasks, store=store_path) as council:
            for subject in (case_of("refund", "r"), case_of("spam", "s"), item("none")):
                await council.decide(subject)
            await council.report()
            assert (own.seen, default.seen) == (["r"], ["s", "none"])
            await council.rebuild()  # which saves the snapshots that the second council reads


async def test_the_queue_trust_and_the_report_by_task(store_path):
    async with council_of(panel(YES), tasks=[REFUND, SPAM], shadow=True, store=store_path) as council:
        for id, task in enumerate(["refund", "spam", "spam", None]):
            await council.decide(case_of(task, str(id), options=["yes", "no"]))
        assert [case.id for case in await council.queue(task="spam")] == ["1", "2"]
        for id, answer in (("0", "yes"), ("1", "no")):
            await council.resolve(id, answer, reviewer="ops")
        await council.erase("1")
        await council.rebuild()
        trusts = [(await council.trust(task=task))["a"] for task in ("refund", "spam", None)]
        assert trusts == pytest.approx([0.55, 0.45, 0.5])
        for call in (council.queue, council.trust, council.report):
            with pytest.raises(InputError, match="no task named 'spams'"):
                await call(task="spams")
    async with council_of([], store=store_path) as council:  # the tasks are gone, but their cases are not
        spam, whole = await council.report(task="spam"), await council.report()
    assert (spam.task, spam.cases, spam.shadow.wrong, whole.cases) == ("spam", 2, 1, 4)
    trusts = {row.task: row.trust for row in whole.agents[0].categories}
    assert trusts == pytest.approx({"refund": 0.55, "spam": 0.45})


async def test_a_trust_model_that_knows_nothing_of_tasks_still_works():
    class Fixed(Remembering):
        def score(self, agent, version, category):
            return 0.9 if category == "Big" else 0.1

    async with council_of(panel(YES), tasks=[REFUND], trust=Fixed(), shadow=True) as council:
        await council.decide(case_of("refund", category="Big"))
        await council.resolve("1", "yes", reviewer="ops")
        assert await council.trust("Big", task="refund") == {"a": 0.9}
        assert (await council.report()).agents[0].categories[0].trust == 0.9


async def test_a_run_follows_its_tasks_policy_and_asks_again_after_an_edit(store_path):
    agents = [Reader("a"), Reader("b"), ScriptedAgent("c", NO)]
    for task in (REFUND, REFUND, EDITED):
        options = {"tasks": [task.replace(policy=Quorum(2))], "policy": ErrorBudget(0.05)}
        async with council_of(agents, store=store_path, **options) as council:
            assert (await Run(council, "file").decide([case_of("refund")])).decided == 1
            assert (await council.cases(task="refund"))[0].item.options == REFUND.options
    assert [task.guidelines for task in agents[0].heard] == ["Be fair.", "Be strict."]
