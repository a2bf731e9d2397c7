"""`mt-router run-engines` behind a worker, on real Kafka."""

import json
import signal
import time
from collections import Counter

import jsonschema
import pytest

from helpers.commands import cli
from helpers.engines import connect, connected_copy, failing, inline_table
from helpers.pipeline import wait_for
from helpers.shared_data import ROOT
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document

NAMES = ("manuals", "government", "news", "general")
RESULT = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/result.schema.json").read_text()))


@pytest.fixture
def connected(new_pipeline, sample, tmp_path):
    def make(kafka="partitions = 1", extra="", **connectors):
        pipeline = new_pipeline(kafka, connected_copy(sample, tmp_path, extra, **connectors))
        return pipeline, pipeline.reader("translations", keep=lambda message: json.loads(message.value()))

    return make


def send(pipeline, text, numbers, **fields):
    for number in numbers:
        pipeline.send(document(text, id=number, **{"target_lang": "de"} | fields), str(number))
    pipeline.flush()


def test_each_document_gets_exactly_one_result_through_kills_and_restarts(connected, new_engine):
    engine, texts = new_engine(delay_s=0.15), [MANUALS + GOVERNMENT + NEWS, NEWS, f"{MANUALS}Refuse this pump."]
    engine.script = lambda call: failing(400) if any("Refuse" in text for text in call.texts) else None
    kafka = "partitions = 3\nsession_timeout_s = 6\ntransaction_timeout_s = 3"
    pipeline, reader = connected(kafka, "[routing]\nsplit = true", **dict.fromkeys(NAMES, engine.connector()))
    pipeline.start()
    runners, sent = [pipeline.run_engines(), pipeline.run_engines("manuals", "news")], 0
    for stop in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        seen = len(reader.poll())
        for _ in range(300):
            send(pipeline, texts[2 if sent % 100 == 2 else sent % 2], [sent], target_lang=["de", "fr"])
            sent += 1
        reader.until(seen + 50)
        assert runners.pop(0).stop(stop) == (0 if stop == signal.SIGTERM else -stop)
        runners.append(pipeline.run_engines())
    reader.until(2 * sent, 150)
    results = reader.drain()
    assert Counter((one["id"], one["target_lang"]) for one in results) == {
        (number, target): 1 for number in range(sent) for target in ("de", "fr")
    }
    for one in results:
        expected = "document_refused" if one["id"] % 100 == 2 else texts[one["id"] % 2].upper()
        assert one.get("error", one.get("translation")) == expected
    for one in results[::50]:
        RESULT.validate(one)
    assert not any("pump" in process.log() for process in pipeline.workers)


def test_an_engine_that_is_slow_or_down_delays_no_other_and_loses_nothing(connected, new_engine):
    slow, down, quick = new_engine(delay_s=300), new_engine(), new_engine()
    down.script = lambda call: failing(456)
    pipeline, reader = connected(
        manuals=slow.connector(timeout_s=400), news=down.connector(), general=quick.connector()
    )
    own = pipeline.reader("government")
    pipeline.start()
    runner = pipeline.run_engines()
    send(pipeline, MANUALS, range(1000))
    send(pipeline, NEWS, range(1000, 1020))
    send(pipeline, GOVERNMENT, [0])
    pipeline.send(
        b'{"id":1e2,"text":"Hi","target_lang":"de","tenant":"t","metadata":[1.10,18446744073709551616]}',
        b"k",
        headers=[("h", b"v")],
    )
    (record,) = pipeline.reader("translations").until(1)
    bundle = runner.events("starting")[0]["bundle"].encode()
    assert record.value() == (
        b'{"id":1e2,"source_lang":null,"target_lang":"de","engine":"general","reason":"too_short","tenant":"t",'
        b'"metadata":[1.10,18446744073709551616],'
        b'"mt_router":{"characters":2,"gain":0.0,"bundle":"%s","over":"general"},"translation":"HI"}' % bundle
    )
    assert (record.key(), record.headers()) == (b"k", [("h", b"v")])
    assert json.loads(own.until(1)[0].value())["engine"] == "government"  # It has no connector, and reads for itself.
    wait_for(lambda: runner.metric("engine_down", engine="news"), "the engine to count as down")
    assert runner.ready().metric("engine_errors_total", engine="news", error="quota_spent") >= 1
    assert runner.metric("engine_characters_total", engine="general") == 2
    assert len(reader.drain()) == 1
    down.script = lambda call: None
    assert [(one["id"], one["translation"]) for one in reader.until(21)[1:]] == [
        (n, NEWS.upper()) for n in range(1000, 1020)
    ]
    assert slow.most_in_flight == 4


def test_documents_divert_from_an_engine_that_is_down_past_one_that_must_wait(connected, engine, new_engine):
    down = new_engine()
    down.script = lambda call: failing(503)
    pipeline, reader = connected(manuals=down.connector(retries=1), general=engine.connector())
    pipeline.edit("[engines.manuals]\n", '[engines.manuals]\nwhen_stalled = "divert"\n')
    pipeline.start()
    pipeline.run_engines("manuals")
    pipeline.run_engines("general")
    send(pipeline, MANUALS, ["pinned"], pin_engine="manuals")
    send(pipeline, MANUALS, range(20))
    diverted = [(one["id"], one["engine"], one["reason"], one["preferred_engine"]) for one in reader.until(20)]
    assert diverted == [(number, "general", "diverted", "manuals") for number in range(20)]
    down.script = lambda call: None
    reader.until(21)
    assert [(one["id"], one["engine"], one["reason"]) for one in reader.drain()[20:]] == [
        ("pinned", "manuals", "pinned")
    ]


def test_a_reload_changes_a_connector_and_adds_another(connected, engine, new_engine):
    wrong = engine.connector() | {"url": f"{engine.url}/nowhere"}
    pipeline, reader = connected(manuals=wrong)
    pipeline.start()
    runner = pipeline.run_engines()
    send(pipeline, MANUALS, [1])
    send(pipeline, NEWS, [2])
    wait_for(lambda: runner.metric("engine_down", engine="manuals"), "the engine to count as down")
    pipeline.edit(inline_table(wrong), inline_table(engine.connector(api_key_env="NO_SUCH_KEY")))
    wait_for(lambda: runner.metric("reloads_total", result="refused"), "the missing key to be noticed")
    pipeline.edit(', api_key_env = "NO_SUCH_KEY"', "")
    assert [one["translation"] for one in reader.until(1)] == [MANUALS.upper()]
    connect(pipeline.config, news=new_engine(str.lower).connector())
    assert reader.until(2)[1]["translation"] == NEWS.lower()
    assert runner.metric("engine_down") == 0


def test_decisions_stay_on_the_topic_when_their_connector_is_taken_away(connected, engine, new_engine):
    engine.script = lambda call: failing(456)
    pipeline, reader = connected(manuals=engine.connector(), news=new_engine().connector())
    pipeline.start()
    runner = pipeline.run_engines()
    send(pipeline, MANUALS, [1])
    wait_for(lambda: runner.metric("engine_down", engine="manuals"), "the engine to count as down")
    pipeline.edit(f"connector = {inline_table(engine.connector())}", "")
    wait_for(lambda: runner.metric("reloads_total", result="applied"), "the reload")
    assert (runner.stop(), reader.drain()) == (0, [])
    assert pipeline.committed(f"{pipeline.prefix}-engine-manuals", pipeline.topic("manuals")).get(0, 0) == 0


def test_only_run_engines_needs_the_result_topic(connected, engine):
    pipeline, reader = connected(manuals=engine.connector())
    pipeline.close_reader(reader)
    pipeline.delete(pipeline.topic("translations"))
    pipeline.start().ready()
    done = cli("run-engines", "-c", pipeline.config, env={"MT_ROUTER_HTTP__PORT": "0"})
    assert done.returncode == 2
    assert f"missing topic(s): {pipeline.topic('translations')}; create them with `mt-router topics`" in done.stderr
    assert cli("topics", "--check", "-c", pipeline.config).returncode == 1
    pipeline.edit(f"connector = {inline_table(engine.connector())}", "")
    assert cli("topics", "--check", "-c", pipeline.config).returncode == 0


def test_a_barred_decision_fails_unless_it_is_recent_and_looser_rules_follow(connected, engine, router):
    rule = '[[rules]]\nwhen.tenant = "acme"\nengines = "general"\n'
    pipeline, reader = connected(extra=rule, manuals=engine.connector())
    for name, age_s in (("old", 3600), ("recent", 0)):
        decision = router.route(document(f"{MANUALS}It is {name}.", id=name, tenant="acme", target_lang="de"))
        timestamp = int(1000 * (time.time() - age_s))
        pipeline.producer.produce(pipeline.topic("manuals"), json.dumps(decision), timestamp=timestamp)
    pipeline.flush()
    pipeline.run_engines()
    reader.until(1)
    assert ([(one["id"], one["error"]) for one in reader.drain()], engine.calls) == ([("old", "no_engine")], [])
    pipeline.edit(rule, "")
    assert reader.until(2)[1]["translation"].endswith("IT IS RECENT.")
