"""The commands that an empty store's pages offer."""

import json
import shlex
from itertools import count

from folkmoot.server.service import ServiceCall


async def first_steps(call: ServiceCall) -> str | None:
    """Shell commands that make a token and submit a first case, or None once the store has a case."""
    if await call.council.last_seq():
        return None
    database = call.service.database
    if database.in_memory:  # no other process can add a token to it
        return submit_command(call, "A_SUBMITTERS_TOKEN")
    taken = {token.name for token in await call.service.access.tokens()}
    name = next(name for n in count(1) if (name := f"app-{n}") not in taken)
    create = f"folkmoot token create {name} --role submitter"
    # A server's address may need a password, and a path on the service's machine is for admins only.
    if call.caller.role == "admin" and not database.on_server:
        create += f" --store {shlex.quote(database.name)}"
    return f"token=$({create})\n{submit_command(call, '$token')}"


def submit_command(call: ServiceCall, token: str) -> str:
    task = next(iter(call.council.tasks), None)
    question = {"task": task} if task else {"options": ["approve", "deny"]}
    item = json.dumps({"text": "The parcel arrived empty. Refund it?", **question})
    return " \\\n  ".join(
        [
            f"curl {shlex.quote(call.service.site.origin + '/v1/cases')}",
            f'-H "Authorization: Bearer {token}"',
            "-H 'Content-Type: application/json'",
            f"-d {shlex.quote(item)}",
        ]
    )
