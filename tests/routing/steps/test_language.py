import pytest

from helpers.routing import assessed, run_step
from mt_router.messages.decision import Reason
from mt_router.routing.steps.language import Language


def test_a_document_in_its_declared_language_is_left_alone():
    assert run_step(Language, assessed()) is None


@pytest.mark.parametrize("problem", ["too_short", "undetected_language", "unsupported_language", "wrong_language"])
def test_each_problem_narrows_to_the_fallbacks_under_its_own_reason(problem):
    shortlist = run_step(Language, assessed(language_problem=Reason(problem)))
    assert (shortlist.engines, shortlist.reason, shortlist.is_final) == (["general"], problem, True)
