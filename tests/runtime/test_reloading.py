"""Only settled files are adopted, and a load that races a writer tries again."""

import shutil
import sys

import kenlm
import pytest

from helpers.simulation import FakeClock
from mt_router import Router, build, load_settings
from mt_router.engine import TargetMixture
from mt_router.model import manifest, publishing
from mt_router.runtime import reloading
from mt_router.runtime.metrics import Metrics
from mt_router.runtime.reloading import Reloader

HALF = '[engines.acme]\ntopic = "mt.acme"\ndomains = ["news"]\n'
REST = 'tenants = ["acme"]\n'


class Watched:
    def __init__(self, config):
        self.clock, self.metrics, self.adopted = FakeClock(), Metrics(), []
        self.reloader = Reloader(config, self.metrics, self.clock)

    def run(self, seconds):
        for _ in range(int(seconds * 10)):
            before = self.reloader.router.settings
            self.reloader.refresh(lambda router: None)
            if (settings := self.reloader.router.settings) != before:
                self.adopted.append(settings.engines["acme"].tenants)
            self.clock.sleep(0.1)

    def refusals(self):
        return self.metrics.registry.get_sample_value("mt_router_reloads_total", {"result": "refused"})


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


@pytest.mark.parametrize("signalled", [False, True])
@pytest.mark.parametrize("phase_s", [0.1, 1, 1.9])
def test_a_half_written_file_is_not_adopted(own_sample, signalled, phase_s):
    watched = Watched(own_sample)
    watched.run(phase_s)
    append(own_sample, HALF)
    watched.reloader.requested = signalled
    watched.run(1.9)
    append(own_sample, REST)
    watched.run(5)
    assert watched.adopted == [["acme"]]
    assert watched.refusals() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_file_that_its_writer_still_has_open_is_not_adopted(own_sample):
    watched = Watched(own_sample)
    with open(own_sample, "a") as file:
        file.write(HALF)
        file.flush()
        watched.run(30)
        file.write(REST)
    watched.run(5)
    assert watched.adopted == [["acme"]]


def test_a_worker_that_starts_on_a_half_written_file_waits_for_the_rest(own_sample):
    class Writing(FakeClock):
        def wall(self):
            return own_sample.stat().st_mtime

        def sleep(self, seconds):
            if self.seconds <= 1 < self.seconds + seconds:
                append(own_sample, REST)
            super().sleep(seconds)

    append(own_sample, HALF)
    assert Reloader(own_sample, Metrics(), Writing()).router.settings.engines["acme"].tenants == ["acme"]


def test_a_file_that_changes_while_it_is_loaded_is_loaded_again(own_sample, monkeypatch):
    watched, whole = Watched(own_sample), own_sample.read_text() + HALF + REST

    def racing(path):
        monkeypatch.undo()
        path.write_text(whole.removesuffix(REST))
        settings = load_settings(path)
        path.write_text(whole + "\n")
        return settings

    monkeypatch.setattr(reloading, "load_settings", racing)
    own_sample.write_text(whole)
    watched.run(10)
    assert watched.adopted == [["acme"]]


@pytest.fixture
def candidate(own_sample, tmp_path):
    append(own_sample.with_name("news.train.en"), "One more line of news arrived on Monday.\n")
    return build(load_settings(own_sample), tmp_path / "candidate").hash, tmp_path / "candidate"


def test_a_load_during_publish_tries_again(own_sample, candidate, monkeypatch):
    checksum = manifest._checksum

    def racing(path):
        monkeypatch.undo()
        publishing.publish(candidate[1], own_sample.with_name("bundle"))
        return checksum(path)

    monkeypatch.setattr(manifest, "_checksum", racing)
    assert Router.from_config(own_sample).bundle.hash == candidate[0]


def test_a_target_mixture_that_loads_during_a_rollback_tries_again(own_sample, candidate, monkeypatch):
    publishing.publish(candidate[1], own_sample.with_name("bundle"))
    model, opened = kenlm.Model, []

    def swapping(path, config):
        if not opened:
            publishing.roll_back(own_sample.with_name("bundle"))
        opened.append(path)
        return model(path, config)

    monkeypatch.setattr(kenlm, "Model", swapping)
    assert 2 * len(TargetMixture(own_sample.with_name("bundle"), "en").components) == len(opened)


def test_a_bundle_that_is_copied_in_place_is_not_called_damaged(own_sample, candidate):
    watched = Watched(own_sample)
    for file in sorted(path for path in candidate[1].rglob("*") if path.is_file()):
        shutil.copyfile(file, own_sample.with_name("bundle") / file.relative_to(candidate[1]))
        watched.run(0.5)
    watched.run(5)
    assert watched.reloader.router.bundle.hash == candidate[0]
    assert watched.refusals() == 0
