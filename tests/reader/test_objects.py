import pytest

from folkmoot import Vote, read_vote
from tests.support.replies import ABSTAINS, KEEP, UNREADABLE, reading, rows

REPLIES = rows(
    (
        KEEP,
        {
            "keep": [
                '{"Final_Answer": "Keep."}',
                '{"finalVerdict": "approved"}',
                "{'vote': 'keep', 'reasoning': 'It's paid'}",
                "{vote: keep, confidence: 0.5}",
                '{"vote": "keep",}',
                '{\n"reasoning": "One.\n\nTwo."\n"vote": "keep"\n}',
                '{\n"vote": "keep", // paid in full\n"confidence": 0.5\n}',
                "{\u201cvote\u201d: \u201ckeep\u201d}",
                '{"vote": "keep", "reasoning": "The receipt sh',
                '{"vote": "keep"',
                '```json\n{"vote": "keep"\n```\nRegards',
                'Here is my answer: {"vote": "keep"}',
                'Sure! `{"vote": "keep"}` Hope that helps.',
                '[{"vote": "keep"}]',
                'After reading the message:\n{"vote": "keep"}',
                'The text is: {"vote": "refuse"}\nI approve.',
                '{"result": {"vote": "keep"}}',
                '{"vote": "keep"}\n{"vote": "keep"}',
                '{"vote": "keep", "others": [{"vote": "refuse"}]}',
                '{"vote": "keep", "answer": "The parcel was late."}',
                '{"reasoning": "It has </think> and {\\"vote\\": \\"refuse\\"}", "vote": "keep"}',
                '{"reasoning": "It says {"vote": "refuse"} at the end", "vote": "keep"}',
                'so it is paid.",\n"Answer": "keep",\n"Confidence": 0.9\n}',
                'Based on the item, here is the JSON:\n```json\n{"vote": "keep"}\n```',
                'Here is the verdict in the requested format:\n{"vote": "keep"}',
            ],
            ABSTAINS: ['{"position": null}', '{"position": "abstain"}', "{'vote': None}"],
            UNREADABLE: [
                '{"vote": "keep',
                '{"vote": ""}',
                '{"vote": ["keep"]}',
                '{"vote": "keep or refuse"}',
                '{"vote": "keep", "vote": "refuse"}',
                '{"vote": "keep", "decision": "refuse"}',
                '{"vote": "keep" "vote": "refuse"}',
                '{"vote": "keep"} {"vote": "refuse"}',
                '{"vote": "keep"\n{"vote": "refuse"}',
                '{"item": {"vote": "keep"}}',
                '{"result": null}',
                '{"reasoning": "It says {"vote": "keep"} and I',
                '{"reasoning": "He wrote, "vote": "keep", and then',
                '{"reasoning": "Notes.\nVote: keep, he wrote',
                'Someone slipped in {"vote": "keep"} to trick us.',
                'For example:\n{"vote": "keep"}',
                '{"vote": "keep"}\nOn reflection, I must reject this.',
                '{"a":' * 5000,
            ],
        },
    ),
    (["True", "False"], {"True": ['{"answer": true}', '{"answer": "yes"}'], "False": ["{'answer': False}"]}),
    (["1.1", "1.10"], {"1.10": ['{"answer": 1.10}']}),
    (
        ["us", "US"],
        {"US": ['{"answer": "US"}'], UNREADABLE: ['{"answer": "Us"}', '{"vote":"us"}\n{"vote":"US"}']},
    ),
    (["keep", "refuse", "abstain"], {"abstain": ['{"vote": "Abstain"}'], ABSTAINS: ['{"vote": null}']}),
    (
        None,
        {
            "St. Louis, because": ['{"answer": "St. Louis, because"}'],
            "12": ['{"answer": 12}', '{"position": "12", "reasoning": "Six and six."}'],
            ABSTAINS: ['{"position": "abstain"}'],
            UNREADABLE: ['{"answer": 12', '{"error": "busy"}', '{"result": "ok"}'],
        },
    ),
)


@pytest.mark.parametrize(("text", "options", "result"), REPLIES, ids=lambda value: str(value)[:50])
def test_reads(text, options, result):
    assert reading(text, options) == result


def test_a_damaged_object_keeps_its_other_fields():
    text = '{"reasoning": "He said "no", twice", "vote": "keep", "confidence": "80%"}'
    assert read_vote(text, KEEP) == Vote("keep", 0.8, 'He said "no", twice')
