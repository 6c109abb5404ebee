"""Show the answers that an item compares under neutral names, and in an order that is each agent's own.

Models favour the answer that they read first, and may favour a name. So no agent learns which answer is
which: it votes for "Response 1" or "Response 2", and the vote is translated back.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from folkmoot.agents.protocol import Request, own_order
from folkmoot.models import MAX_TEXT, Vote

_NEUTRAL_NAME = "Response {}"


class Lineup:
    """One agent's view of an item that compares answers. `order` has their real names, as it sees them."""

    def __init__(self, request: Request) -> None:
        self.order = own_order(request.item.compare or (), request.seed, request.rank)
        self._request = request
        self._neutral = {option: _NEUTRAL_NAME.format(n) for n, option in enumerate(self.order, 1)}
        self._real = {name: option for option, name in self._neutral.items()}

    def request(self) -> Request:
        """The request as the agent gets it. Options that are not compared, such as "tie", come last."""
        item, task, turn = self._request.item, self._request.task, self._request.debate
        meanings = item.meanings or {}
        others = sorted(set(item.options or ()) - set(self.order))
        shown = item.replace(
            options=(*self._real, *others),
            meanings={name: meanings.get(option, "") for name, option in self._real.items()}
            | {option: meanings[option] for option in others if option in meanings},
            compare=tuple(self._real),
        )
        if task and task.options:  # or its words would give the real names away
            kept = {option: text for option, text in (task.meanings or {}).items() if option in others}
            task = task.replace(options=shown.options, meanings=kept or None, ordered=False)
        if turn:
            heard = tuple(map(self._disguised, turn.others))
            turn = replace(turn, own=turn.own and self._disguised(turn.own), others=heard)
        return replace(self._request, item=shown, task=task, debate=turn)

    def restored(self, vote: Vote) -> Vote:
        """The vote with real names. In its reasoning they stand in brackets, as in "[answer_a] is wrong"."""
        return _renamed(vote, self._real, {name: f"[{option}]" for name, option in self._real.items()})

    def _disguised(self, vote: Vote) -> Vote:
        return _renamed(vote, self._neutral, {f"[{option}]": name for option, name in self._neutral.items()})


def as_shown(request: Request) -> Request:
    """What an agent would get for this request."""
    return Lineup(request).request() if request.item.compare else request


def _renamed(vote: Vote, positions: Mapping[str, str], words: Mapping[str, str]) -> Vote:
    spellings = {**words, **{old[0].lower() + old[1:]: new for old, new in words.items()}}
    pattern = "|".join(map(re.escape, spellings))
    reasoning = re.sub(rf"(?:{pattern})(?!\d)", lambda found: spellings[found[0]], vote.reasoning)
    position = vote.position and positions.get(vote.position, vote.position)
    return vote.replace(position=position, reasoning=reasoning[:MAX_TEXT])
