"""Items and votes check what they are given."""

from datetime import date
from decimal import Decimal
from functools import reduce

import pytest

from folkmoot import InputError, Item, Vote
from folkmoot.models import MAX_DATA_BYTES, MAX_DATA_DEPTH, MAX_TEXT, Ballot, normalise, unchecked

BAD_FIELDS = {
    "empty id": {"id": ""},
    "id of two lines": {"id": "a\nb"},
    "no text": {"text": None},
    "long text": {"text": "x" * (MAX_TEXT + 1)},
    "half a character": {"text": "\ud800"},
    "one option": {"options": ["a"]},
    "options as text": {"options": "ab"},
    "repeated option": {"options": ["a", "a"]},
    "blank option": {"options": ["a", " "]},
    "not a number": {"data": {"x": [float("nan")]}},
    "not JSON": {"data": {"x": object()}},
    "large data": {"data": {"x": "x" * MAX_DATA_BYTES}},
    "deep data": {"data": reduce(lambda inner, _: {"x": inner}, range(MAX_DATA_DEPTH), {})},
    "unknown field": {"catgory": "x"},
}


@pytest.mark.parametrize("kind", BAD_FIELDS)
def test_a_bad_item_names_the_field_and_not_its_text(kind):
    with pytest.raises(InputError, match=next(iter(BAD_FIELDS[kind]))) as raised:
        Item(**{"id": "1", "text": "private", **BAD_FIELDS[kind]})
    assert "private" not in str(raised.value)


@pytest.mark.parametrize("confidence", [-0.1, 30.57, float("nan")])
def test_a_confidence_is_a_share(confidence):
    with pytest.raises(InputError, match="confidence"):
        Vote("yes", confidence)


def test_data_is_a_copy_in_the_form_that_json_gives_back():
    data = {"amount": Decimal("84.50"), "on": date(2020, 1, 2), "tags": ["a"]}
    item = Item("1", "Text.", data=data)
    data["tags"].append("b")
    assert item.data == {"amount": "84.50", "on": "2020-01-02", "tags": ["a"]}


def test_a_position_matches_one_option_or_none():
    item = Item("1", "Text.", ["refund", "refund_partial", "US", "us"])
    spelt = ["Refund.", "refund_p", "us", "Us"]
    assert [item.match(position) for position in spelt] == ["refund", None, "us", None]


@pytest.mark.parametrize(
    ("one", "other"), [('"Paris."', " paris"), ("1,200.50", "1200.5"), ("STRASSE", "Straße")]
)
def test_spellings_of_one_answer(one, other):
    assert normalise(one) == normalise(other)


@pytest.mark.parametrize(
    ("one", "other"), [("10", "1"), ("-1", "1"), ("1,5", "15"), ("C++", "C"), ("10²", "102")]
)
def test_different_answers_stay_different(one, other):
    assert normalise(one) != normalise(other)


def test_an_error_in_a_nested_value_keeps_its_location():
    with pytest.raises(InputError, match=r"vote\.confidence: Input should be less than or equal to 1"):
        Ballot(agent="a", state="voted", vote={"position": "yes", "confidence": 2})


def test_an_unchecked_value_equals_a_checked_one():
    fields = {"vote": Vote("yes"), "state": "voted", "agent": "a"}
    made, checked = unchecked(Ballot)(**fields), Ballot(**fields)
    assert made == checked
    assert made.model_dump_json() == checked.model_dump_json()


def test_a_copy_leaves_its_original_as_it_was():
    original = Item(text="Refund?")
    named = original.replace(id="1")
    assert (named.id, "id" in named.model_fields_set) == ("1", True)
    assert original.id != "1"
    assert "id" not in original.model_fields_set
