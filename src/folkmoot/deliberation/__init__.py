"""Offline analysis of what several authors said: conflicts, consensus, dissent and argument quality."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from folkmoot.deliberation.analyses import Analyses as Analyses
    from folkmoot.deliberation.analyses import Analysis as Analysis
    from folkmoot.deliberation.cases import review_case as review_case
    from folkmoot.deliberation.conflicts import Conflict as Conflict
    from folkmoot.deliberation.conflicts import Finding as Finding
    from folkmoot.deliberation.conflicts import find_conflicts as find_conflicts
    from folkmoot.deliberation.consensus import Consensus as Consensus
    from folkmoot.deliberation.consensus import Decision as Decision
    from folkmoot.deliberation.consensus import decide as decide
    from folkmoot.deliberation.consensus import find_consensus as find_consensus
    from folkmoot.deliberation.debates import Debate as Debate
    from folkmoot.deliberation.debates import Round as Round
    from folkmoot.deliberation.dissent import MinorityOpinion as MinorityOpinion
    from folkmoot.deliberation.dissent import MinorityOpinions as MinorityOpinions
    from folkmoot.deliberation.dissent import find_dissent as find_dissent
    from folkmoot.deliberation.quality import argument_quality as argument_quality
    from folkmoot.deliberation.quality import unsupported as unsupported
    from folkmoot.deliberation.report import ReviewReport as ReviewReport
    from folkmoot.deliberation.reviewing import review as review
    from folkmoot.deliberation.routing import Registry as Registry
    from folkmoot.deliberation.routing import Specialist as Specialist
    from folkmoot.deliberation.scores import Scores as Scores
    from folkmoot.deliberation.scores import score as score
    from folkmoot.deliberation.settings import Settings as Settings
    from folkmoot.deliberation.three_valued import QualityTally as QualityTally
    from folkmoot.deliberation.three_valued import read_analysis as read_analysis
    from folkmoot.deliberation.three_valued import tally_quality as tally_quality
    from folkmoot.deliberation.words import overlap as overlap
    from folkmoot.reader import Vocabulary as Vocabulary
    from folkmoot.reader import confidence_of as confidence_of
    from folkmoot.reader import read_vote as read_vote

# Names are imported on first use, so that importing one module here does not load NumPy and the stemmer.
_MODULES = {
    ".analyses": ("Analyses", "Analysis"),
    ".cases": ("review_case",),
    ".conflicts": ("Conflict", "Finding", "find_conflicts"),
    ".consensus": ("Consensus", "Decision", "decide", "find_consensus"),
    ".debates": ("Debate", "Round"),
    ".dissent": ("MinorityOpinion", "MinorityOpinions", "find_dissent"),
    ".quality": ("argument_quality", "unsupported"),
    "..reader": ("Vocabulary", "confidence_of", "read_vote"),
    ".report": ("ReviewReport",),
    ".reviewing": ("review",),
    ".routing": ("Registry", "Specialist"),
    ".scores": ("Scores", "score"),
    ".settings": ("Settings",),
    ".three_valued": ("QualityTally", "read_analysis", "tally_quality"),
    ".words": ("overlap",),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _MODULES.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
