"""What all of a council's operations share: its settings, its parts, and opening and closing it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable, Sequence
from types import TracebackType
from typing import Self, get_args

from folkmoot.agents.debate import DebateRules
from folkmoot.agents.protocol import Agent
from folkmoot.council.background import Refits
from folkmoot.council.debate import check_rules
from folkmoot.council.learning import Learning
from folkmoot.council.panel import Panel
from folkmoot.council.recorder import Listener, Recorder
from folkmoot.council.runner import Runner
from folkmoot.council.task_learners import policy_learners
from folkmoot.council.text_learner import TextLearner
from folkmoot.delivery.destination import Destination
from folkmoot.delivery.outbox import Outbox, check_destinations
from folkmoot.errors import ConfigError, InputError
from folkmoot.events import Outcome
from folkmoot.operations.alerts import Alerts
from folkmoot.operations.runtime import Runtime
from folkmoot.policies.guards import Rule
from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import NamesOptions, Policy, TrustModel
from folkmoot.policies.trust import Trust
from folkmoot.ranges import POSITIVE_INT, SECONDS, SHARE
from folkmoot.reporting.tracker import Tracker
from folkmoot.runs.hook import RunHook
from folkmoot.store.protocol import Store
from folkmoot.store.sql import SqlStore, on_server
from folkmoot.tasks import Task, Tasks
from folkmoot.workers.rates import share_rates


class CouncilBase:
    """Checks and holds the settings, which `Council` documents, and opens the store on first use."""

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
        second_reviews: float = 0.0,
        concurrency: int = 100,
        recover: bool = True,
        rejudge: bool = False,
        handlers: Iterable[Destination] = (),
        webhooks: Iterable[Destination] = (),
        deliver: bool = True,
    ) -> None:
        if isinstance(policy, type) or not isinstance(policy, Policy):
            raise ConfigError(f"policy must be a policy object, such as Unanimous(); got {policy!r}.")
        if not isinstance(store, str | os.PathLike | Store):
            raise ConfigError(f'store must be a path, a database URL or ":memory:"; got {store!r}.')
        rules = tuple(rules)
        if not all(isinstance(rule, Rule) for rule in rules):
            raise ConfigError("Each rule must be a Rule(name, test).")
        if trust is not None and not isinstance(trust, TrustModel):
            raise ConfigError(f"trust must be a trust model, such as Trust(start=0.5); got {trust!r}.")
        POSITIVE_INT.check_optional("quorum", quorum)
        POSITIVE_INT.check_optional("top_k", top_k)
        self.tasks = Tasks(tasks)
        for rule in rules:  # a misspelt task would turn its rule off
            for task in [rule.task] if isinstance(rule.task, str) else rule.task or ():
                self.tasks.require(task)
        self._panel = Panel(agents, top_k, self.tasks)
        if quorum and 0 < len(self._panel.members) < quorum:
            raise ConfigError(f"A quorum of {quorum} cannot be met by {len(self._panel.members)} agents.")
        self.debate = check_rules(debate, self._panel)
        self.policy = policy
        self.store: Store = SqlStore(store) if isinstance(store, str | os.PathLike) else store
        own = {name: task.policy for name, task in self.tasks.items() if task.policy is not None}
        for one in (policy, *own.values()):
            if isinstance(one, NamesOptions):
                one.expect_options([option for task in self.tasks.values() for option in task.options or ()])
        self._judge = Judge(
            policy, trust or Trust(), rules, self._panel.vetoes, quorum, shadow, task_policies=own
        )
        self._seed = seed
        self._deadline = SECONDS.check("deadline", deadline)
        self._expire_after = SECONDS.check_optional("expire_after", expire_after)
        self._second_reviews = SHARE.check("second_reviews", second_reviews)
        self._concurrency = POSITIVE_INT.check("concurrency", concurrency)
        self._recover = recover
        self._keep_rejudging = rejudge
        self._destinations = check_destinations((*handlers, *webhooks))
        self._deliver = deliver
        self._tracker = Tracker()
        self._listeners: dict[str, list[Listener]] = {}
        self._runtime: Runtime | None = None
        self._opening = asyncio.Lock()

    @property
    def agents(self) -> tuple[Agent, ...]:
        return tuple(member.agent for member in self._panel.members)

    def on(self, outcome: Outcome, listener: Listener) -> None:
        """Call `listener(case)` once this council has stored that outcome. Its errors are only logged."""
        if outcome not in get_args(Outcome):
            raise InputError(f"Listen for one of {', '.join(get_args(Outcome))}; got {outcome!r}.")
        self._listeners.setdefault(outcome, []).append(listener)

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
        text = TextLearner(self.store, judge)
        if text.wanted:
            learners.append(text)
        refits = Refits([self.policy, *judge.task_policies.values()])
        recorder = Recorder(self.store, Learning(self.store, learners, refits), self._listeners)
        rows = RunHook(self.store, judge, (*self.agents, self.debate and self.debate.arbiter))
        runner = Runner(
            recorder, self._panel, judge, text, rows, self._deadline, self._concurrency, self.debate
        )
        outbox = Outbox(recorder.follower, self._destinations)
        try:
            judge.shadow_switch = await self.store.shadow()
            await outbox.open(self._deliver)
        except BaseException:
            await self.store.close()
            raise
        if server := on_server(self.store):
            share_rates((*self.agents, self.debate and self.debate.arbiter), server.database)
        watched = (self.policy, *judge.task_policies.values(), self._tracker)
        alerts = Alerts(recorder, watched, self._destinations)
        return Runtime(
            recorder,
            runner,
            self._panel,
            outbox,
            alerts,
            recover=self._recover,
            rejudge=self._keep_rejudging,
            expire_after=self._expire_after,
        )


async def runtime_of(council: CouncilBase) -> Runtime:
    """The working parts of a council, opened if need be. For folkmoot's own fronts, such as runs."""
    return await council._open()
