"""Notice that a server shortened a prompt without saying so.

Ollama cuts a prompt that exceeds its context and still answers 200. The only trace is the count of input
tokens. Older releases keep a full context. From 0.30.11 they keep `context - (context - num_keep) // 2`
tokens, which is half the context and a few more (`contextShiftPromptLimit` in llm/llama_server.go).
"""

from __future__ import annotations

from folkmoot.agents.prices import Tokens

# No context is so small that a cut would leave fewer tokens than this.
_SMALLEST_CUT = 256
# Context sizes are multiples of 512 or of 1,000 in practice, so their halves are multiples of these.
_ROUND_SIZES = (256, 500)
# How far a cut lands from a round size: Ollama's default `num_keep` is 4, and some models set 24.
_OFFSETS = (-1, 0, 1, 2, 3, 12, 13)
# Ordinary text has about four characters to a token, and rarely more than five.
_USUAL_CHARACTERS = 5
_SUSPECT_CHARACTERS = 6


def certainly_cut(text: str, tokens: Tokens, context: int | None) -> bool:
    """Whether the counts prove a cut. A word is at least one token.

    A reply that overflows the context counts too: the server makes room by dropping the prompt's start.
    """
    if context and (tokens.input >= context - 1 or tokens.input + tokens.output > context):
        return True
    return _SMALLEST_CUT <= tokens.input < len(text.split())


def possibly_cut(text: str, read: int, context: int | None, known_to_cut: bool) -> bool:
    """Whether `read` tokens are few for this text, or as many as a cut would leave.

    A whole prompt can have that count by chance, so the caller settles it with a longer prompt.
    """
    if context and read - context // 2 in range(max(_OFFSETS) + 1):
        return True
    if read < _SMALLEST_CUT:
        return False
    at_round_size = any((read - offset) % size == 0 for size in _ROUND_SIZES for offset in _OFFSETS)
    if at_round_size and (known_to_cut or len(text) > _USUAL_CHARACTERS * read):
        return True
    return len(text) > _SUSPECT_CHARACTERS * read
