"""`folkmoot init`."""

import json
from pathlib import Path

import typer

from folkmoot.cli.command import JsonOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import print_json, say
from folkmoot.outputs import new_file


def register(app: typer.Typer) -> None:
    add_command(app, init)


def init(place: Place, as_json: JsonOption = False) -> None:
    """Write a commented config to start from.

    It never overwrites a file.
    """
    from importlib.resources import files

    from folkmoot.config.file import DEFAULT_NAME, DEFAULT_STORE

    path = (place.config or Path(DEFAULT_NAME)).expanduser()
    starter = files("folkmoot.cli").joinpath("starter.toml").read_text(encoding="utf-8")
    store = json.dumps(place.store or DEFAULT_STORE, ensure_ascii=False)
    with new_file(path) as file:
        file.write(starter.replace("$store", store).encode())
    if as_json:
        print_json({"config": path.absolute()})
    else:
        say(f"Wrote {path}. Choose your agents in it, set their keys, then run `folkmoot check`.")
