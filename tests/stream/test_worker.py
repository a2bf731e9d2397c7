"""The worker on real Kafka."""

import json
import os
import signal
from contextlib import closing

import jsonschema
from kafka import KafkaProducer

from helpers.commands import cli
from helpers.load import Hooked
from helpers.pipeline import wait_for
from helpers.shared_data import ROOT
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document


def test_keys_headers_and_order_are_kept_and_bad_records_step_aside(pipeline):
    pipeline.flush_aborted(document(id="aborted"))
    headers, bad = [("trace", b"\xff"), ("trace", b"2"), ("null", None)], [b"\xff\xfe secret", None, b"[]"]
    for number in range(300):  # All before the worker starts: a new group must not skip them.
        pipeline.send(document(MANUALS + "secret", id=number), f"key-{number % 7}", headers=headers)
        if number < 3:
            pipeline.send(bad[number], b"bad" if bad[number] else None, headers=headers)
    pipeline.flush()
    worker = pipeline.start()
    messages = pipeline.reader("manuals").until(300)
    schema = json.loads((ROOT / "schemas/decision.schema.json").read_text())
    jsonschema.validate(json.loads(messages[0].value()), schema)
    assert all(message.headers() == headers for message in messages)
    for key in range(7):
        assert [json.loads(m.value())["id"] for m in messages if m.key() == b"key-%d" % key] == list(range(key, 300, 7))
    letters = pipeline.reader("dead-letters").until(3)
    assert {(letter.key(), letter.value()) for letter in letters} == {
        (b"bad" if value else None, value) for value in bad
    }
    described = json.loads((ROOT / "schemas/asyncapi.json").read_text())["components"]["messages"]["deadLetter"][
        "headers"
    ]
    for letter in letters:
        assert letter.headers()[:3] == headers
        jsonschema.validate({name: value.decode() for name, value in letter.headers()[3:]}, described)
    wait_for(lambda: worker.metric("documents_total", engine="manuals", reason="matched") == 300, "the metrics")
    assert worker.metric("dead_letters_total", cause="invalid_json") == 2
    assert worker.metric("js_count") == worker.metric("confidence_count") == 300
    assert "secret" not in worker.log() + worker.get("/metrics")[1]


def test_a_header_name_that_is_not_utf8_does_not_stop_the_partition(pipeline):
    class Latin1(str):
        def encode(self, encoding):
            return super().encode("latin-1")

    with closing(KafkaProducer(bootstrap_servers=pipeline.address)) as producer:
        for name in (Latin1("café"), "next"):
            producer.send(pipeline.input, json.dumps(document()).encode(), b"key", [(name, b"\xff")]).get(30)
    pipeline.start()
    received = [message.headers() for message in pipeline.reader("manuals").until(2)]
    assert received == [[("caf\ufffd", b"\xff")], [("next", b"\xff")]]


def test_a_missing_topic_is_reported_and_never_created(new_pipeline):
    pipeline = new_pipeline(create=False)
    worker = pipeline.start()
    assert worker.process.wait(90) == 2
    assert pipeline.topic("news") in worker.log()
    assert "mt-router topics" in worker.log()
    assert cli("topics", "-c", pipeline.config, "--check").returncode == 1
    assert not any(name.startswith(pipeline.prefix) for name in pipeline.admin.list_topics(timeout=30).topics)
    assert "read_committed" in cli("topics", "-c", pipeline.config).stdout
    assert cli("topics", "-c", pipeline.config, "--check").returncode == 0
    assert pipeline.topic_config(pipeline.dead)["retention.ms"] == "-1"


def test_records_at_the_size_limit(pipeline):
    room = int(pipeline.topic_config(pipeline.input)["max.message.bytes"]) - 200
    garbage, inflated = os.urandom(room), b"x" * (20 << 20)
    pipeline.send(document(MANUALS * (room // len(MANUALS)), id="whole"))
    pipeline.send(document("Go on. " * (room // 7), id="brief", pin_engine="manuals"))
    pipeline.send(garbage)
    pipeline.flush()
    pipeline.producer = pipeline.new_producer(**{"compression.type": "zstd"})
    pipeline.send(inflated)
    pipeline.start()
    found = {one["id"]: one for one in (json.loads(m.value()) for m in pipeline.reader("manuals", "general").until(2))}
    assert len(found["whole"]["sentences"]) == 2 * (room // len(MANUALS))
    assert "sentences_omitted" not in found["whole"]
    assert (found["brief"]["sentences"], found["brief"]["sentences_omitted"]) == ([], True)
    assert {letter.value() for letter in pipeline.reader("dead-letters").until(2)} == {garbage, inflated}


def test_a_failed_send_commits_nothing_and_only_a_shrunk_topic_gets_a_pointer(new_pipeline):
    pipeline = new_pipeline('partitions = 1\ndelivery = "at_least_once"')
    pipeline.edit("interval_s = 0.3", "interval_s = 600")
    worker = pipeline.start().ready()
    for name in ("manuals", "dead-letters"):  # Behind the worker's back, so that the broker refuses its send.
        pipeline.configure(pipeline.topic(name), "max.message.bytes", 3000)
    large = document(MANUALS, metadata=os.urandom(9000).hex())
    pipeline.send(large, b"large")
    pipeline.send(document(id="next"))
    (letter,) = pipeline.reader("dead-letters").until(1)
    headers = dict(letter.headers())
    assert (headers["mt-router-error"], headers["mt-router-pointer"], headers["mt-router-source-offset"]) == (
        b"decision_too_large",
        b"true",
        b"0",
    )
    assert worker.metric("aborted_transactions_total") >= 1
    assert cli("topics", "-c", pipeline.config, "--check").returncode == 1
    worker.stop()
    pipeline.configure(pipeline.topic("manuals"), "max.message.bytes", 10**6)
    assert "1 dead letter(s) sent back" in cli("dead-letters", "replay", "-c", pipeline.config).stdout
    assert "0 dead letter(s) sent back" in cli("dead-letters", "replay", "-c", pipeline.config).stdout
    pipeline.start()
    reader = pipeline.reader("manuals")
    wait_for(
        lambda: any(large["metadata"].encode() in message.value() for message in reader.poll()), "the replayed document"
    )


def test_a_fenced_producer_is_replaced_and_its_batch_read_again(new_pipeline):
    pipeline = new_pipeline("partitions = 1")
    hooked = Hooked(pipeline)
    hooked.arm("before_commit", 4)
    pipeline.send(document())
    hooked.reached()
    pipeline.new_producer(
        **{"transactional.id": hooked.worker.events("starting")[0]["transactional_id"]}
    ).init_transactions()
    committed = pipeline.reader("manuals")
    committed.until(1)
    assert len(committed.drain()) == 1
    assert len(pipeline.reader("manuals", isolation="read_uncommitted").until(2)) == 2
    assert hooked.worker.metric("aborted_transactions_total") == 1


def test_sigterm_finishes_the_batch_and_leaves_the_group(pipeline):
    hooked = Hooked(pipeline)
    hooked.arm("before_commit", 1)
    pipeline.send(document())
    hooked.reached()
    assert hooked.worker.stop(signal.SIGTERM) == 0
    (group,) = pipeline.admin.describe_consumer_groups([pipeline.prefix]).values()
    assert group.result().members == []
    assert len(pipeline.reader("manuals").until(1)) == 1


def test_our_own_fault_costs_one_dead_letter_and_leaks_no_text(pipeline):
    for text in (MANUALS, "CRASH secret", MANUALS):
        pipeline.send(document(text), b"key")
    pipeline.flush()
    worker = Hooked(pipeline).worker
    assert len(pipeline.reader("manuals").until(2)) == 2
    assert dict(pipeline.reader("dead-letters").until(1)[0].headers())["mt-router-error"] == b"internal_error"
    assert worker.events("scoring_failed")
    assert "secret" not in worker.log()


def test_a_run_of_our_own_faults_stops_the_worker_and_leaves_the_input(pipeline):
    for _ in range(100):
        pipeline.send(document("CRASH secret"), b"key")
    pipeline.flush()
    worker = Hooked(pipeline).worker
    assert worker.process.wait(90) == 70
    assert "20 internal errors in a row, the last ValueError at" in worker.log()
    assert "secret" not in worker.log()
    assert pipeline.lag() == 100
    assert pipeline.reader().drain() == []


def test_all_parts_of_a_split_document_commit_together(pipeline):
    pipeline.edit("[watch]", "[routing]\nsplit = true\n[watch]")
    hooked, reader = Hooked(pipeline), pipeline.reader()
    hooked.arm("before_commit", 4)
    pipeline.send(document(MANUALS + GOVERNMENT + NEWS), b"key")
    hooked.reached()
    assert reader.poll(0.5) == []
    assert {(m.topic().split(".")[1], m.key()) for m in reader.until(3)} == {
        (name, b"key") for name in ("manuals", "government", "news")
    }
