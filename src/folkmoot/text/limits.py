"""How many cases the text model learns from. These bound its memory and the time that a refit takes."""

LEAST_ANSWERS = 15
MOST_ANSWERS = 2_000
MOST_EXAMPLES = 2_500
_EXAMPLES_PER_OPTION = 400


def most_examples(answers: int, options: int) -> int:
    """Unanswered cases fill the room that answers leave.

    Their votes help most while an option has few answers. They also show the easy cases, which people
    seldom get, so there are as many of them as answers for as long as that fits.
    """
    return min(MOST_EXAMPLES, max(2 * answers, _EXAMPLES_PER_OPTION * options))
