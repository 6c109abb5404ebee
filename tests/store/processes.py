"""Other processes that use a store, forked from a server that has already imported folkmoot."""

import asyncio
import itertools
import multiprocessing
import os
import resource
import signal
import time
from contextlib import contextmanager

from folkmoot import ConflictError, FunctionAgent, StoreError
from folkmoot.store import audit
from folkmoot.store.connect import database_at
from folkmoot.store.sql import SqlStore
from folkmoot.testing import ScriptedAgent
from tests.support.councils import NO, YES, HeldAgent, council_of, item, panel, until

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(["pytest", __name__, "tests.store.warm_up"])


def verify(path, head=None):
    database = database_at(path)
    try:
        return audit.verify(database, head)
    finally:
        database.close()


def _main(work, pipe, args):
    try:
        pipe.send(asyncio.run(work(pipe, *args)))
    except Exception as error:
        pipe.send(error)


@contextmanager
def child(work, *args):
    """Run `work(pipe, *args)` in a process that is killed on leaving. Its result is sent last."""
    ours, theirs = context.Pipe()
    process = context.Process(target=_main, args=(work, theirs, args))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
        process.close()
        ours.close()


def receive(pipe):
    assert pipe.poll(120), "the child sent nothing"
    message = pipe.recv()
    if isinstance(message, Exception):
        raise message
    return message


async def decide_together(pipe, path, barrier):
    agents = [ScriptedAgent("a", YES, delay=0.05), ScriptedAgent("b", YES)]
    barrier.wait(60)
    async with council_of(agents, store=SqlStore(path, lease=60)) as council:
        cases = await asyncio.gather(*[council.decide(item(str(n))) for n in range(10)])
    return {case.decision for case in cases}, [(a.name, asked.id) for a in agents for asked in a.calls]


async def answer_together(pipe, path, barrier, decision):
    async with council_of([], store=path) as council:
        barrier.wait(60)
        try:
            return (await council.resolve("1", decision, reviewer=f"says-{decision}")).decision
        except ConflictError as error:
            return str(error)


async def stall_after_one_vote(pipe, path, lease):
    """Escalate one case, keep one vote of another, then block the event loop until told to go on."""
    slow = HeldAgent("b", NO)
    async with council_of([ScriptedAgent("a", YES), slow], store=SqlStore(path, lease=lease)) as council:

        async def has_a_vote():
            return (await council.get("stalled")).ballots

        slow.go.set()
        await council.decide(item("escalated"))
        slow.go.clear()
        await council.submit(item("stalled"))
        await until(has_a_vote)
        pipe.send("stalled")
        pipe.recv()
        slow.go.set()


def load_panel():
    async def steady(subject):
        return YES

    async def late(subject):
        await asyncio.sleep(0.001)
        return NO if subject.id.endswith("-1") else YES

    return [FunctionAgent("a", steady), FunctionAgent("b", late)]


async def work_until_killed(pipe, path, name, log_path):
    """Note each acknowledged status in the log, in one write so that a kill cannot tear it."""
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    give_up = time.monotonic() + 60

    def note(case):
        os.write(log, f"{case.id} {case.status}\n".encode())

    async def work(lane):
        for n in itertools.takewhile(lambda _: time.monotonic() < give_up, itertools.count()):
            call = council.submit if lane == 0 else council.decide
            note(case := await call(item(f"{name}-{n}-{lane}")))
            if case.status == "review":
                note(await council.resolve(case.id, "yes", reviewer="ops"))
            if (n, lane) == (0, 2):
                pipe.send("working")

    async with council_of(load_panel(), store=SqlStore(path, lease=0.2)) as council:
        await asyncio.gather(*map(work, range(6)))


async def fill_the_disk(pipe, path, ballast):
    """Decide until writes fail, make room, and go on. With no ballast, a limit on file size is the disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if ballast is None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    items = [item(str(n), "x" * 10_000) for n in range(300)]
    acknowledged, errors = [], []
    async with council_of(panel(YES, YES), store=path) as council:
        for subject in items:
            try:
                acknowledged.append(await council.decide(subject))
            except StoreError as error:
                errors.append(str(error))
        while_full = [await council.get(case.id) for case in acknowledged]
        if ballast is None:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        else:
            ballast.unlink()
        afterwards = {subject.id: await council.decide(subject) for subject in items}
    return acknowledged, errors, while_full, afterwards
