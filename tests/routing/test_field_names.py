"""Fields that only look like ours."""

import json

import pytest

from helpers.routing import GENERAL, settings_with, with_settings
from helpers.texts import document
from mt_router import Rejection, RouterError

ENGINES = {
    "german": {"domains": "manuals", "target_langs": "de", "source_langs": "en"},
    "french": {"domains": "manuals", "target_langs": "fr"},
    "own": {"domains": "manuals", "tenants": "acme"},
    **GENERAL,
}


@pytest.mark.parametrize(
    ("name", "value", "ours"),
    [
        *((name, "fr", "target_lang") for name in ("targetLang", "target_language", "Target-Lang", "tgt_lang", "to")),
        ("targets", ["French"], "target_lang"),
        ("langpair", "en|fr", "target_lang"),
        ("targetLocales", ["fr"], "target_lang"),
        *((name, "acme", "tenant") for name in ("Tenant", "tenant_id", "tenantId")),
        *((name, "en-US", "source_lang") for name in ("sourceLanguage", "SRC_LANG", "lang")),
    ],
)
def test_a_look_alike_alone_is_rejected_by_name(router, name, value, ours):
    for fields in ({}, {ours: None}):
        with pytest.raises(Rejection, match=f"{name}: the engines are chosen by {ours}") as raised:
            with_settings(router, ENGINES).route({"id": 1, "text": "secret", name: value, **fields})
        assert raised.value.cause == "misnamed_field"
        assert "secret" not in raised.value.message


@pytest.mark.parametrize(
    "fields",
    [
        {"targetLang": "fr", "target_lang": "de"},
        {"targetLang": None, "Tenant": ""},
        {"target": "web", "to": "help@example.org", "tenancy": "x", "metadata": {"targetLang": "fr"}},
    ],
)
def test_other_fields_pass(router, fields):
    assert fields.items() <= with_settings(router, ENGINES).route(document(**fields)).items()


def test_a_look_alike_passes_if_nothing_is_routed_by_it(router):
    assert router.route(document(targetLang="fr", Tenant="acme"))["engine"] == "manuals"


def test_a_mapped_name_is_routed_by_and_the_decision_has_both(router):
    mapped = with_settings(router, ENGINES, fields={"targetLang": "target_lang", "customer": "tenant", "to": "own"})
    raw = json.dumps(document(targetLang="fr", target_lang=None)).encode()[:-1] + b', "n": 1.10}'
    ((decision,),) = mapped.decide([raw])
    assert decision.engine == "french"
    assert [decision.payload.count(part) for part in (b'"target_lang"', b'"target_lang":"fr"', b"1.10")] == [1, 1, 1]
    assert mapped.route(document(customer="acme", to="fr"))["engine"] == "own"
    assert mapped.route(document(targetLang="fr", target_lang="de"))["engine"] == "german"
    with pytest.raises(Rejection, match="target_lang must be a BCP 47 tag"):
        mapped.route(document(targetLang="French!"))


def test_a_mapping_written_backwards_is_refused():
    with pytest.raises(RouterError, match=r"fields\.tenant: this name is ours"):
        settings_with(GENERAL, fields={"tenant": "own"})
