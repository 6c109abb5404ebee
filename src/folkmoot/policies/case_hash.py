"""A hash of a case's id, which stands for the case in what is learned from it."""

import hashlib

HASH_RANGE = 2**56


def case_hash(case_id: str) -> int:
    """Evenly spread below `HASH_RANGE`, so it also serves as a draw that every process agrees on."""
    return int.from_bytes(hashlib.blake2b(case_id.encode(), digest_size=7).digest())
