"""Debian's Firefox, driven over WebDriver BiDi. Playwright can drive only its own patched build."""

import asyncio
import json
import os
import re
from contextlib import asynccontextmanager
from itertools import count

from websockets.asyncio.client import connect

from tests.support.browser import Background, program

ENTER = "\ue007"
# Without names, it can reach nothing but the service's bare address.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "fission.autostart": False,
}


class BiDiError(Exception):
    pass


class Firefox:
    """One tab."""

    def __init__(self, socket):
        self._socket, self._ids, self._tab = socket, count(), None

    async def start(self):
        await self._call("session.new", capabilities={})
        self._tab = (await self._call("browsingContext.create", type="tab"))["context"]

    async def goto(self, url):
        await self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    async def type(self, keys):
        strokes = [{"type": step, "value": key} for key in keys for step in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        await self._call("input.performActions", context=self._tab, actions=[keyboard])

    async def until(self, expression):
        """Wait until this JavaScript is true, across page loads."""
        question = {
            "expression": f"Boolean({expression})",
            "target": {"context": self._tab},
            "awaitPromise": False,
        }
        async with asyncio.timeout(120):
            while True:
                try:
                    if (await self._call("script.evaluate", **question)).get("result", {}).get("value"):
                        return
                except BiDiError:  # the page went away under the question
                    pass
                await asyncio.sleep(0.05)

    async def _call(self, method, **params):
        id = next(self._ids)
        await self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (reply := json.loads(await self._socket.recv())).get("id") != id:
            pass
        if reply["type"] == "error":
            raise BiDiError(f"{method}: {reply['message']}")
        return reply["result"]


@asynccontextmanager
async def firefox(folder):
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _PREFERENCES.items()]
    (folder / "user.js").write_text("\n".join(lines))
    command = [
        program("firefox-esr"),
        "--headless",
        "--no-remote",
        "--profile",
        folder,
        "--remote-debugging-port=0",
    ]
    with Background(command, folder / "log", env={**os.environ, "HOME": str(folder)}) as process:
        address = await asyncio.to_thread(
            process.wait_until, lambda: re.search(r"(ws://127\S+)\n", process.log.read_text())
        )
        async with connect(f"{address[1]}/session", ping_interval=None, open_timeout=120) as socket:
            browser = Firefox(socket)
            await browser.start()
            yield browser
