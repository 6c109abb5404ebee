import math

import pytest

from folkmoot import ConfigError
from folkmoot.ranges import NON_NEGATIVE, OPEN_SHARE, POSITIVE, POSITIVE_INT, SHARE


@pytest.mark.parametrize("allowed", [SHARE, OPEN_SHARE, POSITIVE, NON_NEGATIVE, POSITIVE_INT])
@pytest.mark.parametrize("value", [-1, math.nan, math.inf, "0.5", "1", True, None, [1]])
def test_no_range_takes_what_is_negative_or_not_a_finite_number(allowed, value):
    with pytest.raises(ConfigError, match=r"^limit must be a .*; got "):
        allowed.check("limit", value)


def test_the_ends_of_a_range_are_exact():
    assert [SHARE.check("x", 0), SHARE.check("x", 1), POSITIVE_INT.check("x", 1)] == [0, 1, 1]
    for allowed, value in [(SHARE, 1.001), (OPEN_SHARE, 1), (POSITIVE, 0), (POSITIVE_INT, 1.5)]:
        with pytest.raises(ConfigError):
            allowed.check("x", value)


def test_an_optional_setting_may_be_none_and_is_otherwise_checked():
    assert POSITIVE.check_optional("seconds", None) is None
    with pytest.raises(ConfigError, match=r"seconds must be a number above 0; got 0\."):
        POSITIVE.check_optional("seconds", 0)
