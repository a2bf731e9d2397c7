"""What all connectors share: batches, limits, retries, and engines that are down."""

from itertools import pairwise
from math import inf

import pytest

from helpers.cluster import free_ports
from helpers.engines import KINDS, failing
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from helpers.translating import outcomes, translated
from mt_router.runtime.metrics import Metrics

WORDS = [f"word {number}" for number in range(120)]
MANY = [document(word) for word in WORDS]
ALL_WELL = [word.upper() for word in WORDS]


def dead():
    return {"kind": "libretranslate", "url": f"http://127.0.0.1:{free_ports(1)[0]}"}


def first_calls(engine, count, response):
    engine.script = lambda call: response() if len(engine.calls) <= count else None


@pytest.mark.parametrize("kind", KINDS)
def test_requests_keep_within_the_limits(kind, router, new_engine):
    engine, segments = new_engine(delay_s=0.002), [f"{number} " + 'é"' * 1900 for number in range(30)] + WORDS
    results = translated(router, engine.connector(kind, concurrency=3), [document(segments), *MANY])
    assert outcomes(results) == [[one.upper() for one in segments], *ALL_WELL]
    assert engine.most_in_flight <= 3
    assert max(len(call.texts) for call in engine.calls) == (50 if kind in ("deepl", "libretranslate") else 1)
    assert len(engine.texts) == len(segments) + len(MANY)


def test_small_documents_share_requests_but_not_across_languages(router, new_engine):
    engine = new_engine()
    documents = [one | {"target_lang": ["de", "fr"][number % 2]} for number, one in enumerate(MANY)]
    assert outcomes(translated(router, engine.connector(), documents)) == ALL_WELL
    assert len(engine.calls) == 4
    assert {(call.fields["target"], int(text[5:]) % 2) for call in engine.calls for text in call.texts} == {
        ("de", 0),
        ("fr", 1),
    }


def test_a_long_document_lets_a_short_one_pass(router, engine):
    translated(router, engine.connector(concurrency=1), [document([f"line {n}" for n in range(1000)]), document("Hi")])
    assert engine.texts.index("Hi") < 200


def test_the_rate_is_kept(router, engine):
    translated(router, engine.connector("openai", requests_per_s=50), MANY[:21])
    assert engine.calls[-1].at - engine.calls[1].at >= 0.2  # 0.38 s, less what the first may have been late


@pytest.mark.parametrize("status", [429, 503])
def test_no_request_goes_before_retry_after(status, router, engine):
    first_calls(engine, 1, lambda: failing(status, Retry_After="0.4"))
    assert outcomes(translated(router, engine.connector("openai", concurrency=1), MANY[:3])) == ALL_WELL[:3]
    assert engine.calls[1].at - engine.calls[0].at >= 0.4


def test_pauses_grow(router, engine):
    first_calls(engine, 4, lambda: failing(500))
    assert outcomes(translated(router, engine.connector(), MANY[:1])) == ALL_WELL[:1]
    gaps = [after.at - before.at for before, after in pairwise(engine.calls)]
    assert all(gap >= 0.75 * 0.005 * 2**number for number, gap in enumerate(gaps[:4]))


@pytest.mark.parametrize("status", [429, 500, 502])
@pytest.mark.parametrize("count", [1, 4, 5, 6, 7, 15])
@pytest.mark.parametrize("documents", [1, 30])
def test_an_outage_of_any_length_costs_no_document(status, count, documents, router, engine):
    first_calls(engine, count, lambda: failing(status))
    assert outcomes(translated(router, engine.connector(), MANY[:documents], 60)) == ALL_WELL[:documents]


@pytest.mark.parametrize(
    ("status", "error"), [(400, "document_refused"), (403, "document_refused"), (500, "engine_failed")]
)
@pytest.mark.parametrize("documents", [1, 120])
def test_a_bad_document_fails_alone(status, error, documents, router, engine):
    engine.script, metrics = lambda call: failing(status) if WORDS[0] in call.texts else None, Metrics()
    results = translated(router, engine.connector(), MANY[:documents], 0, metrics)
    assert outcomes(results) == [error, *ALL_WELL[1:documents]]
    assert metrics.registry.get_sample_value("mt_router_engine_down", {"engine": "general"}) == 0
    assert metrics.registry.get_sample_value("mt_router_results_total", {"engine": "general", "outcome": error}) == 1


def test_a_page_in_place_of_the_engine_costs_no_document(router, engine):
    first_calls(engine, 12, lambda: failing(200, "<html>Back soon</html>"))
    assert outcomes(translated(router, engine.connector(), MANY, inf)) == ALL_WELL


@pytest.mark.parametrize("outage", [0, 8])
@pytest.mark.parametrize("first", [0, 1])
def test_a_language_that_always_fails_does_not_keep_the_engine_down(first, outage, router, engine):
    engine.script = lambda call: failing(500) if call.fields["target"] == "tlh" or len(engine.calls) <= outage else None
    documents = [MANY[0], MANY[1] | {"target_lang": "tlh"}][:: 1 - 2 * first]
    results = translated(router, engine.connector(concurrency=1, retries=1), documents, inf)
    assert sorted(outcomes(results)) == [ALL_WELL[0], "engine_failed"]


def test_a_request_that_hangs_is_given_up(router, new_engine):
    engine = new_engine(delay_s=lambda call: 60 * (WORDS[0] in call.texts))
    results = translated(router, engine.connector("openai", timeout_s=1, retries=1), MANY[:3], 60)
    assert outcomes(results) == ["engine_failed", *ALL_WELL[1:3]]
    assert "timeout_s = 1" in results[0]["message"]


@pytest.mark.parametrize("status", [400, 429])
def test_batches_shrink_to_what_the_operator_allows(status, router, engine):
    engine.script = lambda call: failing(status) if len(call.texts) > 4 else None
    assert outcomes(translated(router, engine.connector(), [document(WORDS)], 60)) == [ALL_WELL]


@pytest.mark.parametrize("status", [403, 456])
def test_a_wrong_key_or_a_spent_quota_is_not_tried_for_every_document(status, router, engine):
    engine.script = lambda call: failing(status)
    assert len(set(outcomes(translated(router, engine.connector("openai", concurrency=1), MANY, 60)))) == 1
    assert len(engine.calls) <= 3


def test_after_an_outage_only_the_rest_of_a_document_is_sent(router, engine):
    engine.script = lambda call: failing(429) if 1 < len(engine.calls) < 10 else None
    assert outcomes(translated(router, engine.connector("openai", concurrency=1), [document(WORDS[:3])], 60)) == [
        ALL_WELL[:3]
    ]
    assert engine.texts.count(WORDS[0]) == 1


def engines_with(spare, when_stalled="divert", **others):
    manuals = {"domains": "manuals", "connector": dead(), "when_stalled": when_stalled}
    return {"manuals": manuals, **others, "general": {"fallback": True, "connector": spare.connector()}}


def test_documents_wait_for_an_engine_that_is_down_unless_its_owner_diverts_them(router, engine):
    (waited,) = translated(router, engines_with(engine, "wait"), [document()], 0.2)
    assert (waited["error"], waited["engine"], engine.calls) == ("engine_down", "manuals", [])
    (diverted,) = translated(router, engines_with(engine), [document()], 60)
    assert [diverted[name] for name in ("engine", "reason", "preferred_engine")] == ["general", "diverted", "manuals"]
    assert diverted["translation"] == MANUALS.upper()


def test_diversion_reaches_only_eligible_engines(router, engine, new_engine):
    barred = new_engine()
    private = {"domains": "manuals", "fallback": True, "connector": barred.connector()}
    engines = engines_with(engine, private=private | {"tenants": ["acme"]}, french=private | {"target_langs": ["fr"]})
    results = translated(router, engines, [document(tenant="other"), document(pin_engine="manuals")], 0.3)
    assert [(one["engine"], one.get("error")) for one in results] == [("general", None), ("manuals", "engine_down")]
    assert barred.calls == []


def test_two_engines_that_are_down_do_not_pass_a_document_back_and_forth(router, engine):
    engines = engines_with(engine, second={"domains": "manuals", "connector": dead(), "when_stalled": "divert"})
    assert translated(router, engines, [document()], 60)[0]["engine"] == "general"
    engines["general"] |= {"connector": dead(), "when_stalled": "divert"}
    assert outcomes(translated(router, engines, [document()], 0.3)) == ["engine_down"]


def test_an_engine_without_a_connector_is_named(router, engine):
    engines = {"manuals": {"domains": "manuals"}, "general": {"fallback": True, "connector": engine.connector()}}
    (result,) = translated(router, engines, [document()])
    assert (result["error"], engine.calls) == ("no_connector", [])
    assert "[engines.manuals.connector]" in result["message"]


def test_an_engines_only_target_stands_in_for_none(router, engine):
    sent, general = [document("Hi", target_lang=None)], {"fallback": True, "connector": engine.connector()}
    assert outcomes(translated(router, {"general": general}, sent)) == ["language_needed"]
    (result,) = translated(router, {"general": general | {"target_langs": ["fr"]}}, sent)
    assert (result["target_lang"], engine.calls[0].fields["target"]) == ("fr", "fr")


MIXED = f"{MANUALS}\n\n{GOVERNMENT}  {NEWS}"


@pytest.mark.parametrize("content", [MIXED, [MANUALS, GOVERNMENT, NEWS]])
def test_a_split_document_is_joined_for_each_target(content, router, new_engine):
    changes = {"manuals": str.upper, "government": str.lower, "news": str.swapcase}
    engines = {name: {"domains": name, "connector": new_engine(own).connector()} for name, own in changes.items()}
    results = translated(router, engines, [document(content, target_lang=["de", "fr"])], routing={"split": True})
    parts = [MANUALS.upper(), GOVERNMENT.lower(), NEWS.swapcase()]
    assert outcomes(results) == 2 * [parts if isinstance(content, list) else "{}\n\n{}  {}".format(*parts)]
    assert [(one["target_lang"], one["engine"]) for one in results] == [("de", "government"), ("fr", "government")]
    assert [part["engine"] for part in results[0]["parts"]] == list(changes)


def test_a_part_that_fails_fails_its_document(router, engine, new_engine):
    refusing = new_engine()
    refusing.script = lambda call: failing(400)
    engines = {name: {"domains": name, "connector": engine.connector()} for name in ("manuals", "government", "news")}
    engines["news"]["connector"] = refusing.connector()
    (result,) = translated(router, engines, [document(MIXED)], routing={"split": True})
    assert (result["error"], result["engine"], "translation" in result) == ("document_refused", "news", False)


def test_a_document_is_not_split_where_nobody_could_join_it(router, engine):
    engines = {name: {"domains": name, "connector": engine.connector()} for name in ("manuals", "government")}
    engines |= {"news": {"domains": "news"}, "general": {"fallback": True, "connector": engine.connector()}}
    (result,) = translated(router, engines, [document(MIXED)], routing={"split": True})
    assert (result["translation"], "parts" in result) == (MIXED.upper(), False)
