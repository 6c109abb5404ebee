"""The council for one question: the config's, changed by the options, or one made from --model alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from folkmoot.cli.config_and_store import Place
from folkmoot.errors import ConfigError, InputError

if TYPE_CHECKING:
    from folkmoot.agents.protocol import Agent
    from folkmoot.facade.council import Council

_OLLAMA = "http://127.0.0.1:11434/v1"


class Models(NamedTuple):
    """What --model, --arbiter, --base-url and --api-key-env said."""

    panel: Sequence[str]
    arbiter: str | None
    base_url: str | None
    api_key_env: str | None

    def agents(self) -> list[Agent]:
        return [self.agent(model, self.panel[:place]) for place, model in enumerate(self.panel)]

    def agent(self, spelled: str, earlier: Sequence[str]) -> Agent:
        """The address and its key apply only to a model without a prefix, so no key goes astray."""
        from folkmoot.agents.anthropic import AnthropicAgent
        from folkmoot.agents.openai import OpenAIAgent

        name = f"{spelled} #{earlier.count(spelled) + 1}" if spelled in earlier else spelled
        kind, _, model = spelled.partition(":")
        where: dict[str, Any] = {"base_url": _OLLAMA} if kind == "ollama" else {}
        if kind not in ("anthropic", "ollama", "openai"):
            model, where = spelled, {"base_url": self.base_url, "api_key_env": self.api_key_env}
            if not self.base_url:
                raise InputError(
                    f"Say where {spelled!r} runs: write openai:{spelled}, anthropic:{spelled} or "
                    f"ollama:{spelled}, or give --base-url."
                )
        if not model.strip():
            raise InputError(f"{spelled!r} names no model. Write it like ollama:llama3.2.")
        return (AnthropicAgent if kind == "anthropic" else OpenAIAgent)(name, model, **where)


def council_for(
    place: Place, models: Models, debate: bool, rounds: int | None, deadline: float | None
) -> Council:
    from folkmoot.agents.debate import DebateRules
    from folkmoot.config import load_config
    from folkmoot.facade.council import Council
    from folkmoot.policies.voting import Unanimous

    options: dict[str, Any] = {} if deadline is None else {"deadline": deadline}
    if models.panel:
        options |= {"agents": models.agents(), "top_k": None}
    elif not place.has_config:
        raise ConfigError(
            "There is no config file here. Write one with `folkmoot init`, name one with --config, "
            "or name the panel with --model."
        )
    if debate:
        rules = DebateRules()
        if place.has_config:
            rules = load_config(place.config).debate(rules) or rules
        arbiter = models.agent(models.arbiter, models.panel) if models.arbiter else rules.arbiter
        # The asker reads the debate, whether or not the review would have been blind.
        options["debate"] = replace(rules, rounds=rounds or rules.rounds, arbiter=arbiter, when_blind=True)
    if place.has_config:
        return place.council(**options)
    store: dict[str, Any] = {"store": place.store} if place.store else {}
    return Council(policy=Unanimous(), recover=False, deliver=False, **store, **options)
