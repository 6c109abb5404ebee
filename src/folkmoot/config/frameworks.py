"""The kinds of agent that wrap a framework's object, which the config names as "module:name"."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from folkmoot.agents.agent_framework import AgentFrameworkAgent
from folkmoot.agents.langgraph import LangGraphAgent
from folkmoot.agents.pydantic_ai import PydanticAIAgent
from folkmoot.config.python_agent import load
from folkmoot.extras import require


class _Imported:
    sdk: ClassVar[tuple[str, str]]

    def __init__(self, name: str, call: str, *, folder: Path, **options: Any) -> None:
        require(*self.sdk)  # first, or the team's module would fail without naming the extra
        super().__init__(name, load(call, folder), **options)  # type: ignore[call-arg]


class ImportedGraph(_Imported, LangGraphAgent):
    sdk = "langgraph.graph.state", "langgraph"


class ImportedAgentFramework(_Imported, AgentFrameworkAgent):
    sdk = "agent_framework", "agent-framework"


class ImportedPydanticAI(_Imported, PydanticAIAgent):
    sdk = "pydantic_ai", "pydantic-ai"
