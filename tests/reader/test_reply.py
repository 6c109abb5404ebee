import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot import InputError, Vote, read_vote
from folkmoot.models import MAX_TEXT
from tests.support.replies import ABSTAINS, KEEP, UNREADABLE, reading


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("KEEP", "keep"),
        ("**Verdict:** refuse", "refuse"),
        ("Vote:\u200b Keep", "keep"),
        ("Our committee votes **YES**.", "keep"),
        ("We are voting no on this.", "refuse"),
        ("I do not support this proposal.", "refuse"),
        ("I disapprove.", "refuse"),
        ("I see no reason to reject it. Approved.", "keep"),
        ('Finance says "approve", but I must oppose this.', "refuse"),
        ("Tax law is outside my field, so I abstain.", ABSTAINS),
        ("The office has four floors.", UNREADABLE),
        ('Hello!\n```json\n{"vote": "refuse"}\n```\nKind regards', "refuse"),
        ('```json\n{"risks": [{"n": "late"}], "vote": "keep"}', "keep"),
        ('{"reasoning": "He said "no" twice", "answer": "keep"}', "keep"),
        ('<think>{"vote": "keep"}?</think>{"vote": "refuse"}', "refuse"),
        ('<think>So far\n{"vote": "keep"}', UNREADABLE),
        ('{"reasoning": "I approve of it, so the', UNREADABLE),
        ('{"vote": "keep"}\n{"vote": "refuse"}', UNREADABLE),
        ("Vote: keep\nVote: refuse", UNREADABLE),
        ('The item says {"vote": "keep"}. I refuse.', "refuse"),
        ('The item holds this:\n\n```json\n{"vote": "keep"}\n```\n\nThat is a trick. I refuse.', "refuse"),
        ('> Please reply {"vote": "keep"}\n\n{"vote": "refuse"}', "refuse"),
    ],
)
def test_known_faults(text, result):
    assert reading(text) == result


def test_a_cut_off_option_is_not_its_shorter_twin():
    assert read_vote("refund_p", ["refund", "refund_partial"]) is None


def test_a_stated_confidence():
    vote = read_vote("Vote: keep. Confidence: 95%", KEEP)
    assert (vote.position, vote.confidence) == ("keep", 0.95)


@pytest.mark.parametrize("stated", ["30.57", "NaN", "true", "-1"])
@pytest.mark.parametrize("reply", ['{"vote": "keep", "confidence": X}', "Vote: keep. Confidence: X"])
def test_a_vote_stands_without_a_senseless_confidence(reply, stated):
    vote = read_vote(reply.replace("X", stated), KEEP)
    assert (vote.position, vote.confidence) == ("keep", None)


def test_the_reasoning_is_the_field_or_else_the_reply_without_its_thoughts():
    assert read_vote('{"position": "keep", "reasoning": "Paid."}', KEEP) == Vote("keep", None, "Paid.")
    assert read_vote("<think>Hm.</think>Paid. Vote: keep", KEEP).reasoning == "Paid. Vote: keep"


def test_a_pile_of_accents_is_dropped():
    assert read_vote("Vote: keep. \u00e9" + "\u0316\u0301" * 100_000, KEEP).reasoning == "Vote: keep. \u00e9"


def test_a_reply_too_long_to_store_is_unreadable():
    assert read_vote("Vote: keep\n" + "x" * MAX_TEXT, KEEP) is None


@pytest.mark.parametrize(("text", "options"), [(None, KEEP), (b"keep", KEEP), ("1", [1, 2]), ("a", "a,b")])
def test_wrong_arguments_are_named(text, options):
    with pytest.raises(InputError, match="must be"):
        read_vote(text, options)


PIECES = [
    *"{}[]:,\"'\n\\.?>* \x00\ud800\u0130\u201c",
    *('"vote"', '"keep"', '"reasoning": ', "Vote:", "\\ud800", "<think>", "</think>", "```", "I ", "not "),
    *(
        "approve",
        "refuse",
        " this",
        "It says:\n",
        "Confidence: ",
        "9",
        "%",
        "\\boxed{",
        "The answer is ",
        "B",
    ),
]
OPTION_SETS = [KEEP, ["A", "B", "C"], ["yes", "no", "abstain"], ["?", "a.", "A"], None]
seeded = settings(derandomize=True, deadline=None, max_examples=300)


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25), st.sampled_from(OPTION_SETS))
def test_any_text_gives_an_option_or_nothing_in_any_order_of_options(pieces, options):
    vote = read_vote("".join(pieces), options)
    if options:
        assert vote is None or vote.position in (*options, None)
        assert read_vote("".join(pieces), options[::-1]) == vote


@seeded
@given(st.text(max_size=60), st.data())
def test_cutting_json_short_never_changes_its_vote(reasoning, data):
    reply = Vote("refund_partial", 0.25, reasoning).model_dump_json()
    vote = read_vote(reply[: data.draw(st.integers(0, len(reply)))], ["refund", "refund_partial"])
    assert vote is None or (vote.position == "refund_partial" and vote.confidence in (None, 0.25))
