from helpers.routing import assessed, run_step
from mt_router.routing.steps.novelty import Novelty


def test_a_familiar_document_is_left_alone():
    assert run_step(Novelty, assessed()) is None


def test_a_novel_document_falls_back():
    shortlist = run_step(Novelty, assessed(is_novel=True, novelty=1.5, known_words=20))
    assert (shortlist.engines, shortlist.reason, shortlist.is_narrowed) == (["general"], "unknown_domain", True)
    assert "novelty is 1.50, and 20 of its 50 words" in shortlist.explanation()
