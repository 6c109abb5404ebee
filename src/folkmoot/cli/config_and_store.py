"""Where the config and the store are, and the councils that commands open on them."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from folkmoot.errors import StoreError

if TYPE_CHECKING:
    from folkmoot.facade.council import Council
    from folkmoot.store.database import Database


class Place(NamedTuple):
    """What --config and --store said."""

    config: Path | None = None
    store: str | None = None

    @property
    def has_config(self) -> bool:
        from folkmoot.config import DEFAULT_NAME

        return self.config is not None or Path(DEFAULT_NAME).exists()

    def council(self, *, create: bool = True, decides: bool = True, **overrides: Any) -> Council:
        """The config's council, agents included. It leaves pending cases and deliveries to others.

        Only a command that `decides` cases needs the config to have a policy.
        """
        from folkmoot.cli.no_policy import NoPolicy
        from folkmoot.config import load_config
        from folkmoot.facade.council import Council

        if not (decides or load_config(self.config).has_policy):
            overrides["policy"] = NoPolicy()
        if self.store is not None:
            overrides["store"] = self.store
        if not overrides.get("recover"):  # only a command that keeps running works off the backlog
            overrides["rejudge"] = False
        council = Council.from_config(self.config, **{"recover": False, "deliver": False, **overrides})
        return council if create else _existing(council)

    def keyless(self, **overrides: Any) -> Council:
        """The config's council on an existing store, for a command that calls no agent and needs no key."""
        from folkmoot.config import load_config

        config = load_config(self.config).without_keys()
        return self.council(
            **{"create": False, "agents": config.agents(), "debate": config.debate(), **overrides}
        )

    def rehearsal(self) -> Council:
        """The council for a dry run, which needs no key and makes no store."""
        try:
            return self.keyless(decides=False)
        except StoreError:
            return self._replace(store=":memory:").keyless(create=True, decides=False)

    def records(self, *, create: bool = False, **overrides: Any) -> Council:
        """A council that only reads and answers. It needs no key, and no config if a store is at hand."""
        from folkmoot.cli.no_policy import NoPolicy
        from folkmoot.config.file import DEFAULT_STORE
        from folkmoot.facade.council import Council

        store = self.store or (DEFAULT_STORE if Path(DEFAULT_STORE).exists() else None)
        if store is None or self.has_config:
            return self.council(create=create, decides=False, agents=[], **overrides)
        council = Council([], policy=NoPolicy(), store=store, recover=False, **overrides)
        return council if create else _existing(council)

    @asynccontextmanager
    async def database(self, *, create: bool = False) -> AsyncIterator[Database]:
        """The store's tables. Nothing expires meanwhile, so that an audit does not add to the log."""
        from folkmoot.store.sql import built_in

        async with self.records(create=create, expire_after=None) as council:
            yield built_in(council.store, "this command").database


def _existing(council: Council) -> Council:
    from folkmoot.store.sql import SqlStore

    if isinstance(council.store, SqlStore):
        database = council.store.database
        if database.dialect.name == "sqlite" and not Path(database.name).exists():
            raise StoreError(
                f"There is no store at {database.name}. `folkmoot ask` makes it with the first case; "
                "to use another, give --store or --config."
            )
    return council
