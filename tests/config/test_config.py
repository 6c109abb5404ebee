import subprocess
import sys

import pytest

from folkmoot import ConfigError, Quorum, Rule, Trust
from folkmoot.config import load_config
from tests.support.agents import request_for

FULL = """
store = "data/décisions.db"
seed = 7
deadline = 2.5
quorum = 2

[policy]
kind = "quorum"
n = 2

[trust]
rate = 0.2

[[rules]]
field = "data.amount"
over = 500

[[agents]]
name = "risk"
kind = "openai"
model = "some-model"
base_url = "http://127.0.0.1:1/v1"
api_key_env = "FOLKMOOT_TEST_KEY"
max_tokens = 200
weight = 2
veto = ["approve"]
"""
AGENT = '[[agents]]\nname = "a"\nkind = "http"\nurl = "http://127.0.0.1:1"\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(text, folder=tmp_path, **saved_as):
        folder.mkdir(exist_ok=True)
        (folder / "folkmoot.toml").write_text(text, **{"encoding": "utf-8", **saved_as})
        return folder / "folkmoot.toml"

    return write


@pytest.mark.parametrize("saved_as", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_full_file(write, tmp_path, monkeypatch, saved_as):
    path = write(FULL, **saved_as)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOLKMOOT_TEST_KEY", "x")
    config = load_config()
    assert (config.path, config.store) == (path, str(tmp_path / "data/décisions.db"))
    assert isinstance(config.policy(), Quorum)
    [agent] = config.agents()
    assert (agent.name, agent.seat.weight, agent.seat.veto) == ("risk", 2, {"approve"})
    options = config.options()
    assert isinstance(options.pop("trust"), Trust)
    assert isinstance(options.pop("rules")[0], Rule)
    assert options == {"seed": 7, "deadline": 2.5, "quorum": 2}


def test_loading_needs_no_key_or_sdk(write):
    program = (
        "import sys; from folkmoot.config import load_config; load_config(sys.argv[1]);"
        "assert not {'openai', 'httpx2', 'genai_prices'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, write(FULL)]).returncode == 0


@pytest.mark.parametrize("store", [":memory:", "postgresql://db/x", "sqlite:////var/x.db"])
def test_a_store_that_is_no_relative_path_is_kept(write, store):
    assert load_config(write(f'store = "{store}"')).store == store


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qourum = 3", "'qourum'. Did you mean 'quorum'"),
        ("quorum = true", "quorum: .*integer"),
        ("deadline = 0", "deadline: .*greater than 0"),
        ('[policy]\nkind = "unanimus"', "Did you mean 'unanimous'"),
        ('[policy]\nkind = "quorum"', "'n' is missing"),
        ('[policy]\nkind = "weighted"\nalined = 0.9', "Did you mean 'aligned'"),
        ('[policy]\nkind = "weighted"\naligned = 9', "aligned"),
        ('[agents]\nname = "a"', "agents: .*array"),
        ("", "no policy"),
        (AGENT + "wieght = 2", "agent 'a': unknown key 'wieght'. Did you mean 'weight'"),
        (AGENT + "veto = [1]", "veto: .*string"),
        (AGENT + 'api_key = "hunter2"', "api_key_env"),
        (AGENT + 'headers = {Authorization = "hunter2"}', "api_key_env"),
        ('store = "C:\\Users\\x.db"', "single quotes"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(write, text, message):
    path = write(text)
    with pytest.raises(ConfigError, match=message) as caught:
        load_config(path).policy()
    assert str(path) in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_missing_file_and_another_encoding(write, tmp_path):
    with pytest.raises(ConfigError, match="folkmoot init"):
        load_config(tmp_path / "none.toml")
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        load_config(write(FULL, encoding="utf-16"))


async def test_each_config_gets_the_module_beside_it(write, tmp_path):
    for position in ("approve", "deny"):
        path = write('[[agents]]\nname = "a"\nkind = "python"\ncall = "house:vote"', tmp_path / position)
        (path.parent / "house.py").write_text(f"def vote(item): return {position!r}")
        [agent] = load_config(path).agents()
        assert (await agent.vote(request_for())).position == position


def test_a_function_that_cannot_be_found(write):
    config = load_config(write('[[agents]]\nname = "a"\nkind = "python"\ncall = "json:vote"'))
    with pytest.raises(ConfigError, match="agent 'a': 'json:vote' cannot be loaded"):
        config.agents()
