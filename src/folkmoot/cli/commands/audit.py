"""`folkmoot audit verify` and `audit export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.command import JsonOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.exits import DONE, FAILED
from folkmoot.cli.terminal import escape, print_json, result_stream, say
from folkmoot.errors import InputError
from folkmoot.outputs import new_file


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Verify or export the record.")
    add_command(group, verify)
    add_command(group, export)
    app.add_typer(group, name="audit")


async def verify(
    place: Place,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An export; by default the store is checked.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head saved earlier, to notice a cut-off tail.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sample's certificate, to check against the record.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that the record has not been changed.

    Exit 1 when it is broken, or does not bear out the certificate.
    """
    from folkmoot.proof import words
    from folkmoot.proof.page import read_certificate
    from folkmoot.store import audit

    claimed, unedited = read_certificate(certificate.read_text("utf-8-sig")) if certificate else (None, True)
    if file:
        result = audit.verify_export(file, head, certificate=claimed)
    else:
        async with place.database() as database:
            result = audit.verify(database, head, processes=min(8, os.cpu_count() or 1), certificate=claimed)
    if not unedited:
        edited = "The certificate's page does not show its own figures: it was edited."
        result = result.replace(ok=False, problems=(*result.problems, edited))
    if as_json:
        print_json(result)
    elif result.ok:
        say(f"The record is intact: {result.events:,} events.", colour="green")
        say(f"Head: {result.head}")
        if claimed:
            say(f"The certificate of sample {claimed.sample.id} matches it, draw included.", colour="green")
            say(f"{words.headline(claimed.sample)} {words.finding(claimed.sample)}")
            if later := result.events - claimed.events:
                say(f"The certificate leaves out the {later:,} events that came after it.")
        say("Keep the head elsewhere, and give it to a later check with --head.")
    else:
        say("The certificate does not verify." if claimed else "The record is broken.", colour="red")
        for problem in result.problems:
            say(f"  {problem}")
    raise typer.Exit(DONE if result.ok else FAILED)


async def export(
    place: Place,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A new file; by default standard output."),
    ] = None,
    content: Annotated[bool, typer.Option("--content", help="Include text, data and reasoning.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the log as JSON Lines, which verify without the store."""
    import orjson

    from folkmoot.store import audit

    if output and output.suffix == ".gz":
        raise InputError("An export is plain JSON Lines. Name it .jsonl, and compress it afterwards.")
    async with place.database() as database:
        lines = audit.export(database, content=content)
        if output is None:
            stream = result_stream()
            if stream.isatty():
                lines = (f"{escape(line.decode().rstrip())}\n".encode() for line in lines)
            stream.buffer.writelines(lines)
            stream.buffer.flush()
            return
        with new_file(output, mode=0o600) as file:
            for line in lines:
                file.write(line)
    trailer = orjson.loads(line)
    if as_json:
        print_json({"file": output, **trailer})
    else:
        say(f"Wrote {trailer['events']:,} events to {output}. Head: {trailer['head']}")
