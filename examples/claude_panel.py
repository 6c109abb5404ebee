"""Three Claude agents with one task, each with its own brief.

Needs the anthropic extra and ANTHROPIC_API_KEY.

Usage: python claude_panel.py [BASE_URL]
"""

import asyncio
import sys

from folkmoot import Council, Item, Task, Unanimous
from folkmoot.agents import AnthropicAgent

REFUNDS = Task(
    "refunds",
    options={"approve": "Refund the order in full.", "deny": "Refund nothing."},
    guidelines="Refunds are due within 30 days of delivery, for goods that are missing or damaged.",
)
BRIEFS = {
    "support": "You speak for the customer.",
    "fraud": "You look for signs of fraud.",
    "policy": "You go by the letter of the guidelines.",
}


async def main(base_url: str | None = None) -> None:
    agents = [
        AnthropicAgent(name, "claude-haiku-5-5", instructions=brief, base_url=base_url)
        for name, brief in BRIEFS.items()
    ]
    item = Item("refund-1", "Parcel arrived empty.", task="refunds", data={"days_since_delivery": 3})
    async with Council(agents, policy=Unanimous(), tasks=[REFUNDS], store=":memory:") as council:
        case = await council.decide(item)
    for ballot in case.ballots:
        if ballot.vote:
            print(f"{ballot.agent}: {ballot.position or 'abstained'}. {ballot.vote.reasoning}")
        elif ballot.failure:
            print(f"{ballot.agent}: {ballot.failure.message} {ballot.failure.fix}")
    print(f"{case.id}: {case.status}, {case.turnout}")


asyncio.run(main(*sys.argv[1:]))
