"""The council for code that is not async."""

import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from folkmoot import BlockingCouncil, Council, NotFoundError, Unanimous
from tests.support.councils import NO, YES, council_of, item, panel


def test_many_threads_share_one_council(store_path):
    [agent] = panel(YES)
    council = BlockingCouncil([agent], policy=Unanimous(), store=store_path)
    try:
        with ThreadPoolExecutor(16) as pool:
            cases = list(pool.map(lambda n: council.decide(item(str(n // 4))), range(100)))
        assert {case.decision for case in cases} == {"yes"}
        assert council.count("decided") == len(agent.calls) == 25
    finally:
        council.close()


async def test_it_works_inside_a_running_loop():
    with BlockingCouncil(panel(YES, NO), policy=Unanimous(), store=":memory:") as council:
        council.on("escalated", lambda case: council.resolve(case.id, "no", reviewer="ops"))
        council.decide(item())
        assert council.get("1").decision == "no"
        with pytest.raises(NotFoundError):
            council.get("2")


async def test_a_script_that_never_closes_finishes_its_cases_at_exit(store_path):
    script = f"""
from folkmoot import BlockingCouncil, Council, Item, Unanimous, Vote
from folkmoot.testing import ScriptedAgent
agents = [ScriptedAgent("a", Vote("yes"), delay=0.2)]
BlockingCouncil(agents, policy=Unanimous(), store={str(store_path)!r}).submit(Item("1", "Text."))
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (ran.returncode, ran.stderr) == (0, "")
    async with council_of([], store=store_path) as council:
        assert (await council.get("1")).decision == "yes"


def test_it_has_every_method_of_the_council():
    methods = {name for name, _ in inspect.getmembers(Council, callable) if not name.startswith("_")}
    assert methods - set(dir(BlockingCouncil)) == set()
