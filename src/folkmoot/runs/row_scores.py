"""Text scores for one round of a run. No row is scored by a model that saw its own answer or votes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from folkmoot.council.background import beside_refits
from folkmoot.models import Case
from folkmoot.runs.deferring import is_deferred, is_unasked
from folkmoot.runs.rows import RunRows
from folkmoot.text.excerpt import Example, example_of
from folkmoot.text.limits import LEAST_ANSWERS, MOST_EXAMPLES

if TYPE_CHECKING:
    from folkmoot.text.model import Scores, TextModel


class RowScores:
    """A model for each task in the file, and held-out scores for the rows that it was fitted on."""

    def __init__(self) -> None:
        self._models: dict[str, TextModel] = {}
        self._held_out: dict[str, Scores | None] = {}

    async def fit(self, rows: RunRows, ids: Sequence[str]) -> None:
        """Learn from each task's newest answers, and from the votes on an evenly spaced sample of `ids`."""
        self._models, self._held_out = {}, {}
        if rows.text.most_answers < LEAST_ANSWERS:
            return
        voted: dict[str, dict[str, Example]] = defaultdict(dict)
        async for page in rows.pages(ids[:: len(ids) // MOST_EXAMPLES + 1]):
            for case in page:
                if case.item.options and not case.erased and rows.text.reads(case.item.task):
                    examples = voted[case.item.task or ""]
                    if not case.answers and case.status in ("review", "decided"):
                        examples[case.id] = example_of(case.item, ballots=case.ballots)
        for task, examples in voted.items():
            examples.update(await rows.text.answered(task))
            model, held_out = await beside_refits(partial(_fitted, list(examples.values())))
            if model:
                self._models[task] = model
                self._held_out.update({id: held_out[n] for n, id in enumerate(examples) if n in held_out})

    def scored(self, case: Case) -> Case:
        """The case with this round's scores in place of any that it had. An erased one keeps its own."""
        if case.erased:
            return case
        if case.id in self._held_out:
            scores = self._held_out[case.id]
        else:
            model = self._models.get(case.item.task or "")
            scores = model.scores(case.item) if model else None
        if scores is None and is_unasked(case) and not is_deferred(case):
            return case  # it was decided or queued on these scores, and has nothing else to go by
        return case if scores is case.text_scores else case.replace(text_scores=scores)


def _fitted(examples: list[Example]) -> tuple[TextModel | None, dict[int, Scores | None]]:
    from folkmoot.text.fitting import fit_file  # SciPy is slow to import

    return fit_file(examples)
