"""From ballots to the final verdict: the policy, then the guards, then the spot check."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from folkmoot.logs import log_failure
from folkmoot.models import Ballot, Guards, Item, Verdict, turnout
from folkmoot.policies.guards import Rule, veto
from folkmoot.policies.protocol import Hearing, Policy, Thrifty, TrustModel
from folkmoot.policies.voting import BLIND_SHARE
from folkmoot.tally import has_quorum

log = logging.getLogger(__name__)

TextScores = Mapping[str, float] | None

_NO_VERDICT = Verdict(reason="no_quorum")


@dataclass
class Judge:
    policy: Policy
    trust: TrustModel
    rules: Sequence[Rule]
    vetoes: Mapping[str, frozenset[str]]
    quorum: int | None
    shadow: bool
    seed: str = ""
    # The switch in the store, as last read; `shadow` is this process's own setting.
    shadow_switch: bool = False
    # By task name, the policies that take the place of `policy`.
    task_policies: Mapping[str, Policy] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._thrifty = {
            id(policy): policy
            for policy in (self.policy, *self.task_policies.values())
            if isinstance(policy, Thrifty) and policy.asks_in_turn
        }
        self._passed: dict[tuple[tuple[str, ...], bool], Guards] = {}

    def policy_for(self, task: str | None) -> Policy:
        """The task's own policy, or else the council's."""
        return self.task_policies.get(task, self.policy) if task else self.policy

    def thrifty(self, item: Item) -> Thrifty | None:
        """The item's policy, if it asks the agents a few at a time."""
        return self._thrifty.get(id(self.policy_for(item.task)))

    def draw(self, purpose: str, case_id: str) -> float:
        """A number from 0 up to 1, fixed for a case, that nobody can foresee without the seed."""
        digest = hashlib.blake2b(f"{self.seed}\0{purpose}\0{case_id}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def guards(self, item: Item, holders: tuple[str, ...], *, in_run: bool) -> Guards:
        """What to record with a new case. `holders` are the agents seated on it that have a veto.

        A run's rows are judged again at each start, so shadow mode binds them only while it is on.
        """
        shadow = self.shadow and not in_run
        passed = self._passed.get((holders, shadow))
        if passed is None:
            vetoes = {name: tuple(sorted(self.vetoes[name])) for name in holders}
            passed = Guards(vetoes=vetoes or None, quorum=self.quorum, shadow=shadow or None)
            self._passed[holders, shadow] = passed
        objection = self._objection(item)
        return passed.replace(objection=objection) if objection else passed

    def judge(
        self,
        item: Item,
        ballots: tuple[Ballot, ...],
        recorded: Guards | None,
        text_scores: TextScores = None,
        *,
        own: bool = False,
    ) -> tuple[Verdict, bool]:
        """The verdict, and whether its review is blind.

        The guards `recorded` with the case apply as well as this judge's. `own` says that this judge has
        just recorded them, so that its rules need not run again.
        `check_chance` stays above 0 only where the case could have been decided alone.
        """
        voted, asked = _turnout(ballots)
        verdict = (
            self._ask_policy(item, ballots, text_scores)
            if voted or (text_scores and not asked)
            else _NO_VERDICT
        )
        quorate = self._quorate(voted, asked, recorded, text_scores)
        if objection := self._guard(item, ballots, verdict, quorate, recorded, own):
            verdict = verdict.replace(automatic=False, reason=objection[0], rationale=objection[1])
        shadow = self.shadow or self.shadow_switch or (recorded and recorded.shadow)
        if not verdict.automatic:
            if (
                shadow and (voted or not asked) and not verdict.blind_chance
            ):  # or blindness would say that the panel agreed
                verdict = verdict.replace(blind_chance=BLIND_SHARE)
            blind = verdict.blind_chance > 0 and self.draw("blind", item.id) < verdict.blind_chance
            return verdict.replace(check_chance=0.0) if verdict.check_chance else verdict, blind
        if shadow:
            why = f"Shadow mode sends every case to review. {verdict.rationale}"
            return verdict.replace(automatic=False, reason="shadow", rationale=why, check_chance=1.0), True
        if verdict.check_chance > 0 and self.draw("check", item.id) < verdict.check_chance:
            why = f"Drawn at random for a spot check. {verdict.rationale}"
            return verdict.replace(automatic=False, reason="spot_check", rationale=why), True
        return verdict, False

    def is_guarded(
        self, item: Item, ballots: tuple[Ballot, ...], recorded: Guards | None, text_scores: TextScores = None
    ) -> bool:
        """Whether a guard sends this case to review, however sure of it the policy becomes."""
        voted, asked = _turnout(ballots)
        vetoes = self.vetoes or (recorded and recorded.vetoes)
        verdict = self._ask_policy(item, ballots, text_scores) if voted and vetoes else _NO_VERDICT
        quorate = self._quorate(voted, asked, recorded, text_scores)
        return self._guard(item, ballots, verdict, quorate, recorded, False) is not None

    def ask_next(
        self, item: Item, ballots: tuple[Ballot, ...], recorded: Guards | None, text_scores: TextScores = None
    ) -> list[str]:
        """Which skipped agents to ask now. Saving calls never costs a case its quorum."""
        skipped = [ballot.agent for ballot in ballots if ballot.state == "skipped"]
        thrifty = self.thrifty(item)
        try:
            wanted = thrifty.ask_next(Hearing(item, ballots, self.trust, text_scores)) if thrifty else skipped
        except Exception:
            log_failure(log, "The policy failed to choose agents for case %r", item.id)
            return skipped
        wanted = [name for name in wanted if name in skipped]
        return wanted or ([] if self._quorate(*_turnout(ballots), recorded, text_scores) else skipped[:1])

    def _ask_policy(self, item: Item, ballots: tuple[Ballot, ...], text_scores: TextScores) -> Verdict:
        try:
            verdict = self.policy_for(item.task).judge(Hearing(item, ballots, self.trust, text_scores))
            if not isinstance(verdict, Verdict):
                raise TypeError("a policy must return a Verdict")
            winner = verdict.recommendation
            if verdict.automatic and (winner is None or (item.options and winner not in item.options)):
                raise ValueError("an automatic verdict must recommend one of the item's options")
        except Exception as error:
            log_failure(log, "The policy failed on case %r", item.id)
            return Verdict(reason="policy_error", rationale=f"The policy raised {type(error).__name__}.")
        return verdict

    def _objection(self, item: Item) -> str | None:
        for rule in self.rules:
            if why := rule.objection(item):
                return why
        return None

    def _quorate(self, voted: int, asked: int, recorded: Guards | None, text_scores: TextScores) -> bool:
        if text_scores and not asked:  # the text model may stand alone, unless the user has set a quorum
            return not (self.quorum or (recorded and recorded.quorum))
        if recorded and recorded.quorum != self.quorum and not has_quorum(voted, asked, recorded.quorum):
            return False
        return has_quorum(voted, asked, self.quorum)

    def _guard(
        self,
        item: Item,
        ballots: tuple[Ballot, ...],
        verdict: Verdict,
        quorate: bool,
        recorded: Guards | None,
        own: bool,
    ) -> tuple[str, str] | None:
        """The reason and the rationale of the first guard that holds the case."""
        if why := (recorded and recorded.objection) or (None if own else self._objection(item)):
            return "rule", why
        if not quorate:
            return "no_quorum", f"No quorum: {turnout(ballots)}."
        winner = verdict.recommendation
        if winner is None:
            return None
        if recorded and recorded.vetoes and (why := veto(item, ballots, winner, recorded.vetoes)):
            return "veto", why
        if self.vetoes and not own:
            seated = {b.agent: self.vetoes[b.agent] for b in ballots if b.agent in self.vetoes}
            if why := veto(item, ballots, winner, seated):
                return "veto", why
        return None


def _turnout(ballots: tuple[Ballot, ...]) -> tuple[int, int]:
    """How many agents voted, and how many were asked."""
    states = [ballot.state for ballot in ballots]
    return states.count("voted"), len(states) - states.count("skipped")
