"""The rows of a run as the error budget sees them: those still open, those answered and those decided."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from folkmoot.models import Case, Item
from folkmoot.policies.budget.account import Account, Decision
from folkmoot.policies.budget.constants import MOST_FILE_LABELS
from folkmoot.policies.budget.explanations import NAME
from folkmoot.policies.budget.file_text import TEXT_ALONE, pilot_share, stage_of
from folkmoot.policies.budget.labels import Labels, example_of, revised
from folkmoot.policies.budget.scoring.design import Mask, Places
from folkmoot.policies.budget.versions import set_aside
from folkmoot.policies.budget.votes import CaseVotes, Example, TextScores, Votes
from folkmoot.policies.case_hash import case_hash
from folkmoot.policies.evidence import labels_of
from folkmoot.policies.protocol import Hearing

# The figure in a verdict that marks a row that was asked about because its text scores left it in doubt.
# Such a row is riskier than a later round's scores say, so its answer teaches but speaks for no other row.
PICKED_BY_TEXT = "picked_by_text"


class FileRows:
    """A run is a scope of its own, with its own `account`. All of it is read from its cases in each round.

    Attributes:
        ids: The case of each open row.
        kinds: The distinct votes among the open rows, each with its number.
        has_unvoted: Whether it has a row, open or closed, that only its text speaks for.
        closed: How many rows have been answered or decided.
    """

    def __init__(self, draw: Callable[[str], float]) -> None:
        self.ids: list[str] = []
        self.kinds: dict[Votes, int] = {}
        self.account = Account()
        self.has_unvoted, self.closed = False, 0
        self._draw = draw
        self._answered_ids: dict[int, str] = {}
        # The two random numbers of each row that was decided alone: for the sample, and for the pilot.
        self._decided_draws = array("d"), array("d")
        self._parts: dict[Any, Any] = {}
        self._pilot_share = 1.0
        self._kind_of, self._blind = array("I"), array("b")
        self._tasks: set[str] = set()
        # Each answered row's random number and example, by whether it looked doubtful and by its hash.
        self._answered: dict[bool, dict[int, tuple[float, Example]]] = {False: {}, True: {}}

    @property
    def kind_of(self) -> Places:
        """The number in `kinds` of each open row."""
        return np.asarray(self._kind_of, np.intp)

    @property
    def blind(self) -> Mask:
        """Whether each open row can still be answered blind."""
        return np.asarray(self._blind, bool)

    @property
    def answers(self) -> int:
        return sum(map(len, self._answered.values()))

    def case_votes(self, item: Item, case: Case | Hearing) -> CaseVotes:
        self._tasks.add(item.task or "")
        case_votes = CaseVotes(item, case.ballots, case.text_scores)
        case_votes.votes = _in_task(case_votes.votes, item.task)
        if text := case_votes.votes.text:
            # With text scores nearly every row is a kind of its own, but their parts recur.
            shared = self._parts.setdefault
            category, options, agents, _ = case_votes.votes
            text = TextScores(tuple([shared(pair, pair) for pair in text.listed]), text.each_other)
            case_votes.votes = Votes(shared(category, category), options, shared(agents, agents), text)
        return case_votes

    def add_open(self, id: str, votes: Votes, blind: bool) -> None:
        self.ids.append(id)
        kinds = len(self.kinds)
        self._kind_of.append(self.kinds.setdefault(votes, kinds))
        if len(self.kinds) > kinds:
            self.has_unvoted |= stage_of(votes) == TEXT_ALONE
        self._blind.append(blind)

    def add_closed(self, case: Case) -> None:
        case_votes, verdict = self.case_votes(case.item, case), case.verdict
        if not case_votes.votes.can_be_scored:
            return
        self.closed += 1
        self.has_unvoted |= stage_of(case_votes.votes) == TEXT_ALONE
        best = case_votes.choice(verdict.recommendation or "") if verdict else ""
        risk = 1 - verdict.probability if verdict and verdict.probability is not None else 0.0
        alone = verdict is not None and verdict.automatic
        if alone and verdict and verdict.policy == NAME:
            self.account.note_decision(Decision(case_votes.votes, best, risk))
        if labels := labels_of(case):
            example = example_of(case, case_votes, labels[0])
            for later in labels[1:]:
                example = revised(example, case_votes.choice(later.decision), best)
            if verdict and PICKED_BY_TEXT in (verdict.figures or ()) and example.is_proof:
                example = example._replace(advice=(PICKED_BY_TEXT, best))
            doubtful = verdict is not None and (verdict.share or 1) < 1
            self._answered[doubtful][case_hash(case.id)] = self._draw(case.id), example
            self._answered_ids[case_hash(case.id)] = case.id
            if case.item.options and not alone:
                self.account.note_review(example.answer)
        else:
            self._decided_draws[0].append(self._draw(case.id))
            self._decided_draws[1].append(self._pilot_draw(case.id))

    def drawn(self) -> list[Example]:
        """The answers that are a plain random sample: the pilot's, up to its first unanswered row."""
        unanswered = [self._draw(id) for id in self.ids if self.in_pilot(id)]
        unanswered += [
            draw for draw, pilot in zip(*self._decided_draws, strict=True) if pilot < self._pilot_share
        ]
        first = min(unanswered, default=1.0)
        return [
            example
            for kind in self._answered.values()
            for key, (draw, example) in kind.items()
            if draw < first and self.in_pilot(self._answered_ids[key])
        ]

    def size_pilot(self, deferred: int) -> None:
        """Call this once all rows are in but the `deferred` ones, which have no votes."""
        self._pilot_share = pilot_share(len(self.ids) + self.closed + deferred)

    def in_pilot(self, id: str) -> bool:
        return self._pilot_draw(id) < self._pilot_share

    def _pilot_draw(self, id: str) -> float:
        return self._draw(f"pilot/{id}")

    def examples(self, labels_of_task: Callable[[str], Labels]) -> Counter[Example]:
        """This run's labels, in random order, and its tasks' other labels as outside ones.

        A label also counts as outside if it is on the votes of a version that is not on the open rows, and
        such a version's decisions leave the account.
        """
        current = self.kinds or [decision.votes for decision in self.account.decisions]
        versions = {(vote.agent, vote.version) for votes in current for vote in votes.agents}

        agents = {agent for agent, _ in versions}

        def outdated(case: Example | Decision) -> list[str]:
            return [
                v.agent
                for v in case.votes.agents
                if v.agent in agents and (v.agent, v.version) not in versions
            ]

        self.account.decisions = [decision for decision in self.account.decisions if not outdated(decision)]
        examples: Counter[Example] = Counter()
        kept = [
            sorted(kind.values(), key=lambda one: one[0])[:MOST_FILE_LABELS]
            for kind in self._answered.values()
        ]
        for _, example in sorted(chain(*kept), key=lambda one: one[0]):
            examples[set_aside(example, old) if (old := outdated(example)) else example] += 1
        for task in sorted(self._tasks):
            for key, (example, _, _) in labels_of_task(task).items():
                if not any(key in kind for kind in self._answered.values()):
                    example = example._replace(votes=_in_task(example.votes, task))
                    examples[set_aside(example, outdated(example))] += 1
        return examples


def _in_task(votes: Votes, task: str | None) -> Votes:
    """A file may mix tasks, and the same category in two of them is not the same kind of case."""
    return votes._replace(category=f"{task}\0{votes.category}") if task else votes
