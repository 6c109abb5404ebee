import asyncio

from folkmoot import Council
from tests.support.webhooks import SECRET, Receiver


def test_commands_feed_a_webhook_without_its_secret_and_tend_its_failures(cli, config, ask, monkeypatch):
    async def deliver():
        with monkeypatch.context() as patched:
            patched.setenv("SHOP_SECRET", SECRET)
            async with Council.from_config(agents=[]):
                pass

    monkeypatch.setattr("folkmoot.delivery.sender.FIRST_WAIT", 300)
    with Receiver() as receiver:
        hook = f'[[webhooks]]\nname = "shop"\nurl = "{receiver.url}"\nsecret_env = "SHOP_SECRET"\n'
        config.write_text(config.read_text() + hook)
        assert ask("split", "r1").code == 3
        assert cli("resolve", "r1", "deny").code == 0
        (shop,) = cli("outbox", "status", "--json").json["destinations"]
        assert (shop["destination"], shop["running"], shop["failed"]) == ("shop", False, 0)
        assert shop["unread"] >= 3
        asyncio.run(deliver())
        assert "Could not connect to 127.0.0.1" in cli("outbox", "status").out
        assert "This store has: shop" in cli("outbox", "replay", "shpo").err
        assert cli("outbox", "replay", "shop", "--id", "r1", "--json").json == {"due": 1}
        assert cli("outbox", "discard", "shop", "r1", "--yes").code == 0
        receiver.start()
        asyncio.run(deliver())
    assert [payload["type"] for payload in receiver.acted.values()] == ["case.resolved"]
    assert "still configured" in cli("outbox", "remove", "shop", "--yes").err
    config.write_text(config.read_text().replace(hook, ""))
    assert cli("outbox", "remove", "shop", "--yes").code == 0
    assert cli("outbox", "status", "--json").json["destinations"] == []
