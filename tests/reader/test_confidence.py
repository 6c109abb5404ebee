import pytest

from folkmoot import read_vote
from folkmoot.deliberation import confidence_of
from tests.support.replies import KEEP


@pytest.mark.parametrize(
    ("words", "share"),
    [
        ("**Confidence:** 0.85", 0.85),
        ("Confidence level: high (90 %)", 0.9),
        ("Confidence: 8/10", 0.8),
        ("My confidence is 4 out of 5.", 0.8),
        ("Confidence: 0,6", 0.6),
        ("I am about 70% sure.", 0.7),
        ("<confidence>.4</confidence>", 0.4),
        ("Confidence: 0", 0),
        ("Confidence: 85", None),
        ("Confidence: 150%", None),
        ("Confidence: 3/0", None),
        ("Confidence: 1e-3", None),
        ("Confidence: 80-90%", None),
        ("I am 80-90% sure.", None),
        ("I am not 100% sure.", None),
        ("Confidence (1-5): 1", None),
        ("The 95% confidence interval is wide.", None),
        ("Consumer confidence of 40% is low.", None),
        ("Confidence: 0.9\nConfidence: 0.2", None),
        ('He wrote "I am 99% sure of it".', None),
        ("It probably arrived.", None),
    ],
)
def test_a_vote_takes_only_a_figure_that_is_its_own(words, share):
    assert read_vote(f"Vote: keep\n{words}", KEEP).confidence == share


def test_a_figure_outranks_hedging_and_has_a_floor():
    assert confidence_of("Maybe, perhaps. Confidence: 95%") == 0.95
    assert confidence_of('{"vote": "keep", "confidence": 0.02}') == 0.1


def test_hedging_orders_texts():
    texts = [
        "I am not sure. It is unclear, and maybe late. Hard to say.",
        "I am not sure it was late.",
        "It was probably late.",
        "It was late.",
        "It was clearly late; I am certain.",
    ]
    assert [confidence_of(text) for text in texts] == [0.1, 0.4, 0.6, 0.7, 0.9]


@pytest.mark.parametrize(
    "text",
    [
        "<think>Maybe. Confidence: 10%</think>Late.",
        'He said "I am not sure about it".',
        "Confidence: 30.57",
    ],
)
def test_thoughts_quotes_and_senseless_figures_change_nothing(text):
    assert confidence_of(text) == 0.7


def test_a_denied_assurance_is_a_doubt():
    assert confidence_of("It is not clearly late.") == 0.4
