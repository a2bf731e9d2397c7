"""Reloads, stalled engines and dead letters, on real Kafka."""

import json
import subprocess
import sys

from helpers.commands import cli
from helpers.pipeline import wait_for
from helpers.shared_data import ROOT
from helpers.texts import MANUALS, document
from mt_router import build, load_settings
from mt_router.engine import EngineClient


def routed(pipeline, reader, sent=None):
    count = len(reader.poll())
    pipeline.send(sent or document())
    return json.loads(reader.until(count + 1)[-1].value())


def test_bundles_and_settings_change_without_a_restart(new_pipeline, own_sample):
    pipeline = new_pipeline(project=own_sample)
    worker, reader = pipeline.start().ready(), pipeline.reader()
    old = routed(pipeline, reader)["bundle"]
    with open(own_sample.with_name("news.train.en"), "a") as corpus:
        corpus.write("One more line of news arrived on Monday.\n")
    new = build(load_settings(own_sample)).hash
    wait_for(lambda: worker.metric("bundle_info", bundle=new), "the new bundle")
    assert routed(pipeline, reader)["bundle"] == new != old

    refused = worker.metric("reloads_total", result="refused")
    (own_sample.parent / "bundle/en/models.probabilities.npy").write_bytes(b"overwritten in place")
    wait_for(lambda: worker.metric("reloads_total", result="refused") > refused, "the refusal")
    assert "models.probabilities.npy" in worker.events("reload_refused")[-1]["cause"]
    assert routed(pipeline, reader)["engine"] == "manuals"

    cli("rollback", "-c", pipeline.config)
    wait_for(lambda: worker.metric("bundle_info", bundle=old), "the old bundle")
    pipeline.edit(pipeline.topic("manuals"), pipeline.topic("absent"))
    wait_for(lambda: "absent" in worker.events("reload_refused")[-1]["cause"], "the refusal of a missing topic")
    pipeline.edit(f'{pipeline.topic("absent")}"', f'{pipeline.topic("manuals")}"\ndrained = true')
    wait_for(lambda: worker.metric("engine_drained", engine="manuals"), "the drain")
    decision = routed(pipeline, reader)
    assert (decision["engine"], decision["reason"], decision["preferred_engine"]) == ("general", "diverted", "manuals")


def consume(pipeline, count):
    client, seen = EngineClient(pipeline.topic("manuals"), f"{pipeline.prefix}-engine", pipeline.address), []

    def work(delivery):
        seen.append(delivery.decision["id"])
        if len(seen) == count:
            client.stop()

    client.run(work)
    return seen


def test_a_stalled_engine_is_diverted_until_it_catches_up(new_pipeline):
    pipeline = new_pipeline("partitions = 1")
    watched = f'consumer_group = "{pipeline.prefix}-engine"\nwhen_stalled = "divert"\nstall_backlog = 20\n'
    pipeline.edit("[engines.manuals]\n", f"[engines.manuals]\n{watched}")
    for number in range(40):
        pipeline.send(document(id=number))
    worker, reader = pipeline.start().ready(), pipeline.reader()
    reader.until(40)
    wait_for(
        lambda: "consumer_lag{" in worker.get("/metrics")[1] and not worker.metric("consumer_lag"),
        "a look at the backlog",
    )
    assert routed(pipeline, reader)["engine"] == "manuals"  # The group has never committed, so its health is unknown.
    consume(pipeline, 1)
    wait_for(lambda: worker.metric("engine_stalled", engine="manuals"), "the stall")
    assert worker.metric("engine_backlog", engine="manuals") >= 40
    assert routed(pipeline, reader)["preferred_engine"] == "manuals"
    consume(pipeline, 40)
    wait_for(lambda: not worker.metric("engine_stalled", engine="manuals"), "the recovery")
    assert routed(pipeline, reader)["engine"] == "manuals"


def test_dead_letters_go_back_once_by_cause(pipeline):
    def waiting():
        return sorted(
            json.loads(line)["cause"]
            for line in cli("dead-letters", "list", "-c", pipeline.config, "--json").stdout.splitlines()
        )

    worker = pipeline.start()
    for value in (b"{", document(pin_engine="later"), b"{", document(pin_engine="later")):
        pipeline.send(value, b"key", headers=[("own", b"1")])
    letters, decisions = pipeline.reader("dead-letters"), pipeline.reader("news")
    letters.until(4)
    assert waiting() == ["invalid_json", "invalid_json", "invalid_pin", "invalid_pin"]
    pipeline.edit("[engines.news]", "[engines.later]")
    wait_for(lambda: worker.metric("reloads_total", result="applied"), "the reload")
    for sent in (2, 0):
        assert (
            f"{sent} dead letter(s)"
            in cli("dead-letters", "replay", "-c", pipeline.config, "--cause", "invalid_pin").stdout
        )
    decisions.until(2)
    assert [(one.key(), one.headers()) for one in decisions.drain()] == [(b"key", [("own", b"1")])] * 2
    assert "2 dead letter(s)" in cli("dead-letters", "replay", "-c", pipeline.config).stdout
    letters.until(6)  # Still broken, so they come back once and wait.
    assert waiting() == ["invalid_json", "invalid_json"]


def test_the_example_engine_runs(pipeline):
    pipeline.start()
    pipeline.send(document(target_lang="en"))
    command = [sys.executable, ROOT / "examples/engine.py", "-c", pipeline.config, "manuals", "--count", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert json.loads(done.stdout) == {"id": "d", "translation": MANUALS}, done.stderr
