"""The quality table and the outcomes, as they act within the whole policy."""

import json

import pytest

from helpers.routing import GENERAL, SPECIALISTS, assessed, learnt_levels, policy_of
from mt_router.messages.decision import Reason
from mt_router.routing.step import Unavailable

TABLE = {"a": {"a": 22, "b": 10}, "b": {"a": 19, "b": 30}, "general": {"a": 20, "b": 20}}
GENERALS = GENERAL | {"second": {"fallback": True}}


def field_of(choice):
    """The decision's `mt_router` field."""
    return json.loads(b"{" + choice.gains.json[0][1:] + b"}")["mt_router"]


def choose(assessment, engines=SPECIALISTS | GENERAL, unavailable=(), **options):
    return policy_of(engines, **options).choose_whole(assessment, Unavailable(frozenset(unavailable)))


def ranked(probabilities, quality=TABLE, **options):
    choice = choose(assessed(probabilities), quality=quality, **options)
    return list(dict.fromkeys(choice.trace[-1][1].engines)), choice.reason


def test_the_highest_expectation_leads():
    choice = choose(assessed([0.7, 0.3, 0]), quality=TABLE)
    assert (choice.trace[-1][1].engines, choice.reason) == (["b", "general", "a"], "best_quality")
    assert choice.trace[-1][1].explanation() == "with the evidence, b is expected to gain 2.3, and a -1.6"


def test_a_leader_that_is_also_the_best_is_followed_by_the_next_best():
    assert ranked([0.8, 0.2, 0], TABLE | {"a": {"a": 40, "b": 10}}) == (["a", "b", "general"], "matched")


def test_a_new_leader_that_serves_the_domain_is_a_match():
    assert ranked([0.45, 0.55, 0]) == (["b", "general"], "matched")


def test_a_fallback_that_is_also_the_best_gains_no_specialist_to_divert_to():
    assert ranked([0.5, 0.5, 0], TABLE | {"general": {"a": 40, "b": 40}}) == (["general"], "ambiguous")


def test_unrated_specialists_and_fallbacks_keep_their_places_by_the_prior():
    engines = SPECIALISTS | GENERAL | {"unrated": {"domains": "a"}}
    assert ranked([1, 0, 0], {"a": TABLE["a"], "b": TABLE["b"]}, engines=engines)[0] == ["a", "unrated", "b", "general"]


def test_an_unrated_leader_keeps_its_document():
    assert ranked([1, 0, 0], {"b": TABLE["b"]}) == (["a", "general"], "matched")


def test_a_document_of_an_unrated_domain_is_left_alone():
    assert ranked([0, 0.1, 0.9]) == (["general"], "no_specialist")


def test_the_table_says_nothing_of_foreign_text():
    assert choose(assessed([0, 1, 0], is_novel=True), quality=TABLE).engine == "general"


def test_a_table_of_fractions_counts_as_one_of_points():
    fractions = {engine: {domain: figure / 100 for domain, figure in row.items()} for engine, row in TABLE.items()}
    gains = [field_of(choose(assessed([0.7, 0.3, 0]), quality=table))["gains"] for table in (TABLE, fractions)]
    assert gains[0] == gains[1] == {"a": -1.6, "b": 2.3, "general": 0}


def test_a_broad_engine_that_the_table_finds_worse_gets_no_foreign_text():
    engines, foreign = GENERAL | {"a": {"domains": "a", "reach": "broad"}}, assessed(is_novel=True)
    assert choose(foreign, engines).engine == "a"
    assert choose(foreign, engines, quality={"a": {"a": 18}, "general": {"a": 20}}).engine == "general"


@pytest.mark.parametrize("evidence", [{"quality": TABLE}, {"learnt": learnt_levels(b=9, general=0)}])
def test_the_papers_rules_ignore_the_evidence(evidence):
    assert choose(assessed([0.7, 0.3, 0]), **evidence).engine == "b"
    assert choose(assessed([0.7, 0.3, 0]), routing={"rule": "js"}, **evidence).engine == "a"


def test_the_table_and_the_outcomes_add_up():
    choice = choose(assessed(), quality=TABLE, learnt=learnt_levels(a=-3, general=0))
    assert (choice.engine, choice.reason) == ("general", "best_quality")
    assert field_of(choice) == {
        "gains": {"a": -1, "b": -1, "general": 0},
        "over": "general",
        "basis": ["prior", "quality", "outcomes"],
        "outcomes": {"a": 100, "general": 100},
    }


def test_outcomes_can_send_foreign_text_to_a_narrow_specialist():
    choice = choose(assessed(is_novel=True), learnt=learnt_levels(a=2, general=0))
    assert (choice.engine, choice.reason) == ("a", "best_quality")


@pytest.mark.parametrize(
    ("facts", "engine", "reason"),
    [
        ({"is_novel": True}, "second", "unknown_domain"),
        ({"words": 1}, "second", "too_short"),
        ({"language_problem": Reason.UNSUPPORTED_LANGUAGE}, "second", "best_quality"),
        ({"language_problem": Reason.WRONG_LANGUAGE}, "general", "wrong_language"),
        ({"pin": "general"}, "general", "pinned"),
    ],
)
def test_outcomes_choose_among_the_fallbacks(facts, engine, reason):
    choice = choose(assessed([0, 0, 0], **facts), GENERALS, learnt=learnt_levels(general=0, second=1))
    assert (choice.engine, choice.reason) == (engine, reason)


def test_no_evidence_sends_a_text_that_is_too_short_to_a_specialist():
    assert choose(assessed(words=1), learnt=learnt_levels(a=9, general=0)).engine == "general"


def test_a_first_fallback_that_was_never_compared_keeps_its_documents():
    engines, learnt = GENERALS | {"own": {"fallback": True, "tenants": "acme"}}, learnt_levels(general=0, second=3)
    assert choose(assessed(), engines, learnt=learnt).engine == "second"
    choice = choose(assessed(), engines, learnt=learnt, tenant="acme")
    assert (choice.engine, field_of(choice)["gains"]) == ("own", {"own": 0, "general": -3, "second": 0})


def test_an_engine_that_is_not_eligible_is_neither_chosen_nor_named():
    engines = GENERAL | {"private": {"tenants": "acme"}}
    choice = choose(assessed(), engines, learnt=learnt_levels(general=0, private=9))
    assert (choice.engine, "private" in str(field_of(choice))) == ("general", False)


def test_a_document_is_never_diverted_to_an_engine_that_is_expected_to_lose():
    learnt = learnt_levels(a=0, b=1, general=0)
    assert choose(assessed(), unavailable=["a"], learnt=learnt).engine == "general"
    assert choose(assessed(), unavailable=["a", "general"], learnt=learnt).engine == "a"
