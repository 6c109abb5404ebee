"""The settings of a council's debates."""

from __future__ import annotations

from dataclasses import dataclass

from folkmoot.agents.protocol import Agent
from folkmoot.errors import ConfigError
from folkmoot.models import MAX_ROUNDS
from folkmoot.ranges import POSITIVE, SECONDS, SHARE, Range

_ROUNDS = Range(int, f"a whole number from 1 to {MAX_ROUNDS}", ge=1, le=MAX_ROUNDS)


@dataclass(frozen=True, kw_only=True)
class DebateRules:
    """How far agents that disagree may argue before their case goes to review.

    Args:
        rounds: The most times that each agent is asked again.
        seconds: A limit on the rounds, within the case's deadline.
        max_cost: US dollars for one debate. A round starts only if one as dear as the last would fit.
        consensus: The share of weight x confidence that makes a recommendation; with less it is a split.
        arbiter: An agent from outside the panel, which weighs the arguments at the end.
        when_blind: Debate a blind review too, although its reviewer sees none of it before answering.
    """

    rounds: int = 2
    seconds: float | None = None
    max_cost: float | None = None
    consensus: float = 0.6
    arbiter: Agent | None = None
    when_blind: bool = False

    def __post_init__(self) -> None:
        _ROUNDS.check("rounds", self.rounds)
        SECONDS.check_optional("seconds", self.seconds)
        POSITIVE.check_optional("max_cost", self.max_cost)
        SHARE.check("consensus", self.consensus)
        if self.arbiter is not None and not isinstance(self.arbiter, Agent):
            raise ConfigError(f"arbiter must be an agent, not a {type(self.arbiter).__name__}.")
