"""The council: the one object that programs and every front call."""

from __future__ import annotations

import asyncio
import math
import os
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing
from types import TracebackType
from typing import Any, Literal, Self, get_args

from folkmoot.agents.debate import DebateRules
from folkmoot.agents.protocol import Agent
from folkmoot.council import reviews
from folkmoot.council.debate import check_rules
from folkmoot.council.learning import Learning
from folkmoot.council.panel import Panel
from folkmoot.council.recorder import Listener, Recorder
from folkmoot.council.runner import Runner
from folkmoot.council.task_learners import policy_learners
from folkmoot.delivery.destination import Destination
from folkmoot.delivery.outbox import Outbox, check_destinations
from folkmoot.errors import ConfigError, ConflictError, InputError
from folkmoot.events import Change, Outcome
from folkmoot.extras import require
from folkmoot.facade.runtime import Runtime
from folkmoot.models import Case, Item, Status
from folkmoot.policies.guards import Rule
from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import Policy, TrustModel
from folkmoot.policies.trust import Trust
from folkmoot.reporting.report import Report
from folkmoot.reporting.tracker import Tracker
from folkmoot.store.outbox import Backlog, FailedDelivery, Overview
from folkmoot.store.protocol import Query, Store
from folkmoot.store.sql import SqlStore, built_in, on_server
from folkmoot.tasks import Task, Tasks
from folkmoot.workers.rates import share_rates


class Council:
    """Agents vote on each item; the policy decides it or sends it to review; all of it is stored.

    Args:
        agents: The panel. With none, the council can only read and answer stored cases.
        policy: When a case may be decided without a person.
        tasks: The questions that items may name as their `task`.
        store: A path, a database URL, ":memory:" or a `Store`.
        seed: Fixes the spot checks and each agent's order of options. By default the store's secret.
        deadline: Seconds that the agents have for one case, retries included.
        quorum: How many agents must take a position. By default more than half of those asked.
        top_k: Of the agents that list `expertise`, seat only this many: those that best match the item.
        rules: Tests on the item that force a review.
        trust: The trust model; by default `Trust()`.
        debate: True or `DebateRules`: agents that disagree argue before their case goes to review.
        shadow: Send every case to review, and record what would have been decided.
        expire_after: Seconds after its submission at which a review expires. A run's rows never do.
        concurrency: How many submitted or resumed cases run at once in the background.
        recover: Finish the cases that dead processes left pending.
        handlers: Each `Handler` gets every outcome at least once, whichever process stored it.
        webhooks: So does each `Webhook`.
        deliver: False leaves those deliveries to another process.
    """

    def __init__(
        self,
        agents: Iterable[Agent],
        *,
        policy: Policy,
        tasks: Iterable[Task] | Tasks = (),
        store: str | os.PathLike[str] | Store = "decisions.db",
        seed: int | str | None = None,
        deadline: float = 120.0,
        quorum: int | None = None,
        top_k: int | None = None,
        rules: Sequence[Rule] = (),
        trust: TrustModel | None = None,
        debate: DebateRules | bool | None = None,
        shadow: bool = False,
        expire_after: float | None = None,
        concurrency: int = 100,
        recover: bool = True,
        handlers: Iterable[Destination] = (),
        webhooks: Iterable[Destination] = (),
        deliver: bool = True,
    ) -> None:
        if isinstance(policy, type) or not isinstance(policy, Policy):
            raise ConfigError(f"policy must be a policy object, such as Unanimous(); got {policy!r}.")
        if not isinstance(store, str | os.PathLike | Store):
            raise ConfigError(f'store must be a path, a database URL or ":memory:"; got {store!r}.')
        if not all(isinstance(rule, Rule) for rule in rules):
            raise ConfigError("Each rule must be a Rule(name, test).")
        if trust is not None and not isinstance(trust, TrustModel):
            raise ConfigError(f"trust must be a trust model, such as Trust(start=0.5); got {trust!r}.")
        _require_positive("deadline", deadline)
        _require_positive("concurrency", concurrency, whole=True)
        if expire_after is not None:
            _require_positive("expire_after", expire_after)
        if quorum is not None:
            _require_positive("quorum", quorum, whole=True)
        if top_k is not None:
            _require_positive("top_k", top_k, whole=True)
        self.tasks = Tasks(tasks)
        self._panel = Panel(agents, top_k, self.tasks)
        if quorum and 0 < len(self._panel.members) < quorum:
            raise ConfigError(f"A quorum of {quorum} cannot be met by {len(self._panel.members)} agents.")
        self.debate = check_rules(debate, self._panel)
        self.policy = policy
        self.store: Store = SqlStore(store) if isinstance(store, str | os.PathLike) else store
        own = {name: task.policy for name, task in self.tasks.items() if task.policy is not None}
        self._judge = Judge(
            policy, trust or Trust(), tuple(rules), self._panel.vetoes, quorum, shadow, task_policies=own
        )
        self._seed = seed
        self._deadline = deadline
        self._expire_after = expire_after
        self._concurrency = concurrency
        self._recover = recover
        self._destinations = check_destinations((*handlers, *webhooks))
        self._deliver = deliver
        self._tracker = Tracker()
        self._listeners: dict[str, list[Listener]] = {}
        self._runtime: Runtime | None = None
        self._opening = asyncio.Lock()

    @classmethod
    def from_config(cls, path: str | os.PathLike[str] | None = None, **overrides: Any) -> Self:
        """Read `path`, by default folkmoot.toml. Keyword arguments take the place of what it says."""
        from folkmoot.config import load_config

        config = load_config(path)
        agents = overrides.pop("agents") if "agents" in overrides else config.agents()
        if agents and "debate" not in overrides:  # its arbiter needs a key, as agents do
            overrides["debate"] = config.debate()
        policy = overrides.pop("policy") if "policy" in overrides else config.policy()
        if "webhooks" not in overrides:
            overrides["webhooks"] = config.webhooks()
        return cls(agents, policy=policy, **{"store": config.store, **config.options(), **overrides})

    @property
    def agents(self) -> tuple[Agent, ...]:
        return tuple(member.agent for member in self._panel.members)

    def on(self, outcome: Outcome, listener: Listener) -> None:
        """Call `listener(case)` once this council has stored that outcome. Its errors are only logged."""
        if outcome not in get_args(Outcome):
            raise InputError(f"Listen for one of {', '.join(get_args(Outcome))}; got {outcome!r}.")
        self._listeners.setdefault(outcome, []).append(listener)

    async def decide(self, item: Item) -> Case:
        """Ask the agents and return the case, decided or in review. A known item is not run again."""
        return await (await self._open()).runner.decide(self.tasks.complete(item))

    async def submit(self, item: Item) -> Case:
        """Return as soon as the item is stored, and run it in the background: on PostgreSQL, at a worker."""
        runtime = await self._open()
        return await (runtime.dispatcher or runtime.runner).submit(self.tasks.complete(item))

    async def dispatch(self, item: Item) -> Case:
        """Like `decide`, but on PostgreSQL a worker asks the agents. Without one, raises `NoWorkerError`."""
        return await (await self._open()).dispatch(self.tasks.complete(item))

    async def workers(self) -> int | None:
        """How many workers are alive, or None if the store is not one that has workers."""
        dispatcher = (await self._open()).dispatcher
        return len(await dispatcher.store.workers()) if dispatcher else None

    async def work(
        self,
        *,
        concurrency: int = 32,
        stop: asyncio.Event | None = None,
        ready: Callable[[], object] | None = None,
    ) -> None:
        """Be a worker: call `ready`, run submitted cases until `stop` is set, and finish those in flight."""
        _require_positive("concurrency", concurrency, whole=True)
        if not (server := on_server(self.store)):
            raise ConfigError(
                "Workers need a postgresql:// URL as their store. On others, each process runs its own."
            )
        require("dbos", "worker")
        from folkmoot.workers.worker import Worker

        runtime = await self._open()
        await Worker(server, runtime.recorder, runtime.runner, concurrency).run(
            stop or asyncio.Event(), ready
        )

    async def get(self, id: str) -> Case:
        """The whole case. Show a reviewer `case.for_reviewer()`, which keeps a blind review blind."""
        return await (await self._open()).recorder.get(id)

    async def cases(
        self,
        status: Status | None = None,
        *,
        category: str | None = None,
        order: Literal["newest", "oldest", "queue"] = "newest",
        after: str | None = None,
        limit: int = 100,
    ) -> list[Case]:
        """One page of whole cases. For the next, pass the last one's id as `after`."""
        query = Query(status=status, category=category, order=order, after=after, limit=limit)
        return await (await self._open()).recorder.store.find(query)

    async def queue(
        self, *, category: str | None = None, after: str | None = None, limit: int = 100
    ) -> list[Case]:
        """The cases in review as reviewers may see them: the most urgent first, then the oldest."""
        waiting = await self.cases("review", category=category, order="queue", after=after, limit=limit)
        return [case.for_reviewer() for case in waiting]

    async def count(self, status: Status) -> int:
        if status not in get_args(Status):
            raise InputError(f"Count one of {', '.join(get_args(Status))}; got {status!r}.")
        return await (await self._open()).recorder.store.count(status)

    async def history(self, id: str) -> list[Change]:
        """Every event of one case, oldest first."""
        await self.get(id)
        return await self.store.history(id)

    async def last_seq(self) -> int:
        """The number of the newest event in the log, or 0."""
        return await (await self._open()).recorder.store.last_seq()

    async def watch(self, after: int | None = None) -> AsyncGenerator[Change, None]:
        """Every change that any process stores, in the log's order, until this council closes.

        It starts after event number `after`, or else with the first change after the iteration begins.
        The changes are whole, so they show a blind review's votes.
        """
        async with aclosing((await self._open()).recorder.follower.watch(after)) as changes:
            async for change in changes:
                yield change

    async def resolve(self, id: str, decision: str, *, reviewer: str, note: str = "") -> Case:
        """Answer a review. Only the first answer stands; a second raises `ConflictError`."""
        return await self._take(id, reviews.answer("resolved", decision, reviewer, note))

    async def correct(self, id: str, decision: str, *, reviewer: str, note: str = "") -> Case:
        """Overrule an answer or an automatic decision. Both are kept; learning counts only the last."""
        return await self._take(id, reviews.answer("corrected", decision, reviewer, note))

    async def reveal(self, id: str, *, actor: str | None = None) -> Case:
        """Show a blind review's votes. Its answer will then not count towards the measured error."""
        return await self._take(id, reviews.reveal(actor))

    async def cancel(self, id: str, *, actor: str | None = None, note: str = "") -> Case:
        """Withdraw a pending case or a review. Nothing is learned from it."""
        case = await self._take(id, reviews.close("cancelled", actor, note))
        (await self._open()).runner.stop(id)
        return case

    async def expire(self, id: str, *, actor: str | None = None) -> Case:
        """Close a review that nobody answered in time. Nothing is learned from it."""
        return await self._take(id, reviews.close("expired", actor))

    async def retry(self, id: str, *, actor: str | None = None) -> Case:
        """Ask again the agents that failed on a case in review, and only those, then judge it afresh."""
        case = await self.get(id)
        reviews.require(case, "retried")
        if case.hidden:  # judged afresh, it could drop out of the sample that measures the error
            raise ConflictError(f"Case {id!r} is a blind review. Answer it, or reveal it before a retry.")
        if not any(ballot.state == "failed" for ballot in case.ballots):
            raise ConflictError(f"No agent failed on case {id!r}, so there is nothing to retry. Resolve it.")
        return await (await self._open()).runner.resume(case, "retried", actor)

    async def erase(self, id: str, *, actor: str | None = None) -> Case:
        """Remove a case's text, data, reasoning, notes and open answers for good, cancelling it if open.

        For a row of a run, this erases every case that the row has had.
        """
        case = await self.get(id)
        editions = await built_in(self.store, "runs").runs.editions(case) if case.run else []
        for each in [*editions, id]:
            await self._take(each, reviews.withdraw(actor))
            (await self._open()).runner.stop(each)
            await self._take(each, reviews.close("erased", actor))
        return await self.get(id)

    async def trust(self, category: str | None = None) -> dict[str, float]:
        """Each agent's trust in a category, counting the answers given in every process."""
        await (await self._open()).recorder.learning.catch_up()
        return {m.name: self._judge.trust.score(m.name, m.version, category) for m in self._panel.members}

    async def report(self) -> Report:
        """The share decided alone, its measured error, and each agent's accuracy and cost."""
        from folkmoot.reporting.build import build_report  # it needs NumPy, which is slow to import

        await (await self._open()).recorder.learning.catch_up()
        return build_report(self._tracker.counts, self.policy, self._judge.trust)

    async def shadow(self, on: bool | None = None) -> bool:
        """Switch shadow mode for every process on the store, or with None only say whether it is on."""
        self._judge.shadow_switch = await (await self._open()).recorder.store.shadow(on)
        return self._judge.shadow or self._judge.shadow_switch

    async def rebuild(self) -> None:
        """Discard the snapshots, and learn everything again from the log."""
        await (await self._open()).recorder.learning.rebuild()

    async def destinations(self) -> list[Backlog]:
        """How each handler and webhook that the store knows is doing."""
        return await (await self._overview()).backlogs()

    async def failed_deliveries(
        self, destination: str | None = None, limit: int = 100
    ) -> list[FailedDelivery]:
        """The deliveries that wait for another attempt, oldest first."""
        return await (await self._overview()).failures(destination, limit)

    async def redeliver(self, destination: str | None = None, case_id: str | None = None) -> int:
        """Have failed deliveries tried again now, by the process that delivers. Returns how many."""
        return await (await self._overview()).redeliver(destination, case_id)

    async def discard_delivery(self, destination: str, case_id: str) -> None:
        """Give up on a case's failed delivery, so that its later outcomes go on."""
        await (await self._overview()).discard(destination, case_id)

    async def drain(self) -> None:
        """Wait until this process's cases have their verdicts, and their delivery has been tried."""
        await (await self._open()).drain()

    async def close(self, *, finish: bool = True) -> None:
        """Wait for the cases in flight, or with `finish=False` leave them pending, and close the store."""
        if runtime := self._runtime:
            try:
                await runtime.close(finish=finish)
            finally:
                self._runtime, self._opening = None, asyncio.Lock()
                agents = (*self.agents, self.debate and self.debate.arbiter)
                if runtime.dispatcher:
                    share_rates(agents, None)
                await asyncio.gather(
                    *[agent.aclose() for agent in agents if agent and hasattr(agent, "aclose")]
                )

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self.close(finish=error is None or isinstance(error, Exception))

    async def _take(self, id: str, step: reviews.Step) -> Case:
        return await reviews.take((await self._open()).recorder, id, step)

    async def _overview(self) -> Overview:
        return Overview((await self._open()).recorder.store)

    async def _open(self) -> Runtime:
        if self._runtime is None:
            async with self._opening:
                self._runtime = self._runtime or await self._start()
        if self._runtime.recorder.loop is not asyncio.get_running_loop():
            raise ConfigError(
                "This council is open on another event loop. Use it inside one `async with`, "
                "or use BlockingCouncil, which any thread can call."
            )
        return self._runtime

    async def _start(self) -> Runtime:
        judge = self._judge
        secret = await self.store.open()
        judge.seed = secret if self._seed is None else str(self._seed)
        learners = [judge.trust, *policy_learners(self.policy, judge.task_policies), self._tracker]
        recorder = Recorder(self.store, Learning(self.store, learners), self._listeners)
        runner = Runner(recorder, self._panel, judge, self._deadline, self._concurrency, self.debate)
        outbox = Outbox(recorder.follower, self._destinations)
        try:
            judge.shadow_switch = await self.store.shadow()
            await outbox.open(self._deliver)
        except BaseException:
            await self.store.close()
            raise
        if server := on_server(self.store):
            share_rates((*self.agents, self.debate and self.debate.arbiter), server.database)
        return Runtime(recorder, runner, outbox, recover=self._recover, expire_after=self._expire_after)


def _require_positive(name: str, value: float, *, whole: bool = False) -> None:
    if not (isinstance(value, int if whole else int | float) and 0 < value < math.inf):
        raise ConfigError(f"{name} must be a {'whole ' if whole else ''}number above 0; got {value!r}.")
