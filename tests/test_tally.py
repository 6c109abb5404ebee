"""The one weighted tally."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot.models import normalise
from folkmoot.tally import tally


def test_share_and_margin():
    result = tally([("keep", 0.9 * 0.9), ("refuse", 0.2 * 0.6), ("refuse", 0.3 * 0.5)])
    assert (result.leader, result.share, result.margin) == ("keep", pytest.approx(0.75), pytest.approx(0.5))


@pytest.mark.parametrize("votes", [[], [("a", 0)], [("a", 0.1), ("a", 0.2), ("b", 0.3)]])
def test_a_tie_or_no_weight_has_no_leader_at_any_threshold(votes):
    assert tally(votes).leader is None
    assert not tally(votes).reaches(0)


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from(["a", "A", "a.", "b", "c"]), st.floats(0, 1e6))), st.data())
def test_order_changes_nothing(votes, data):
    result = tally(votes, normalise)
    assert tally(data.draw(st.permutations(votes)), normalise) == result
    assert 0 <= result.margin <= result.share <= 1
