import csv
import io
import json
import random

import pytest

from folkmoot.batch import Source
from folkmoot.cli.items import build_item, split_options
from folkmoot.errors import InputError

OIL = ["Oil, gas", "Retail"]


def source(tmp_path, written):
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text", "options"], ["Shell", written]])
    return Source(tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ('"Oil, gas",Retail', OIL),
        (' "Oil, gas" , "Retail" ,', OIL),
        ("'Oil, gas', 'Retail'", OIL),
        ("\u201cOil, gas\u201d,Retail", OIL),
        ('["Oil, gas", "Retail"]', OIL),
        ("['Oil, gas', 'Retail']", OIL),
        ("Oil, gas | Retail", OIL),
        ('"a|b",c', ["a|b", "c"]),
        ('5",6","say ""no"""', ['5"', '6"', 'say "no"']),
        ("don't,won't,'tis", ["don't", "won't", "'tis"]),
        (":(,:)", [":(", ":)"]),
        ("[3.1, 3.10, -0, true]", ["3.1", "3.10", "-0", "true"]),
    ],
)
def test_the_flag_and_the_column_read_options_alike(tmp_path, written, options):
    assert split_options(written) == options
    assert [item.options for item in source(tmp_path, written)] == [tuple(options)]


def test_a_json_object_gives_the_meanings(tmp_path):
    written = '{"A": "Paris, France", "B": "Rome"}'
    for item in (build_item("Capital?", written, None), *source(tmp_path, written)):
        assert (item.options, item.meanings) == (("A", "B"), {"A": "Paris, France", "B": "Rome"})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ('"Oil, gas,Retail', "opens a quote"),
        ("Other (tax, fees),Retail", "double quotes"),
        ("[a,b]", "like a JSON list"),
        ("[" * 100_000, "like a JSON list"),
        ('[["a", "b"], "c"]', "not a plain list"),
        ("['a' 'b']", "two or more"),
        ("a;b", "two or more"),
    ],
    ids=lambda value: value[:20],
)
def test_options_that_would_be_garbled_are_refused(tmp_path, written, message):
    with pytest.raises(InputError, match=message):
        split_options(written)
    assert message in source(tmp_path, written).check()[2]


def test_any_options_come_back_when_quoted_or_listed():
    chance = random.Random(0)
    for _ in range(300):
        options = ["".join([str(n), *chance.choices(",|;\"'([{ é", k=4), "x"]) for n in range(3)]
        quoted = io.StringIO()
        csv.writer(quoted, quoting=csv.QUOTE_ALL, delimiter=chance.choice(",|")).writerow(options)
        for written in (quoted.getvalue(), json.dumps(options), repr(options)):
            assert split_options(written) == options
