"""The worker's loop on the backend in memory. Delivery guarantees are tested again on real Kafka."""

import json
import os
from contextlib import suppress

import pytest

from helpers.simulation import Crash, RandomFaults, Simulation, metric
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from mt_router.errors import InternalError, StreamError
from mt_router.routing.router import Router
from mt_router.runtime.metrics import Metrics
from mt_router.stream.backend import Batch, Outage, Partition, Unreachable
from mt_router.stream.memory.cluster import Log

MIX = [document(MANUALS), document(NEWS), document(GOVERNMENT), b"[]", document("Hi")]
DIVERT = '[engines.{0}]\nconsumer_group = "{0}"\nwhen_stalled = "divert"\nstall_backlog = 5\n'


@pytest.fixture
def new_simulation(sample, tmp_path):
    return lambda kafka="", watch="": Simulation(sample, tmp_path, kafka, watch)


@pytest.fixture
def simulation(new_simulation):
    return new_simulation()


def diverting(simulation, engine):
    simulation.edit(f"[engines.{engine}]\n", DIVERT.format(engine))


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
@pytest.mark.parametrize("seed", range(5))
def test_random_faults_lose_nothing_and_repeat_nothing_unless_allowed(new_simulation, seed, delivery):
    simulation = new_simulation(f'batch_size = 7\ndelivery = "{delivery}"')
    faults, topics = RandomFaults(seed, simulation.clock), simulation.cluster.topics
    simulation.start()
    simulation.start()
    simulation.run(1)
    simulation.hook = faults
    for _ in range(400):
        simulation.send(*faults.chance.sample(MIX, 2))
        simulation.step()
        if faults.chance.random() < 0.03:
            topic = topics[faults.chance.choice(["mt.news", "mt.news", "mt.dead-letters"])]
            topic.outage, topic.may_write = faults.chance.choice(
                [(None, True)] * 2 + [(Outage.OFFLINE, True), (None, False)]
            )
        if faults.chance.random() < 0.005:
            topics["mt.documents"].logs.append(Log())
    for topic in topics.values():
        topic.outage, topic.may_write = None, True
    faults.rate = 0
    simulation.run(60)
    numbers = simulation.numbers()
    assert set(numbers) == set(range(simulation.sent))
    assert simulation.lag() == 0
    assert len(faults.counts) == 5
    assert (len(numbers) == simulation.sent) == (delivery == "exactly_once")
    assert all(worker.health.is_ready() for worker in simulation.workers)


@pytest.mark.parametrize("seed", range(3))
def test_a_replay_that_is_cut_short_again_and_again_sends_each_letter_once(simulation, seed):
    simulation.start()
    simulation.send(*[b"[]", b"{"] * 600)
    simulation.run(3)
    simulation.workers.clear()
    simulation.hook = faults = RandomFaults(seed, simulation.clock, rate=0.2)
    for _ in range(2000):
        with suppress(Crash, StreamError):
            simulation.dead_letters().replay()
            break
    assert sorted(simulation.numbers("documents")) == sorted(2 * list(range(1200)))
    assert faults.counts.total() > 3


def test_replay_starts_afresh_on_a_dead_letter_topic_that_was_made_anew(simulation):
    simulation.start()
    for _ in range(2):
        simulation.send(b"[]")
        simulation.run(3)
        assert simulation.dead_letters().replay().sent == 1
        simulation.run(1)
        simulation.cluster.delete("mt.dead-letters")
        simulation.create_topics()


def test_progress_in_groups_is_moved_once_and_needs_no_replay(simulation):
    simulation.start()
    simulation.send(b"[]", b"[]", partition=0)
    simulation.run(1)
    groups, letters = simulation.cluster.groups, simulation.records("dead-letters")
    groups["mt-router-replay-invalid_document"].offsets[letters[0].partition] = letters[0].offset + 1
    assert [simulation.dead_letters().migrate() for _ in range(2)] == [1, 0]
    del groups["mt-router-replay-invalid_document"]
    assert len(list(simulation.dead_letters().waiting())) == 1


def test_replay_learns_a_limit_that_the_input_does_not_state(simulation):
    simulation.start()
    simulation.send(b"{", os.urandom(5000), b"{", partition=0)
    simulation.run(1)
    simulation.cluster.topics["mt.documents"].hidden_limit = 1000
    replayed = simulation.dead_letters().replay()
    assert replayed.sent == 2
    assert list(replayed.failures) == ["mt.documents/0@1"]
    assert [letter.offset for letter in simulation.dead_letters().waiting()] == [1]


@pytest.mark.parametrize("count", [3, 10])
def test_an_input_topic_that_is_made_anew_is_read_from_its_start(simulation, count):
    simulation.start()
    simulation.send(*[document()] * 3, partition=0)
    simulation.run(1)
    simulation.cluster.delete("mt.documents")
    simulation.create_topics()
    simulation.send(*[document()] * count, partition=0)
    simulation.run(5)
    assert sorted(simulation.numbers()) == list(range(3 + count))


def test_a_batch_ends_at_its_bytes(new_simulation):
    simulation, sizes = new_simulation("batch_bytes = 10000"), []

    def measuring(name, call):
        result = call()
        if isinstance(result, Batch) and result.records:
            sizes.append(len(result.records))
        return result

    simulation.hook = measuring
    simulation.send(*[document(MANUALS * 30)] * 9)
    simulation.start()
    simulation.run(1)
    assert sizes == [3, 3, 3]


def test_a_consumer_that_brings_nothing_is_noticed_and_replaced(simulation):
    worker, wedged = simulation.start(), [True]
    simulation.run(3)

    def wedging(name, call):
        if name == "backend.consumer":
            wedged.clear()
        if name == "consumer.poll" and wedged:
            return call()._replace(records=[], offsets={})
        return call()

    simulation.hook = wedging
    simulation.run(30)
    assert worker.health.is_ready()  # Nothing waits.
    simulation.send(document())
    simulation.run(24)
    assert worker.health.is_ready()
    assert simulation.numbers() == []
    states = set()
    for _ in range(50):
        worker.watcher.look()
        states.add((worker.health.is_ready(), metric(worker, "stalled")))
        simulation.step()
    assert states >= {(False, 1), (True, 0)}
    assert simulation.numbers() == [0]
    assert metric(worker, "stalls_total") == 1
    assert worker.health.is_ready()


def test_a_partition_that_waits_at_another_worker_is_no_stall_of_this_one(simulation):
    first, second = simulation.start(), simulation.start()
    simulation.run(3)
    simulation.cluster.delete("mt.dead-letters")
    simulation.send(b"[]", partition=1)
    simulation.run(20)
    simulation.clock.sleep(8)
    for worker in (first, second):
        worker.watcher.look()
    owners = [Partition("mt.documents", 1) in worker.watcher.progress.owned for worker in (first, second)]
    assert [first.health.is_stalled(), second.health.is_stalled()] == owners
    assert sorted(owners) == [False, True]


def test_partitions_that_wait_their_turn_behind_full_batches_are_not_stalled(new_simulation):
    simulation = new_simulation("batch_size = 1", "no_progress_s = 3")
    simulation.send(*[document()] * 200, partition=0)
    simulation.send(document(), partition=1)

    def starving(name, call):
        if name == "consumer.poll" and len(simulation.cluster.topics["mt.manuals"].logs[0].entries) < 300:
            call.func.__self__.pause([Partition("mt.documents", 1)])
        return call()

    simulation.hook, worker = starving, simulation.start()
    simulation.run(8)
    assert metric(worker, "stalls_total") == 0
    assert worker.health.is_ready()


def test_liveness_fails_only_when_the_loop_is_stuck(simulation):
    worker = simulation.start()

    def down(name, call):
        if name.endswith(("poll", "describe")):
            raise Unreachable("down")
        return call()

    simulation.hook = down
    simulation.run(400)
    assert worker.health.is_alive()
    assert not worker.health.is_ready()
    simulation.clock.sleep(181)
    assert not worker.health.is_alive()


def test_a_short_outage_of_a_topic_costs_no_dead_letter_and_holds_only_its_partition(simulation):
    simulation.start()
    simulation.run(1)
    simulation.cluster.topics["mt.news"].outage = Outage.OFFLINE
    simulation.send(document(MANUALS), document(NEWS), document(MANUALS), partition=0)
    simulation.send(document(MANUALS), partition=1)
    simulation.run(15)
    assert sorted(simulation.numbers()) == [0, 3]
    simulation.cluster.topics["mt.news"].outage = None
    simulation.run(3)
    assert sorted(simulation.numbers()) == [0, 1, 2, 3]
    assert simulation.causes() == []
    assert simulation.lag() == 0


def test_a_long_outage_keeps_that_engines_documents_for_replay(simulation):
    simulation.start()
    simulation.run(1)
    simulation.cluster.topics["mt.news"].outage = Outage.OFFLINE
    simulation.send(document(NEWS), document(MANUALS), partition=0)
    simulation.run(25)
    assert simulation.numbers("manuals") == [1]
    assert simulation.causes() == ["engine_unavailable"]
    simulation.cluster.topics["mt.news"].outage = None
    simulation.dead_letters().replay()
    simulation.workers[0].loop.turn()  # Before the watcher has seen the topic's return.
    assert simulation.numbers("news") == [0]


def test_without_a_dead_letter_topic_a_bad_record_waits_and_is_not_lost(simulation):
    worker = simulation.start()
    simulation.run(1)
    simulation.cluster.delete("mt.dead-letters")
    simulation.send(b"[]", partition=0)
    simulation.send(document(), partition=1)
    simulation.run(40)
    assert simulation.numbers("manuals") == [1]
    assert not worker.health.is_ready()
    simulation.create_topics()
    simulation.run(3)
    assert simulation.numbers("dead-letters") == [0]
    assert worker.health.is_ready()


def test_no_document_is_diverted_to_a_closed_topic_or_another_tenants_engine(simulation):
    diverting(simulation, "news")
    spares = {"private": 'tenants = ["acme"]', "closed": "", "open": ""}
    for name, extra in spares.items():
        engine = f'[engines.{name}]\ntopic = "mt.{name}"\nfallback = true\n{extra}\n'
        simulation.edit("[engines.general]", f"{engine}[engines.general]")
    simulation.settings = simulation.start().reloader.router.settings
    simulation.create_topics()
    simulation.run(1)
    for name in ("news", "closed"):
        simulation.cluster.delete(f"mt.{name}")
    simulation.send(document(NEWS))
    simulation.run(3)
    assert [json.loads(record.value)["preferred_engine"] for record in simulation.records("open")] == ["news"]


def test_a_drain_applies_while_its_topic_is_gone(simulation):
    simulation.start()
    simulation.run(1)
    simulation.cluster.delete("mt.news")
    simulation.edit("[engines.news]\n", "[engines.news]\ndrained = true\n")
    simulation.run(5)
    simulation.send(document(NEWS))
    simulation.run(1)
    assert simulation.numbers("general") == [0]


def test_a_limit_that_the_topic_does_not_state_is_learnt_from_its_refusal(simulation):
    worker = simulation.start()
    simulation.cluster.topics["mt.manuals"].hidden_limit = 5000
    simulation.send(document(MANUALS * 30), document(metadata="x" * 6000), document(), partition=0)
    simulation.run(5)
    assert [
        "sentences_omitted" in json.loads(one.value)
        for one in sorted(simulation.records("manuals"), key=lambda one: one.headers)
    ] == [True, False]
    assert simulation.causes() == ["decision_too_large"]
    assert metric(worker, "degraded_records_total") == 1


def test_diversion_outlasts_a_backlog_that_is_unknown_for_a_while(simulation):
    diverting(simulation, "news")
    worker = simulation.start()
    simulation.cluster.groups["news"].offsets[Partition("mt.news", 0)] = 0
    simulation.send(*[document(NEWS)] * 20)
    simulation.run(5)

    def moving(name, call):
        if name == "admin.committed" and call.args[0] == "news":
            raise Unreachable("not the coordinator")
        return call()

    simulation.hook = moving
    simulation.run(20)
    assert metric(worker, "engine_stalled", engine="news") == 1
    simulation.run(20)
    assert metric(worker, "engine_backlog", engine="news") is None


def test_a_bug_that_fails_every_document_stops_the_worker(simulation, monkeypatch):
    simulation.start()
    monkeypatch.setattr(Router, "decide", lambda self, records, unavailable: [][len(records)])
    for _ in range(19):
        simulation.send(document())
        simulation.run(1)
    simulation.send(*[document()] * 50)
    with pytest.raises(InternalError, match=r"20 internal errors in a row, the last IndexError at \S+test_loop.py"):
        simulation.run(1)
    assert simulation.causes() == ["internal_error"] * 19


def test_bugs_with_decisions_between_them_never_stop_it(simulation, monkeypatch):
    decide = Router.decide
    monkeypatch.setattr(
        Router, "decide", lambda self, records, *rest: decide(self, records, *rest) if all(records) else 1 / 0
    )
    simulation.start()
    simulation.send(*[b"", b"", document()] * 30, partition=0)
    simulation.run(1)
    assert len(simulation.causes()) == 60
    assert len(simulation.numbers("manuals")) == 30


@pytest.mark.parametrize("place", ["metrics", "producer.flush", "admin.extents"])
def test_a_bug_elsewhere_is_not_blamed_on_kafka_and_stops_the_worker(simulation, monkeypatch, caplog, place):
    simulation.start()
    simulation.hook = lambda name, call: {}["secret"] if name == place else call()
    if place == "metrics":
        monkeypatch.setattr(Metrics, "committed", lambda *_: {}["secret"])

    def traffic():
        for _ in range(20):
            simulation.send(document())
            simulation.run(2)

    with pytest.raises(InternalError, match="5 internal errors in a row, the last KeyError"):
        traffic()
    assert "internal_error" in caplog.text
    assert "reconnecting" not in caplog.text
    assert "secret" not in caplog.text
