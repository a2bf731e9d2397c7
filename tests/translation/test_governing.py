"""Rules, prices and canaries on the way to a real connector."""

import asyncio
import json

import pytest

from helpers.commands import cli_here
from helpers.engines import connected_copy, failing
from helpers.routing import with_settings
from helpers.texts import MANUALS, document
from helpers.translating import outcomes, translated
from mt_router.runtime.metrics import Metrics
from mt_router.translation.translator import Translator


@pytest.fixture
def vendor(new_engine):
    return new_engine(str.lower)


@pytest.fixture
def engines(engine, vendor):
    own = {"fallback": True, "connector": engine.connector(retries=0), "when_stalled": "divert"}
    return {"own": own, "vendor": {"fallback": True, "connector": vendor.connector()}}


RULES = [{"when": {"tenant": "acme"}, "engines": "own"}]


def test_an_engine_that_is_down_diverts_only_what_may_leave_it(router, engines, engine, vendor):
    engine.script = lambda call: failing(456)
    sent = [document("Secret words.", tenant="acme"), document("Open words.")]
    assert outcomes(translated(router, engines, sent, rules=RULES)) == ["quota_spent", "open words."]
    assert vendor.texts == ["Open words."]


@pytest.mark.parametrize(
    ("name", "error"), [("tenant", "no_engine"), ("customer", "no_engine"), ("tenantId", "misnamed_field")]
)
def test_a_decision_from_before_a_rule_does_not_reach_the_engine_that_it_bars(router, engines, vendor, name, error):
    record = json.dumps(document(target_lang="de", pin_engine="vendor") | {name: "acme"}).encode()
    (answer,) = with_settings(router, engines).decide([record])

    async def run():
        translator = Translator(
            with_settings(router, engines, rules=RULES, fields={"customer": "tenant"}), Metrics(), 1
        )
        try:
            return await translator.results(record, answer)
        finally:
            await translator.close()

    (result,) = asyncio.run(run())
    assert (result["error"], vendor.calls) == (error, [])
    assert ("rule 1 of [[rules]]" in result["message"]) == (error == "no_engine")


def test_a_result_is_marked_as_a_canarys_and_its_spend_is_counted(router, engines, vendor):
    engines["own"]["canary"], engines["vendor"]["price"] = {"engine": "vendor", "share": 1}, 20
    (result,) = translated(router, engines, [document()], metrics=(metrics := Metrics()))
    assert (result["engine"], result["mt_router"]["canary_for"]) == ("vendor", "own")
    assert result["mt_router"]["characters"] == len(MANUALS)
    spend = metrics.registry.get_sample_value("mt_router_engine_spend_total", {"engine": "vendor"})
    assert spend == pytest.approx(20e-6 * sum(map(len, vendor.texts)))


def test_a_file_is_confined_by_the_tenant_on_the_command_line(sample, tmp_path, engine, vendor):
    rule = '[[rules]]\nwhen.tenant = "acme"\nengines = ["news", "general"]'
    config = connected_copy(
        sample, tmp_path, rule, manuals=vendor.connector(), news=engine.connector(), general=engine.connector()
    )
    (file := tmp_path / "guide.txt").write_text(MANUALS)
    assert cli_here("translate", "-c", config, file, "--to", "de", "--tenant", "acme").returncode == 0
    assert cli_here("trial", "-c", config, file, "--from", "en", "--to", "fr", "--tenant", "acme").returncode == 0
    for name, text in {
        "rows.csv": "en,fr,Tenant\nShut it.,Fermez.,acme",
        "rows.jsonl": '{"en": "Shut it.", "fr": "Fermez.", "tenant": "acme"}',
    }.items():
        (tmp_path / name).write_text(text)
        assert "which only documents can state" in cli_here("trial", "-c", config, tmp_path / name).stderr
    assert (len(engine.texts), vendor.calls) == (6, [])
