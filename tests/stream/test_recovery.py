"""Faults of one topic, record or connection, on a real broker of its own. The rest of the traffic must flow."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from helpers.cluster import AUTHORIZER, Unavailable, jars
from helpers.commands import cli
from helpers.load import Hooked
from helpers.needs import missing, own_cluster, program
from helpers.pipeline import Pipeline, wait_for
from helpers.proxy import API_VERSIONS, END_TXN, SYNC_GROUP, Proxy
from helpers.shared_data import ROOT
from helpers.texts import MANUALS, NEWS, document
from mt_router.stream.backend import Outgoing
from mt_router.stream.kafka_python import KafkaPython


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    plugins = tmp_path_factory.mktemp("plugins")
    try:
        subprocess.run(
            [program("javac"), "-cp", jars(), "-d", plugins, ROOT / "tests/helpers/SizePolicy.java"], check=True
        )
    except Unavailable as reason:
        missing(str(reason))
    settings = {**AUTHORIZER, "create.topic.policy.class.name": "SizePolicy", "log.cleaner.backoff.ms": 200}
    with own_cluster(settings=settings, plugins=plugins) as running:
        yield running


@pytest.fixture
def new_pipeline(cluster, sample, tmp_path):
    with ExitStack() as stack:
        yield lambda settings="partitions = 1", **options: stack.enter_context(
            closing(Pipeline(cluster.address(), sample, tmp_path, settings, **options))
        )


@pytest.fixture
def pipeline(new_pipeline):
    return new_pipeline()


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster) as running:
        yield running


def behind(proxy):
    return {"MT_ROUTER_KAFKA__BOOTSTRAP_SERVERS": proxy.address}


def ids(messages):
    return [json.loads(message.value())["id"] for message in messages]


def causes(letters):
    return [dict(letter.headers())["mt-router-error"].decode() for letter in letters]


def test_partitions_are_added_while_the_group_answers_slowly(pipeline, proxy):
    worker, reader = pipeline.start(env=behind(proxy)).ready(), pipeline.reader("manuals")
    for number in range(100):
        pipeline.send(document(id=number))
    reader.until(100)
    proxy.answer_delays[SYNC_GROUP] = 0.7
    pipeline.add_partitions(1)
    pipeline.producer = pipeline.new_producer()
    for number in range(100, 200):
        pipeline.send(document(id=number), partition=1)
    assert ids(reader.until(200)) == list(range(200))
    assert not worker.metric("stalls_total")  # The rebalance itself ended; nothing had to be rebuilt.


def test_lag_without_progress_fails_readiness_and_rebuilds_the_clients(pipeline, proxy):
    pipeline.edit("[watch]", "[watch]\nno_progress_s = 3")
    worker, fetch = pipeline.start(env=behind(proxy)).ready(), 1
    proxy.answer_delays[fetch] = 3600
    wait_for(lambda: pipeline.send(document()) or worker.metric("stalls_total"), "new clients")
    wait_for(lambda: worker.get("/readyz")[0] == 503 and worker.metric("stalled"), "readiness to fail")
    proxy.mend()
    wait_for(lambda: not pipeline.lag(), "the documents")
    worker.ready()


def test_a_commit_whose_answer_is_lost_is_not_repeated(pipeline, proxy):
    pipeline.start(env=behind(proxy)).ready()
    reader = pipeline.reader("manuals")
    for number in range(3):
        proxy.lost_answers.add(END_TXN)
        pipeline.send(document(id=number))
        wait_for(lambda: not proxy.lost_answers, "the commit")
        reader.until(number + 1)
    wait_for(lambda: not pipeline.lag(), "the offsets")
    assert ids(reader.drain()) == [0, 1, 2]


def test_a_commit_outlasts_a_failed_reconnection_to_its_coordinator(pipeline, proxy):
    kafka = pipeline.settings.kafka.model_copy(update={"bootstrap_servers": proxy.address})
    with closing(KafkaPython(kafka).producer(pipeline.prefix)) as producer:
        producer.send([Outgoing(pipeline.topic("manuals"), None, b'{"id": 0}', [])], 1000)
        producer.flush()
        proxy.lost_answers |= {END_TXN, API_VERSIONS}
        producer.commit()
    assert proxy.cuts == 2
    assert ids(pipeline.reader("manuals").until(1)) == [0]


@pytest.mark.parametrize("fault", ["deleted", "WRITE", "DESCRIBE"])
def test_an_unusable_topic_holds_up_no_other_engine(pipeline, fault):
    worker, topic = pipeline.start().ready(), pipeline.topic("news")
    manuals, letters = pipeline.reader("manuals"), pipeline.reader("dead-letters")
    if fault == "deleted":
        pipeline.delete(topic)
    else:
        mend = pipeline.deny(topic, fault)
    for number in range(200):
        pipeline.send(document(NEWS, id=number), b"key", headers=[("own", b"1")])
        pipeline.send(document(id=number))
    assert ids(manuals.until(200)) == list(range(200))
    assert set(causes(letters.until(200))) == {"engine_unavailable"}
    wait_for(lambda: worker.metric("topic_unavailable", topic=topic), "the metric")
    worker.stop()
    pipeline.start().ready()  # A restart must not turn one engine's fault into everyone's.
    mend() if fault != "deleted" else cli("topics", "-c", pipeline.config)
    assert "200 dead letter(s) sent back" in pipeline.dead_letters("replay").stdout
    news = pipeline.reader("news")
    news.until(200)
    assert ids(news.drain()) == list(range(200))
    assert news.received[0].key() == b"key"
    assert news.received[0].headers() == [("own", b"1")]


def test_a_deleted_topic_diverts_where_its_owner_allows(pipeline):
    pipeline.edit("[engines.news]\n", '[engines.news]\nconsumer_group = "news"\nwhen_stalled = "divert"\n')
    pipeline.start().ready()
    pipeline.delete(pipeline.topic("news"))
    pipeline.send(document(NEWS))
    pipeline.send(document(NEWS, pin_engine="news"))
    decision = json.loads(pipeline.reader("general").until(1)[0].value())
    assert (decision["reason"], decision["preferred_engine"]) == ("diverted", "news")
    assert causes(pipeline.reader("dead-letters").until(1)) == ["engine_unavailable"]


@pytest.mark.parametrize("point", ["idle", "scoring"])
def test_no_offset_of_a_deleted_input_topic_skips_records_of_its_successor(pipeline, point):
    hooked, reader = Hooked(pipeline), pipeline.reader("manuals")
    for _ in range(20):
        pipeline.send(document(id="old"))
    reader.until(20)
    if point == "scoring":
        hooked.arm(point, 0.5)
        pipeline.send(document(id="old"))
        hooked.reached()
    hooked.worker.send_signal(signal.SIGSTOP)
    pipeline.delete(pipeline.input)
    pipeline.create_topics()
    pipeline.producer = pipeline.new_producer()
    for number in range(100):
        pipeline.send(document(id=number))
    pipeline.flush()
    hooked.worker.send_signal(signal.SIGCONT)
    wait_for(lambda: 99 in ids(reader.poll()), "the last document")
    assert [one for one in ids(reader.drain()) if one != "old"] == list(range(100))


def test_replay_outlasts_its_groups_and_carries_over_their_progress(pipeline):
    pipeline.start()
    letters, group = pipeline.reader("dead-letters"), f"{pipeline.prefix}-replay-invalid_pin"
    for number in range(30):
        pipeline.send(document(id=number, pin_engine="later"))
    tenth = TopicPartition(pipeline.dead, 0, letters.until(30)[9].offset() + 1)
    # What release 0.1.0 stored after sending ten back.
    pipeline.admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(group, [tenth])])[group].result()
    pipeline.edit("[engines.news]", "[engines.later]")
    wait_for(lambda: pipeline.workers[0].metric("reloads_total", result="applied"), "the reload")
    assert "20 dead letter(s) waiting" in pipeline.dead_letters("list").stdout
    assert "20 dead letter(s) sent back" in pipeline.dead_letters("replay").stdout
    pipeline.admin.delete_consumer_groups([group])[group].result()  # As Kafka does after seven days.
    assert "0 dead letter(s) sent back" in pipeline.dead_letters("replay").stdout.splitlines()
    news = pipeline.reader("news")
    news.until(20)
    assert ids(news.drain()) == list(range(10, 30))


@pytest.mark.parametrize(
    ("name", "value"), [("compression.type", "uncompressed"), ("compression.type", "lz4"), ("segment.bytes", 1 << 20)]
)
def test_a_dead_letter_that_its_topic_refuses_becomes_a_pointer(pipeline, name, value):
    pipeline.configure(pipeline.dead, name, value)
    pipeline.configure(pipeline.dead, "max.message.bytes", 1_600_000)
    pipeline.producer = pipeline.new_producer(**{"compression.type": "gzip"})
    pipeline.send(os.urandom(1_200_000).hex().encode())  # Gzip halves it, and lz4 does not.
    pipeline.send(document())
    pipeline.start()
    pipeline.reader("manuals").until(1)
    assert "mt-router-pointer" in dict(pipeline.reader("dead-letters").until(1)[0].headers())


def test_compacted_topics_refuse_no_record_for_want_of_a_key(pipeline):
    for name in ("manuals", "dead-letters"):
        pipeline.configure(pipeline.topic(name), "cleanup.policy", "compact")
    pipeline.send(document(id="keyless"))
    pipeline.send(document(id="keyed"), b"key")
    pipeline.start()
    manuals = pipeline.reader("manuals")
    assert ids(manuals.until(1)) == ["keyed"]
    pipeline.reader("dead-letters").until(1)
    pipeline.configure(pipeline.topic("manuals"), "cleanup.policy", "delete")
    pipeline.dead_letters("replay")
    assert ids(manuals.until(2))[1] == "keyless"
    assert manuals.received[1].key() is None


def test_a_letter_too_large_for_the_input_waits_and_the_others_go_back(pipeline):
    worker = pipeline.start()
    for value in (os.urandom(50_000), b"{"):
        pipeline.send(value)
    pipeline.reader("dead-letters").until(2)
    worker.stop()
    pipeline.configure(pipeline.input, "max.message.bytes", 10_000)
    done = pipeline.dead_letters("replay")
    assert done.returncode == 1
    assert done.stdout == "1 dead letter(s) sent back\n"
    assert "max.message.bytes" in done.stderr
    pipeline.configure(pipeline.input, "max.message.bytes", 100_000)
    assert [pipeline.dead_letters("replay").stdout[0] for _ in range(2)] == ["1", "0"]


def log_of(cluster, topic):
    return b"".join(path.read_bytes() for path in sorted(cluster.folder.glob(f"data-0/{topic}-0/*.log")))


def has_empty_control_batch(log):
    while log:
        if log[22] & 0x20 and log[57:61] == bytes(4):  # the batch's attributes, and its count of records
            return True
        log = log[12 + int.from_bytes(log[8:12]) :]


def test_an_empty_control_batch_left_by_the_cleaner_is_passed(pipeline, cluster):
    eager = {"cleanup.policy": "compact", "delete.retention.ms": 0, "min.cleanable.dirty.ratio": 0.0, "segment.ms": 100}
    for name, value in eager.items():
        pipeline.configure(pipeline.input, name, value)
    # The cleaner keeps an emptied marker only if it is all that shows its producer's epoch, as after a fencing.
    pipeline.open_transaction(document(id="aborted"))
    pipeline.open_transaction()

    def cleaned():
        pipeline.send(document(id="filler"), b"filler")
        pipeline.flush()
        try:
            return has_empty_control_batch(log_of(cluster, pipeline.input))
        except FileNotFoundError:  # The cleaner replaced a segment.
            return False

    wait_for(cleaned, "the cleaner")
    pipeline.send(document(id="last"), b"last")
    pipeline.start()
    reader = pipeline.reader("manuals")
    wait_for(lambda: "last" in ids(reader.poll()), "the last document")
    assert "aborted" not in ids(reader.received)


def test_a_batch_damaged_on_disk_becomes_pointers(pipeline, cluster):
    for names in (["before"], ["damaged", "beside it"], ["after"]):
        pipeline.flush_committed(*(document(id=name) for name in names))
    (segment,) = cluster.folder.glob(f"data-0/{pipeline.input}-0/*.log")
    with open(segment, "rb+") as file:
        file.seek(file.read().index(b"damaged"))
        file.write(b"D")
    pipeline.start()
    manuals, letters = pipeline.reader("manuals"), pipeline.reader("dead-letters")
    wait_for(lambda: "after" in ids(manuals.poll()), "the document after the damage")
    assert len(manuals.received) + len(letters.until(4 - len(manuals.received))) == 4
    assert set(causes(letters.received)) == {"unreadable"}
    assert "Damaged" not in ids(manuals.received)


def test_input_that_expired_unread_is_counted(pipeline):
    first, reader = pipeline.start(), pipeline.reader("manuals")
    pipeline.send(document(id=0))
    reader.until(1)
    first.stop()
    for number in range(1, 51):
        pipeline.send(document(id=number))
    pipeline.flush()
    pipeline.expire(0, 41)
    worker = pipeline.start()
    assert ids(reader.until(11)) == [0, *range(41, 51)]
    wait_for(lambda: worker.metric("expired_records_total") == 40, "the metric", 20)
    assert [(event["partition"], event["count"]) for event in worker.events("input_expired")] == [(0, 40)]


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_idle_lag_is_zero_after_transactional_producers(new_pipeline, delivery):
    pipeline = new_pipeline(f'partitions = 2\ndelivery = "{delivery}"')
    worker = pipeline.start().ready()
    pipeline.flush_committed(document())
    pipeline.flush_aborted(document(), document())
    pipeline.reader("manuals").until(1)
    wait_for(lambda: pipeline.lag() == 0, "the lag to end", 30)
    wait_for(lambda: "consumer_lag{" in worker.get("/metrics")[1] and not worker.metric("consumer_lag"), "the metric")


def test_topics_takes_what_a_hosted_cluster_allows(new_pipeline):
    pipeline = new_pipeline(create=False)
    pipeline.edit(pipeline.prefix, f"hosted-{pipeline.prefix}")
    refused = cli("topics", "-c", pipeline.config, env={"MT_ROUTER_KAFKA__PARTITIONS": "11"})
    done = cli("topics", "-c", pipeline.config)
    assert done.returncode == 0, done.stderr
    assert pipeline.topic_config(f"hosted-{pipeline.dead}")["max.message.bytes"] == "5000000"
    assert pipeline.topic_config(f"hosted-{pipeline.dead}")["retention.ms"] == "-1"
    assert "max.message.bytes=5000000" in done.stderr
    assert cli("topics", "-c", pipeline.config, "--check").returncode == 0
    assert refused.returncode == 2
    assert "at most 10 partitions" in refused.stderr


def test_further_client_options_reach_kafka(new_pipeline, cluster):
    options = '[kafka.options]\nclient_id = "mine"\nclient_rack = "a"\ncompression_type = "zstd"'
    pipeline = new_pipeline(f"partitions = 1\n{options}")
    pipeline.start().ready()
    pipeline.send(document(MANUALS * 20))
    pipeline.reader("manuals").until(1)
    (group,) = pipeline.admin.describe_consumer_groups([pipeline.prefix]).values()
    assert [member.client_id for member in group.result().members] == ["mine"]
    assert log_of(cluster, pipeline.topic("manuals"))[22] & 7 == 4  # zstd
