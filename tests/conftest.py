import signal

import pytest
from hypothesis import HealthCheck, settings

from folkmoot.agents import limits

pytest.register_assert_rewrite("folkmoot.testing.contract")
settings.register_profile(
    "steady", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_is_not_ignored():
    """A shell starts a background job with SIGINT ignored, and the job's own processes inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_limits_from_earlier_tests():
    """Limits are kept by address until they are collected, and a later server may get the same port."""
    limits._providers.clear()


@pytest.fixture
def store_path(tmp_path):
    return tmp_path / "decisions.db"
