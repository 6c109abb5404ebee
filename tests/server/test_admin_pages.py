"""The lists, the dashboard and the admin's actions, through the requests that the pages send."""

import asyncio
import html
import os
import re
import sys
from pathlib import Path

import pytest

from folkmoot import ErrorBudget, Task
from folkmoot.server.inbox import figures, queue
from tests.support.councils import item
from tests.support.service import served

ADMIN_PAGES = ("/admin", "/admin/people", "/admin/deliveries", "/admin/certificate?id=s-1")
ACTIONS = {
    "sample": {"size": 1},
    "close-sample": {"name": "s-1"},
    "rejudge": {},
    "shadow": {"on": True},
    "next-round": {"name": "march"},
    "add": {"name": "eve", "role": "admin"},
    "link": {"name": "ana"},
    "revoke": {"name": "boss"},
    "replay": {},
    "discard": {"destination": "billing", "case_id": "1", "seq": 1},
    "remove-destination": {"destination": "billing"},
}


@pytest.fixture
async def boss(site):
    return await site.session("admin", "boss")


async def listed(client, path):
    return re.findall(r'<bdi class="id">(.*?)</bdi>', (await client.get(path)).raise_for_status().text)


async def act(client, action, **fields):
    return (await client.post(f"/admin/{action}", json=fields)).raise_for_status().json()


async def test_a_reviewer_can_do_none_of_an_admins_work(site):
    ana = await site.session()
    for path in ADMIN_PAGES:
        assert (await ana.get(path)).status_code == 403, path
    for action, fields in ACTIONS.items():
        assert (await ana.post(f"/admin/{action}", json=fields)).status_code == 403, action


@pytest.mark.parametrize("tasks", [[], [Task("it's $HOME", options=["yes", "no"])]])
async def test_the_command_on_an_empty_store_sends_a_first_case(tmp_path, tasks):
    async with served(store=tmp_path / "the team's.db", tasks=tasks) as site:
        boss = await site.session("admin", "boss")
        for path in ("/dashboard", "/admin", "/"):
            found = re.search(r'<pre id="first-case">(.*?)</pre>', (await boss.get(path)).text, re.S)
        assert str(tmp_path) not in (await (await site.session()).get("/")).text
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
        shell = await asyncio.create_subprocess_shell(html.unescape(found[1]), env=env, cwd=tmp_path)
        assert await shell.wait() == 0
        (case,) = await site.council.cases()
        assert (case.submitter, case.item.task) == ("app-1", tasks[0].name if tasks else None)
        assert "first-case" not in (await boss.get("/")).text


async def test_search_pages_keep_their_filters_and_an_id_opens_its_case(site, boss, monkeypatch):
    monkeypatch.setattr(queue, "_ROWS", 2)
    for n in range(5):
        await site.council.decide(item(f"c{n}", "x " * 200 + "needle" + " split" * (n % 2)))
    page = (await boss.get("/search?q=NEEDLE")).text
    assert re.search(r"<bdi>…[x ]{20,70}needle", page)
    assert await listed(boss, html.unescape(re.search(r'href="([^"]*)">Next page', page)[1])) == ["c2", "c1"]
    assert await listed(boss, "/search?q=needle&status=review") == ["c1", "c3"]
    assert (await boss.get("/search?q=+c3")).headers["location"] == "/case?id=c3"
    assert (await boss.get("/search", params={"q": "n" * 201})).status_code == 422
    api = await site.api("reviewer")
    assert [case["id"] for case in (await api.get("/v1/cases?search=split")).json()["cases"]] == ["c3", "c1"]


async def test_a_repeated_draw_is_one_sample_whose_cases_no_list_gives_away(site, boss):
    for n in range(6):
        await site.council.decide(item(str(n), "Plain."))
    await asyncio.gather(*[act(boss, "sample", size="4", days="7") for _ in range(3)])
    (sample,) = await site.council.samples()
    others = set("012345") - set(sample.case_ids)
    for path in ("/?status=decided", "/search?q=plain&status=decided"):
        assert set(await listed(boss, path)) == others
    assert set(await listed(boss, "/")) == set(sample.case_ids)
    assert (await boss.get("/search?q=plain")).text.count('class="chip decided"') == 2

    await site.council.resolve(sample.case_ids[0], "no", reviewer="boss")
    assert await listed(boss, "/?status=mine") == [sample.case_ids[0]]
    for _ in range(2):
        assert "1 of 4 answered" in (await act(boss, "close-sample", name=sample.id))["message"]
    assert "1 to correct" in (await boss.get("/admin")).text


async def test_every_page_can_be_read_from_either_database(store_location):
    async with served(store=store_location, tasks=[Task("spam", options=["yes", "no"])]) as site:
        boss = await site.session("admin", "boss")
        for id, text in enumerate(("split", "split", "Plain.")):
            await site.council.decide(item(str(id), text, task="spam", category="Ads"))
        await site.council.resolve("0", "yes", reviewer="boss")
        await act(boss, "sample", size=1, task="spam")
        assert await listed(boss, "/?task=spam&category=ads") == ["1", "2"]
        assert await listed(boss, "/search?q=split&status=mine") == ["0"]
        for path in ("/dashboard", "/dashboard?task=spam&days=7"):
            assert "1 of 3 cases" in (await boss.get(path)).text
        for path in ADMIN_PAGES[:3]:
            assert (await boss.get(path)).status_code == 200


async def test_shadow_mode_that_the_configuration_sets_cannot_be_switched_off():
    async with served(shadow=True) as site:
        reply = await (await site.session("admin")).post("/admin/shadow", json={"on": "false"})
        assert reply.status_code == 409
        assert "configuration" in reply.json()["message"]


async def test_adding_and_revoking_can_be_repeated_but_change_no_role(site, boss):
    for _ in range(2):
        link = (await act(boss, "add", name="ana", role="reviewer"))["secret"]
    assert (await boss.post("/admin/add", json={"name": "ana", "role": "admin"})).status_code == 409
    assert await site.access.sign_in(link.partition("#")[2])
    for _ in range(2):
        await act(boss, "revoke", name="ana")
    assert (await boss.post("/admin/revoke", json={"name": "boss"})).status_code == 409
    assert [token.name for token in await site.access.tokens()] == ["boss"]


async def test_a_waiting_run_goes_to_its_next_round_once_and_the_warm_up_shows():
    async with served(policy=ErrorBudget(0.05, learn_text=False)) as site:
        council, boss = site.council, await site.session("admin")
        await council.run("march").decide([item(str(n), f"Plain {n}.") for n in range(300)])
        for case in await council.queue(limit=300):
            await council.resolve(case.id, "yes", reviewer="ana")
        assert "Next round" in (await boss.get("/admin")).text
        before = await council.last_seq()
        first = await act(boss, "next-round", name="march")
        after = await council.last_seq()
        assert after > before
        assert await act(boss, "next-round", name="march") == first
        assert await council.last_seq() == after

        await council.decide(item("live", options=("approve", "deny", "yes")))
        assert re.search(r"\d+ of at least \d+ blind answers", (await boss.get("/dashboard")).text)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (figures.share(0.99996), "99.9%"),
        (figures.share(0.00001), "0.1%"),
        (figures.share(1), "100%"),
        (figures.interval(0.0299, 0.05001), "2.9\N{EN DASH}5.1%"),
        (figures.interval(0.029, 0.07), "2.9\N{EN DASH}7%"),
        (figures.dollars(0.00042), "$0.00042"),
        (figures.dollars(3480.2), "$3,480"),
    ],
)
def test_rounding_never_flatters_a_figure(shown, expected):
    assert shown == expected
