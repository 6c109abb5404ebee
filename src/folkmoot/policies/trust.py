"""Trust: how often an agent has lately agreed with people, for each version, task and category."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

import orjson

from folkmoot.events import Change
from folkmoot.models import Ballot, Case, category_key
from folkmoot.policies.case_hash import case_hash
from folkmoot.policies.evidence import Label, label_of, labels_of
from folkmoot.ranges import OPEN_SHARE, SHARE

# The agent, its version, the task and the category. The last two are "" for an item that has none.
_Key = tuple[str, str, str, str]

# An answer whose pull on the score has faded below this is not worth correcting.
_NEGLIGIBLE = 1e-9


class Trust:
    """Each answer moves the score `rate` of the way to 1 if the agent agreed, and to 0 if it did not."""

    def __init__(self, *, start: float = 0.5, rate: float = 0.1) -> None:
        self.start = SHARE.check("start", start)
        self.rate = OPEN_SHARE.check("rate", rate)
        self.key = f"trust/2/{start}/{rate}"
        self._horizon = math.ceil(math.log(_NEGLIGIBLE) / math.log1p(-rate))
        self.restore(None)

    def score(self, agent: str, version: str, category: str | None) -> float:
        return self.score_in_task(agent, version, category, "")

    def score_in_task(self, agent: str, version: str, category: str | None, task: str) -> float:
        return self._scores.get((agent, version, task, category_key(category)), self.start)

    def observe(self, change: Change) -> None:
        _, event, before, case = change
        if later := event.later_ballots:
            counted = {(ballot.agent, ballot.version) for ballot in (before.later_ballots if before else ())}
            new = [ballot for ballot in later if (ballot.agent, ballot.version) not in counted]
            self._learn(case, new, labels_of(case)[-1]._replace(replaces=None))
        elif (label := label_of(change)) and label.worth.teaches:
            once = {(ballot.agent, ballot.version): ballot for ballot in (*case.ballots, *case.later_ballots)}
            self._learn(case, once.values(), label)

    def _learn(self, case: Case, ballots: Iterable[Ballot], label: Label) -> None:
        key_of = case.item.key
        answer = key_of(label.decision)
        mark, task, category = case_hash(case.id), case.item.task or "", category_key(case.item.category)
        for ballot in ballots:
            if ballot.vote is None or ballot.vote.position is None:
                continue
            position = key_of(ballot.vote.position)
            key = (ballot.agent, ballot.version, task, category)
            score = self._scores.get(key, self.start)
            recent = self._recent.get(key) or self._recent.setdefault(key, deque(maxlen=self._horizon))
            if label.replaces is None:
                recent.appendleft(mark)
                self._scores[key] = score + self.rate * ((position == answer) - score)
            elif mark in recent:
                # The score is linear in each answer, so swapping one leaves exactly the score that the
                # right answer would have led to.
                shift = (position == answer) - (position == key_of(label.replaces))
                pull = self.rate * (1 - self.rate) ** recent.index(mark)
                self._scores[key] = min(1.0, max(0.0, score + shift * pull))

    def snapshot(self) -> bytes:
        return orjson.dumps([(key, score, list(self._recent[key])) for key, score in self._scores.items()])

    def restore(self, snapshot: bytes | None) -> None:
        self._scores: dict[_Key, float] = {}
        self._recent: dict[_Key, deque[int]] = {}
        for key, score, recent in orjson.loads(snapshot or b"[]"):
            self._scores[tuple(key)] = score
            self._recent[tuple(key)] = deque(recent, maxlen=self._horizon)
