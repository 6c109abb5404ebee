"""A certificate verifies against an export, and stops verifying if either is bent."""

import pytest

from folkmoot import InputError, Task, Unanimous
from folkmoot.council.recorder import event
from folkmoot.events import Draw, apply
from folkmoot.proof.page import certificate_html, read_certificate
from folkmoot.store import audit
from tests.support.councils import item
from tests.support.samples import answer_all, decided_alone


@pytest.fixture
async def council():
    async with decided_alone(60) as council:
        yield council


@pytest.fixture
def problems(council, tmp_path):
    def check(certificate):
        path = tmp_path / "log.jsonl"
        path.write_bytes(b"".join(audit.export(council.store.database)))
        return " ".join(audit.verify_export(path, certificate=certificate).problems)

    return check


async def test_it_lists_the_other_samples_and_holds_as_the_log_grows(council, problems):
    unlucky = await council.draw_sample(10, max_error=0.2)
    await answer_all(council, unlucky.case_ids, "no")
    drawn = await council.draw_sample(30, max_error=0.5)
    await answer_all(council, drawn.case_ids)
    made = await council.certificate(drawn.id)
    assert [(one.id, one.status) for one in (made.sample, *made.others)] == [
        (drawn.id, "kept"),
        (unlucky.id, "exceeded"),
    ]
    await council.erase(drawn.case_ids[0])
    await council.draw_sample(5)
    assert problems(made) == ""
    assert unlucky.id in problems(made.replace(others=()))
    assert "head is not in this log" in problems(made.replace(head="0" * 64))
    for name, value in {"high": 0.001, "wrong": 7, "budget": 0.01, "population": 6000, "task": "x"}.items():
        assert f"gives {name} as" in problems(made.replace(sample=made.sample.replace(**{name: value})))


@pytest.mark.parametrize(("population", "said"), [(60, "seed does not draw"), (5, "all 60 of")])
async def test_chosen_cases_do_not_pass_for_a_draw(council, problems, population, said):
    last = await council.last_seq()
    draw = Draw(id="s-1", size=5, population=population, as_of=last, seed="any", confidence=0.9)
    for id in "01234":
        step = event("sampled", id, draw=draw, recheck="sample")
        await council.store.append(step, apply(await council.get(id), step))
    assert said in problems(await council.certificate("s-1"))


async def test_the_cases_that_an_interrupted_draw_did_not_reach_count_against_it(council, problems):
    append, written = council.store.append, []

    def failing(step, case, **options):
        written.append(step)
        if len(written) > 4:
            raise OSError("The disk is full.")
        return append(step, case, **options)

    council.store.append = failing
    with pytest.raises(OSError, match="disk"):
        await council.draw_sample(10)
    await council.drain()
    council.store.append = append
    [drawn] = await council.samples()
    await answer_all(council, drawn.case_ids)
    made = await council.certificate(drawn.id)
    assert (made.sample.right, made.sample.unconfirmed, problems(made)) == (4, 6, "")


async def test_the_page_keeps_names_as_text_and_shows_an_edit():
    name = "</script><b>"
    async with decided_alone(0, policy=Unanimous(), tasks=[Task(name, options=["yes", "no"])]) as council:
        await council.decide(item("secret-id", task=name))
        made = await council.certificate((await council.draw_sample(1, task=name, max_error=0.05)).id)
    page = certificate_html(made)
    assert "<b>" not in page
    assert "secret-id" not in page
    assert (
        read_certificate(page.replace("\n", "\r\n"))
        == read_certificate(made.model_dump_json())
        == (made, True)
    )
    assert read_certificate(page.replace("is unproven", "was kept")) == (made, False)
    with pytest.raises(InputError, match="not a certificate"):
        read_certificate("<html></html>")
