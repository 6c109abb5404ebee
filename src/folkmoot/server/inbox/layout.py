"""What every page of a signed-in person shows: claims, and receipts for the latest answers."""

from typing import Any

from fastapi import Request
from starlette.responses import Response

from folkmoot.models import Value
from folkmoot.server.inbox.render import render
from folkmoot.server.service import ServiceCall

_MOST_RECEIPTS = 2


class Go(Value):
    """The reply to an action: the page to open (None updates this one), and what to tell the person."""

    to: str | None = None
    message: str = ""


async def page(call: ServiceCall, request: Request, template: str, **values: Any) -> Response:
    claims = await call.claims.stored.all()
    receipts = await call.claims.receipts(claims, call.name)
    lost = [each for each in receipts if each.loss]
    # The answer that `u` undoes is the latest, so it comes last.
    usual = sorted([each for each in receipts if not each.loss], key=lambda each: each.claim.answered)
    binding = {claim.case_id: claim for claim in claims if claim.binding}
    return render(request.scope, template, claims=binding, receipts=lost + usual[-_MOST_RECEIPTS:], **values)
