"""Keep a submitter to the cases that it sent. Every route that gives a submitter a case checks here."""

from folkmoot.errors import ConflictError, NotFoundError
from folkmoot.models import Case
from folkmoot.server.service import ServiceCall


def only_submitter(call: ServiceCall) -> str | None:
    """The submitter whose cases the caller is limited to, or None if the caller may see them all."""
    return call.name if call.caller.role == "submitter" else None


def may_see(call: ServiceCall, case: Case) -> bool:
    return only_submitter(call) in (None, case.submitter)


async def visible_case(call: ServiceCall, id: str) -> Case:
    """A case that the caller may see. Any other gets the same answer as one that does not exist."""
    case = await call.council.store.get(id)
    if case is None or not may_see(call, case):
        raise NotFoundError(f"There is no case {id!r} that this token can read; check the id.")
    return case


def may_resend(call: ServiceCall, case: Case) -> bool:
    """Whether a caller that has sent this case's very item again may have the case.

    A case stored in the first format names no submitter, and its sender must still be able to repeat
    the request. Such a case is given only to a caller that has shown that it has the whole item.
    """
    return may_see(call, case) or not (case.submitter or case.run or case.item.private)


def id_in_use(id: str) -> ConflictError:
    """The refusal for another sender's id. It does not say whether the items match, or what became of it."""
    return ConflictError(f"The id {id!r} is in use by another sender. Give this item a new id.")
