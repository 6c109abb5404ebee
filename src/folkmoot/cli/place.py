"""Moved to `config_and_store`."""

from folkmoot.cli.config_and_store import Place as Place
