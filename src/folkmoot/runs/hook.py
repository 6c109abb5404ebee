"""What a run adds to the life of a case, in whichever process runs that case."""

from __future__ import annotations

from collections.abc import Iterable

from folkmoot.events import Event
from folkmoot.models import Ballot, Case
from folkmoot.policies.judge import Judge
from folkmoot.runs.holding import hold
from folkmoot.runs.spend import SpendCap
from folkmoot.store.protocol import Store
from folkmoot.store.sql import built_in


class RunHook:
    """The runner's `RowHook`. `agents` are all that the council may call, its arbiter included."""

    def __init__(self, store: Store, judge: Judge, agents: Iterable[object]) -> None:
        self._store = store
        self._judge = judge
        self._agents = list(agents)
        self._cap: SpendCap | None = None

    def before_calls(self, case: Case) -> None:
        # Only the built-in store has runs, and a council without runs should not pay for the agents' gates.
        self._cap = self._cap or SpendCap(built_in(self._store, "runs").runs, self._agents)
        self._cap.pay_for(case)

    def after_votes(self, case: Case, ballots: tuple[Ballot, ...], in_queue: bool) -> Event | None:
        return None if in_queue else hold(self._judge, case, ballots)
