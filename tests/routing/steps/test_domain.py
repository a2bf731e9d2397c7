import pytest

from helpers.routing import GENERAL, SPECIALISTS, assessed, run_step
from mt_router.routing.steps.domain import Domain


def leader(probabilities, engines=SPECIALISTS, is_blend=False, **routing):
    shortlist = run_step(Domain, assessed(probabilities, is_blend=is_blend), engines | GENERAL, routing=routing)
    return shortlist.engines[0], shortlist.reason


@pytest.mark.parametrize(("routing", "needed"), [({}, 0.6), ({"min_confidence": 0.9}, 0.9)])
def test_a_specialist_needs_min_confidence(routing, needed):
    assert leader([needed, 1 - needed, 0], **routing) == ("a", "matched")
    assert leader([needed - 0.001, 1.001 - needed, 0], **routing) == ("general", "ambiguous")


@pytest.mark.parametrize("rule", ["js", "likelihood", "weight"])
def test_the_papers_rules_need_no_confidence(rule):
    shortlist = run_step(Domain, assessed([0, 1, 0]), routing={"rule": rule, "min_confidence": 1})
    assert (shortlist.engines[0], shortlist.reason) == ("b", "matched")
    assert rule in shortlist.explanation().lower()


def test_a_blend_needs_four_fifths_of_its_tokens_in_one_engines_domains():
    assert leader([0.8, 0.2, 0], is_blend=True) == ("a", "matched")
    assert leader([0.79, 0.21, 0], is_blend=True) == ("general", "ambiguous")


def test_a_blend_also_needs_a_higher_min_confidence():
    assert leader([0.85, 0.15, 0], is_blend=True, min_confidence=0.9) == ("general", "ambiguous")


def test_an_engines_probability_is_the_sum_over_its_domains():
    both = {"both": {"domains": ["a", "b"]}}
    assert leader([0.5, 0.25, 0.25], both, min_confidence=0.75) == ("both", "matched")
    assert leader([0.5, 0.24, 0.26], both, min_confidence=0.75) == ("general", "ambiguous")


def test_an_engine_can_win_by_its_sum_without_the_best_domain():
    assert leader([0.36, 0.32, 0.32], {"a": {"domains": "a"}, "rest": {"domains": ["b", "c"]}}) == ("rest", "matched")


def test_of_two_engines_with_enough_the_best_domains_own_leads():
    engines = {"rest": {"domains": ["b", "c"]}, "own": {"domains": ["a", "b"]}}
    assert leader([0.36, 0.32, 0.32], engines) == ("own", "matched")


def test_a_probable_domain_without_an_engine_has_no_specialist():
    assert leader([0, 0.1, 0.9]) == ("general", "no_specialist")


def test_domains_without_an_engine_add_up_too():
    assert leader([0.25, 0.25, 0.5], {"a": {"domains": "a"}}, min_confidence=0.75) == ("general", "no_specialist")
    assert leader([0.26, 0.24, 0.5], {"a": {"domains": "a"}}, min_confidence=0.75) == ("general", "ambiguous")


def test_the_domains_other_specialists_follow_and_then_the_fallbacks():
    engines = GENERAL | {"first": {"domains": "a"}, "wrong": {"domains": "b"}, "second": {"domains": "a"}}
    shortlist = run_step(Domain, assessed([0.9, 0.1, 0]), engines)
    assert shortlist.engines == ["first", "second", "general"]
    assert shortlist.explanation() == "a has probability 0.90, and min_confidence is 0.6"


def test_an_ambiguous_document_has_only_the_fallbacks():
    assert run_step(Domain, assessed([0.5, 0.5, 0])).engines == ["general"]


@pytest.mark.parametrize(("novelty", "why"), [(1.5, "its novelty is 1.50"), (1.0, "only 10 of its 50 words")])
def test_a_novel_document_falls_back_and_the_cause_is_named(novelty, why):
    shortlist = run_step(Domain, assessed(is_novel=True, novelty=novelty, known_words=10))
    assert (shortlist.engines, shortlist.reason) == (["general"], "unknown_domain")
    assert why in shortlist.explanation()


@pytest.mark.parametrize(("familiarity", "engine"), [(0.21, "a"), (0.19, "general")])
def test_a_specialist_must_be_expected_to_gain(familiarity, engine):
    assert run_step(Domain, assessed(familiarity=familiarity)).engines[0] == engine


@pytest.mark.parametrize(("probability", "engines"), [(0.7, ["wide", "general"]), (0.65, ["general"])])
def test_only_a_broad_engine_gets_its_subject_from_other_sources(probability, engines):
    both = SPECIALISTS | GENERAL | {"wide": {"domains": "a", "reach": "broad"}}
    assert run_step(Domain, assessed([probability, 0, 0], is_novel=True), both).engines == engines
