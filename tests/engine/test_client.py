"""The engine client and the joiner behind it, on real Kafka."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from helpers.cluster import AUTHORIZER, die_with_parent
from helpers.needs import own_cluster
from helpers.pipeline import Pipeline, wait_for
from helpers.proxy import Proxy
from mt_router.engine import EngineClient, Joiner, hold

JOINING_ENGINE = """
import sys
from mt_router.engine import EngineClient, Joiner

def work(delivery):
    joined = joiner.add(delivery.decision, delivery.decision["text"].upper())
    print(joined.translation if joined else "part", flush=True)

joiner = Joiner()
EngineClient(*sys.argv[1:]).run(work)
"""


@pytest.fixture(scope="module")
def cluster():
    with own_cluster(settings=AUTHORIZER) as running:
        yield running


class Engine:
    """An engine's topic, which the test fills in the router's place."""

    def __init__(self, pipeline):
        self.pipeline, self.topic, self.group = pipeline, pipeline.topic("manuals"), f"{pipeline.prefix}-engine"
        self.seen = []

    def send(self, *values):
        for value in values:
            value = {"id": value} if isinstance(value, int) else value
            self.pipeline.producer.produce(self.topic, json.dumps(value) if isinstance(value, dict) else value)
        self.pipeline.flush()

    def committed(self):
        return self.pipeline.committed(self.group, self.topic).get(0, 0)

    def run(self, work=None, until=None, tick=None, batch_size=8, **settings):
        """Until it has worked on the id `until`. Returns the ids of all work that was begun."""
        kafka = self.pipeline.settings.kafka.model_copy(update=settings)
        self.client = EngineClient(self.topic, self.group, kafka, batch_size)

        def noting(delivery):
            self.seen.append(delivery.decision["id"])
            if work:
                work(delivery.decision)
            if delivery.decision["id"] == until:
                self.client.stop()

        self.client.run(noting, *filter(None, [tick]))
        return self.seen


@pytest.fixture
def engine(cluster, sample, tmp_path):
    with closing(Pipeline(cluster.address(), sample, tmp_path, "partitions = 1")) as pipeline:
        yield Engine(pipeline)


def part(index, text, whole="w"):
    return {"id": whole, "text": text, "split_part": {"whole": whole, "index": index, "count": 2}}


def test_only_finished_work_is_committed(engine):
    engine.send(*range(5))
    with pytest.raises(ZeroDivisionError):
        engine.run(lambda decision: 1 / (decision["id"] - 2))
    assert engine.run(until=4) == [0, 1, 2, 2, 3, 4]
    assert engine.committed() == 5


def test_undecodable_records_are_logged_and_passed(engine, caplog):
    engine.send(0, b"\xff secret", b"[]", None, b"[" * 100_000, 1)
    assert engine.run(until=1) == [0, 1]
    assert engine.committed() == 6
    assert caplog.text.count("record_skipped") == 4
    assert "secret" not in caplog.text


def test_work_slower_than_the_poll_interval_is_done_once(engine):
    engine.send(0, 1)

    def work(decision):
        time.sleep(4 if decision["id"] == 0 else 0)
        if len(engine.seen) == 1:
            engine.send(2)

    assert engine.run(work, until=2, max_poll_interval_s=2, session_timeout_s=2) == [0, 1, 2]
    assert engine.committed() == 3


def test_a_failed_commit_is_logged_and_made_good_without_repeating_the_work(engine, caplog):
    def work(decision):
        if decision["id"] == 0:
            allow = engine.pipeline.deny(engine.topic, "READ")
            threading.Thread(target=mend, args=(allow,)).start()

    def mend(allow):
        try:
            wait_for(lambda: "commit_failed" in caplog.text, "the warning", 20)
        finally:
            allow()
            engine.send(2)

    engine.send(0, 1)  # The second fills the batch, so no fetch meets the denial before the commit does.
    assert engine.run(work, until=2, batch_size=1) == [0, 1, 2]
    assert engine.committed() == 3
    assert "commit_failed" in caplog.text


def test_an_outage_of_the_brokers_does_not_end_the_run(engine, cluster):
    def work(decision):
        if decision["id"] == 0:
            proxy.cut_rate = 1
            threading.Timer(20, proxy.mend).start()  # Longer than any call or first connection may take.
            engine.send(1)

    with Proxy(cluster) as proxy:
        engine.send(0)
        assert engine.run(work, until=1, bootstrap_servers=proxy.address) == [0, 1]
        assert engine.committed() == 2


def test_work_on_a_deleted_topic_commits_nothing_to_its_successor(engine):
    def work(decision):
        if decision["id"] == 2:
            engine.pipeline.delete(engine.topic)
            engine.pipeline.create_topics()
            engine.pipeline.producer = engine.pipeline.new_producer()
            engine.send(*range(3, 9))

    engine.send(0, 1, 2)
    assert set(engine.run(work, until=8)) == set(range(9))


def test_a_hold_keeps_its_record_and_those_after_it_uncommitted(engine):
    holds = {}
    engine.send(0, 1, 2)

    def work(decision):
        holds[decision["id"]] = hold()
        if decision["id"] == 2:
            holds[0].release()
            holds[2].release()

    assert engine.run(work, until=2) == [0, 1, 2]
    assert engine.committed() == 1


def test_no_part_of_a_split_document_is_lost_in_a_crash(engine):
    def started():
        command = [sys.executable, "-c", JOINING_ENGINE, engine.topic, engine.group, engine.pipeline.address]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=die_with_parent)

    engine.send({"id": 0, "text": "whole"}, part(0, "one. "))
    with started() as first:
        assert [first.stdout.readline() for _ in range(2)] == ["WHOLE\n", "part\n"]
        wait_for(engine.committed, "the first commit")
        time.sleep(1)  # Time for a commit of the part, which must not come.
        first.send_signal(signal.SIGKILL)
    engine.send(part(1, "two."), {"id": 1, "text": "last"})
    with started() as second:
        lines = list(iter(second.stdout.readline, "LAST\n"))
        second.kill()
    assert lines == ["part\n", "ONE. TWO.\n"]


def test_parts_stay_uncommitted_if_passing_on_the_whole_fails(engine):
    joiner, delivered = Joiner(), []

    def work(decision):
        if joined := joiner.add(decision, decision["text"]):
            delivered.append(joined.translation)
            assert len(delivered) > 1, "the store is down"
        if len(engine.seen) == 4:
            engine.client.stop()

    engine.send(part(0, "One. "), part(1, "Two."))
    with pytest.raises(AssertionError, match="the store is down"):
        engine.run(work)
    assert engine.committed() == 0
    engine.run(work)
    assert delivered == ["One. Two."] * 2
    assert engine.committed() == 2


def test_a_document_that_is_reported_overdue_stops_holding_its_partition(engine):
    joiner, late = Joiner(timeout_s=0.5), []

    def tick():
        late.extend(joiner.overdue())
        if late:
            engine.client.stop()

    engine.send(part(0, "One."))
    engine.run(lambda decision: joiner.add(decision, "Eins."), tick=tick)
    assert late == [("w", [1], 2)]
    assert engine.committed() == 1
