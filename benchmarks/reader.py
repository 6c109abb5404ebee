"""CPU time to read a 2 KB reply, and how it grows up to 1 MB, on ordinary and on awkward text.

Growth is the time for the full size over ten times that for a tenth of it: about 1 when linear, and 10 when
quadratic. The exit code is 1 when a 2 KB reply takes a millisecond, or a growth is over 2.5.

    python benchmarks/reader.py [--size 1000000]
"""

import argparse
import json
import random
import sys
import time

from folkmoot import argument_quality, read_vote

OPTIONS = ["approve", "deny"]
SENTENCES = [
    "The sender weighed parcel {n} at 2.4 kg, so it cannot have left the depot empty.",
    'The customer wrote "order {n} came in a torn box", but sent no photograph.',
    "I checked account {n} against the last three months of claims, and we found nothing odd.",
    "This is the second complaint about route {n}; the first was settled in March.",
    "\n- Policy {n} asks for a receipt, which the ticket does not hold.\n",
    "If carrier {n} confirms the damage, it should be charged for the loss.",
]
AWKWARD = [
    *(
        "a",
        " ",
        "\n",
        "1",
        "1,",
        '"',
        "'a ",
        "\u201c",
        "*",
        "{",
        "[[",
        "> ",
        "A. ",
        "AA ",
        "```x\n",
        "<item>",
    ),
    *('{"a":', '{"vote": "approve"}\n', ', "a": "b"', "<think>", '"</think>', "\\boxed{", "It says:\n"),
    *(
        "I ",
        "I do not ",
        "I approve ",
        "the plan is ",
        "the proposal is wrong ",
        "the answer is A ",
        "Deny. ",
    ),
    *(
        "vote",
        "Vote: ",
        "Vote: I would {n}\n",
        "vote>",
        "confidence: 1 ",
        '"{n}" ',
        "w{n} ",
        "\u0316\u0301",
        "\u5305\u88f9",
    ),
]


def filled(units, size):
    """Numbered, so that no sentence is skipped as a repeat."""
    draw, parts, length = random.Random(0), [], 0
    while length < size:
        parts.append(draw.choice(units).replace("{n}", str(len(parts))))
        length += len(parts[-1])
    return "".join(parts)[:size]


def replies(size):
    body = filled([f"{sentence} " for sentence in SENTENCES], size)
    sound = json.dumps({"reasoning": body, "position": "deny", "confidence": 0.8})
    return {
        "JSON": sound,
        "JSON in prose": f"Here is my vote.\n```json\n{sound}\n```\nRegards",
        "damaged JSON": f'{{"reasoning": "{body}", "position": "deny", "confidence": 0.8}}',
        "labelled": f"{body}\n\n**Verdict:** deny\nConfidence: 80%",
        "prose": f"{body}\n\nSo I cannot approve this refund.",
    }


def seconds(function, *arguments, calls=1, rounds=2):
    def once():
        start = time.process_time()
        for _ in range(calls):
            function(*arguments)
        return (time.process_time() - start) / calls

    return min(once() for _ in range(rounds))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, default=1_000_000)
    size = parser.parse_args().size
    short = False
    print(f"{'2 KB reply':28}{'read_vote':>12}{'quality':>12}")
    for name, text in replies(2_000).items():
        assert read_vote(text, OPTIONS).position == "deny"
        reading = seconds(read_vote, text, OPTIONS, calls=50, rounds=5)
        scoring = seconds(argument_quality, text, text, calls=10)
        short |= reading >= 0.001
        print(f"{name:28}{reading * 1e3:9.3f} ms{scoring * 1e3:9.3f} ms")

    print(f"\n{f'{size:,} characters':28}{'read_vote':>12}{'growth':>8}{'quality':>12}{'growth':>8}")
    small, large = (
        replies(length)
        | {ascii(unit): '{"b": "c" ' * unit.startswith(",") + filled([unit], length) for unit in AWKWARD}
        for length in (size // 10, size)
    )
    for name in large:
        print(f"{name:28}", end="")
        for job in (lambda text: read_vote(text, OPTIONS), lambda text: argument_quality(text, text)):
            full = seconds(job, large[name], rounds=1)
            # Below a millisecond, the ratio would be one of caches and timers.
            growth = full / (10 * max(seconds(job, small[name]), 0.001))
            short |= growth > 2.5
            print(f"{full * 1e3:9.0f} ms{growth:8.1f}", end="")
        print(flush=True)
    sys.exit(short)


if __name__ == "__main__":
    main()
