"""Moved to `origins`."""

from folkmoot.server.origins import Site as Site
