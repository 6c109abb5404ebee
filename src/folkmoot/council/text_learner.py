"""Keep a text model for each task level with the log, and score new items with it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from functools import lru_cache, partial
from hashlib import blake2b
from typing import TYPE_CHECKING

import orjson

from folkmoot.council.background import beside_refits
from folkmoot.events import Change
from folkmoot.logs import log_failure
from folkmoot.models import Case, Item
from folkmoot.policies.evidence import label_of, scope_of
from folkmoot.policies.judge import Judge
from folkmoot.store.protocol import Store
from folkmoot.text.excerpt import Example, Excerpt, excerpt_of, positions
from folkmoot.text.window import Entries, Entry, Window

if TYPE_CHECKING:
    from folkmoot.text.model import TextModel

log = logging.getLogger(__name__)

# Few, since each case is read whole and may be megabytes long.
_READ_AT_ONCE = 25

_Fit = tuple[Entries, "asyncio.Task[TextModel | None]"]


class TextLearner:
    """A `Learner` for the tasks whose policy has `learn_text`.

    Its snapshot names cases and holds neither text nor model, so an erasure leaves nothing on disk. Models
    are fitted only once a score is wanted: reading a long log fits none.
    """

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store = store
        self._judge = judge
        reading = [(task, self.reads(task)) for task in ("", *sorted(judge.task_policies))]
        self.wanted = any(reads for _, reads in reading)
        self.key = f"text/4/{blake2b(orjson.dumps(reading), digest_size=8).hexdigest()}"
        self._windows: dict[str, Window] = {}
        self._fits: dict[str, list[_Fit]] = {}

    def reads(self, task: str | None) -> bool:
        return bool(getattr(self._judge.policy_for(task), "learn_text", False))

    def observe(self, change: Change) -> None:
        case, kind, task = change.case, change.event.kind, change.case.item.task or ""
        if not (case.item.options and self.reads(task)):
            return
        if kind == "erased":
            if window := self._windows.get(task):
                window.erase(case.id)
                self._drop_old_fits(task, window)
            return
        if (label := label_of(change)) and label.worth.teaches:
            entry = Entry(case.id, label.decision, label.worth.teaches, (), _stands_for(case))
        elif kind in ("decided", "escalated") and scope_of(case).kind == "task" and not case.answers:
            # The votes, and not the decision, which may rest on this model's own scores.
            if not (votes := positions(case.ballots)):
                return
            entry = Entry(case.id, None, 1.0, votes)
        else:
            return
        entry.content = _content(case)
        entry.erased = entry.content is None
        (self._windows.get(task) or self._windows.setdefault(task, Window())).add(
            entry, len(case.item.options)
        )

    def snapshot(self) -> bytes:
        return orjson.dumps({task: window.saved() for task, window in self._windows.items()})

    def restore(self, snapshot: bytes | None) -> None:
        self.close()
        self._windows = {task: Window.restored(s) for task, s in orjson.loads(snapshot or b"{}").items()}

    def close(self) -> None:
        for task in list(self._fits):
            self._drop_old_fits(task, Window())

    async def scores(self, item: Item) -> dict[str, float] | None:
        """The probabilities of the item's options, or None while the text does not beat the base rates."""
        task = item.task or ""
        while item.options and (window := self._windows.get(task)):
            fit = self._fit_of(task, window, window.current) if window.current else None
            if window.coming:
                self._fit_of(task, window, window.coming)
            if fit is None:
                break
            if fit.done():
                model = None if fit.cancelled() else fit.result()
                return model.scores(item) if model else None
            await asyncio.wait([fit])
        return None

    @property
    def most_answers(self) -> int:
        """How many answers the task that has the most can learn from."""
        return max([len(window.answered) for window in self._windows.values()], default=0)

    async def answered(self, task: str) -> dict[str, Example]:
        """The task's newest answered cases by id, oldest first, whether live, from history or from runs."""
        entries = list(self._windows.get(task, Window()).answered.values())
        await self._read_all(entries)
        return {entry.case_id: example for entry in entries if (example := entry.example)}

    def _fit_of(self, task: str, window: Window, entries: Entries) -> asyncio.Task[TextModel | None]:
        for fitted_on, fit in self._fits.get(task, ()):
            if fitted_on is entries:
                return fit
        self._drop_old_fits(task, window)
        fit = asyncio.create_task(self._fit(list(entries.values())))
        self._fits[task].append((entries, fit))
        return fit

    def _drop_old_fits(self, task: str, window: Window) -> None:
        fits, self._fits[task] = self._fits.get(task, []), []
        for entries, fit in fits:
            if entries is window.current or entries is window.coming:
                self._fits[task].append((entries, fit))
            else:
                fit.cancel()

    async def _fit(self, entries: list[Entry]) -> TextModel | None:
        try:
            await self._read_all(entries)
            return await beside_refits(partial(_fitted, [e for entry in entries if (e := entry.example)]))
        except Exception:
            log_failure(
                log, "The text model could not be fitted; cases go by their votes until its next refit"
            )
            return None

    async def _read_all(self, entries: list[Entry]) -> None:
        unread = [entry for entry in entries if entry.content is None and not entry.erased]
        for start in range(0, len(unread), _READ_AT_ONCE):
            await asyncio.gather(*map(self._read, unread[start : start + _READ_AT_ONCE]))

    async def _read(self, entry: Entry) -> None:
        case = await self._store.get(entry.case_id)
        if case and not entry.erased:
            entry.content = _content(case)


def _fitted(examples: Sequence[Example]) -> TextModel | None:
    from folkmoot.text.fitting import fit  # SciPy is slow to import

    return fit(examples)


def _stands_for(case: Case) -> float:
    verdict = case.verdict
    return 1 / verdict.check_chance if verdict and verdict.check_chance and not verdict.automatic else 1.0


def _content(case: Case) -> tuple[Excerpt, tuple[str, ...]] | None:
    """None if the case has been erased. Its earlier events then come without their salt."""
    if case.erased or not case.salt:
        return None
    return excerpt_of(case.item), _shared(case.item.options or ())


@lru_cache(256)
def _shared(options: tuple[str, ...]) -> tuple[str, ...]:
    """One copy of each list of options, however many cases have it."""
    return options
