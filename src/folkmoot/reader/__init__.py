"""Read a vote, and its confidence, from a reply in prose or JSON. It needs no model."""

from folkmoot.reader.confidence import confidence_of
from folkmoot.reader.reply import read_vote
from folkmoot.reader.vocabulary import Vocabulary

__all__ = ["Vocabulary", "confidence_of", "read_vote"]
