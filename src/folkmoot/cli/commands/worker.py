"""`folkmoot worker`."""

from contextlib import suppress
from typing import Annotated

import typer

from folkmoot.cli.command import add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import say


def register(app: typer.Typer) -> None:
    add_command(app, worker)


async def worker(
    place: Place,
    concurrency: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Cases in flight on each worker; the newest worker sets it."),
    ] = 32,
) -> None:
    """Run the cases that are submitted to a PostgreSQL store.

    SIGTERM or Ctrl-C finishes the cases in flight, and then exits. A second one leaves them to other workers.
    """
    import asyncio
    import logging
    import signal

    from folkmoot.extras import require

    require("dbos", "worker")  # before the store asks for the postgres extra, which is not enough
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    stop = asyncio.Event()
    working = asyncio.current_task()
    assert working is not None

    def asked_to_stop() -> None:
        if stop.is_set():
            working.cancel()
        else:
            stop.set()
            say("Finishing the cases in flight.")

    def ready() -> None:
        say(f"Working, on up to {concurrency:,} cases at once.")

    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(asked_to_stop))
    # Not `async with`, which would create a SQLite store before `work` could refuse it.
    council = place.council(recover=True, deliver=True)
    finish = False
    try:
        await council.work(concurrency=concurrency, stop=stop, ready=ready)
        finish = True
    except asyncio.CancelledError:
        say("The cases in flight are left to other workers.")
    finally:
        with suppress(asyncio.CancelledError):
            await council.close(finish=finish)
    say("Stopped.")
