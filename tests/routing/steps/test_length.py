import pytest

from helpers.routing import assessed, run_step
from mt_router.routing.steps.length import Length


@pytest.mark.parametrize(("routing", "least"), [({}, 3), ({"min_words": 7}, 7)])
def test_a_document_needs_min_words(routing, least):
    assert run_step(Length, assessed(words=least), routing=routing) is None
    shortlist = run_step(Length, assessed(words=least - 1), routing=routing)
    assert (shortlist.engines, shortlist.reason, shortlist.is_final) == (["general"], "too_short", True)
    assert shortlist.explanation() == f"it has {least - 1} word(s), fewer than min_words = {least}"
