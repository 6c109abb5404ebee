"""Fuzz the reply reader with Atheris (`pip install atheris`). It stops at a crash, a hang or a wrong type.

python benchmarks/fuzz_reader.py -max_total_time=120 -timeout=5
"""

import sys

import atheris

with atheris.instrument_imports(include=["folkmoot.deliberation", "folkmoot.reader"]):
    from folkmoot.deliberation.quality import argument_quality
    from folkmoot.reader import confidence_of, read_vote

OPTION_SETS = [
    ["keep", "refuse"],
    ["A", "B", "C"],
    ["A", "B", "tie"],
    ["-1", "0.5", "4", "5"],
    ["yes", "no", "abstain"],
    ["refund", "refund_partial", "not refund"],
    ["agree", "strongly agree", "?", "-1"],
    None,
]
# Coverage cannot see into a regular expression, so the high bytes stand for what the patterns look for.
PIECES = r"""
    {"vote":~|"keep"|"refuse"|,~"reasoning":~"|"confidence":~|"result":~{|null|true|\ud800|```json|```|<think>|
    </think>|<item>|</item>|<answer>|</answer>|\boxed{|[[|]]|Vote:~|Final~answer:~|##~Verdict|Result:~|It~says:|
    Confidence:~|95%|0.5|/10|~sure|I~|We~|this~|it~|the~proposal~|The~answer~is~|is~|should~be~|would~have~|not~|
    can't~|think~|vote~|for~|against~|approve|rejected|rejecting|support~|strongly~|agree|abstain|keep|refuse|
    Score:~|[RESULT]~|A>B|4/5|~out~of~|~(just~kidding)|denied:~|rate~limit|~without~more~details|-~[x]~|
    refund|_partial|yes|no|Option~B~|correct|wrong|~if~|,~but~|However,~|~or~|~that~|because~|outside~my~field
"""
WORDS = [piece.strip().replace("~", " ") for piece in PIECES.split("|")]
WORDS += ["\u201c", "\u201d", "\u2019", "\u0130", "\ud800", "\u200b", "\uff1a", "\u5305", "\u0663", "\u00b2"]


def check(data):
    options = OPTION_SETS[data[0] % len(OPTION_SETS)] if data else None
    text = "".join(chr(byte) if byte < 128 else WORDS[byte % len(WORDS)] for byte in data[1:])
    vote = read_vote(text, options)
    assert vote is None or options is None or vote.position in (*options, None)
    assert 0.1 <= confidence_of(text) <= 1
    assert 0.05 <= argument_quality(text, text[::2]) <= 1


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
