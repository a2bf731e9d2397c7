import http.client
import json
import logging
import signal
import socket
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest
from libretranslatepy import LibreTranslateAPI

from helpers.commands import cli
from helpers.engines import connected_copy, failing, inline_table
from helpers.pipeline import WorkerProcess, wait_for
from helpers.texts import MANUALS, NEWS, document

SENT = document(target_lang="de")
LIBRE = {"q": "Hi", "source": "en", "target": "de"}


def test_answers_are_the_routers_and_fit_the_description(api, router, engine):
    _, description = api.call("/openapi.json")
    openapi_spec_validator.validate(description)

    def checked(path, body=None):
        status, answer = api.call(path, body)
        (operation,) = description["paths"][path].values()
        schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, schema | {"components": description["components"]})
        return status, answer

    assert checked("/v1/route", SENT) == (200, router.route(SENT))
    assert engine.calls == []
    result = {"id": "d", "source_lang": "en", "target_lang": "de", "engine": "manuals", "reason": "matched"}
    gain = router.route(SENT)["mt_router"]["gains"]["manuals"]
    result["mt_router"] = {"characters": len(MANUALS), "gain": gain, "over": "general", "bundle": router.bundle.hash}
    assert checked("/v1/translate", SENT) == (200, result | {"translation": MANUALS.upper()})
    for path in ("/v1/route", "/v1/translate"):
        for targets in (["de"], ["de", "fr"]):
            assert [one["target_lang"] for one in checked(path, SENT | {"target_lang": targets})[1]] == targets
        for bad, error in ((b"{", "invalid_json"), ({"id": 1}, "invalid_document")):
            status, answer = checked(path, bad)
            assert (status, answer["error"]) == (400, error)
    assert checked("/translate", LIBRE | {"source": "auto"})[0] == checked("/languages")[0] == 200
    engine.script = lambda call: failing(456)
    status, answer = checked("/v1/translate", SENT)
    assert (status, answer["error"], answer["id"]) == (502, "quota_spent", "d")
    assert checked("/translate", LIBRE | {"q": MANUALS}) == (502, {"error": answer["message"]})


def test_a_libretranslate_client_works_unchanged(api):
    client = LibreTranslateAPI(api.url)  # It posts a form, as OmegaT does.
    assert client.translate("Déjà vu & 1+1", "fr", "pb") == "DÉJÀ VU & 1+1"
    listed = {one["code"]: one for one in client.languages()}
    assert {"en", "de", "pt-BR", "zh-Hans", "zh-Hant"} <= set(listed["de"]["targets"]) <= listed.keys()
    assert listed["de"]["name"] == "German"
    with pytest.raises(urllib.error.HTTPError, match="400"):
        client.translate("", "en", "de")


def test_a_batch_as_weblate_sends_it(api):
    sent = {"api_key": None, "q": ["test", "", "Hi <b>%(name)s</b>", MANUALS], "source": "en", "target": "de"}
    assert api.call("/translate", sent) == (
        200,
        {"translatedText": ["TEST", "", "HI <b>%(name)s</b>", MANUALS.upper()]},
    )
    _, answer = api.call("/translate", sent | {"source": "auto", "format": "html"})
    assert [one["confidence"] > 50 for one in answer["detectedLanguage"]] == [False, False, False, True]
    assert answer["detectedLanguage"][3]["language"] == "en"


@pytest.mark.parametrize(
    "body",
    [
        b"q=a&q=b&source=en&target=de",
        b"\xff",
        b"q=caf%E9&source=en&target=de",
        [],
        {},
        LIBRE | {"q": [1]},
        LIBRE | {"q": ["a"] * 1001},
        LIBRE | {"target": "?"},
    ],
)
def test_a_bad_libretranslate_request_is_refused_in_its_words(api, body):
    status, answer = api.call("/translate", body)
    assert (status, list(answer)) == (400, ["error"])


def test_languages_follow_the_engines(api):
    limits = 'source_langs = ["en", "und"]\ntarget_langs = ["pt", "de-CH"]\nconnector ='
    api.config.write_text(api.config.read_text().replace("connector =", limits))
    wait_for(lambda: len(api.call("/languages")[1]) == 4, "the reload")
    targets = {one["code"]: one["targets"] for one in api.call("/languages")[1]}
    assert targets == {"en": ["de-CH", "pt", "pt-BR"], "de-CH": [], "pt": [], "pt-BR": []}


@pytest.fixture
def keyed(new_api, new_engine, monkeypatch, tmp_path):
    monkeypatch.setenv("SHARED_KEY", "shared-secret")
    (tmp_path / "acme.key").write_text("acme-secret\n")
    return new_api(f"""
        [fields]
        customer = "tenant"
        [api.keys]
        acme = {{api_key_file = "../acme.key", tenant = "acme"}}
        shared = {{api_key_env = "SHARED_KEY"}}
        [engines.private]
        topic = "mt.private"
        domains = ["manuals"]
        tenants = ["acme"]
        connector = {inline_table(new_engine(str.lower).connector())}""")


def test_a_key_fixes_the_tenant(keyed):
    for path in ("/v1/route", "/v1/translate"):
        assert [keyed.call(path, SENT, key)[0] for key in (None, "wrong")] == [401, 401]
        for sent in (SENT, SENT | {"tenant": "acme"}):
            _, (answer,) = keyed.call(path, sent | {"target_lang": ["de"]}, "acme-secret")
            assert (answer["engine"], answer["tenant"]) == ("private", "acme")
        assert keyed.call(path, SENT, "shared-secret")[1]["engine"] == "manuals"
        assert keyed.call(path, SENT | {"pin_engine": "private"}, "shared-secret")[1]["error"] == "invalid_pin"
        for key, claim in (("shared", {"tenant": "acme"}), ("shared", {"customer": "acme"}), ("acme", {"tenant": "b"})):
            status, answer = keyed.call(path, SENT | claim, f"{key}-secret")
            assert (status, answer["error"]) == (403, "wrong_tenant")
    assert LibreTranslateAPI(keyed.url, "acme-secret").translate(MANUALS, "en", "de") == MANUALS.lower()
    claim = LIBRE | {"q": MANUALS, "tenant": "acme", "api_key": "shared-secret"}
    assert keyed.call("/translate", claim)[0] == 403
    assert keyed.call("/translate", LIBRE | {"api_key": "wrong"}) == (403, {"error": "Invalid API key"})
    assert [keyed.call(path)[0] for path in ("/languages", "/readyz", "/", "/metrics")] == [200, 200, 200, 401]


def test_a_key_ends_with_its_file_and_the_api_stays_closed(keyed, tmp_path):
    (tmp_path / "acme.key").write_text("")
    wait_for(lambda: keyed.call("/v1/route", SENT, "acme-secret")[0] == 401, "the key to end")
    assert [keyed.call("/v1/route", SENT, key)[0] for key in (" ", "shared-secret")] == [401, 200]
    (tmp_path / "acme.key").write_text("new")
    wait_for(lambda: keyed.call("/v1/route", SENT, "new")[0] == 200, "the new key")


def test_other_machines_need_keys(sample):
    done = cli("api", "-c", sample, "--host", "0.0.0.0")
    assert (done.returncode, "add an [api.keys.NAME]" in done.stderr) == (2, True)


@pytest.mark.parametrize("headers", [{"Origin": "https://a.example"}, {"Origin": "null"}, {"Host": "a.example"}])
def test_without_keys_another_site_cannot_use_a_browser_to_call_it(api, engine, headers):
    assert (api.call("/translate", b"q=Hi&source=en&target=de", **headers)[0], engine.calls) == (403, [])
    assert api.call("/translate", LIBRE, Origin=api.url)[0] == 200


@pytest.mark.parametrize("path", ["/v1/translate", "/translate"])
def test_a_body_past_the_limit_is_refused_without_waiting_for_it(new_api, path):
    api = new_api("[limits]\nmax_bytes = 1000")
    announced, chunked = (http.client.HTTPConnection("127.0.0.1", api.server.port) for _ in range(2))
    announced.request("POST", path, headers={"Content-Length": str(10**12)})
    chunked.request("POST", path, iter([b"q" * 600] * 2), {"Content-Type": "application/x-www-form-urlencoded"})
    assert [one.getresponse().status for one in (announced, chunked)] == [413, 413]
    announced.close()


def test_requests_past_the_limit_are_refused_and_one_that_leaves_frees_its_place(new_api, engine):
    api, engine.delay_s = new_api("[api]\nmax_requests = 1"), 300
    waiting = http.client.HTTPConnection("127.0.0.1", api.server.port)
    waiting.request("POST", "/v1/translate", json.dumps(SENT))
    wait_for(lambda: engine.calls, "the request to reach its engine")
    status, answer = api.call("/v1/route", SENT)
    assert (status, answer["error"], api.call("/healthz")[0]) == (503, "busy", 200)
    waiting.close()
    wait_for(lambda: api.call("/v1/route", SENT)[0] == 200, "a free place")


def test_large_documents_are_limited_by_their_bytes_and_small_ones_pass(api, engine):
    engine.delay_s, large = 300, SENT | {"metadata": "m" * (5 << 20), "target_lang": ["de", "fr"]}
    waiting = http.client.HTTPConnection("127.0.0.1", api.server.port)
    waiting.request("POST", "/v1/translate", json.dumps(large))
    wait_for(lambda: engine.calls, "the request to reach its engine")
    assert [api.call("/v1/route", sent)[0] for sent in (large, SENT)] == [503, 200]
    waiting.close()
    wait_for(lambda: api.call("/v1/route", large)[0] == 200, "room")


def test_a_request_ends_at_its_time_out(new_api, engine):
    api, engine.delay_s = new_api("[api]\ntimeout_s = 0.2"), 300
    assert api.call("/v1/translate", SENT)[0] == 504


def test_no_text_or_key_reaches_the_log_or_the_metrics(api, caplog):
    caplog.set_level(logging.DEBUG)
    with socket.create_connection(("127.0.0.1", api.server.port)) as client:
        client.sendall(b"POST /translate?api_key=secret HTTP/1.1\r\nsecret header\r\n\r\n")
        assert b" 400 " in client.recv(100)
    assert api.call("/secret")[0] == 404
    assert api.call("/v1/translate", document("secret", target_lang="de", tenant="secret"))[0] == 200
    metrics = api.call("/metrics")[1]
    assert 'mt_router_api_request_seconds_count{path="/v1/translate",status="200"} 1.0' in metrics
    assert 'mt_router_documents_total{engine="general",reason="too_short"} 1.0' in metrics
    assert "secret" not in metrics + caplog.text


def test_the_command_reloads_and_finishes_its_requests_when_stopped(sample, tmp_path, engine, new_engine):
    config = connected_copy(sample, tmp_path, "[watch]\ninterval_s = 999\nsettle_s = 0", news=engine.connector())
    process = WorkerProcess(config, action=("api", "--port", "0"))
    try:
        client = LibreTranslateAPI(wait_for(lambda: process.ready().events("ready"), "its address")[0]["url"])
        assert client.translate(NEWS, "en", "de") == NEWS.upper()
        config.write_text(config.read_text().replace(engine.url, (slow := new_engine(str.lower, 1)).url))
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: process.metric("reloads_total", result="applied"), "the reload")
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(client.translate, NEWS, "en", "de")
            wait_for(lambda: slow.calls, "the request to reach its engine")
            assert (process.stop(), answer.result()) == (0, NEWS.lower())
    finally:
        process.process.kill()


def test_rules_hold_on_every_path(new_api, monkeypatch):
    monkeypatch.setenv("ACME_KEY", "open")
    rule = '[[rules]]\nwhen.tenant = "acme"\nengines = "news"\n'
    api = new_api(f'{rule}[api.keys.acme]\napi_key_env = "ACME_KEY"\ntenant = "acme"')
    for path in ("/v1/route", "/v1/translate"):
        assert api.call(path, SENT, "open")[1]["engine"] == "news"
        assert api.call(path, SENT | {"pin_engine": "manuals"}, "open")[1]["error"] == "invalid_pin"
    assert api.call("/translate", LIBRE | {"q": MANUALS, "api_key": "open"})[0] == 200
    assert 'mt_router_results_total{engine="news",outcome="translated"} 2.0' in api.call("/metrics", key="open")[1]


def test_no_way_of_stating_a_tenant_or_metadata_is_passed_over(new_api):
    rules = (f'[[rules]]\nwhen.{key} = "acme"\nengines = "news"\n' for key in ("tenant", "metadata.client"))
    api, form = new_api("".join(rules)), "q=Hi&source=en&target=de&"
    assert api.call("/translate?tenant=acme", LIBRE)[0] == 200
    assert api.call("/translate", LIBRE | {"metadata": {"client": "acme"}})[0] == 200
    assert api.call("/translate", f'{form}metadata={{"client":"acme"}}'.encode())[0] == 200
    assert api.call("/translate", f"{form}metadata[client]=acme".encode())[0] == 400
    assert api.call("/translate", LIBRE | {"tenantId": "acme"})[0] == 400
    assert api.call("/v1/translate?tenant=acme", SENT)[0] == 400
    translated = [line for line in api.call("/metrics")[1].splitlines() if 'outcome="translated"' in line]
    assert [line for line in translated if "_total" in line] == [
        'mt_router_results_total{engine="news",outcome="translated"} 3.0'
    ]
