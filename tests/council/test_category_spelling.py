"""A category is one category however it is spelled."""

import pytest

from folkmoot.testing import ScriptedAgent
from tests.support.councils import YES, council_of, item

SPELLINGS = ["Refund", "refund", " REFUND. "]


async def test_the_filter_trust_and_the_report_see_one_category():
    async with council_of([ScriptedAgent("a", YES)], shadow=True) as council:
        for id, spelling in enumerate(SPELLINGS):
            await council.decide(item(str(id), category=spelling))
        queued = [len(await council.queue(category=spelling)) for spelling in SPELLINGS]
        for id in "012":
            await council.resolve(id, "yes", reviewer="ops")
        trusts = [(await council.trust(spelling))["a"] for spelling in SPELLINGS]
        report = await council.report()
    assert queued == [3, 3, 3]
    assert trusts == pytest.approx([0.6355] * 3)
    assert [(row.category, row.cases) for row in report.categories] == [("Refund", 3)]
    assert [row.trust for row in report.agents[0].categories] == pytest.approx([0.6355])
