"""A panel of AI agents decides what it safely can, and sends the rest to a person."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from folkmoot.agents.debate import DebateRules as DebateRules
    from folkmoot.agents.function import FunctionAgent as FunctionAgent
    from folkmoot.agents.protocol import Agent as Agent
    from folkmoot.deliberation.quality import argument_quality as argument_quality
    from folkmoot.delivery.destination import Delivery as Delivery
    from folkmoot.delivery.handler import Handler as Handler
    from folkmoot.delivery.webhook import Webhook as Webhook
    from folkmoot.errors import AgentError as AgentError
    from folkmoot.errors import ConfigError as ConfigError
    from folkmoot.errors import ConflictError as ConflictError
    from folkmoot.errors import FolkmootError as FolkmootError
    from folkmoot.errors import InputError as InputError
    from folkmoot.errors import NotFoundError as NotFoundError
    from folkmoot.errors import NoWorkerError as NoWorkerError
    from folkmoot.errors import StoreError as StoreError
    from folkmoot.facade.blocking import BlockingCouncil as BlockingCouncil
    from folkmoot.facade.council import Council as Council
    from folkmoot.models import Ballot as Ballot
    from folkmoot.models import Case as Case
    from folkmoot.models import Item as Item
    from folkmoot.models import Verdict as Verdict
    from folkmoot.models import Vote as Vote
    from folkmoot.policies.budget.policy import ErrorBudget as ErrorBudget
    from folkmoot.policies.guards import Rule as Rule
    from folkmoot.policies.protocol import Policy as Policy
    from folkmoot.policies.quality import QualityVote as QualityVote
    from folkmoot.policies.trust import Trust as Trust
    from folkmoot.policies.voting import Quorum as Quorum
    from folkmoot.policies.voting import Unanimous as Unanimous
    from folkmoot.policies.voting import WeightedVote as WeightedVote
    from folkmoot.reader import read_vote as read_vote
    from folkmoot.reporting.report import Report as Report
    from folkmoot.tasks import Task as Task

# Names load on first use, so that the command line starts without pydantic or SQLAlchemy.
_HOMES = {
    "Agent": "agents.protocol",
    "AgentError": "errors",
    "Ballot": "models",
    "BlockingCouncil": "facade.blocking",
    "Case": "models",
    "ConfigError": "errors",
    "ConflictError": "errors",
    "Council": "facade.council",
    "DebateRules": "agents.debate",
    "Delivery": "delivery.destination",
    "ErrorBudget": "policies.budget.policy",
    "FolkmootError": "errors",
    "FunctionAgent": "agents.function",
    "Handler": "delivery.handler",
    "InputError": "errors",
    "Item": "models",
    "NoWorkerError": "errors",
    "NotFoundError": "errors",
    "Policy": "policies.protocol",
    "QualityVote": "policies.quality",
    "Quorum": "policies.voting",
    "Report": "reporting.report",
    "Rule": "policies.guards",
    "StoreError": "errors",
    "Task": "tasks",
    "Trust": "policies.trust",
    "Unanimous": "policies.voting",
    "Verdict": "models",
    "Vote": "models",
    "Webhook": "delivery.webhook",
    "WeightedVote": "policies.voting",
    "argument_quality": "deliberation.quality",
    "read_vote": "reader",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'folkmoot' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"folkmoot.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
