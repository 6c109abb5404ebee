"""Read folkmoot.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from folkmoot.config.sections import Table, check_values, read_kind, read_table
from folkmoot.errors import ConfigError

if TYPE_CHECKING:
    from folkmoot.agents.debate import DebateRules
    from folkmoot.agents.protocol import Agent
    from folkmoot.delivery.webhook import Webhook
    from folkmoot.policies.protocol import Policy
    from folkmoot.tasks import Tasks

DEFAULT_NAME = "folkmoot.toml"
DEFAULT_STORE = "decisions.db"
MAX_BYTES = 5_000_000

AGENT_KINDS = {
    "openai": "folkmoot.agents.openai:OpenAIAgent",
    "anthropic": "folkmoot.agents.anthropic:AnthropicAgent",
    "http": "folkmoot.agents.http:HttpAgent",
    "python": "folkmoot.config.python_agent:ImportedAgent",
    "langgraph": "folkmoot.config.frameworks:ImportedGraph",
    "pydantic-ai": "folkmoot.config.frameworks:ImportedPydanticAI",
    "agent-framework": "folkmoot.config.frameworks:ImportedAgentFramework",
    "responses": "folkmoot.agents.responses:ResponsesAgent",
    "foundry": "folkmoot.agents.foundry:FoundryAgent",
    "copilot-studio": "folkmoot.agents.copilot_studio:CopilotStudioAgent",
    "a2a": "folkmoot.agents.a2a:A2AAgent",
}
POLICY_KINDS = {
    "error-budget": "folkmoot.policies.budget.policy:ErrorBudget",
    "unanimous": "folkmoot.policies.voting:Unanimous",
    "quorum": "folkmoot.policies.voting:Quorum",
    "weighted": "folkmoot.policies.voting:WeightedVote",
    "quality": "folkmoot.policies.quality:QualityVote",
}

_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Count = Annotated[int, Field(ge=1)]
_COUNCIL_KEYS = {
    "seed": int | str,
    "deadline": _Seconds,
    "quorum": _Count,
    "top_k": _Count,
    "shadow": bool,
    "rejudge": bool,
    "expire_after": _Seconds,
    "second_reviews": Annotated[float, Field(ge=0, le=1)],
    "concurrency": _Count,
}
_OTHER_KEYS = {
    "store": Annotated[str, Field(min_length=1)],
    "policy": dict[str, Any],
    "trust": dict[str, Any],
    "debate": dict[str, Any],
    "arbiter": dict[str, Any],
    "tasks": list[dict[str, Any]],
    "agents": list[dict[str, Any]],
    "rules": list[dict[str, Any]],
    "webhooks": list[dict[str, Any]],
}


class Config:
    """A checked config file. Agents are built only on request, since they need keys and SDKs."""

    def __init__(self, path: Path, values: dict[str, Any]) -> None:
        check_values(str(path), values, _COUNCIL_KEYS | _OTHER_KEYS)
        folder = path.parent
        self.path = path
        self.store = _locate(values.get("store", DEFAULT_STORE), folder)
        self._options = {key: values[key] for key in _COUNCIL_KEYS if key in values}
        self._agents = [
            read_kind(f"{path}, agent {table.get('name', number)!r}", AGENT_KINDS, table, folder)
            for number, table in enumerate(values.get("agents", ()), 1)
        ]
        self._tasks = [
            _read_task(f"{path}, task {table.get('name', number)!r}", table, folder)
            for number, table in enumerate(values.get("tasks", ()), 1)
        ]
        self._rules = [
            read_table(f"{path}, rule {number}", "folkmoot.policies.guards:Rule.on", table, folder)
            for number, table in enumerate(values.get("rules", ()), 1)
        ]
        self._webhooks = [
            read_table(f"{path}, webhook {number}", "folkmoot.delivery.webhook:Webhook", table, folder)
            for number, table in enumerate(values.get("webhooks", ()), 1)
        ]
        self._policy = self._trust = self._debate = self._arbiter = None
        if "debate" in values:
            if "arbiter" in values["debate"]:
                raise ConfigError(f"{path}, [debate]: describe the arbiter in a table of its own, [arbiter].")
            rules = "folkmoot.agents.debate:DebateRules"
            self._debate = read_table(f"{path}, [debate]", rules, values["debate"], folder)
        if "arbiter" in values:
            self._arbiter = read_kind(f"{path}, [arbiter]", AGENT_KINDS, values["arbiter"], folder)
        if "policy" in values:
            self._policy = read_kind(f"{path}, [policy]", POLICY_KINDS, values["policy"], folder)
        if "trust" in values:
            trust = values["trust"]
            self._trust = read_table(f"{path}, [trust]", "folkmoot.policies.trust:Trust", trust, folder)

    def without_keys(self) -> Config:
        """A config whose agents read no key: they can be looked at, but a server would refuse their calls."""
        keyless = copy(self)
        keyless._agents = [table.without_key() for table in self._agents]
        keyless._arbiter = self._arbiter and self._arbiter.without_key()
        return keyless

    def agents(self) -> list[Agent]:
        return [table.build() for table in self._panel()]

    def agent_builders(self) -> list[tuple[str, Callable[[], Agent]]]:
        """Each agent's name and the call that builds it, the arbiter's included."""
        return [(table.values["name"], table.build) for table in (*self._panel(), self._arbiter) if table]

    def _panel(self) -> list[Table]:
        if not self._agents:
            raise ConfigError(f"{self.path} has no agents. Add an [[agents]] table for each one.")
        return self._agents

    def tasks(self) -> Tasks:
        from folkmoot.tasks import Tasks

        return Tasks(table.build() for table in self._tasks)

    def webhooks(self) -> list[Webhook]:
        return [table.build() for table in self._webhooks]

    @property
    def has_policy(self) -> bool:
        return self._policy is not None

    def policy(self) -> Policy:
        if self._policy is None:
            raise ConfigError(
                f"{self.path} has no policy. Add a [policy] table with a kind: {', '.join(POLICY_KINDS)}."
            )
        policy: Policy = self._policy.build()
        return policy

    def debate(self, default: DebateRules | None = None) -> DebateRules | None:
        """The rules in [debate], or else `default`, with the agent in [arbiter]."""
        rules: DebateRules | None = self._debate.build() if self._debate else default
        return replace(rules, arbiter=self._arbiter.build()) if rules and self._arbiter else rules

    def options(self) -> dict[str, Any]:
        """The other keyword arguments of `Council` that the file sets."""
        options = dict(self._options)
        if self._tasks:
            options["tasks"] = self.tasks()
        if self._rules:
            options["rules"] = [table.build() for table in self._rules]
        if self._trust:
            options["trust"] = self._trust.build()
        return options


def load_config(path: str | os.PathLike[str] | None = None) -> Config:
    """Read and check the file at `path`, or folkmoot.toml in the working folder."""
    file = Path(DEFAULT_NAME if path is None else path).expanduser().absolute()
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"{file} is over {MAX_BYTES:,} bytes. Check that it is the config file.")
        values = tomllib.loads(content.decode("utf-8-sig"))
    except FileNotFoundError:
        raise ConfigError(
            f"There is no config file at {file}. Write one with `folkmoot init`, or name one with --config."
        ) from None
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write a path with backslashes in 'single quotes'." if b"\\" in content else ""
        raise ConfigError(f"{file} is not valid TOML: {error}.{hint}") from None
    return Config(file, values)


def _read_task(place: str, values: dict[str, Any], folder: Path) -> Table:
    table = read_table(place, "folkmoot.config.tasks:build_task", values, folder)
    if "policy" not in values:
        return table
    check_values(place, {"policy": values["policy"]}, _OTHER_KEYS)
    policy = read_kind(f"{place}, policy", POLICY_KINDS, values["policy"], folder)
    return replace(table, values={**table.values, "policy": policy})


def _locate(store: str, folder: Path) -> str:
    """A relative path starts at the config, so that every working folder finds the same store."""
    scheme, separator, database = store.partition(":///")
    if scheme.startswith("sqlite") and separator and not database.startswith("file:"):
        return f"{scheme}:///{_locate(database, folder)}"
    if store == ":memory:" or "://" in store:
        return store
    return str(folder / Path(store).expanduser())
