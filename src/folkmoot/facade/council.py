"""The council: the one object that programs and every front call.

Its methods are in `folkmoot.operations`, one feature to a file. To add a feature, subclass `CouncilBase`
there, list the class here, and give `BlockingCouncil` one line for each method.
"""

from __future__ import annotations

import os
from typing import Any, Self

from folkmoot.facade.runs import Running
from folkmoot.operations.deciding import Deciding
from folkmoot.operations.deliveries import Deliveries
from folkmoot.operations.history import History
from folkmoot.operations.learned import Learned
from folkmoot.operations.qualifying import Qualifying
from folkmoot.operations.reading import Reading
from folkmoot.operations.rejudging import Rejudging
from folkmoot.operations.reports import Reports
from folkmoot.operations.reviewing import Reviewing
from folkmoot.operations.sampling import Sampling


class Council(
    Deciding,
    Reports,
    Sampling,
    Reviewing,
    History,
    Qualifying,
    Rejudging,
    Reading,
    Learned,
    Deliveries,
    Running,
):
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
        second_reviews: The share of reviews that also get a blind answer from a second person.
        concurrency: How many submitted or resumed cases run at once in the background.
        recover: Finish the cases that dead processes left pending.
        rejudge: Keep deciding the waiting reviews that the policy comes to cover.
        handlers: Each `Handler` gets every outcome at least once, whichever process stored it.
        webhooks: So does each `Webhook`.
        deliver: False leaves those deliveries to another process.
    """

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
