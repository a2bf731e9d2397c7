import pytest

from helpers.routing import assessed, run_step
from mt_router.routing.steps.novelty import Novelty


def test_a_familiar_document_is_left_alone():
    assert run_step(Novelty, assessed()) is None


@pytest.mark.parametrize(("novelty", "why"), [(1.5, "its novelty is 1.50"), (1.0, "only 10 of its 50 words")])
def test_a_novel_document_falls_back_and_the_cause_is_named(novelty, why):
    shortlist = run_step(Novelty, assessed(is_novel=True, novelty=novelty, known_words=10))
    assert (shortlist.engines, shortlist.reason, shortlist.is_final) == (["general"], "unknown_domain", True)
    assert why in shortlist.explanation()
