"""Recorded votes."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from folkmoot.models import Item, Name, Position, Share


class _Recorded(BaseModel):
    """Recordings come from other tools, so extra fields are let be and a number may stand for text."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @field_validator("category", "position", "confidence", mode="before", check_fields=False)
    @classmethod
    def _blank_is_none(cls, value: object) -> object:
        return None if isinstance(value, str) and not value.strip() else value


class RecordedVote(_Recorded):
    """`position=None` abstains."""

    agent: Name
    position: Position | None
    confidence: Share | None = None


class Record(_Recorded):
    """One past case: what the agents said, and the right answer. `text` and `data` are its item's."""

    id: Name
    category: Name | None = None
    options: tuple[Position, ...] | None = None
    truth: Position
    votes: tuple[RecordedVote, ...]
    text: str = ""
    data: dict[str, Any] = {}

    @field_validator("text", mode="before")
    @classmethod
    def _only_text(cls, value: object) -> str:
        return value if isinstance(value, str) else ""

    @field_validator("data", mode="before")
    @classmethod
    def _only_fields(cls, value: object) -> object:
        return value if isinstance(value, dict) else {}

    @property
    def item(self) -> Item:
        return Item(self.id, self.text, self.options, self.category, self.data)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.item.match(self.truth) is None:
            raise ValueError(f"truth: {self.truth[:80]!r} is not one of the options")
        if len({vote.agent for vote in self.votes}) < len(self.votes):
            raise ValueError("votes: an agent votes twice; keep one vote for each")
        return self
