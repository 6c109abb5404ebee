"""How many cases the text model learns from. These bound its memory and the time that a refit takes."""

LEAST_ANSWERS = 15
MOST_ANSWERS = 2_000
MOST_EXAMPLES = 2_500
_EXAMPLES_PER_OPTION = 400


def most_examples(answers: int, options: int) -> int:
    """Unanswered cases fill the room that answers leave. Their votes help while an option has few answers."""
    return max(answers, min(MOST_EXAMPLES, _EXAMPLES_PER_OPTION * options))
