"""Moved to `case_hash`."""

from folkmoot.policies.case_hash import HASH_RANGE, case_hash

MARKS = HASH_RANGE
mark_of = case_hash
