"""How the steps combine. Each step's own tests are in steps/."""

import pkgutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.routing import DOMAINS, GENERAL, SPECIALISTS, assessed, policy_of
from mt_router import Rejection
from mt_router.messages.decision import Reason
from mt_router.routing import steps
from mt_router.routing.policy import STEPS
from mt_router.routing.step import Shortlist, Step, Unavailable
from mt_router.routing.steps.availability import Availability
from mt_router.routing.steps.pin import Pin

ALL_AVAILABLE = Unavailable()
NAMES = ("e0", "e1", "e2", "e3")
ENGINE = st.fixed_dictionaries(
    {
        "domains": st.lists(st.sampled_from(DOMAINS), max_size=2),
        "fallback": st.booleans(),
        "drained": st.booleans(),
        "target_langs": st.sampled_from([None, ["de"], ["fr"]]),
        "tenants": st.sampled_from([None, None, ["acme"]]),
    }
)
SOME_NAMES = st.frozensets(st.sampled_from(NAMES))


def chosen(policy, assessment):
    choice = policy.choose_whole(assessment, ALL_AVAILABLE)
    return choice.engine, choice.reason


def proposing(engines, is_final=False, always_runs=False):
    """A step that always returns this shortlist."""

    def apply(*_):
        return Shortlist(engines, Reason.MATCHED, is_final=is_final)

    return type("Proposing", (Step,), {"apply": apply, "always_runs": always_runs})


def test_every_file_in_steps_is_in_the_list():
    files = [f"{steps.__name__}.{module.name}" for module in pkgutil.iter_modules(steps.__path__)]
    assert sorted(step.__module__ for step in STEPS) == sorted(files)


def test_a_pin_is_seen_first_and_availability_last():
    assert (STEPS[0], STEPS[-1]) == (Pin, Availability)


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"pin": "b", "language_problem": Reason.WRONG_LANGUAGE, "words": 1, "is_novel": True}, "pinned"),
        ({"language_problem": Reason.WRONG_LANGUAGE, "words": 1, "is_novel": True}, "wrong_language"),
        ({"words": 1, "is_novel": True}, "too_short"),
        ({"is_novel": True}, "unknown_domain"),
        ({}, "best_quality"),
    ],
)
def test_the_first_step_to_narrow_gives_the_reason(facts, reason):
    policy = policy_of(quality={"a": {"a": 1}, "b": {"a": 2}, "general": {"a": 1}})
    assert chosen(policy, assessed(**facts))[1] == reason


def outcome(engines, probabilities, diverted=(), **sections):
    policy = policy_of(engines | GENERAL, **sections)
    choice = policy.choose_whole(assessed(probabilities), Unavailable(frozenset(diverted)))
    return choice.engine, choice.reason, choice.preferred


def test_two_likely_domains_are_ambiguous_unless_one_engine_has_both():
    assert outcome(SPECIALISTS, [0.5, 0.45, 0.05]) == ("general", "ambiguous", None)
    assert outcome({"both": {"domains": ["a", "b"]}}, [0.5, 0.45, 0.05]) == ("both", "matched", None)


def test_a_quality_table_routes_and_diverts_to_the_highest_expectation():
    quality = {
        "a": {"a": 22, "b": 10, "c": 10},
        "b": {"a": 19, "b": 30, "c": 21},
        "general": {"a": 20, "b": 20, "c": 20},
    }
    assert outcome(SPECIALISTS, [0.99, 0.01, 0], quality=quality) == ("a", "matched", None)
    assert outcome(SPECIALISTS, [0.7, 0.3, 0], quality=quality) == ("b", "best_quality", None)
    assert outcome(SPECIALISTS, [0.99, 0.01, 0], {"a"}, quality=quality) == ("general", "diverted", "a")


def test_diversion_takes_the_next_eligible_engine_or_waits():
    engines = {"first": {"domains": "a"}, "second": {"domains": "a"}, "wrong": {"domains": "b"}}
    assert outcome(engines, [1, 0, 0], {"first"}) == ("second", "diverted", "first")
    assert outcome(engines, [1, 0, 0], {"first", "second"}) == ("general", "diverted", "first")
    assert outcome(engines, [1, 0, 0], {"first", "second", "general"}) == ("first", "matched", None)


def test_the_first_fallback_in_the_file_leads():
    policy = policy_of({"one": {"fallback": True}, "two": {"fallback": True}})
    assert [chosen(policy, assessed(words=words))[0] for words in (1, 50)] == ["one", "one"]


def test_a_fallback_is_diverted_to_another_fallback():
    policy = policy_of({"one": {"fallback": True, "drained": True}} | SPECIALISTS | GENERAL)
    assert chosen(policy, assessed(words=1)) == ("general", "diverted")


def test_a_pinned_document_waits_for_its_drained_engine():
    assert chosen(policy_of({"a": {"drained": True}} | GENERAL), assessed(pin="a")) == ("a", "pinned")


def test_a_document_that_needs_a_missing_fallback_is_rejected_with_the_reason():
    rejection = policy_of(SPECIALISTS).choose(assessed(is_novel=True), ALL_AVAILABLE)
    assert rejection.cause == "no_engine"
    assert rejection.message.endswith("serves en to de for this tenant, and the document needs one (unknown_domain)")


def test_the_trace_has_each_step_that_acted():
    policy = policy_of({"a": {"domains": "a", "drained": True}} | GENERAL)
    trace = policy.choose_whole(assessed(), ALL_AVAILABLE).trace
    assert [(type(step).__name__, shortlist.engines) for step, shortlist in trace] == [
        ("Domain", ["a", "general"]),
        ("Availability", ["general"]),
    ]


def test_a_later_step_may_replace_a_ranking():
    assert chosen(policy_of(steps=[proposing(["a"]), proposing(["b"])]), assessed())[0] == "b"


def test_after_narrowing_only_steps_that_always_run_follow():
    narrowing = proposing(["a", "b"], is_final=True)
    assert chosen(policy_of(steps=[narrowing, proposing(["b"])]), assessed())[0] == "a"
    assert chosen(policy_of(steps=[narrowing, proposing(["b"], always_runs=True)]), assessed())[0] == "b"


def test_no_step_can_bring_back_an_engine_that_was_narrowed_away():
    careless = proposing(["general", "a"], always_runs=True)
    assert chosen(policy_of(steps=[proposing(["a"], is_final=True), careless, careless]), assessed())[0] == "a"


def test_no_step_can_bring_in_an_engine_that_is_not_eligible():
    policy = policy_of({"private": {"tenants": "acme"}} | GENERAL, [proposing(["private", "general"])])
    assert chosen(policy, assessed())[0] == "general"


def engines_for_parts(policy, *parts):
    choices = policy.choose(replace(assessed([0, 1, 0]), parts=parts), ALL_AVAILABLE)
    return [choice.engine for choice in choices]


def test_parts_for_different_engines_replace_the_whole():
    assert engines_for_parts(policy_of(), assessed(), assessed(words=1), assessed()) == ["a", "general", "a"]


def test_parts_for_one_engine_leave_the_document_whole():
    assert engines_for_parts(policy_of(), assessed(), assessed()) == ["b"]


def test_a_part_without_an_engine_leaves_the_document_whole():
    assert engines_for_parts(policy_of(SPECIALISTS), assessed(), assessed([0, 1, 0]), assessed(words=1)) == ["b"]


@given(
    st.fixed_dictionaries(dict.fromkeys(NAMES, ENGINE)),
    st.dictionaries(st.sampled_from(NAMES), st.fixed_dictionaries(dict.fromkeys(DOMAINS, st.integers(0, 9)))),
    st.sampled_from([[1, 0, 0], [0.3, 0.7, 0], [0.3, 0.3, 0.4]]),
    st.fixed_dictionaries({"pin": st.none() | st.sampled_from(NAMES), "is_novel": st.booleans()}),
    st.builds(Unavailable, SOME_NAMES, SOME_NAMES),
)
def test_any_choice_is_eligible_and_explained(engines, quality, probabilities, facts, unavailable):
    choice = policy_of(engines, quality=quality).choose_whole(assessed(probabilities, **facts), unavailable)
    if isinstance(choice, Rejection):
        assert choice.cause in ("no_engine", "invalid_pin")
        return
    engine = engines[choice.engine]
    assert engine["target_langs"] != ["fr"]
    assert engine["tenants"] is None
    assert choice.engine == facts["pin"] or engine["fallback"] or not facts["is_novel"]
    assert (choice.reason == "diverted") == (choice.preferred not in (None, choice.engine))
    assert all(shortlist.explanation() for _, shortlist in choice.trace)
