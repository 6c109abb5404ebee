"""What every page of a signed-in person shows: claims, and receipts for the latest answers."""

from typing import Any, NamedTuple

from fastapi import Request
from starlette.responses import Response

from folkmoot.facade.claims import answered_by
from folkmoot.models import Case, Value
from folkmoot.server.inbox.render import render
from folkmoot.server.service import ServiceCall
from folkmoot.store.claims import Claim


class Go(Value):
    """The reply to an action: the page to open (None updates this one), and what to tell the person."""

    to: str | None = None
    message: str = ""


class Receipt(NamedTuple):
    """An answer that the viewer has just given, and what became of it."""

    claim: Claim
    case: Case
    lost: bool


async def page(call: ServiceCall, request: Request, template: str, **values: Any) -> Response:
    claims = await call.claims.stored.all()
    receipts = []
    for claim in claims:
        if claim.reviewer == call.name and claim.stage != "open":
            case = (await call.council.get(claim.case_id)).for_reviewer()
            receipts.append(Receipt(claim, case, not claim.answered and not answered_by(case, call.name)))
    # The answer that `u` undoes is the latest, so it comes last.
    usual = sorted([each for each in receipts if not each.lost], key=lambda each: each.claim.answered)
    receipts = [each for each in receipts if each.lost] + usual[-2:]
    binding = {claim.case_id: claim for claim in claims if claim.binding}
    return render(request.scope, template, claims=binding, receipts=receipts, **values)
