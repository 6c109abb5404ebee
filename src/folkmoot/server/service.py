"""What every route works with."""

from __future__ import annotations

import asyncio
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import Depends, Request

from folkmoot.facade.claims import ReviewClaims
from folkmoot.facade.council import Council
from folkmoot.server.errors import Refusal
from folkmoot.server.origins import Site
from folkmoot.server.throttle import Throttle
from folkmoot.store.access import Access, Caller, Role
from folkmoot.store.health import WriteCheck
from folkmoot.store.sql import built_in
from folkmoot.store.words import Indexer


class Service:
    def __init__(self, council: Council, site: Site) -> None:
        self.council = council
        self.site = site
        store = built_in(council.store, "the service")
        self.database = store.database
        self.write_check = WriteCheck(store)
        self.access = Access(self.database)
        self.claims = ReviewClaims(council, self.database)
        self.sign_ins = Throttle()
        self.indexer = Indexer(self.database)
        self.drawing = asyncio.Lock()  # held while the inbox draws a sample
        self.closing = asyncio.Event()


class ServiceCall(NamedTuple):
    """One authenticated request: who made it, and the service that answers it."""

    service: Service
    caller: Caller
    kind: Literal["token", "session"]
    secret: str

    @property
    def council(self) -> Council:
        return self.service.council

    @property
    def claims(self) -> ReviewClaims:
        return self.service.claims

    @property
    def name(self) -> str:
        return self.caller.name

    def require(self, role: Role) -> ServiceCall:
        """An admin may do what any role may."""
        if self.caller.role not in (role, "admin"):
            raise Refusal(
                403, f"This needs the role {role}, and {self.name} has the role {self.caller.role}."
            )
        return self

    async def release(self, id: str, *, anyone: bool) -> None:
        await self.claims.release(id, None if anyone and self.require("admin") else self.name)

    async def may_go_on(self) -> bool:
        """For a long response: false once its token is revoked or the service is stopping."""
        service = self.service
        return (
            not service.closing.is_set() and await service.access.caller(self.kind, self.secret) is not None
        )


def _with(role: Role | None) -> Any:
    async def call(request: Request) -> ServiceCall:
        admitted: ServiceCall = request.scope["call"]
        return admitted.require(role) if role else admitted

    return Depends(call)


Anyone = Annotated[ServiceCall, _with(None)]
Submitter = Annotated[ServiceCall, _with("submitter")]
Reviewer = Annotated[ServiceCall, _with("reviewer")]
Admin = Annotated[ServiceCall, _with("admin")]
