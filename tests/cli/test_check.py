def test_an_agent_that_cannot_be_built_does_not_hide_the_others(cli, config):
    keyed = '[[agents]]\nname="keyed"\nkind="openai"\nmodel="m"\napi_key_env="FOLKMOOT_UNSET_KEY"\n'
    lost = '[[agents]]\nname="lost"\nkind="python"\ncall="no_such_module:vote"\n'
    config.write_text(config.read_text() + keyed + lost)
    result = cli("check")
    assert (result.code, "2 of 4 agents answered" in result.out) == (1, True)
    assert all(word in result.out for word in ("first: approve", "FOLKMOOT_UNSET_KEY", "no_such_module"))


def test_a_fault_of_the_whole_panel_is_named(cli, config):
    config.write_text(config.read_text().replace('name = "second"', 'name = "first"'))
    result = cli("check")
    assert (result.code, "Two agents are named" in result.err) == (1, True)


def test_the_arbiter_is_tried_and_top_k_leaves_nobody_out(cli, config):
    expert = config.read_text().replace('name = "first"', 'name = "first"\nexpertise = ["tax"]')
    arbiter = '[arbiter]\nname="chair"\nkind="python"\ncall="cli_panel:first"\n'
    config.write_text(f"top_k = 1\n{expert}[debate]\n{arbiter}")
    result = cli("check", "--json")
    assert [ballot["agent"] for ballot in result.json["ballots"]] == ["first", "second", "chair"]
    assert result.code == 0


def test_what_an_agent_prints_stays_out_of_the_json(cli, config, tmp_path):
    (tmp_path / "loud.py").write_text('print("loading")\nvote = lambda item: print("voting") or "approve"\n')
    config.write_text(config.read_text().replace("cli_panel:first", "loud:vote"))
    result = cli("check", "--json")
    assert result.json["ok"] and result.err == "loading\nvoting\n"


def test_the_trial_item_belongs_to_the_first_task_unless_it_has_options(cli, config, tmp_path):
    (tmp_path / "sorter.py").write_text('vote = lambda item: "fraud"\n')
    config.write_text(
        'policy = { kind = "unanimous" }\n'
        'tasks = [{ name = "triage", options = ["fraud", "other"] }, { name = "tone", options = [1, 2] }]\n'
        'agents = [{ name = "sorter", kind = "python", call = "sorter:vote" }]\n'
    )
    assert cli("check").code == 0
    assert cli("check", "--task", "tone").code == 1
    assert cli("check", "--options", "approve,deny").code == 1
