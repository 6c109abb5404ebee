"""`folkmoot serve`, and the service of `folkmoot demo --serve`."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.command import add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import say

if TYPE_CHECKING:
    from folkmoot.facade.council import Council
    from folkmoot.server.service import Service

PORT = 8000
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The service's port; 0 takes a free one.")]

_DEMO_WAITING = 12
_DEMO_ARRIVALS = 2_000
_DEMO_SECONDS = 3


def register(app: typer.Typer) -> None:
    add_command(app, serve)


def serve(
    place: Place,
    port: PortOption = PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", envvar="FOLKMOOT_URL", help="Its public address, behind a proxy."
        ),
    ] = None,
) -> None:
    """Serve the HTTP API and the review inbox.

    The first start prints a one-time sign-in link.
    """
    from folkmoot.server.origins import sign_in_link

    async def greet(service: "Service") -> None:
        origin = service.site.origin
        code = await service.access.first_link()
        say(f"Serving {service.database.name} at {origin}")
        if code:
            say(f"Sign in, once, within an hour: {sign_in_link(origin, code)}")
            say("For a back end: folkmoot token create NAME --role submitter")
        else:
            say("For a sign-in link: folkmoot token link NAME")
        if host not in ("127.0.0.1", "localhost", "::1") and not service.site.secure:
            say("Tokens cross the network in the clear. Put an HTTPS proxy in front, and name it with --url.")

    _run(place.council(recover=True, deliver=True), greet, host, port, url)


def serve_demo(council: "Council", cases: int, seed: int, port: int) -> None:
    """Open the inbox on a simulated history, with some reviews left to answer and more arriving."""
    import asyncio
    import webbrowser

    from folkmoot.replay import simulate
    from folkmoot.replay.refunds import refund_requests
    from folkmoot.server.origins import sign_in_link
    from folkmoot.threads import in_thread

    async def fill(service: "Service") -> None:
        requests = refund_requests(cases + _DEMO_ARRIVALS, seed)
        say(f"Simulating {cases:,} refund requests. No model is called and no file is written.")
        await simulate(council, (next(requests) for _ in range(cases)))
        token = await service.access.create("you", "admin")
        link = sign_in_link(service.site.origin, await service.access.link("you"))
        for item, _ in requests:
            await council.decide(item)
            if await council.count("review") >= _DEMO_WAITING:
                break
        say(f"Sign in: {link}")
        say(f"An admin's token, for the API or to sign in again: {token}")
        say("New requests keep arriving. Stop with Ctrl+C.")
        in_thread(webbrowser.open, link)
        for item, _ in requests:
            await asyncio.sleep(_DEMO_SECONDS)
            await council.submit(item)

    _run(council, fill, "127.0.0.1", port, None)


def _run(
    council: "Council", ready: Callable[["Service"], Awaitable[None]], host: str, port: int, url: str | None
) -> None:
    import logging

    from folkmoot.extras import require

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    require("folkmoot.server.run", "server").run(council, ready, host=host, port=port, url=url)
