"""What stands in for the policy in a command that decides no case."""

from folkmoot.models import Verdict
from folkmoot.policies.protocol import Hearing
from folkmoot.policies.voting import Unanimous


class NoPolicy(Unanimous):
    """Counts the votes, and leaves every case to a person."""

    name = "none"

    def judge(self, hearing: Hearing) -> Verdict:
        return super().judge(hearing).replace(automatic=False)
