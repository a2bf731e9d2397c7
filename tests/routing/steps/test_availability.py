import pytest

from helpers.routing import GENERAL, assessed, run_step
from mt_router.messages.decision import Reason
from mt_router.routing.step import Shortlist, Unavailable
from mt_router.routing.steps.availability import Availability

BEFORE = Shortlist(["first", "second", "general"], Reason.MATCHED)


def after(diverted=(), closed=(), drained=()):
    engines = {name: {"domains": "a", "drained": name in drained} for name in ("first", "second")} | GENERAL
    return run_step(Availability, assessed(), engines, BEFORE, Unavailable(frozenset(diverted), frozenset(closed)))


def test_trouble_behind_the_leader_changes_nothing():
    assert after(diverted=["second"], drained=["second"]) is None


def test_a_closed_topic_alone_does_not_divert():
    assert after(closed=["first"]) is None


@pytest.mark.parametrize(("trouble", "word"), [("diverted", "unavailable"), ("drained", "drained")])
def test_a_leader_in_trouble_gives_way_to_the_next(trouble, word):
    shortlist = after(**{trouble: ["first"]})
    assert (shortlist.engines[0], shortlist.reason, shortlist.preferred) == ("second", "diverted", "first")
    assert shortlist.explanation() == f"first is {word}"


@pytest.mark.parametrize("trouble", ["diverted", "closed", "drained"])
def test_nothing_is_diverted_to_an_engine_in_trouble(trouble):
    troubles = {"diverted": ["first"], "closed": [], "drained": []}
    troubles[trouble].append("second")
    assert after(**troubles).engines == ["general"]


def test_with_nowhere_to_go_the_document_waits():
    shortlist = after(diverted=["first", "second"], closed=["general"])
    assert (shortlist.engines[0], shortlist.reason, shortlist.preferred) == ("first", "matched", None)
