from helpers.routing import settings_with
from mt_router.routing.eligibility import eligible_engines


def eligible(engines, source="en-GB", target="pt-BR", tenant="acme"):
    return eligible_engines(settings_with(engines).engines, source, target, tenant)


def test_the_most_specific_engine_comes_first():
    least_first = {
        "open": {},
        "source": {"source_langs": "en"},
        "closer-source": {"source_langs": ["en", "en-GB"]},
        "target": {"target_langs": "pt"},
        "closer-target": {"target_langs": "pt-BR"},
        "tenant": {"tenants": "acme"},
    }
    assert eligible(least_first) == list(reversed(least_first))


def test_equals_keep_the_order_of_the_file():
    assert eligible({"z": {}, "a": {}}) == ["z", "a"]


def test_any_one_mismatch_bars_an_engine():
    assert eligible({"a": {"source_langs": "fr"}, "b": {"target_langs": "pt-PT"}, "c": {"tenants": "other"}}) == []


def test_an_unknown_source_suits_only_open_engines():
    assert eligible({"english": {"source_langs": "en"}, "open": {}}, source=None) == ["open"]


def test_an_unstated_target_suits_every_engine():
    assert eligible({"open": {}, "french": {"target_langs": "fr"}}, target=None) == ["open", "french"]


def test_each_spelling_reaches_the_engine_for_its_script():
    engines = {"any": {"target_langs": "zh"}, "traditional": {"target_langs": "zh-TW"}, "norsk": {"target_langs": "no"}}
    assert [eligible(engines, target=tag) for tag in ("zh-Hant", "zh-HK")] == [["traditional", "any"]] * 2
    assert [eligible(engines, target=tag) for tag in ("zh-CN", "zho", "nb-NO")] == [["any"], ["any"], ["norsk"]]
