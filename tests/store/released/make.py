"""Write `store-0001.tar.xz`: a simulated team's folder, as the first release left it.

Run it with the Python of a checkout of commit 26ca7c6. The archive holds the store as an SQL dump, an audit
export, a run's input and output, and `expected.json`, which is what that release read back from the store.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from refund_panel import truth

from folkmoot import Council, Handler, Item

HERE = Path(__file__).resolve().parent
OPTIONS = ["approve", "deny"]
RUN = ["run", "rows.csv", "--name", "june", "--options", "approve,deny", "--output", "out.csv"]


def folkmoot(*arguments, code=0, **environment):
    command = [sys.executable, "-m", "folkmoot", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout.strip()


async def earn_automation():
    async with Council.from_config() as council:
        for n in range(150):
            item = Item(f"live-{n}", f"Refund request {n}", OPTIONS, category=["Refund", "refund"][n % 9 > 0])
            if (await council.decide(item)).status == "review":
                await council.resolve(item.id, truth(item), reviewer="ana")
        assert await council.count("decided") > 50


async def leave_work_open():
    def down(delivery):
        raise ConnectionError

    async with Council.from_config(handlers=[Handler("billing", down)]) as council:
        for n, id in enumerate(["open-1", "open-2", "cancelled", "corrected", "erased"]):
            text = f"An unclear note from a lawyer {n}"
            await council.decide(Item(id, text, OPTIONS, "refund", {"amount": 12.5}, urgency=n))
        await council.decide(Item("open-answer", "What does the lawyer want? 1"))
        await council.cancel("cancelled", actor="ana", note="Sent twice.")
        await council.resolve("corrected", "approve", reviewer="ana", note="Zürich \U0001f4e6")
        await council.correct("corrected", "deny", reviewer="bo")
        await council.resolve("erased", "approve", reviewer="ana")
        await council.erase("erased", actor="bo")
        await council.drain()
    async with Council.from_config(handlers=[Handler("billing", down)], deliver=False) as council:
        await council.resolve("open-2", "approve", reviewer="ana")


async def read_back():
    async with Council.from_config(recover=False) as council:
        row = next(case for case in await council.queue() if case.run)
        await council.resolve(row.id, truth(row.item), reviewer="ana")
        return [case.model_dump(mode="json") for case in await council.cases(order="oldest", limit=1000)]


def main():
    for name in ("refund_panel.py", "folkmoot.toml"):
        shutil.copy(HERE / name, name)
    asyncio.run(earn_automation())
    asyncio.run(leave_work_open())
    rows = [f"r{n},{'A lawyer writes' if n == 3 else 'Refund request'} {1000 + n}\n" for n in range(30)]
    Path("rows.csv").write_text("id,text\n" + "".join(rows))
    folkmoot(*RUN, "--limit", "10")
    folkmoot(*RUN, "--concurrency", "1", "--wait", "0", code=1, DOWN_FROM="1015")
    roles = {"shop": "submitter", "ana": "reviewer"}
    expected = {
        "tokens": {name: folkmoot("token", "create", name, "--role", role) for name, role in roles.items()},
        "cases": asyncio.run(read_back()),
        "head": json.loads(folkmoot("audit", "verify", "--json"))["head"],
    }
    Path("expected.json").write_text(json.dumps(expected))
    folkmoot("audit", "export", "--content", "--output", "export.jsonl")
    with closing(sqlite3.connect("decisions.db")) as database:
        Path("store.sql").write_text("\n".join(database.iterdump()), encoding="utf-8")
    with tarfile.open(HERE / "store-0001.tar.xz", "w:xz") as archive:
        for name in ("store.sql", "export.jsonl", "expected.json", "rows.csv", "out.csv"):
            archive.add(name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
