"""The lanes of `run-engines` on the backend in memory, turned by hand under seeded faults."""

import json
from collections import Counter
from contextlib import ExitStack
from math import inf

import pytest

from helpers.engines import connected_copy
from helpers.simulation import Crash, RandomFaults, Simulation
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from mt_router import Router
from mt_router.engine.runner.engine_lane import EngineLane
from mt_router.engine.runner.join_lane import JoinLane
from mt_router.engine.runner.lane import Shared
from mt_router.runtime.metrics import Metrics
from mt_router.stream.backend import MAX_BYTES, Outage, Outgoing
from mt_router.stream.outputs import Outputs
from mt_router.stream.topics import all_topics
from mt_router.translation.background import event_loop
from mt_router.translation.translator import Translator

NAMES = ("manuals", "government", "news", "general")
MIXED = MANUALS + GOVERNMENT + NEWS


class Lanes:
    def __init__(self, sample, folder, engine, stack):
        connectors = dict.fromkeys(NAMES, engine.connector())
        config = connected_copy(sample, folder / "base", "[routing]\nsplit = true", **connectors)
        self.world = world = Simulation(config, folder, kafka="join_timeout_s = 100000")
        self.router, metrics = Router(world.settings), Metrics()
        self.shared = Shared(
            world.faulty_backend(), world.settings.kafka, Outputs(world.clock), metrics, world.clock, 9
        )
        self.translator = Translator(self.router, metrics, inf)
        self.loop, self.lanes = stack.enter_context(event_loop(self.translator.close)), []

    def start(self, *names):
        for name in names:
            lane = (
                JoinLane(self.shared) if name == "join" else EngineLane(self.shared, name, self.translator, self.loop)
            )
            self.lanes.append((name, lane))

    def send(self, *documents):
        """Route them onto the engines' topics, each with its id as its key."""
        producer = self.world.backend.producer("router")
        for one in documents:
            for decision in next(self.router.decide([json.dumps({"target_lang": "de"} | one).encode()])):
                record = Outgoing(f"mt.{decision.engine}", str(one["id"]).encode(), decision.payload, [("h", b"v")])
                producer.send([record], 1 << 20)
        producer.commit()

    def step(self):
        self.shared.outputs.update(self.world.backend.admin().describe(all_topics(self.world.settings)))
        for name, lane in list(self.lanes):
            try:
                lane.loop.turn()
            except Crash:
                self.lanes.remove((name, lane))
                self.start(name)
        self.world.clock.sleep(0.1)

    def results(self):
        return [json.loads(record.value) for record in self.world.records("translations")]

    def until(self, count):
        """The results, some steps after there are so many."""
        while len(self.results()) < count:
            self.step()
        for _ in range(30):
            self.step()
        return self.results()


@pytest.fixture
def lanes(sample, tmp_path, engine):
    with ExitStack() as stack:
        yield Lanes(sample, tmp_path, engine, stack)


@pytest.mark.timeout(120)
@pytest.mark.parametrize("seed", range(8))
def test_each_document_gets_one_result_for_each_target_through_faults(lanes, seed):
    lanes.world.hook = faults = RandomFaults(seed, lanes.world.clock, 0.02)
    lanes.start(*NAMES, "join", "manuals", "join")
    for number in range(40):
        sent = document([MIXED, MANUALS, NEWS + MANUALS][number % 3], id=number, target_lang=["de", "fr"])
        lanes.send(*[sent] * (1 + (number % 10 == 0)))  # Some come twice, and are then two documents.
        for _ in range(4):
            lanes.step()
    lanes.world.hook = lambda name, call: call()
    results = lanes.until(88)
    assert faults.counts.total() > 5
    expected = {(number, target): 1 + (number % 10 == 0) for number in range(40) for target in ("de", "fr")}
    assert Counter((one["id"], one["target_lang"]) for one in results) == expected
    assert all(one["translation"] == [MIXED, MANUALS, NEWS + MANUALS][one["id"] % 3].upper() for one in results)
    for record in lanes.world.records("translations"):
        assert (record.key, record.headers) == (b"%d" % json.loads(record.value)["id"], [("h", b"v")])


def test_a_new_joiner_repeats_no_document_behind_one_that_still_waits(lanes):
    lanes.start("manuals", "news", "join")
    lanes.send(document(MIXED, id="waits"), *(document(MANUALS + NEWS, id=number) for number in range(10)))
    assert len(lanes.until(10)) == 10
    lanes.lanes.pop()[1].loop._disconnect()
    lanes.start("join")
    assert len(lanes.until(10)) == 10
    lanes.start("government")
    assert [one["translation"] for one in lanes.until(11) if one["id"] == "waits"] == [MIXED.upper()]
    assert lanes.shared.metrics.registry.get_sample_value("mt_router_waiting_parts") == 0


def test_a_document_whose_part_never_comes_gets_one_error(lanes):
    lanes.start("manuals", "news", "join")
    lanes.send(document(MIXED))
    while len(lanes.world.records("translations.parts")) < 2:
        lanes.step()
    assert lanes.until(0) == []
    lanes.world.clock.sleep(100_000)
    (result,) = lanes.until(1)
    assert (result["error"], "translation" in result) == ("part_missing", False)


def test_results_wait_for_their_topic_and_are_not_translated_again(lanes, engine):
    lanes.start("manuals")
    lanes.world.cluster.topics["mt.translations"].outage = Outage.OFFLINE
    lanes.send(document())
    while not engine.calls:
        lanes.step()
    lanes.lanes[0][1].loop._disconnect()
    for _ in range(20):
        lanes.step()
    lanes.world.cluster.topics["mt.translations"].outage = None
    assert (len(lanes.until(1)), len(engine.calls)) == (1, 1)


def test_a_result_too_large_for_its_topic_becomes_an_error(lanes):
    lanes.world.cluster.topics["mt.translations"].config |= {MAX_BYTES: "600", "compression.type": "uncompressed"}
    lanes.start("manuals")
    lanes.send(document(9 * MANUALS, metadata=1), document(metadata="m" * 900), document())
    results = lanes.until(3)
    assert [one.get("error") for one in results] == ["result_too_large", "result_too_large", None]
    assert (results[0]["metadata"], results[1]["id"]) == (1, "d")


def test_a_record_that_is_no_decision_gets_an_error_and_blocks_nothing(lanes):
    lanes.start("manuals")
    producer, bad_part = lanes.world.backend.producer("stranger"), document(engine="a", split_part={"whole": 1})
    values = [b"{", None, b"[]", json.dumps(document()).encode(), json.dumps(bad_part).encode()]
    producer.send([Outgoing("mt.manuals", b"d", value, []) for value in values], 1 << 20)
    producer.commit()
    lanes.send(document())
    errors = [one.get("error") for one in lanes.until(6)]
    assert errors == 2 * ["invalid_json"] + 3 * ["invalid_document"] + [None]
