"""Delivery under faults, on real Kafka, as counted by confluent-kafka."""

from contextlib import closing

import pytest

from faults import QUICK, Load
from needs import own_cluster
from pipeline import Pipeline, wait_for


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_five_kills(new_pipeline, delivery):
    load = Load(new_pipeline(f'{QUICK}\ndelivery = "{delivery}"'), rate=160)
    for kill in range(5):
        load.kill_before_commit(kill % 2)
    lost, repeated = load.finish(at_least=10_000)
    print(f"{delivery}: {load.sent} sent, {lost} lost, {repeated} repeated")
    assert (lost, repeated > 0) == (0, delivery == "at_least_once")


def test_worker_and_topic_faults(new_pipeline):
    load = Load(new_pipeline(QUICK), rate=300)
    for fault in (load.freeze_before_commit, load.slow_batch, load.reload, load.recreate_topic):
        fault()
        load.catch_up()
    # The slow batch must abort. The frozen one may still commit: brokers expire transactions only every 10 s.
    assert load.hooked[0].worker.metric("aborted_transactions_total") >= 1
    load.replace_worker()
    assert load.finish() == (0, 0)


def test_the_broker_is_killed_and_restarted(sample, tmp_path):
    with own_cluster() as cluster, closing(Pipeline(cluster.address(), sample, tmp_path, QUICK)) as pipeline:
        load = Load(pipeline, rate=300, workers=1)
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


def test_one_of_three_brokers_is_lost(sample, tmp_path):
    with (
        own_cluster(nodes=3) as cluster,
        closing(Pipeline(cluster.address(), sample, tmp_path, "partitions = 3")) as pipeline,
    ):
        load = Load(pipeline, rate=200, workers=1)
        load.hooked[0].pause("before_commit", 0.5)
        cluster.kill(1)
        assert load.finish(at_least=load.sent + 2000) == (0, 0)
