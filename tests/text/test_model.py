import math
import random

import numpy as np
import pytest
from scipy import sparse

from folkmoot import Item
from folkmoot.text import ridge
from folkmoot.text.excerpt import MOST_CHARACTERS, example_of, excerpt_of
from folkmoot.text.fitting import cross_fit, fit
from tests.support.texts import OPTIONS, other, stream, vocabulary, worded


def fitted(pairs):
    return fit([example_of(item, truth) for item, truth in pairs])


def accuracy(model, pairs):
    return sum(max(s := model.scores(item), key=s.get) == truth for item, truth in pairs) / len(pairs)


def test_probabilities_are_calibrated_on_new_items():
    pairs = stream(1600)
    model = fitted(pairs[:600])
    sureness = np.mean([max(model.scores(item).values()) for item, _ in pairs[600:]])
    assert accuracy(model, pairs[600:]) == pytest.approx(sureness, abs=0.04)
    assert sureness > 0.85


@pytest.mark.parametrize("seed", range(10))
def test_text_that_says_nothing_gives_no_model(seed):
    assert fitted(stream(200, seed, lambda chance, truth: worded(chance, truth, telling=0.5))) is None
    assert fitted(stream(200, seed, lambda chance, _: f"case {chance.randrange(9999)}")) is None
    assert fitted(stream(200, seed, lambda *_: "")) is None


def test_a_script_without_spaces_is_read():
    letters = [chr(0x4E00 + n) for n in range(300)]

    def wording(chance, truth):
        return "".join([*chance.choices(letters, k=8), "退款" if truth == "yes" else "拒绝", "。"])

    pairs = stream(200, wording=wording)
    assert accuracy(fitted(pairs[:100]), pairs[100:]) > 0.95


def test_numbers_in_the_data_are_read_and_private_fields_are_not():
    amounts = [math.exp(random.Random(n).uniform(0, 9)) for n in range(400)]
    truths = ["yes" if amount < 100 else "no" for amount in amounts]
    shown = [Item(text="", options=OPTIONS, data={"order": {"amount": amount}}) for amount in amounts]
    pairs = list(zip(shown, truths, strict=True))
    assert accuracy(fitted(pairs[:200]), pairs[200:]) > 0.93
    assert fitted([(item.replace(data={}, private=item.data), truth) for item, truth in pairs]) is None


def test_options_may_differ_from_case_to_case():
    pairs = [(item.replace(options=(*OPTIONS, f"only {item.id}")), truth) for item, truth in stream(300)]
    model = fitted(pairs[:200])
    assert accuracy(model, pairs[200:]) > 0.8
    assert sum(model.scores(pairs[-1][0]).values()) == pytest.approx(1, abs=1e-4)
    assert model.scores(Item(text="new", options=["left", "right"])) is None
    assert fitted([(Item(text="x", options=[f"a{n}", f"b{n}"]), f"a{n}") for n in range(50)]) is None


def test_votes_teach_options_that_no_person_has_chosen_yet():
    options = tuple(f"option {n}" for n in range(30))
    words = dict(zip(options, vocabulary("options", 30), strict=True))
    cases = [(Item(text=words[option], options=options), option) for option in options]
    voted = [example_of(item)._replace(votes=(truth,)) for item, truth in cases * 3]
    model = fit(voted + [example_of(item, truth) for item, truth in cases[:20]])
    assert accuracy(model, cases[20:]) == 1
    assert len(model.scores(cases[0][0])) == 10


def test_a_panel_that_misleads_is_ignored():
    pairs = stream(1000)
    voted = [example_of(item)._replace(votes=(other(truth),)) for item, truth in pairs[:600]]
    assert accuracy(fit(voted + [example_of(*pair) for pair in pairs[600:800]]), pairs[800:]) > 0.8


def test_cross_fitted_scores_do_not_know_their_own_answer():
    pairs = stream(500)
    examples = [example_of(*pair) for pair in pairs]
    flipped = [examples[0]._replace(answer=other(pairs[0][1])), *examples[1:]]
    assert cross_fit(flipped)[0] == pytest.approx(cross_fit(examples)[0], abs=0.02)


@pytest.mark.parametrize("penalty", [0.3, 1.0])
def test_leave_one_out_equals_a_fit_without_that_row(penalty, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTY", penalty)
    rng = np.random.default_rng(0)
    features = (rng.random((450, 90)) < np.linspace(0.005, 0.2, 90)).astype(np.float32) / 3
    targets, weights = rng.random((450, 2), np.float32), rng.uniform(0.3, 2, 450).astype(np.float32)
    solution = ridge.Ridge(sparse.csr_array(features), weights).solve(targets[:400])
    rest = features[1:400].T * weights[1:400]
    direct = np.linalg.solve(rest @ features[1:400] + penalty * np.eye(90), rest @ targets[1:400])
    held_out = solution.without(np.array([0]), targets[:1], weights[:1])
    assert held_out[0] == pytest.approx(features[0] @ direct, abs=1e-3)


def test_huge_items_are_cut():
    data = {"rows": [{"note": "word " * 50, "size": 10**400}] * 1000}
    excerpt = excerpt_of(Item(text="start " + "x" * 1_900_000, data=data))
    assert len(excerpt.text) <= MOST_CHARACTERS
    assert excerpt.text.startswith("start")
    assert len(excerpt.fields) < 400
