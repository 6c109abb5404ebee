"""Keep a number of rows in flight, and pause while an agent is down."""

from __future__ import annotations

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from folkmoot.models import Case, Failure
from folkmoot.runs.holding import is_unfinished, missed
from folkmoot.runs.spend import CAP_REACHED

# This many failures of one agent, with no vote between them, are an outage.
_STREAK = 5
_TRIES = 3
FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 30.0
_TICK = 0.02
# Waiting will not cure these.
_LASTING = frozenset({"auth", "billing", "not_found", "redirect"})
_PASSING = frozenset({"connection", "rate_limit", "timeout", "unavailable"})
_NEVER_THE_ROW = _LASTING | {"connection", "rate_limit"}


class Job(Protocol):
    """A row. `case` is what came of its last try, and `voters` are the agents that have voted on it."""

    case: Any

    @property
    def voters(self) -> set[str]: ...


class Rows(Protocol):
    """What asks the agents about the rows. It takes the kind of job that the pacer is given."""

    async def hear(self, job: Any) -> Case: ...

    async def give_up(self, case: Case) -> Case: ...


@dataclass(slots=True)
class _Turn:
    """`waits_for` is how many votes each agent that failed on this row had given by then."""

    job: Job
    tries: int = 0
    waits_for: dict[str, int] = field(default_factory=dict)
    failed_at: float = 0.0


class _Window:
    """How many rows may be in flight: `most`, or fewer once rows have timed out.

    A server that answers one request at a time, as a local model does, makes the other rows wait out their
    deadline in its queue.
    """

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self._in_time = 0
        self._deadline = 0.0

    def start(self) -> tuple[float, int, int]:
        """What `was_crowded` needs to know about the moment when a row set out."""
        return time.monotonic(), self._in_time, self.size

    def was_crowded(self, start: tuple[float, int, int], failures: dict[str, Failure]) -> bool:
        """Resize for a row that came back, and say whether it timed out with too many others in flight."""
        began, in_time, size = start
        seconds = time.monotonic() - began
        if failures and any(why.cause == "timeout" for why in failures.values()):
            # Allow half as many rows as the agents got through within this row's deadline.
            self.size = min(self.size, max(1, (self._in_time - in_time) // 2))
            self._deadline = seconds
            return self.size < size
        self._in_time += 1
        # One more for each quick row doubles the window, and so perhaps the wait, in each round.
        if seconds < self._deadline / 4:
            self.size = min(self.size + 1, self._most)
        return False


class Pacer:
    """Tells an outage from a bad row: a row's failure stands only if the agent votes on other rows.

    An outage may last `wait` seconds. With `keep_going` there is no pause, and every failure stands.
    """

    def __init__(self, rows: Rows, heard: Callable[[Case], None], wait: float, keep_going: bool) -> None:
        self.stopped: str | None = None
        self.capped = False
        self._rows = rows
        self._heard = heard
        self._wait = wait
        self._keep_going = keep_going
        self._again: deque[_Turn] = deque()
        self._votes: dict[str, int] = defaultdict(int)
        self._streaks: Counter[str] = Counter()
        self._down: dict[str, Failure] = {}
        self._down_since = 0.0
        self._probes = 0
        self._flying = 0
        self._nobody_taking = asyncio.Event()
        self._nobody_taking.set()

    @property
    def paused(self) -> str | None:
        causes = [f"{name}: {why.message} {why.fix}".strip() for name, why in self._down.items()]
        return " ".join(causes) or None

    async def hear(self, jobs: AsyncIterator[Job], concurrency: int) -> None:
        self._window = _Window(concurrency)
        workers = [asyncio.create_task(self._work(jobs)) for _ in range(concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)

    async def _work(self, jobs: AsyncIterator[Job]) -> None:
        while True:
            # A lock would let one worker through in each turn of the loop, and so break up their commits.
            while not self._nobody_taking.is_set():
                await self._nobody_taking.wait()
            self._nobody_taking.clear()
            turn = await self._take(jobs)
            self._nobody_taking.set()
            if turn is None:
                return
            self._flying += 1
            start = self._window.start()
            case = await self._rows.hear(turn.job)
            self._flying -= 1
            failures = missed(case.ballots)
            if self._goes_again(turn, case, failures, self._window.was_crowded(start, failures)):
                turn.job.case = case
                self._again.append(turn)
            else:
                self._heard(await self._rows.give_up(case) if is_unfinished(case) else case)

    async def _take(self, jobs: AsyncIterator[Job]) -> _Turn | None:
        while self._flying >= self._window.size:
            await asyncio.sleep(_TICK)
        if self._down:
            await self._pause()
        if self.stopped:
            return None
        again = self._again
        if self._down:
            # Probes alternate, since either the old rows or the new ones may be no fair test of the agent.
            due = self._probes % 2 == 1
        else:
            due = bool(again) and all(self._votes[name] > n for name, n in again[0].waits_for.items())
        if not (due and again) and (job := await anext(jobs, None)):
            return _Turn(job)
        if not again:
            return None
        turn = again.popleft()
        if not due and (early := turn.failed_at + FIRST_PAUSE - time.monotonic()) > 0:
            await asyncio.sleep(early)
        return turn

    async def _pause(self) -> None:
        """Return when the outage is over, when it is time to try one row, or when the run gives up."""
        while self._down and self._flying:
            await asyncio.sleep(_TICK)
        if not self._down or self.stopped:
            return
        # An agent that has never voted, and fails in no way that servers recover from, is set up wrongly.
        hopeless = any(
            why.cause in _LASTING
            or (self._probes > 1 and not self._votes[name] and why.cause not in _PASSING)
            for name, why in self._down.items()
        )
        left = self._down_since + self._wait - time.monotonic()
        if hopeless or left <= 0:
            self.stopped = f"An agent keeps failing. {self.paused}"
            return
        await asyncio.sleep(min(FIRST_PAUSE * 2 ** min(self._probes, 20), _LONGEST_PAUSE, left))
        self._probes += 1

    def _goes_again(self, turn: _Turn, case: Case, failures: dict[str, Failure], crowded: bool) -> bool:
        """Take note of who voted on a row and who failed.

        The timeout of a `crowded` row counts against neither the row nor the agent.
        """
        known = turn.job.voters
        for ballot in case.ballots:
            if (name := ballot.agent) not in known and name not in failures and ballot.state != "skipped":
                self._votes[name] += 1
                if self._streaks:
                    self._streaks.pop(name, None)
                    self._down.pop(name, None)
        if not is_unfinished(case):
            return False
        if any(why.cause == CAP_REACHED for why in failures.values()):
            self.stopped, self.capped = "The next call could have passed the spend cap; raise it.", True
            return True
        if self._keep_going:
            return False
        if crowded and all(why.cause == "timeout" for why in failures.values()):
            return True
        for name, why in failures.items():
            self._streaks[name] += not turn.waits_for or why.cause in _NEVER_THE_ROW
            if self._streaks[name] >= _STREAK or (not self._votes[name] and why.cause in _PASSING | _LASTING):
                if not self._down:
                    self._down_since, self._probes = time.monotonic(), 0
                self._down[name] = why
        turn.waits_for = {name: self._votes[name] for name in failures}
        turn.failed_at = time.monotonic()
        turn.tries += not any(
            name in self._down or why.cause in _NEVER_THE_ROW for name, why in failures.items()
        )
        return turn.tries < _TRIES
