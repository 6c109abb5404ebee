"""Who may use the service: the admin's page that adds and revokes colleagues and programs."""

from contextlib import suppress

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.errors import ConflictError, NotFoundError
from folkmoot.models import Name
from folkmoot.server.inbox.first_steps import submit_command
from folkmoot.server.inbox.layout import Go, page
from folkmoot.server.origins import sign_in_link
from folkmoot.server.request_model import RequestModel
from folkmoot.server.service import Admin
from folkmoot.store.access import Role

router = APIRouter(prefix="/admin")


class Person(RequestModel):
    name: Name


class NewPerson(Person):
    role: Role


class Secret(Go):
    """A reply with a sign-in link or a token, which the page shows once under `title`."""

    title: str
    advice: str
    secret: str


@router.get("/people")
async def people_page(call: Admin, request: Request) -> Response:
    return await page(call, request, "people", tokens=await call.service.access.tokens())


@router.post("/add")
async def add(call: Admin, wanted: NewPerson) -> Secret:
    """Adding a colleague again only makes another link. A program's token cannot be shown twice."""
    access, name = call.service.access, wanted.name.strip()
    if wanted.role == "submitter":
        command = submit_command(call, await access.create(name, wanted.role))
        advice = "This command holds it and sends a case. The token cannot be shown again."
        return Secret(message=f"Added {name}.", title=f"A token for {name}", advice=advice, secret=command)
    try:
        await access.create(name, wanted.role)
        message = f"Added {name}."
    except ConflictError:
        if not any((token.name, token.role) == (name, wanted.role) for token in await access.tokens()):
            raise
        message = f"{name} already had access."
    return (await new_link(call, Person(name=name))).replace(message=message)


@router.post("/link")
async def new_link(call: Admin, person: Person) -> Secret:
    return Secret(
        title=f"A sign-in link for {person.name}",
        advice="Send it to them alone. It works once, within an hour.",
        secret=sign_in_link(call.service.site.origin, await call.service.access.link(person.name)),
    )


@router.post("/revoke")
async def revoke(call: Admin, person: Person) -> Go:
    if person.name == call.name:
        raise ConflictError("You cannot revoke your own access here. Ask another admin.")
    with suppress(NotFoundError):
        await call.service.access.revoke(person.name)
    return Go(message=f"{person.name} no longer has access.")
