"""Notice an agent that keeps failing. This follows from the log, so every process sees the same incidents."""

from __future__ import annotations

from dataclasses import dataclass, field

from folkmoot.events import Alert, Change

# At 1 failure in 10, so many in a row happen by chance once in ten billion cases.
FAILURES_IN_A_ROW = 10
_ALERTS_KEPT = 50


@dataclass(slots=True)
class FailingAgents:
    """`streaks` has the agents whose latest ballots are failures. An incident ends with the next vote."""

    streaks: dict[str, int] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)

    def observe(self, change: Change) -> None:
        """Takes a change that ends a case's voting."""
        streaks = self.streaks
        for ballot in change.case.ballots:
            if (state := ballot.state) == "failed":
                streaks[ballot.agent] = streak = streaks.get(ballot.agent, 0) + 1
                if streak == FAILURES_IN_A_ROW:
                    cause = f" The latest cause is {ballot.failure.cause!r}." if ballot.failure else ""
                    message = f"Agent {ballot.agent!r} has failed on {streak} cases in a row.{cause}"
                    alert = Alert.at_change(change, "agent_failing", message, agent=ballot.agent)
                    self.alerts = [*self.alerts, alert][-_ALERTS_KEPT:]
            elif streaks and state != "skipped":
                streaks.pop(ballot.agent, None)
