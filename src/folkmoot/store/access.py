"""Tokens, sign-in links and browser sessions. Of each secret, only its digest is stored."""

from __future__ import annotations

import asyncio
import secrets
import time
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Double, Select, bindparam, delete, select

from folkmoot.errors import ConflictError, InputError, NotFoundError
from folkmoot.models import Name, Value
from folkmoot.store.claims import release_all
from folkmoot.store.clock import unexpired
from folkmoot.store.database import Database
from folkmoot.store.schema import sessions, settings, tokens

Role = Literal["submitter", "reviewer", "admin"]

LINK_SECONDS = 3600
SESSION_SECONDS = 7 * 24 * 3600
OWNER = "owner"

# How long a process goes on believing a secret that it has checked. Revoking waits this long.
_CACHE_SECONDS = 0.25

_HOLDER = select(tokens.c.name, tokens.c.role, tokens.c.digest)
_BY_TOKEN = _HOLDER.where(tokens.c.digest == bindparam("secret"))
_BY_SESSION = _HOLDER.join(sessions, sessions.c.token == tokens.c.digest).where(
    sessions.c.digest == bindparam("secret"),
    unexpired(sessions.c.until, bindparam("term", type_=Double), bindparam("now", type_=Double)),
)


class Token(Value):
    """What is kept of a token. Its name goes into the record with each step that it takes."""

    name: Name
    role: Role
    created_at: datetime


class Caller(NamedTuple):
    name: str
    role: Role


def _digest(kind: str, secret: str) -> str:
    """Secrets are 256 random bits, so a slow hash would add nothing. One kind never passes for another."""
    return sha256(f"{kind} {secret}".encode(errors="replace")).hexdigest()


def _new_secret() -> str:
    return f"fm_{secrets.token_hex(32)}"


class Access:
    """Who may use the service. Every process on the store sees the same."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checks: dict[str, asyncio.Task[Caller | None]] = {}

    async def create(self, name: str, role: Role) -> str:
        """Make a token and return it. It cannot be shown again."""
        token = Token(name=name.strip(), role=role, created_at=datetime.now(UTC))
        secret = await self._database.write(partial(self._add_token, token))
        if secret is None:
            raise ConflictError(f"There is already a token named {name!r}. Revoke it, or use another name.")
        return secret

    async def tokens(self) -> list[Token]:
        rows = await self._database.read(lambda db: db.execute(select(tokens).order_by("name")).all())
        return [
            Token(name=row.name, role=row.role, created_at=datetime.fromtimestamp(row.created_at, UTC))
            for row in rows
        ]

    async def revoke(self, name: str) -> None:
        """Once this returns, no process accepts the token, its links or its sessions. Its claims end."""

        def remove(db: Connection) -> None:
            digest = _named(db, name).digest
            db.execute(delete(sessions).filter_by(token=digest))
            db.execute(delete(tokens).filter_by(digest=digest))

        await self._database.write(remove)
        await self._free_cases(name)

    async def link(self, name: str) -> str:
        """A code that starts one session as this token."""
        return await self._database.write(lambda db: _grant(db, "link", _named(db, name), LINK_SECONDS))

    async def first_link(self) -> str | None:
        """A link for a new admin, `OWNER`, the first time that a store is served; after that, None."""

        def begin(db: Connection) -> str | None:
            mark = self._database.insert(settings).values(name="served", value="yes")
            if not db.execute(mark.on_conflict_do_nothing().returning(settings.c.name)).all():
                return None
            self._add_token(Token(name=OWNER, role="admin", created_at=datetime.now(UTC)), db)
            owner = _named(db, OWNER)
            return None if owner.role == "submitter" else _grant(db, "link", owner, LINK_SECONDS)

        return await self._database.write(begin)

    async def sign_in(self, secret: str) -> str | None:
        """Trade a token, or use up a link, for a session. None if it is neither."""
        link = _digest("link", secret)

        def holder(db: Connection) -> Any:
            by_token = db.execute(_BY_TOKEN, {"secret": _digest("token", secret)}).first()
            values = {"secret": link, "now": time.time(), "term": LINK_SECONDS}
            return by_token or db.execute(_BY_SESSION, values).first()

        def start(db: Connection) -> str | None:
            if (token := holder(db)) is None:
                return None
            db.execute(delete(sessions).where((sessions.c.digest == link) | (sessions.c.until < time.time())))
            return _grant(db, "session", token, SESSION_SECONDS)

        # A wrong secret must not cost the store's write lock.
        return await self._database.write(start) if await self._database.read(holder) else None

    async def sign_out(self, session: str) -> None:
        """End a session, if it is one, and its holder's claims."""
        caller = await self.caller("session", session)
        ended = delete(sessions).filter_by(digest=_digest("session", session))
        await self._database.write(lambda db: db.execute(ended).close())
        if caller:
            await self._free_cases(caller.name)

    async def set_address(self, origin: str) -> None:
        """Note where the store is being served, for the sign-in links that other processes make."""
        row = self._database.insert(settings).values(name="address", value=origin)
        saved = row.on_conflict_do_update(index_elements=["name"], set_={"value": origin})
        await self._database.write(lambda db: db.execute(saved).close())

    async def address(self) -> str | None:
        """The address of the service that started last on this store."""
        query = select(settings.c.value).filter_by(name="address")
        found: str | None = await self._database.read(lambda db: db.scalar(query))
        return found

    async def caller(self, kind: Literal["token", "session"], secret: str) -> Caller | None:
        """Whose secret this is. All the requests of a moment share one read."""
        digest = _digest(kind, secret)
        check = self._checks.get(digest)
        if check is None:
            query = _BY_TOKEN if kind == "token" else _BY_SESSION
            check = self._checks[digest] = asyncio.create_task(self._check(query, digest))
            check.get_loop().call_later(_CACHE_SECONDS, self._checks.pop, digest)
        return check.result() if check.done() else await asyncio.shield(check)

    async def _free_cases(self, name: str) -> None:
        """Wait until no process believes the ended secret, so that an open page cannot claim again."""
        await asyncio.sleep(_CACHE_SECONDS)
        await self._database.write(lambda db: release_all(db, name), sync=False)

    async def _check(self, query: Select[Any], digest: str) -> Caller | None:
        values = {"secret": digest, "now": time.time(), "term": SESSION_SECONDS}
        row = await self._database.look_up(lambda db: db.execute(query, values).first())
        return Caller(row.name, row.role) if row else None

    def _add_token(self, token: Token, db: Connection) -> str | None:
        secret = _new_secret()
        insert = self._database.insert(tokens).values(
            name=token.name,
            role=token.role,
            digest=_digest("token", secret),
            created_at=token.created_at.timestamp(),
        )
        return secret if db.execute(insert.on_conflict_do_nothing().returning(tokens.c.name)).all() else None


def _named(db: Connection, name: str) -> Any:
    if token := db.execute(_HOLDER.filter_by(name=name)).first():
        return token
    raise NotFoundError(f"There is no token named {name!r}. `folkmoot token list` shows the names.")


def _grant(db: Connection, kind: str, token: Any, seconds: float) -> str:
    if token.role == "submitter":
        raise InputError(f"{token.name!r} is a submitter, and the inbox is for reviewers and admins.")
    secret = _new_secret()
    row = {"digest": _digest(kind, secret), "token": token.digest, "until": time.time() + seconds}
    db.execute(sessions.insert(), row)
    return secret
