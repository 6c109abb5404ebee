"""Every script in examples/, run as a user runs it."""

import subprocess
import sys
from pathlib import Path

from tests.support.servers import MockServer, anthropic_reply, vote_json

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, *arguments):
    ran = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py", *arguments], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.splitlines()


def test_every_example_has_a_test():
    assert {f"test_{path.stem}" for path in EXAMPLES.glob("*.py")} <= globals().keys()


def test_scripted_panel():
    assert run("scripted_panel") == [
        "refund-1: decided, 2 of 2 voted",
        "refund-2: review, 2 of 2 voted",
        "refund-2: resolved as deny",
    ]


def test_claude_panel():
    with MockServer(anthropic_reply(vote_json("approve"))) as server:
        assert run("claude_panel", server.url)[-1] == "refund-1: decided, 3 of 3 voted"
    assert len({received.body["system"][0]["text"] for received in server.requests}) == 3


def test_http_bridge():
    assert run("http_bridge") == ["84.50: approve", "900: deny"]


def test_trust_learning():
    reviews = [int(line.split()[2]) for line in run("trust_learning")]
    assert reviews[0] > reviews[-1] == 0


def test_tracing():
    spans = "\n".join(run("tracing"))
    assert all(word in spans for word in ("refund-1", "support", "fraud"))
    assert "Charged twice" not in spans
