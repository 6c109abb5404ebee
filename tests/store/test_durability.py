"""Kills and a full disk lose nothing that was acknowledged."""

import random
import subprocess
import time

import pytest

from tests.store import processes
from tests.store.processes import child, receive, verify
from tests.support.councils import council_of, until


async def test_200_kills_lose_no_acknowledged_case(store_path, tmp_path):
    chance, log = random.Random(1), tmp_path / "acknowledged"
    for victim in range(200):
        with child(processes.work_until_killed, store_path, victim, log) as pipe:
            if victim % 10:  # the others die while they open, or create, the store
                receive(pipe)
            time.sleep(chance.uniform(0, 0.03))
    assert verify(store_path).problems == ()

    acknowledged = dict(line.split() for line in log.read_text().splitlines())
    assert len(acknowledged) > 200
    may_become = {"pending": {"decided"}, "review": {"review", "resolved"}}
    async with council_of(processes.load_panel(), store=store_path) as council:

        async def all_finished():
            return await council.count("pending") == 0

        await until(all_finished)
        for id, status in acknowledged.items():
            case = await council.get(id)
            if case.status == "review" and case.verdict.reason == "crashed":  # it met too many of the kills
                assert status in ("pending", "review")
            else:
                assert case.status in may_become.get(status, {status})
    assert verify(store_path).problems == ()


@pytest.fixture
def ballast(tmp_path):
    """A file that takes most of a small disk at `tmp_path`, or None where no disk can be mounted."""
    mount = 'mount -t tmpfs -o size=16m tmpfs "$0"'
    if subprocess.run(["sh", "-c", mount, tmp_path], capture_output=True).returncode:
        yield None
        return
    try:
        (tmp_path / "ballast").write_bytes(bytes(15 * 2**20))
        yield tmp_path / "ballast"
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_gives_an_error_and_loses_nothing(store_path, ballast):
    with child(processes.fill_the_disk, store_path, ballast) as pipe:
        acknowledged, errors, while_full, afterwards = receive(pipe)
    assert acknowledged
    assert errors
    assert all("disk has room" in error for error in errors)
    assert acknowledged == while_full == [afterwards[case.id] for case in acknowledged]
    assert {case.decision for case in afterwards.values()} == {"yes"}
    assert verify(store_path).problems == ()
