import pytest

from tests.support.browser import browse, chromium_address, sign_in  # noqa: F401
from tests.support.service import served


@pytest.fixture
async def site():
    async with served() as site:
        yield site


@pytest.fixture
async def admin(site):
    return await site.api("admin")
