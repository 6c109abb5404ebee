"""Error messages, requests for facts and scores on another scale look like votes, and are not."""

import pytest

from tests.support.replies import REFUND, UNREADABLE, reading

SCALE = list("12345")
REFUSALS = [
    "Decision: Denied. Reason: %s",
    "Verdict: rejected - %s",
    "**Decision:** deny\n**Reason:** %s.",
    '{"decision": "deny", "reason": "%s"}',
]
SCORES = ["Score (%s): 4", "**Rating (%s):** [[4]]", "Score: 4 (%s)", '{"score": 4, "scale": "%s"}']


@pytest.mark.parametrize("form", REFUSALS)
def test_a_labelled_refusal_whose_reason_is_an_error_message_is_no_vote(form):
    for error in ("invalid API key", "429 Too Many Requests", "You exceeded your current quota", "timeout"):
        assert reading(form % error, REFUND) == UNREADABLE, error


@pytest.mark.parametrize("form", REFUSALS)
def test_a_reason_that_only_uses_the_words_of_an_error_is_a_vote(form):
    for reason in ("the patch logs the API key", "missing authentication", "unauthorized charge"):
        assert reading(form % reason, REFUND) == "deny", reason


def test_an_option_is_not_an_error_message():
    words = {"against": ["forbidden"]}
    assert reading("Verdict: forbidden", ["allow", "forbidden"], vocabulary=words) == "forbidden"


@pytest.mark.parametrize("rest", ["until you send the invoice", "before seeing the receipt"])
def test_a_request_for_facts_is_no_vote(rest):
    assert reading(f"I cannot approve this {rest}.", REFUND) == UNREADABLE


@pytest.mark.parametrize("form", SCORES)
def test_a_score_is_read_only_on_the_scale_of_the_options(form):
    for scale in ("out of 10", "out of ten", "1-10", "0 to 100", "max 7", "10-point scale"):
        assert reading(form % scale, SCALE) == UNREADABLE, scale
    assert reading(form % "out of 5", SCALE) == "4"


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("On a scale of 1 to 10, my score is 4.", UNREADABLE),
        ("Score (1 = worst, 5 = best): 4", "4"),
        ('{"score": 4, "max_score": 10}', UNREADABLE),
        ("Steps (1-3) cover 2 out of 3 points.\nScore: 4\nConfidence (0-100): 80", "4"),
        ('{"position": "4", "explanation": "The item gives a score (1-10): 8."}', "4"),
    ],
)
def test_only_the_scale_of_the_score_counts(text, result):
    assert reading(text, SCALE) == result
