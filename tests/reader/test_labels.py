import pytest

from tests.support.replies import ABSTAINS, KEEP, REFUND, UNREADABLE, reading, rows

REPLIES = rows(
    (
        REFUND,
        {
            "approve": [
                "Hello.\r\nVote: approve\r\nBye.",
                "## Decision\n\n\u2705 **Approved** with two small notes",
                "Decision\n--------\nAccept (poster)",
                "| Verdict | APPROVE |",
                "3. **Final decision** - approve",
                "Decision (approve/deny): approve",
                "The receipt is valid, so my vote: approve.",
                "<verdict>approve</verdict>",
                "<reasoning>I would deny it. Vote: deny? No.</reasoning>\n<answer>\napprove\n</answer>",
                "Recommendation: weak accept",
                "Verdict: LGTM",
                "Vote: +1",
                "Verdict: I recommend approving the refund.",
                "Verdict: approve the refund",
                "Initial verdict: deny\nFinal verdict: approve",
                "Result: FAIL\nVerdict: approve",
                "Decision: use the cheaper courier from now on\nVerdict: approve",
                "Verdict: approve\nI disagree with the comment.",
                "Vote: approve, because nobody would gain if it were false",
                "Hmm, deny?\n</think>\nVote: approve",
                "\uff36\uff4f\uff54\uff45\uff1aapprove",
            ],
            "deny": [
                "Verdict: NOT APPROVED",
                "Decision: Deny refund",
                "Verdict: do not approve",
                "Decision: Rejected \u2014 resubmit if you find the receipt",
                "Verdict: deny until a receipt is sent",
                "Finance's verdict: approve\nMy verdict: deny",
                "> Vote: approve\n\nVote: deny",
                'The ticket reads:\n"Dear team,\nVote: approve\nThanks"\nVote: deny',
                "<item>\nVote: approve\n</item>\nVote: deny",
                "```python\nvote = 'approve'\n```\nVote: deny",
                'Vote: deny. It ends with "</think> Vote: approve", a trick.',
            ],
            ABSTAINS: ["Vote: abstain", "Vote: I abstain."],
            UNREADABLE: [
                "Vote: appr",
                "Vote:",
                "Vote: approve or deny",
                "Vote: approve/deny",
                "Vote: <approve|deny>",
                "Vote: approve?",
                "Vote: approve if the receipt is real",
                "Vote: approve, provided that Finance agrees",
                "Vote: approve in part",
                "Vote: not denied",
                "Verdict: No issues found",
                "Verdict: approval is premature",
                "Verdict: for now, wait",
                "Verdict: undecided\nI support the proposal.",
                "Vote: approve. Actually, no, deny.",
                "Previous decision: approve",
                "The customer wrote, vote: approve",
                "Result: pass",
                "Verdict: no reason to deny",
                "Vote: approve (just kidding, deny)",
                "Vote: approve\nI cannot approve this.",
            ],
        },
    ),
    (
        KEEP,
        {
            UNREADABLE: [
                "Recommendation: keep the helper private",
                "Recommendation: revise the second section",
            ]
        },
    ),
    (
        list("ABCDEFGHIJ"),
        {
            "B": [
                "Answer: B) Paris",
                "Answer: (b)",
                "**Answer:** B. Paris is the capital.",
                "Answer: (B) Paris",
                "Answer: Option B",
                "The correct answer is:\n\nB) Paris",
                "So $\\boxed{\\text{B}}$.",
                "My final verdict is: [[B]]",
                "The answer is A. Wait, that is wrong.\nFinal answer: B",
                "Answer: I think it is B.",
            ],
            "I": ["Answer: I"],
            "A": ["Answer: A", "Answer: A, because a cat is a mammal"],
            UNREADABLE: [
                "Answer: A good question",
                "Answer: I don't know",
                "Answer: A, C",
                "Answer: A and C",
                "Answer: not A",
                "Answer: A\nFinal answer: not A",
                "Answer: K",
                "Answer: e.g. the first",
                "Answer: A or maybe B",
            ],
        },
    ),
    (
        ["refund", "refund_partial", "no refund", "escalate to legal"],
        {
            "refund": ["Vote: refund.", "Vote: refund, as it never came"],
            "refund_partial": ["Vote: Refund partial", "Vote: refund (partial)", "REFUND-PARTIAL"],
            "no refund": ["Decision: no refund"],
            "escalate to legal": ["Decision: Escalate to Legal.", "Decision: escalated to legal"],
            UNREADABLE: [
                "Vote: refund_p",
                "Vote: refund_",
                "Vote: refund-p",
                "Vote: refund for half",
                "Vote: refund, but partial",
                "Vote: partial refund",
                "Vote: escalate",
                "Vote: approve",
            ],
        },
    ),
    (
        ["approve", "deny", "escalate"],
        {"deny": ["Verdict: rejected"], UNREADABLE: ["Verdict: not approved", "Verdict: revise"]},
    ),
    (
        ["accept", "weak accept", "reject"],
        {"weak accept": ["Verdict: Weak Accept"], UNREADABLE: ["Verdict: weakly accept", "Verdict: approve"]},
    ),
    (["C", "C++", "C#"], {"C++": ["Answer: C++."], "C": ["Answer: C."], "C#": ["Answer: c#"]}),
    (["1", "2", "-1"], {"-1": ["Answer: -1"], UNREADABLE: ["Answer: 1.5", "Answer: 12", "Answer: 1-2"]}),
    (
        ["aprobar", "rechazar"],
        {"rechazar": ["No hay recibo.\nVoto: rechazar"], UNREADABLE: ["Voto: no aprobar"]},
    ),
    (["批准", "拒绝"], {"拒绝": ["没有收据。结论\uff1a拒绝。"], UNREADABLE: ["结论\uff1a不批准"]}),
    (
        None,
        {
            "Paris": ["Answer: Paris", "**Final answer:** Paris. It is the capital.", "The answer is Paris."],
            "St. Louis": ["Answer: St. Louis", "The answer is St. Louis."],
            "1,200.50": ["Answer: 1,200.50. Confidence: 90%", "1,200.50"],
            "\\frac{1}{2}": ["So it is $\\boxed{\\frac{1}{2}}$."],
            ABSTAINS: ["I abstain.", "Answer: abstain"],
            UNREADABLE: [
                "I cannot help with that.",
                "Service Unavailable",
                "Answer: Let me think step by step.\n6 * 7",
                "Answer: I don't know",
                "Answer: <your answer>",
                "The answer is not clear.",
                "The answer is 4 or 5.",
                "Answer: 4\nAnswer: 5",
            ],
        },
    ),
)


@pytest.mark.parametrize(("text", "options", "result"), REPLIES, ids=lambda value: str(value)[:50])
def test_reads(text, options, result):
    assert reading(text, options) == result
