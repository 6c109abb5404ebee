"""What a run would cost, found without calling an agent."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from folkmoot.agents.debate import DebateRules
from folkmoot.agents.prices import Tokens
from folkmoot.agents.prompt import Prompt, write_prompt
from folkmoot.agents.protocol import Agent, DebateTurn, Request
from folkmoot.agents.remote import RemoteAgent
from folkmoot.errors import ConfigError
from folkmoot.models import Item, Value, Vote
from folkmoot.runs.spend import prompt_bytes, worst_cost
from folkmoot.tasks import Task, Tasks

# Rules of thumb for English text, and for a vote with three sentences of reasoning.
_BYTES_A_TOKEN = 4
_REPLY_TOKENS = 120
_ARGUMENT = Vote("x", reasoning="x" * _REPLY_TOKENS * _BYTES_A_TOKEN)
_BLANK = Item(text="")


class AgentEstimate(Value):
    """`cost` is in US dollars, or None for an agent without a price."""

    name: str
    calls: int
    cost: float | None


class Estimate(Value):
    """The calls that are still to be made. A cost adds up the agents whose price is known.

    `debate_calls` and `debate_cost` come on top if every row is debated to its last round. `max_cost` is
    the cap in force, and `spent` what earlier starts have used of it. `reopened` counts the rows that would
    lose their decision and be judged again, because they, their task's words or their agents have changed.
    """

    rows: int
    calls: int
    cost: float
    debate_calls: int
    debate_cost: float
    agents: tuple[AgentEstimate, ...]
    prompt: str | None
    max_cost: float | None = None
    spent: float = 0.0
    reopened: int = 0


class Estimator:
    def __init__(self, debate: DebateRules | None, tasks: Tasks) -> None:
        self._tasks = tasks
        self._debate = debate
        self._calls: Counter[str] = Counter()
        self._costs: dict[str, float] = {}
        self._known: dict[tuple[str, int], float | None] = {}
        self._debate_calls = 0
        self._debate_cost = 0.0
        self._prompt: str | None = None

    def add(self, item: Item, unasked: Iterable[Agent], seated: Sequence[Agent]) -> None:
        for agent in unasked:
            self._calls[agent.name] += 1
            if (cost := self._cost(agent, item)) is not None:
                self._costs[agent.name] = self._costs.get(agent.name, 0.0) + cost
            if self._prompt is None and isinstance(agent, RemoteAgent):
                self._prompt = agent.preview(item, self._tasks.of(item))
        if self._debate and len(seated) > 1:
            self._add_debate(item, seated, self._debate)

    def result(self, rows: int) -> Estimate:
        agents = [
            AgentEstimate(name=name, calls=calls, cost=self._costs.get(name))
            for name, calls in sorted(self._calls.items())
        ]
        return Estimate(
            rows=rows,
            calls=self._calls.total(),
            cost=sum(self._costs.values()),
            debate_calls=self._debate_calls,
            debate_cost=self._debate_cost,
            agents=tuple(agents),
            prompt=self._prompt,
        )

    def _add_debate(self, item: Item, seated: Sequence[Agent], rules: DebateRules) -> None:
        turn = DebateTurn(1, _ARGUMENT, (_ARGUMENT,) * (len(seated) - 1))
        speakers = [agent for agent in seated if getattr(agent, "debates", True)]
        costs = [self._cost(agent, item, turn) for agent in speakers] * rules.rounds
        if rules.arbiter:
            costs.append(self._cost(rules.arbiter, item, DebateTurn(1, None, (_ARGUMENT,) * len(seated))))
        self._debate_calls += len(costs)
        self._debate_cost += min(sum(cost or 0.0 for cost in costs), rules.max_cost or math.inf)

    def _cost(self, agent: Agent, item: Item, turn: DebateTurn | None = None) -> float | None:
        prompt = _prompt(agent, item, turn, self._tasks.of(item))
        if not (prompt and isinstance(agent, RemoteAgent)):
            return worst_cost(agent, None)
        sent = math.ceil(prompt_bytes(agent, prompt) / _BYTES_A_TOKEN)
        if (agent.name, sent) not in self._known:  # a look-up in the price list is slow
            longest = getattr(agent, "max_tokens", None)
            tokens = longest and Tokens(sent, min(longest, _REPLY_TOKENS))
            self._known[agent.name, sent] = agent.prices.cost(tokens)
        return self._known[agent.name, sent]


def unpriced(agents: Iterable[Agent]) -> list[Agent]:
    return [agent for agent in agents if worst_cost(agent, _prompt(agent, _BLANK)) is None]


def require_prices(agents: Iterable[Agent]) -> None:
    for agent in unpriced(agents):
        keys = "input_price and output_price" if hasattr(agent, "max_tokens") else "call_price"
        fix = f"Set its {keys} (0 if it is free)."
        if not hasattr(agent, "gates"):
            fix = "Give it the attribute call_price = 0 if it is free, or else seat it as a FunctionAgent."
        raise ConfigError(f"The price of agent {agent.name!r} is unknown, so a spend cap cannot hold. {fix}")


def _prompt(
    agent: Agent, item: Item, turn: DebateTurn | None = None, task: Task | None = None
) -> Prompt | None:
    if not isinstance(agent, RemoteAgent):
        return None
    return write_prompt(Request(item, math.inf, debate=turn, task=task), agent.instructions)
