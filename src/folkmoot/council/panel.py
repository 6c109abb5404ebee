"""The agents of a council, and which of them sit on a case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from folkmoot.agents.protocol import Agent, Request, Seat
from folkmoot.errors import AgentError, ConfigError
from folkmoot.models import Item, Vote, category_key
from folkmoot.tasks import Task, Tasks

if TYPE_CHECKING:
    from folkmoot.deliberation.routing import Registry


class Member(NamedTuple):
    """An agent on the panel. Once it is seated on a case, `task` and `version` are those of its vote."""

    agent: Agent
    name: str
    version: str
    seat: Seat
    task: Task | None = None

    def on(self, task: Task) -> Member:
        """A vote that depends on the task's words has a version that changes with them."""
        reads = getattr(self.agent, "reads_task", False)
        return self._replace(task=task, version=f"{self.version}+{task.version}" if reads else self.version)


def check_identity(agent: Agent) -> None:
    """Ballots are not validated one by one, so what they copy from their agent is checked here."""
    if not (isinstance(agent.name, str) and isinstance(agent.version, str)):
        raise ConfigError(f"Agent {agent.name!r} needs text as its name and its version, such as '1'.")


class _UnknownTask:
    """Stands in for an agent on a stored case whose task this process lacks, so the case goes to review."""

    name = version = ""

    async def vote(self, request: Request) -> Vote:
        raise AgentError(
            f"The process that ran this case has no task named {request.item.task!r}.",
            cause="unknown_task",
            fix="Give every process and worker the same tasks, then retry the case.",
        )


class _TaskPanel:
    """The members that may sit on one task, by the categories that they take."""

    def __init__(self, members: list[Member]) -> None:
        self.members = members
        self.generalists = [member for member in members if not member.seat.categories]
        # In any spelling, so that "Refund" does not slip past an agent, and its veto, that lists "refund".
        listed = {m.name: set(map(category_key, m.seat.categories)) for m in members}
        self.by_category = {
            category: [m for m in members if category in listed[m.name] or not listed[m.name]]
            for category in set().union(*listed.values())
        }


class Panel:
    """Members are kept in order of name, so the order in which they were given changes nothing."""

    def __init__(self, agents: Iterable[Agent], top_k: int | None = None, tasks: Tasks | None = None) -> None:
        self.tasks = tasks or Tasks()
        members: dict[str, Member] = {}
        for agent in agents:
            if not isinstance(agent, Agent):
                raise ConfigError(
                    f"A {type(agent).__name__} is not an agent: it needs name, version and vote. "
                    "Wrap a function as FunctionAgent(name, function)."
                )
            check_identity(agent)
            if agent.name in members:
                raise ConfigError(f"Two agents are named {agent.name!r}; give each its own name.")
            members[agent.name] = Member(agent, agent.name, agent.version, getattr(agent, "seat", Seat()))
        self.members = [members[name] for name in sorted(members)]
        self.vetoes = {member.name: member.seat.veto for member in self.members if member.seat.veto}
        limits = {m.name: m.seat.tasks for m in self.members}
        for name, limit in limits.items():
            if unknown := sorted(limit - self.tasks.keys()):
                raise ConfigError(
                    f"Agent {name!r} is limited to the task {unknown[0]!r}, which is not defined. "
                    "Define it, or correct the name."
                )
        self._by_task: dict[str | None, _TaskPanel] = {
            None: _TaskPanel([m for m in self.members if not limits[m.name]])
        }
        for name, task in self.tasks.items():
            allowed = [m.on(task) for m in self.members if name in limits[m.name] or not limits[m.name]]
            self._by_task[name] = _TaskPanel(allowed)
        self.top_k = top_k
        self._registry = _registry(self.members) if top_k and self.members else None

    def on_task(self, task: str | None) -> list[Member]:
        """The members that may sit on this task's cases, or with None on cases that have no task."""
        return self._by_task[self.tasks.require(task).name if task else None].members

    def briefed(self, member: Member, item: Item) -> Member:
        """The member as it votes on this item, with the words that this process has for its task."""
        if item.task is None:
            return member
        task = self.tasks.of(item)
        return member.on(task) if task else member._replace(agent=_UnknownTask())

    def seat(self, item: Item) -> tuple[list[Member], bool]:
        """Who sits on this item, and whether that is everyone only because nobody is suited to it."""
        panel = self._by_task.get(item.task)
        if panel is None:
            return [self.briefed(member, item) for member in self.members], False
        seated = panel.by_category.get(category_key(item.category), panel.generalists)
        handled, seated = bool(seated), seated or panel.members
        if self._registry is None:
            return seated, not handled
        names = {member.name for member in seated}
        routed = self._registry.route(item.text, item.category or "")
        top = [specialist.id for specialist in routed if specialist.id in names][: self.top_k]
        if not top:
            return seated, not handled or len(seated) == len(panel.members)
        # A veto is a guard, so the wording of an item must not be able to unseat it.
        return [m for m in seated if m.name in top or m.seat.veto or not m.seat.expertise], False


def _registry(members: list[Member]) -> Registry:
    from folkmoot.deliberation.routing import Registry, Specialist

    if not any(member.seat.expertise for member in members):
        raise ConfigError(
            'top_k ranks agents by their expertise. Give them some, as expertise=["tax", "law"].'
        )
    return Registry(
        Specialist(id=m.name, expertise=(*m.seat.expertise,), weight=m.seat.weight) for m in members
    )
