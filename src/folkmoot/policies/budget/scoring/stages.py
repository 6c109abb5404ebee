"""The scorers of a panel that may be asked only in part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.votes import Example, Said, View

# With save_calls, a case may stop after this many agents. Past the last, all the rest are asked at once.
STAGES = (2, 3, 4)
WHOLE = 0


@dataclass
class Scorers:
    """Weights fitted on a whole panel mislead on a part of it, so each stage has a model of its own.

    `worth` is what each agent's vote gives for its cost.
    """

    models: dict[int, Model] = field(default_factory=lambda: {WHOLE: Model()})
    worth: dict[str, float] = field(default_factory=dict)

    def stage(self, view: View) -> int:
        if len(self.models) == 1:
            return WHOLE
        asked = sum([one.asked for one in view.said])
        return asked if asked < len(view.said) and asked in self.models else WHOLE

    def in_order(self, said: Sequence[Said]) -> list[Said]:
        return sorted(said, key=lambda one: (not one.asked, -self.worth.get(one.agent, 0.0)))

    def parts(self, example: Example) -> Iterator[tuple[int, Example]]:
        """The example as it stood at each stage that it reached.

        Later agents were asked because of what the first said, so it keeps its own order if it has one.
        """
        view = example.view
        order = example.order or [one.agent for one in self.in_order(view.said)]
        asked = sum([one.asked for one in view.said])
        for stage in STAGES:
            if stage <= asked and stage < len(order):
                first = tuple([one for one in view.said if one.agent in order[:stage]])
                if any(one.choice is not None for one in first):
                    yield stage, example._replace(view=view._replace(said=first), order=())
