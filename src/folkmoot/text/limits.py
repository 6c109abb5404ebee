"""How many cases the text model learns from. These bound its memory and the time that a refit takes."""

LEAST_ANSWERS = 15
MOST_ANSWERS = 2_000
# Unanswered cases fill the room that the answers leave.
MOST_EXAMPLES = 3_000
