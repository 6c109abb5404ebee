"""How often a measuring run's 95% interval covers the truth, on simulated files with three judges.

It draws and estimates as a run does, without a council or a store. The rows have no text.
"""

import argparse

import numpy as np

from folkmoot.measuring.features import Clues, Lean
from folkmoot.measuring.goal import Goal, Measured
from folkmoot.measuring.survey import Row, Survey
from folkmoot.text.excerpt import Example, Excerpt

ROWS = 500
SCALE = {"A": 1.0, "B": 0.0}
NO_TEXT = Example(Excerpt(""), ())
# The true rate of A, the share of rows on which the judges guess, and that of B's on which all say A.
FILES = {
    "Noisy on hard rows": (0.6, 0.3, 0.0),
    "Sure and wrong, one way": (0.6, 0.0, 0.2),
    "A rare option": (0.05, 0.2, 0.0),
    "Useless": (0.6, 1.0, 0.0),
}


def measure(
    truths: list[str], rows: list[Row], reviews: int | None, margin: float | None, rng: np.random.Generator
) -> Measured:
    by_id = {rows[n].id: rows[n] for n in rng.permutation(ROWS)}
    goal, room, draws = Goal(values=SCALE, margin=margin), reviews, []
    while True:
        survey = Survey(list(by_id.values()), draws, SCALE)
        if not (draw := survey.next_draw(goal, reviews, room, rng.random())):
            return survey.measured(goal, reviews)
        draws.append(draw)
        room = room and room - len(draw.chances)
        for id in draw.chances:
            by_id[id] = by_id[id]._replace(answer=truths[int(id)], open=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    for name, (rate, hard, fooled) in FILES.items():
        is_a = rng.random((ROWS, 1)) < rate
        votes = np.where(rng.random((ROWS, 1)) < hard, rng.random((ROWS, 3)) < 0.5, is_a)
        votes |= rng.random((ROWS, 1)) < fooled
        leans = [
            tuple(Lean(str(n), 2.0 * vote - 1, None, 0.0) for n, vote in enumerate(row)) for row in votes
        ]
        rows = [Row(str(n), "", Clues("", each, 0.0, NO_TEXT)) for n, each in enumerate(leans)]
        truths = ["A" if each else "B" for each in is_a[:, 0]]
        for reviews, margin in ((100, None), (None, 0.04)):
            found = [measure(truths, rows, reviews, margin, rng) for _ in range(runs)]
            print(
                f"{name}, reviews={reviews}, margin={margin}: "
                f"{np.mean([each.answers for each in found]):.0f} answers, "
                f"half-width {np.mean([each.high - each.low for each in found]) / 2:.3f}, "
                f"covered {np.mean([each.low <= is_a.mean() <= each.high for each in found]):.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
