from helpers.routing import GENERAL, SPECIALISTS, assessed, run_step
from mt_router.messages.decision import Reason
from mt_router.routing.step import Shortlist
from mt_router.routing.steps.quality import Quality

TABLE = {"a": {"a": 22, "b": 10}, "b": {"a": 19, "b": 30}, "general": {"a": 20, "b": 20}}
MATCHED = Shortlist(["a", "general"], Reason.MATCHED)
AMBIGUOUS = Shortlist(["general"], Reason.AMBIGUOUS)


def ranked(probabilities, before=MATCHED, quality=TABLE, **options):
    return run_step(Quality, assessed(probabilities), before=before, quality=quality, **options)


def test_the_highest_expectation_leads():
    shortlist = ranked([0.7, 0.3, 0])
    assert (shortlist.engines[:3], shortlist.reason) == (["b", "general", "a"], "best_quality")
    assert shortlist.explanation() == "the quality table expects 22.3 of b, and 18.4 of a"


def test_a_leader_that_is_also_the_best_is_followed_by_the_next_best():
    shortlist = ranked([0.8, 0.2, 0], quality=TABLE | {"a": {"a": 40, "b": 10}})
    assert (shortlist.engines[:3], shortlist.reason) == (["a", "b", "general"], "matched")


def test_a_new_leader_that_serves_the_domain_is_a_match():
    shortlist = ranked([0.45, 0.55, 0], AMBIGUOUS)
    assert (shortlist.engines[0], shortlist.reason) == ("b", "matched")


def test_a_fallback_that_is_also_the_best_gains_no_specialist_to_divert_to():
    assert ranked([0.5, 0.5, 0], AMBIGUOUS, TABLE | {"general": {"a": 40, "b": 40}}) is None


def test_unrated_specialists_and_fallbacks_follow_the_rated_engines():
    engines = SPECIALISTS | GENERAL | {"unrated": {"domains": "a"}}
    shortlist = ranked([1, 0, 0], quality={"a": TABLE["a"], "b": TABLE["b"]}, engines=engines)
    assert list(dict.fromkeys(shortlist.engines)) == ["a", "b", "unrated", "general"]


def test_an_unrated_leader_keeps_its_document():
    assert ranked([1, 0, 0], quality={"b": TABLE["b"]}) is None


def test_a_document_of_an_unrated_domain_is_left_alone():
    assert ranked([0, 0.1, 0.9], Shortlist(["general"], Reason.NO_SPECIALIST)) is None


def test_an_unrated_domain_adds_nothing_to_an_expectation():
    assert ranked([0.4, 0.3, 0.3]).explanation() == "the quality table expects 16.6 of b, and 11.8 of a"


def test_an_empty_shortlist_is_left_alone():
    assert ranked([0.5, 0.5, 0], Shortlist([], Reason.AMBIGUOUS)) is None


def test_the_papers_rules_ignore_the_table():
    assert ranked([0.7, 0.3, 0], routing={"rule": "js"}) is None
