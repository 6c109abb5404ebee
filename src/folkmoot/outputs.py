"""Files that folkmoot writes. It overwrites only what it wrote and nobody has changed since.

Beside a file that is written again and again lies a hidden receipt, `.NAME.folkmoot`, with the file's
SHA-256 digest and what it holds. A receipt needs no store, and moves with its folder.
"""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from folkmoot.errors import ConflictError, InputError


@contextmanager
def new_file(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Create a file. It never replaces one, and leaves none behind if writing fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)
    except FileExistsError:
        raise _refusal(path, "already exists") from None
    try:
        with open(descriptor, "wb") as file:
            yield file
    except BaseException:
        path.unlink()
        raise


@contextmanager
def replacing(path: Path, holds: str) -> Iterator[BinaryIO]:
    """Write a file in one step, in place of the last version that was written here.

    `holds` says what the file is, such as "a report". A file never takes the place of one of another kind.
    """
    require_replaceable(path, holds)
    target = path.resolve()
    with _draft_of(target) as draft:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        # Writing takes time, in which somebody may have saved the file.
        old = require_replaceable(path, holds)
        # The receipt names both versions until the new one is in place, so a crash leaves a valid one.
        new = digest_of(draft)
        write_receipt(target, holds, new, *filter(None, [old]))
        draft.replace(target)
    if old and old != new:
        write_receipt(target, holds, new)


def require_replaceable(path: Path, holds: str) -> str | None:
    """Raise unless `replacing` may write here. Returns the digest of what it would replace, if anything."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"{path} is not a plain file. Name a file to write.")
    if not path.stat().st_size:
        return None
    held, digests = _read_receipt(path)
    if held is None:
        raise _refusal(path, f"is not {holds} as folkmoot wrote it")
    if held != holds:
        raise _refusal(path, f"holds {held}, not {holds}")
    if (digest := digest_of(path)) not in digests:
        raise _refusal(path, "has been changed since folkmoot wrote it")
    return digest


def receipt_digests(path: Path) -> list[str]:
    """All the digests that the file's receipt holds."""
    return _read_receipt(path)[1]


def receipt_says(path: Path) -> str | None:
    """What the file holds according to its receipt, or None if either is absent."""
    return _read_receipt(path)[0] if path.is_file() else None


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_receipt(path: Path, holds: str, *digests: str) -> None:
    """Allow the file to be replaced while it has one of these digests. Nothing in it may be unsaved work."""
    receipt = _receipt_of(path)
    with _draft_of(receipt) as draft:
        with draft.open("x", encoding="utf-8") as file:
            json.dump({"holds": holds, "sha256": digests}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(receipt)


def _read_receipt(path: Path) -> tuple[str | None, list[str]]:
    try:
        receipt = json.loads(_receipt_of(path).read_bytes())
        return str(receipt["holds"]), list(receipt["sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        return None, []


def _receipt_of(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name}.folkmoot")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".folkmoot-{secrets.token_hex(4)}.tmp")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _refusal(path: Path, why: str) -> ConflictError:
    return ConflictError(f"{path} {why}, so it was left as it is. Move it, or name another file.")
