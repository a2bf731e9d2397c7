import json
from pathlib import Path

import pytest

from mt_router import Rejection, Router
from mt_router.config.load import parse_settings
from mt_router.config.settings import Engine
from mt_router.engine import Joiner
from mt_router.routing.policy import Policy, Unavailable, Verdict
from mt_router.stream.backlog import still_stalled
from texts import GOVERNMENT, MANUALS, NEWS, document

GENERAL = {"general": {"fallback": True}}


def settings_with(engines, **sections):
    return parse_settings(
        {"engines": {name: {"topic": name, **own} for name, own in engines.items()}, **sections}, Path()
    )


@pytest.fixture
def routed(router):
    def route(engines, sent, **sections):
        decision = Router(settings_with(engines, **sections), router.bundle).route(sent)
        return decision["engine"], decision["reason"]

    return route


def choice(engines, chances, unavailable=frozenset(), **sections):
    policy = Policy(settings_with(engines | GENERAL, **sections), ("a", "b", "c"), "en", "de", None)
    return policy.choose(Verdict(None, chances.index(max(chances)), chances), None, Unavailable(unavailable))


@pytest.mark.parametrize(
    ("target", "engine"),
    [("pt_br", "brazil"), ("PT-PT", "portuguese"), ("pt", "portuguese"), ("zh-hant-TW", "general")],
)
def test_the_closest_engine_for_the_language_pair_wins(routed, target, engine):
    engines = {
        "french": {"domains": "manuals", "source_langs": "fr"},
        "portuguese": {"domains": "manuals", "target_langs": ["pt"]},
        "brazil": {"domains": "manuals", "target_langs": ["pt-BR"]},
        "simplified": {"fallback": True, "target_langs": ["zh-Hans"]},
    }
    assert routed(engines | GENERAL, document(source_lang="EN-us", target_lang=target))[0] == engine


def test_a_language_without_profiles_needs_a_fallback_that_serves_it(routed):
    engines = {"english": {"fallback": True, "source_langs": "en"}, "french": {"fallback": True, "source_langs": "fr"}}
    assert routed(engines, document(source_lang="fr")) == ("french", "unsupported_language")
    with pytest.raises(Rejection, match="serves sw to de"):
        routed(engines, document(source_lang="sw", target_lang="de"))


def test_nothing_gets_round_a_tenant_limit(routed):
    private = {"private": {"domains": "manuals", "fallback": True, "tenants": ["acme"]}}
    drained = {"shared": {"domains": "manuals", "drained": True}}
    assert routed(private | drained | GENERAL, document(tenant="acme")) == ("private", "matched")
    for tenant in (None, "other", "ACME"):
        assert routed(private | drained | GENERAL, document(tenant=tenant)) == ("general", "diverted")
        assert routed(private | drained, document(tenant=tenant)) == ("shared", "matched")
        assert (
            routed(
                private | GENERAL,
                document(tenant=tenant),
                quality={"private": {"manuals": 99}, "general": {"manuals": 1}},
            )[0]
            == "general"
        )
        for sent in (document("Hi", tenant=tenant), document(tenant=tenant, pin_engine="private")):
            with pytest.raises(Rejection):
                routed(private | drained, sent)


def test_a_pin_overrides_scores_but_not_languages(routed):
    engines = {"news": {"domains": "news", "target_langs": "de"}} | GENERAL
    assert routed(engines, document(pin_engine="news", target_lang="de")) == ("news", "pinned")
    with pytest.raises(Rejection, match="does not serve en to fr"):
        routed(engines, document(pin_engine="news", target_lang="fr"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("xkq zzvb wprt qqj mmnbv lkjh", "unknown_domain"),
        ("Schließen Sie das Ventil, bevor Sie die Abdeckung entfernen.", "wrong_language"),
        (NEWS, "no_specialist"),
    ],
)
def test_fallback_reasons(routed, text, reason):
    assert routed({"manuals": {"domains": "manuals"}} | GENERAL, document(text)) == ("general", reason)


@pytest.mark.parametrize("rule", ["likelihood", "js", "weight"])
def test_the_papers_rules_never_doubt(routed, rule):
    engines = {name: {"domains": name} for name in ("manuals", "news", "government")} | GENERAL
    assert routed(engines, document(GOVERNMENT), routing={"rule": rule}) == ("government", "matched")
    assert routed(engines, document("xkq zzvb wprt the"), routing={"rule": rule})[1] == "matched"


def test_doubt_between_domains_of_one_engine_is_no_doubt():
    assert choice({"a": {"domains": "a"}, "b": {"domains": "b"}}, [0.5, 0.45, 0.05])[:2] == ("general", "ambiguous")
    assert choice({"both": {"domains": ["a", "b"]}}, [0.5, 0.45, 0.05])[:2] == ("both", "matched")


def test_a_quality_table_routes_to_the_highest_expectation():
    engines = {"a": {"domains": "a"}, "b": {"domains": "b"}}
    quality = {
        "a": {"a": 22, "b": 10, "c": 10},
        "b": {"a": 19, "b": 30, "c": 21},
        "general": {"a": 20, "b": 20, "c": 20},
    }
    assert choice(engines, [0.99, 0.01, 0], quality=quality)[:2] == ("a", "matched")
    assert choice(engines, [0.7, 0.3, 0], quality=quality)[:2] == ("b", "best_quality")
    assert choice(engines, [0.99, 0.01, 0], {"a"}, quality=quality) == ("general", "diverted", "a")


def test_diversion_takes_the_next_eligible_engine_or_waits():
    engines = {"first": {"domains": "a"}, "second": {"domains": "a"}, "wrong": {"domains": "b"}}
    assert choice(engines, [1, 0, 0], {"first"}) == ("second", "diverted", "first")
    assert choice(engines, [1, 0, 0], {"first", "second"}) == ("general", "diverted", "first")
    assert choice(engines, [1, 0, 0], {"first", "second", "general"}) == ("first", "matched", None)


def test_stalling_has_hysteresis_and_unknown_health_never_stalls():
    engines, stalled, seen = {"e": Engine(topic="t", stall_backlog=100)}, frozenset(), []
    for backlog in (99, 100, 11, 10, 50, 500, None):
        stalled = still_stalled(engines, {} if backlog is None else {"e": backlog}, stalled)
        seen.append(bool(stalled))
    assert seen == [False, True, True, False, False, True, False]


@pytest.fixture
def parts(router):
    splitting = Router(
        router.settings.model_copy(update={"routing": settings_with({}, routing={"split": True}).routing}),
        router.bundle,
    )
    return lambda sent: list(splitting.route_many([sent]))


@pytest.mark.parametrize("field", ["text", "segments"])
def test_parts_rejoin_to_the_exact_source_in_any_order(parts, field):
    source = [MANUALS, "\n" + GOVERNMENT, NEWS] if field == "segments" else f" {MANUALS}\r\n\r\n{GOVERNMENT}{NEWS}😀"
    found, joiner = parts(document(source, id=2**70)), Joiner()
    assert [(one["engine"], one["split_part"]["index"], one["split_part"]["count"]) for one in found] == [
        ("manuals", 0, 3), ("government", 1, 3), ("news", 2, 3),
    ]  # fmt: skip
    assert all(source[one["split_part"]["start"] : one["split_part"]["end"]] == one[field] for one in found)
    joined = [joiner.add(found[index], found[index][field]) for index in (2, 0, 2, 1, 1)]
    assert joined == [None, None, None, (2**70, source), None]


def test_uniform_and_pinned_documents_stay_whole(parts):
    for sent in (document(MANUALS * 2), document(MANUALS + NEWS, pin_engine="general")):
        assert ["split_part" in one for one in parts(sent)] == [False]


def test_a_document_stays_whole_if_its_parts_would_repeat_too_much(parts):
    assert [len(parts(document((MANUALS + NEWS) * 20, metadata="x" * size))) for size in (1000, 1 << 20)] == [40, 1]


def test_the_joiner_names_a_missing_part_and_still_takes_it_late(parts):
    now = [0]
    joiner, (first, second) = Joiner(timeout_s=10, clock=lambda: now[0]), parts(document(MANUALS + NEWS))
    joiner.add(json.loads(json.dumps(first)), "Eins.")
    assert joiner.overdue() == []
    now[0] = 11
    assert [str(late) for late in joiner.overdue() + joiner.overdue()] == [
        "document 'd' lacks part 1 (of 2, counted from 0)"
    ]
    assert joiner.add(second, "Zwei.").translation == "Eins. Zwei. "
