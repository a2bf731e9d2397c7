"""`report` on real Kafka."""

import json
import time

from helpers.commands import cli_here
from helpers.engines import connected_copy, failing
from helpers.reporting import report_of
from helpers.texts import document

DAY_MS = 86_400_000


def test_it_reads_what_is_committed_in_a_range_and_joins_no_group(pipeline, router):
    now_ms, topic, decision = int(1000 * time.time()), pipeline.topic("manuals"), router.route(document())
    for age_days, count in ((5, 1), (3, 2), (1, 4)):
        for number in range(count):
            pipeline.producer.produce(
                topic, json.dumps(decision), partition=number % 2, timestamp=now_ms - age_days * DAY_MS
            )
    pipeline.flush()
    aborting = pipeline.open_transaction()
    aborting.produce(topic, json.dumps(decision))
    aborting.flush()
    aborting.abort_transaction()

    def groups():
        return {group.group_id for group in pipeline.admin.list_consumer_groups().result().valid}

    before = groups()
    ranges = ([], ["--since", "4d"], ["--until", "2d"], ["--since", "4d", "--until", "2d"], ["--since", "1m"])
    assert [report_of("-c", pipeline.config, *own)["decisions"] for own in ranges] == [7, 6, 3, 2, 0]
    assert [row["documents"] for row in report_of("-c", pipeline.config)["by_day"]] == [1, 2, 4]
    assert groups() <= before

    pipeline.producer.produce(topic, b"stray", partition=2)
    pipeline.flush()
    pipeline.delete(pipeline.topic("news"))
    done = cli_here("report", "-c", pipeline.config)
    assert (done.returncode, done.stdout[:10]) == (1, "7 decision")
    assert f"{topic}/2@" in done.stderr
    assert f"do not exist: {pipeline.topic('news')}" in done.stderr


def test_dead_letters_count_and_a_diverted_document_counts_once(new_pipeline, sample, tmp_path, engine, new_engine):
    (down := new_engine()).script = lambda call: failing(456)
    pipeline = new_pipeline(
        "partitions = 1", connected_copy(sample, tmp_path, manuals=down.connector(), general=engine.connector())
    )
    pipeline.edit("[engines.manuals]\n", '[engines.manuals]\nwhen_stalled = "divert"\n')
    for value in (document(target_lang="de", tenant="acme"), {"id": 2, "tenant": "acme"}):
        pipeline.send(value)
    pipeline.flush()
    pipeline.start()
    pipeline.run_engines()
    pipeline.reader("translations").until(1)
    offsets = pipeline.committed(pipeline.prefix, pipeline.input)
    report = report_of("-c", pipeline.config, "--tenant", "acme")
    rows = {row["name"]: [row[name] for name in ("documents", "results", "errors")] for row in report["by_engine"]}
    assert rows == {"manuals": [1, 0, 0], "general": [0, 1, 0], "(rejected)": [0, 0, 1]}
    assert report["total"]["latency"]["median"] > 0
    assert pipeline.committed(pipeline.prefix, pipeline.input) == offsets
