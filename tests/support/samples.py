"""A council with cases to draw samples from."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.councils import YES, council_of, item, panel


@asynccontextmanager
async def decided_alone(count, **options):
    """Cases "0", "1" and so on, each decided "yes"."""
    async with council_of(panel(YES, YES), **options) as council:
        await asyncio.gather(*[council.decide(item(str(number))) for number in range(count)])
        yield council


async def answer_all(council, ids, decision="yes"):
    await asyncio.gather(*[council.resolve(id, decision, reviewer="ana") for id in ids])
