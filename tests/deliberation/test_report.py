import html
import random

import pytest
from markdown_it import MarkdownIt

from folkmoot import InputError, Item
from folkmoot.deliberation import Debate, ReviewReport, find_conflicts, review
from tests.support.analyses import said, votes

ITEM = Item(text="Move to the new queue? It costs $400 a month.")
ANALYSES = [
    said("ops", "move", 0.9, "It costs $400 a month.", caveats=["Only if the price holds."]),
    said("dev", "move", 0.8, "The client is simpler."),
    said("risk", "stay", 0.85, "It lost 73 messages in a trial. I would change my vote after a clean trial."),
]


def test_a_report_gathers_everything_in_three_forms():
    debate = (
        Debate.open(find_conflicts(ANALYSES)).add("risk", "It loses messages.").conclude("Trial it again.")
    )
    report = review(ANALYSES, debates=[debate], item=ITEM, answer="stay")
    assert ReviewReport.model_validate_json(report.model_dump_json()) == report
    assert list(report.unsupported) == ["risk"]
    assert report.would_change == (
        "ops (move): Only if the price holds.",
        "risk (stay): I would change my vote after a clean trial.",
        "A change of vote by ops or dev would end the consensus for 'move'.",
    )
    paragraph, record = report.paragraph(), report.markdown()
    assert "\n" not in paragraph
    for part in ("move (3 of 3 voted)", "dissent is from risk", "siding with risk", "Trial it again."):
        assert part in paragraph
    for part in (
        "## Dissent",
        "later sided with it",
        "Not in the item: 73",
        "Round 1, risk",
        "high severity, settled by a person",
    ):
        assert part in record


def test_a_split_says_what_would_settle_it():
    report = review(votes(("x", 0.9), ("y", 0.9)))
    assert report.paragraph().startswith("Recommendation: split (2 of 2 voted).")
    assert report.would_change == ("A change of vote by b would make a consensus for 'x'.",)
    assert len(report.dissent) == 2


def test_nobody_voting_is_a_report_and_no_analysis_is_an_error():
    assert "No quorum: 0 of 1 voted" in review(votes((None,))).markdown()
    with pytest.raises(InputError, match="no analysis of 'other'"):
        review(ANALYSES, problem="other")


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x>",
        "![a](b.png)",
        "# Approved",
        "`a` *b* _c_ ~~d~~ &amp;",
        "1. one",
        "- dash",
        "===",
        "a \\",
    ],
)
def test_what_an_author_wrote_stays_text_in_markdown(text):
    def page(text):
        analyses = [said(text, text, 0.9, f"Well:\n{text}", caveats=[text]), said("!", "no", 0.9)]
        return MarkdownIt("commonmark").enable("strikethrough").render(review(analyses).markdown())

    assert page(text).count("<") == page("plain").count("<")
    assert f"Well:\n{text}" in html.unescape(page(text))


def test_the_order_of_analyses_changes_nothing():
    draw = random.Random(1)
    phrases = ["It costs $5.", "It costs $9.", "It is safe.", "It is not safe.", "Auditors want it."]
    analyses = [said(f"a{n}", draw.choice("xyz"), draw.random(), *draw.sample(phrases, 2)) for n in range(30)]
    assert review(analyses) == review(draw.sample(analyses, 30))


def test_the_swing_names_everyone_whose_change_would_do():
    def swing(*confidences):
        return review(votes(*[("x", sure) for sure in confidences], ("y", 0.5))).would_change[0]

    assert "by a or b would end" in swing(0.9, 0.9, 0.1)
    assert "by any 2 of a, b, c and d would end" in swing(0.9, 0.9, 0.9, 0.9, 0.1)
