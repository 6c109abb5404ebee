"""Signing in and out."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from folkmoot.server.errors import Refusal
from folkmoot.server.inbox.layout import Go
from folkmoot.server.inbox.render import render
from folkmoot.server.origins import Site
from folkmoot.server.request_model import RequestModel
from folkmoot.server.service import Anyone, Service
from folkmoot.store.access import SESSION_SECONDS

router = APIRouter()

_OWN_PAGE = re.compile(r"/([a-z][a-z/-]*)?(\?[!-~]*)?")


class Credentials(RequestModel):
    """`secret` is a token, or the code of a sign-in link."""

    secret: str
    to: str = "/"


def _cookie(site: Site) -> dict[str, Any]:
    # Lax, so that a link to a case in a chat message opens it. Nothing that a link can reach changes state.
    return {"key": site.cookie, "httponly": True, "samesite": "lax", "secure": site.secure}


@router.get("/sign-in")
async def sign_in_page(request: Request, to: str = "/") -> Response:
    return render(request.scope, "sign-in", to=to)


@router.post("/sign-in")
async def sign_in(request: Request, response: Response, given: Credentials) -> Go:
    service: Service = request.app.state.service
    address = request.client.host if request.client else ""
    service.sign_ins.attempt(address)
    session = await service.access.sign_in(given.secret.strip())
    if session is None:
        raise Refusal(
            403,
            "That is not a token, or the link has been used or has expired. "
            "For a new link, run `folkmoot token link NAME`.",
        )
    service.sign_ins.forgive(address)
    # A browser holds one session. Ending the one before tells its other tabs, and frees their cases.
    if before := request.cookies.get(service.site.cookie):
        await service.access.sign_out(before)
    response.set_cookie(value=session, max_age=SESSION_SECONDS, **_cookie(service.site))
    return Go(to=given.to if _OWN_PAGE.fullmatch(given.to) else "/")


@router.post("/sign-out")
async def sign_out(call: Anyone, response: Response) -> Go:
    await call.service.access.sign_out(call.secret)
    response.delete_cookie(**_cookie(call.service.site))
    return Go(to="/sign-in")
