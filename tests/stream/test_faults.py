"""Delivery under faults, on real Kafka, as counted by confluent-kafka."""

from contextlib import closing, suppress

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, ElectionType, KafkaException, TopicPartition

from helpers.faults import QUICK, FaultyLoad
from helpers.needs import own_cluster
from helpers.pipeline import Pipeline, wait_for
from helpers.texts import document

pytestmark = pytest.mark.broker


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_five_kills(new_pipeline, delivery):
    load = FaultyLoad(new_pipeline(f'{QUICK}\ndelivery = "{delivery}"'), rate=160)
    for kill in range(5):
        load.kill_before_commit(kill % 2)
    lost, repeated = load.finish(at_least=10_000)
    print(f"{delivery}: {load.sent} sent, {lost} lost, {repeated} repeated")
    assert lost == 0
    assert (repeated > 0) == (delivery == "at_least_once")


def test_worker_and_topic_faults(new_pipeline):
    load = FaultyLoad(new_pipeline(QUICK), rate=300)
    for fault in (load.freeze_before_commit, load.slow_batch, load.reload, load.recreate_topic):
        fault()
        load.catch_up()
    # The slow batch must abort. The frozen one may still commit: brokers expire transactions only every 10 s.
    assert load.hooked[0].worker.metric("aborted_transactions_total") >= 1
    load.replace_worker()
    assert load.finish() == (0, 0)


def test_the_broker_is_killed_and_restarted(sample, tmp_path):
    with own_cluster() as cluster, closing(Pipeline(cluster.address(), sample, tmp_path, QUICK)) as pipeline:
        load = FaultyLoad(pipeline, rate=300, workers=1)
        worker = load.hooked[0].worker
        load.hooked[0].pause("before_commit", 1)  # The commit then waits on a dead broker.
        cluster.kill()
        wait_for(
            lambda: worker.get("/readyz")[0] == 503 and worker.metric("aborted_transactions_total"),
            "the worker to notice",
        )
        assert worker.get("/healthz")[0] == 200
        cluster.start()
        assert load.finish() == (0, 0)


@pytest.fixture(scope="module")
def three_brokers():
    with own_cluster(nodes=3) as cluster:
        yield cluster


def test_watching_an_engine_survives_the_move_of_its_coordinator(three_brokers, sample, tmp_path):
    with closing(Pipeline(three_brokers.address(), sample, tmp_path, "partitions = 1")) as pipeline:
        # These names hash to neighbouring partitions of the offsets topic, so the worker's own group stays put.
        group, start = f"{pipeline.prefix}-1", TopicPartition(pipeline.topic("manuals"), 0, 0)
        pipeline.edit(f'group_id = "{pipeline.prefix}"', f'group_id = "{pipeline.prefix}-0"')
        pipeline.edit("[engines.manuals]\n", f'[engines.manuals]\nconsumer_group = "{group}"\n')
        worker = pipeline.start().ready()
        pipeline.admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(group, [start])])[group].result()

        def backlog_grows():
            before = worker.metric("engine_backlog", engine="manuals")
            pipeline.send(document())
            wait_for(lambda: worker.metric("engine_backlog", engine="manuals") > before, "the backlog to grow")

        def coordinator():
            admin = pipeline.new_admin()  # An old one keeps its first answer.
            with suppress(KafkaException):
                return admin.describe_consumer_groups([group])[group].result().coordinator.id

        def is_back():
            with suppress(KafkaException):
                pipeline.admin.elect_leaders(ElectionType.PREFERRED).result()
            return coordinator() == node

        backlog_grows()
        three_brokers.kill(node := coordinator())
        wait_for(lambda: coordinator() not in (node, None), "another coordinator")
        three_brokers.start(node)
        backlog_grows()
        wait_for(is_back, "the coordinator to move back")  # This time no connection breaks.
        backlog_grows()


def test_one_of_three_brokers_is_lost(three_brokers, sample, tmp_path):
    with closing(Pipeline(three_brokers.address(), sample, tmp_path, "partitions = 3")) as pipeline:
        load = FaultyLoad(pipeline, rate=200, workers=1)
        load.hooked[0].pause("before_commit", 0.5)
        three_brokers.kill(1)
        assert load.finish(at_least=load.sent + 2000) == (0, 0)
        three_brokers.start(1)
