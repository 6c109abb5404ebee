"""Three workers, of which one is killed and one frozen, on a server that crashes."""

import asyncio
import base64
import signal
import time
from collections import Counter, defaultdict

import pytest

from folkmoot.store import audit
from tests.support.councils import item
from tests.support.postgres import Cluster
from tests.support.servers import MockServer
from tests.support.workers import AGENTS, Fleet, eventually

pytestmark = pytest.mark.postgres

CASES = 2000
IN_FLIGHT = 32
WEBHOOK = '[[webhooks]]\nname = "shop"\nurl = "{}"\nsecret_env = "HOOK_SECRET"'


def subject(number, gate):
    """Agent c is slow, so a fault finds most cases with two of their votes. It dissents on every fifth."""
    data = {"seconds": {"c": 0.2}, "votes": {"c": ["yes" if number % 5 else "no"]}}
    return item(str(number), data={**data, "until": {"c": str(gate)}})


async def whole_log(council):
    changes = []
    while page := await council.store.changes(len(changes), 1000):
        changes += page
    return changes


async def test_every_case_ends_once_and_only_calls_in_flight_are_repeated(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", f"whsec_{base64.b64encode(bytes(range(32))).decode()}")
    with Cluster() as cluster, MockServer({}) as shop:
        fleet = Fleet(tmp_path, cluster.new_database(), more=WEBHOOK.format(shop.url))
        with fleet:
            async with fleet.council(deliver=False) as council:
                killed, frozen, spared = await fleet.start(3)

                def submit(start, stop, gate=tmp_path):
                    """The last fill every worker until `gate` exists, so a late fault still finds work."""
                    gates = [tmp_path] * (stop - start - 3 * IN_FLIGHT) + [gate] * 3 * IN_FLIGHT
                    return asyncio.gather(*map(council.submit, map(subject, range(start, stop), gates)))

                async def unfinished(worker):
                    """The pending cases on which this worker has made a call."""
                    pending = {case.id for case in await council.cases("pending", limit=CASES)}
                    return pending & {call.case_id for call in fleet.calls() if call.pid == worker.pid}

                async def freeze_at_work(worker):
                    while True:
                        await eventually(lambda: unfinished(worker))
                        worker.send_signal(signal.SIGSTOP)
                        if cases := await unfinished(worker):
                            return cases
                        worker.send_signal(signal.SIGCONT)
                        await asyncio.sleep(0.05)

                async def taken_over(worker):
                    return not await unfinished(worker)

                await submit(0, 700, gate := tmp_path / "killed")
                await eventually(lambda: sum(call.pid == killed.pid for call in fleet.calls()) > 100)
                orphans = await freeze_at_work(killed)
                killed.kill()
                killed_at = time.time()
                gate.touch()
                await eventually(lambda: taken_over(killed))
                ends = [(await council.get(id)).updated_at.timestamp() for id in orphans]

                await submit(700, 1400, gate := tmp_path / "frozen")
                await freeze_at_work(frozen)
                gate.touch()
                await eventually(lambda: taken_over(frozen))
                frozen.send_signal(signal.SIGCONT)

                await submit(1400, 1800, gate := tmp_path / "thawed")
                await eventually(lambda: unfinished(frozen))
                gate.touch()
                submitting = submit(1800, CASES)
                await asyncio.to_thread(cluster.stop, "immediate")
                await asyncio.to_thread(cluster.start)
                await submitting

                def delivered():
                    return {(hit.body["data"]["id"], hit.body["type"]) for hit in list(shop.requests)}

                await eventually(lambda: len(delivered()) >= CASES)
                assert await council.count("pending") == 0

                async def two_are_alive():  # the restart gave the dead worker's lease a new term
                    return await council.workers() == 2

                await eventually(two_are_alive)
                assert audit.verify(council.store.database).ok
                log = await whole_log(council)
            for worker in (frozen, spared):
                worker.terminate()
            await eventually(lambda: None not in (frozen.poll(), spared.poll()))
            assert (frozen.returncode, spared.returncode) == (0, 0)
            assert cluster.password not in fleet.log(frozen) + fleet.log(spared)

    expected = [(str(n), "case.decided" if n % 5 else "case.escalated") for n in range(CASES)]
    ended = [(change.case.id, f"case.{change.event.kind}") for change in log if change.event.verdict]
    assert sorted(ended) == sorted(delivered()) == sorted(expected)
    assert len({hit.headers["webhook-id"] for hit in shop.requests}) == CASES
    assert max(ends) - killed_at < 15

    # A vote that was stored is never asked for again, however often its case changes hands.
    stored = Counter(
        (change.case.id, ballot.agent)
        for change in log
        if change.event.kind == "voted"
        for ballot in change.event.ballots
    )
    assert set(stored.values()) == {1}
    missing_at_pickup = Counter(
        (change.case.id, agent)
        for change in log
        if change.event.kind == "resumed"
        for agent in set(AGENTS) - {ballot.agent for ballot in change.case.ballots}
    )
    callers = defaultdict(list)
    for call in fleet.calls():
        callers[call.case_id, call.agent].append(call.pid)
    assert len(callers) == CASES * len(AGENTS)
    assert all(len(pids) <= missing_at_pickup[call] for call, pids in callers.items())
    repeated = {call: pids for call, pids in callers.items() if len(pids) > 1}
    assert all({killed.pid, frozen.pid} & set(pids) for pids in repeated.values())
    assert 0 < len({case_id for case_id, _ in repeated}) <= 2 * IN_FLIGHT
    print(f"Taken over in {max(ends) - killed_at:.1f} s; {len(repeated)} of {len(callers)} calls repeated.")
