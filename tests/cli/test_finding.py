"""`folkmoot list` with a search or a reviewer."""


def test_a_search_and_a_reviewers_answers_cover_every_status_unless_one_is_named(cli, ask):
    for id, text in (("a", "split parcel"), ("b", "plain parcel"), ("c", "split letter")):
        ask(text, id)
    cli("resolve", "c", "deny", "--reviewer", "ana")

    def listed(*options):
        return [case["id"] for case in cli("list", "--json", *options).json]

    assert listed("--search", "PARCEL") == ["b", "a"]
    assert listed("--search", "parcel", "--status", "review") == ["a"]
    assert listed("--answered-by", "ana") == ["c"]
