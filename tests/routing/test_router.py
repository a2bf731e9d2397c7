import json
import weakref
from itertools import repeat

import pytest

from helpers.routing import GENERAL, with_settings
from helpers.texts import GOVERNMENT, NEWS, document
from mt_router import Rejection, Router, RouterError
from mt_router.messages.document import Document

PRIVATE = {"private": {"domains": "manuals", "fallback": True, "tenants": ["acme"]}}
DRAINED = {"shared": {"domains": "manuals", "drained": True}}
OTHER_TENANTS = pytest.mark.parametrize("tenant", [None, "other", "ACME"])


@pytest.fixture
def routed(router):
    def route(engines, sent, **sections):
        decision = with_settings(router, engines, **sections).route(sent)
        return decision["engine"], decision["reason"]

    return route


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


def test_a_tenant_reaches_its_own_engine(routed):
    assert routed(PRIVATE | DRAINED | GENERAL, document(tenant="acme")) == ("private", "matched")


@OTHER_TENANTS
def test_no_diversion_gets_round_a_tenant_limit(routed, tenant):
    assert routed(PRIVATE | DRAINED | GENERAL, document(tenant=tenant)) == ("general", "diverted")
    assert routed(PRIVATE | DRAINED, document(tenant=tenant)) == ("shared", "matched")


@OTHER_TENANTS
def test_no_quality_table_gets_round_a_tenant_limit(routed, tenant):
    quality = {"private": {"manuals": 99}, "general": {"manuals": 1}}
    assert routed(PRIVATE | GENERAL, document(tenant=tenant), quality=quality)[0] == "general"


@OTHER_TENANTS
@pytest.mark.parametrize(
    ("fields", "cause"), [({"text": "Hi"}, "no_engine"), ({"pin_engine": "private"}, "invalid_pin")]
)
def test_no_fallback_or_pin_gets_round_a_tenant_limit(routed, tenant, fields, cause):
    with pytest.raises(Rejection, match=cause):
        routed(PRIVATE | DRAINED, document(tenant=tenant, **fields))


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
def test_the_papers_rules_always_name_a_domain(routed, rule):
    engines = {name: {"domains": name} for name in ("manuals", "news", "government")} | GENERAL
    assert routed(engines, document(GOVERNMENT), routing={"rule": rule}) == ("government", "matched")
    assert routed(engines, document("xkq zzvb wprt the"), routing={"rule": rule})[1] == "matched"


def test_an_engine_for_a_domain_that_the_bundle_lacks_is_refused(router):
    with pytest.raises(RouterError, match=r"engines\.law\.domains: the bundle has no 'law'"):
        with_settings(router, {"law": {"domains": "law"}})


def test_lines_are_counted_across_chunks(router):
    answers = router.route_many([document(metadata="x" * 100_000)] * 7 + [{}])
    assert [one.get("line") for one in answers] == [None] * 7 + [8]


@pytest.mark.parametrize("record", [b"", json.dumps(document()).encode()])
def test_an_endless_input_is_answered_as_it_comes(router, record):
    assert next(router.decide(repeat(record)))


def test_a_router_that_is_dropped_frees_its_bundle_at_once(sample):
    router = Router.from_config(sample)
    router.route(document())
    bundle = weakref.ref(router.bundle)
    del router
    assert bundle() is None


def test_a_rejection_names_languages_that_are_not_known(routed):
    with pytest.raises(Rejection, match="serves an unknown language to any language"):
        routed({"manuals": {"domains": "manuals"}}, document("Hi", source_lang=None))


def test_tenants_without_an_engine_of_their_own_share_one_policy(router):
    assert router.policy_for(Document(b"", "", tenant="one")) is router.policy_for(Document(b"", "", tenant="two"))


def test_a_large_document_is_answered_before_the_next_is_read(router):
    documents = iter([document(metadata="x" * 1_300_000), document()])
    assert next(router.route_many(documents))["engine"] == "manuals"
    assert list(documents) == [document()]


def test_language_tags_that_come_to_the_same_engines_share_a_batchs_gains(router):
    records = [json.dumps(document(target_lang=tag)).encode() for tag in ("de", "fr", "pt-BR")]
    assert len({id(choices[0].gains) for choices in router.choose_records(records)}) == 1
