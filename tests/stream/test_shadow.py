"""The shadow, with a real candidate's process beside a worker on the backend in memory, and then on Kafka."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest

from helpers.pipeline import wait_for
from helpers.simulation import Simulation, metric
from helpers.texts import MANUALS, NEWS, document
from mt_router.runtime import candidate
from mt_router.stream import shadow

ALL_NEWS = '[[rules]]\ndomain = "news"\n'


class Shadowed(Simulation):
    def __init__(self, sample, folder):
        super().__init__(sample, folder, watch="interval_s = 0.05")
        self.live, self.next = self.config.read_text(), self.config.with_name("next.toml")
        self.next.write_text(self.live + ALL_NEWS)
        self.config.write_text(f'{self.live}[shadow]\ncandidate = "next.toml"\nshare = 1\n')
        self.worker = self.start()
        self.thread = threading.Thread(target=self.worker.shadow.run)

    def reaches(self, state):
        bundle = self.worker.reloader.router.bundle.hash * (state == "running")
        wait_for(lambda: metric(self.worker, "shadow_info", state=state, bundle=bundle), state)

    def route(self, *values):
        before = len(self.records())
        self.send(*values)
        self.run(1)
        return [record.partition.topic for record in self.records()].count("mt.manuals"), len(self.records()) - before

    def compared(self, engine, other):
        outcome = "agree" if engine == other else "disagree"
        return (
            metric(self.worker, "shadow_decisions_total", engine=engine, candidate_engine=other, outcome=outcome) or 0
        )

    def skipped(self, cause):
        return metric(self.worker, "shadow_skipped_total", cause=cause) or 0

    def signal_candidate(self, number):
        self.worker.shadow._candidate._process.send_signal(number)


@pytest.fixture
def world(sample, tmp_path):
    yield (world := Shadowed(sample, tmp_path))
    world.worker.shadow.stop()
    world.thread.join()


def test_it_counts_agreement_and_disagreement_and_acts_on_neither(world, caplog):
    caplog.set_level("INFO", "mt_router")
    world.thread.start()
    assert world.route(document(MANUALS, target_lang=["de", "fr"]), document(NEWS), b"[]") == (2, 4)
    wait_for(lambda: world.compared("(rejected)", "(rejected)") and world.compared("news", "news"), "the comparison")
    wait_for(lambda: world.compared("manuals", "news") == 2, "the disagreement")
    assert "shadow_disagrees" in caplog.text
    assert "pump" not in caplog.text


def test_a_change_of_the_live_settings_sets_the_share_or_ends_it(world):
    world.thread.start()
    world.edit("share = 1", "share = 0.25")
    world.run(5)
    world.route(*400 * [document()])
    wait_for(lambda: world.compared("manuals", "news") > 55, "the sample")
    assert world.compared("manuals", "news") < 150  # Six standard deviations above a quarter.
    world.config.write_text(world.live)
    world.run(5)
    wait_for(lambda: world.worker.shadow._candidate is None, "the candidate to end")


@pytest.mark.parametrize("broken", ["not toml", 'bundle = "nowhere"\n[engines.x]\ntopic = "x"', None])
def test_a_broken_candidate_hurts_nothing_and_runs_once_it_is_mended(world, broken, caplog):
    world.next.write_text(broken) if broken else world.next.unlink()
    world.thread.start()
    world.reaches("broken")
    assert world.route(document()) == (1, 1)
    assert world.skipped("broken") == 1
    wait_for(lambda: "nowhere" in caplog.text or "next.toml" in caplog.text, "the cause")
    world.next.write_text(world.live)
    world.reaches("running")
    world.route(document())
    wait_for(lambda: world.compared("manuals", "manuals") == 1, "the comparison")


def test_a_candidate_that_crashes_is_started_again(world, monkeypatch):
    monkeypatch.setattr(shadow, "_RETRY_S", 0.5)
    world.thread.start()
    world.reaches("running")
    world.signal_candidate(signal.SIGKILL)
    assert world.route(document()) == (1, 1)
    wait_for(lambda: world.skipped("broken") == 1 and not world.worker.shadow._is_broken, "the crash to pass")
    world.reaches("running")


def test_a_candidate_that_hangs_holds_up_nothing(world, monkeypatch, caplog):
    monkeypatch.setattr(shadow, "_MOST_BYTES", 1)
    monkeypatch.setattr(candidate, "DECIDE_S", 3)
    world.thread.start()
    world.reaches("running")
    world.signal_candidate(signal.SIGSTOP)
    assert [world.route(document()) for _ in range(3)] == [(1, 1), (2, 1), (3, 1)]
    assert world.skipped("busy") >= 1
    wait_for(lambda: "it did not answer in 3 s" in caplog.text, "the time-out")


def test_a_worker_on_kafka_shadows_a_bundle_and_leaves_no_process(pipeline, bilingual):
    pipeline.edit("[watch]", f"[shadow]\ncandidate = '{bilingual.with_name('bundle')}'\nshare = 1\n[watch]")
    pipeline.edit("[engines.manuals]\n", "[engines.manuals]\nprice = 20\n")
    worker, reader = pipeline.start(), pipeline.reader()
    for number in range(50):
        pipeline.send(document(id=number))
    pipeline.flush()
    wait_for(lambda: worker.metric("shadow_decisions_total", outcome="agree") == 50, "the comparisons")
    live = worker.events("starting")[0]["bundle"]
    assert worker.events("shadow_running")[0]["bundle"] != live
    assert [json.loads(message.value())["bundle"] for message in reader.drain()] == 50 * [live]
    assert worker.metric("characters_total", engine="manuals") == 50 * len(MANUALS)
    assert worker.metric("spend_total") == pytest.approx(50 * len(MANUALS) * 20e-6)
    (child,) = (
        pid for path in Path(f"/proc/{worker.process.pid}/task").glob("*/children") for pid in path.read_text().split()
    )
    assert os.getpriority(os.PRIO_PROCESS, int(child)) > os.getpriority(os.PRIO_PROCESS, worker.process.pid)
    assert worker.stop() == 0
    assert not Path(f"/proc/{child}").exists()
