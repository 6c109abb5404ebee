"""Every number that deliberation goes by."""

from __future__ import annotations

from pydantic import PositiveInt, field_validator

from folkmoot.deliberation.words import words
from folkmoot.models import Share, Value


class Settings(Value):
    """The thresholds of the analysis, which docs/deliberation.md explains.

    `quorum=None` requires votes from more than half of those asked.
    """

    consensus: Share = 0.6
    strong: Share = 0.8
    quorum: PositiveInt | None = None
    outlier: Share = 0.25
    confident: Share = 0.6
    same_facts: Share = 0.3
    same_subject: Share = 0.1
    same_reasoning: Share = 0.2
    high_gap: Share = 0.5
    medium_gap: Share = 0.2
    high_confidence: Share = 0.8
    high_count: PositiveInt = 3
    language: str = "english"

    @field_validator("language")
    @classmethod
    def _stemmable(cls, language: str) -> str:
        words("word", language)
        return language


DEFAULTS = Settings()
