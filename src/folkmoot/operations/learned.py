"""What the council has learned from answers, and whether it may act on it."""

from __future__ import annotations

from folkmoot.operations.base import CouncilBase
from folkmoot.policies.protocol import trust_score


class Learned(CouncilBase):
    """The council's methods for trust, shadow mode and relearning."""

    async def trust(self, category: str | None = None, *, task: str | None = None) -> dict[str, float]:
        """Each agent's trust in a category of a task, counting the answers given in every process."""
        await (await self._open()).recorder.learning.catch_up()
        members, model = self._panel.on_task(task), self._judge.trust
        return {m.name: trust_score(model, m.name, m.version, category, task) for m in members}

    async def shadow(self, on: bool | None = None) -> bool:
        """Switch shadow mode for every process on the store, or with None only say whether it is on."""
        self._judge.shadow_switch = await (await self._open()).recorder.store.shadow(on)
        return self._judge.shadow or self._judge.shadow_switch

    async def rebuild(self) -> None:
        """Discard the snapshots, and learn everything again from the log."""
        await (await self._open()).recorder.learning.rebuild()
