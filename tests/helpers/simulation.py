"""Workers on the backend in memory, turned by hand under a clock that only they advance."""

import json
import random
import shutil
from collections import Counter
from functools import partial

from mt_router import load_settings
from mt_router.runtime.clock import Clock
from mt_router.stream.backend import Outgoing, Unreachable
from mt_router.stream.memory import Memory, MemoryCluster
from mt_router.stream.reading import read_topic
from mt_router.stream.replay import DeadLetters
from mt_router.stream.topics import ensure_topics, output_topics
from mt_router.stream.worker import Worker


class FakeClock(Clock):
    def __init__(self):
        self.seconds, self._epoch = 0.0, super().wall() + 60

    def now(self):
        return self.seconds

    def wall(self):
        return self._epoch + self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


class Crash(BaseException):
    """The process dies here, and cleans up nothing."""


class Faulty:
    """Passes a backend's calls, and its clients', through `hook(name, call)`."""

    def __init__(self, target, hook, kind="backend"):
        self._target, self._hook, self._kind = target, hook, kind

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = self._hook(f"{self._kind}.{name}", partial(getattr(self._target, name), *arguments, **options))
            return Faulty(result, self._hook, name) if self._kind == "backend" else result

        return call


class RandomFaults:
    """Calls fail before or after they take effect, stall, or kill the process."""

    def __init__(self, seed, clock, rate=0.02):
        self.chance, self.rate, self.clock, self.counts = random.Random(seed), rate, clock, Counter()

    def __call__(self, name, call):
        is_local = name.rpartition(".")[2] in ("assignment", "pause", "resume", "seek") or name == "backend.admin"
        if is_local or self.chance.random() >= self.rate:
            return call()
        fault = self.chance.choice(["before", "after", "slow", "crash before", "crash after"])
        self.counts[fault] += 1
        if fault == "slow":
            self.clock.sleep(self.chance.choice([1, 15]))
        result = None if fault.endswith("before") else call()
        if fault.startswith("crash"):
            raise Crash
        if fault != "slow" and not name.endswith(".close"):
            raise Unreachable(f"{name} failed {fault} it took effect")
        return result


class Simulation:
    def __init__(self, sample, folder, kafka="", watch=""):
        self.config, self.clock = shutil.copytree(sample.parent, folder / "project") / "router.toml", FakeClock()
        with open(self.config, "a") as file:
            file.write(f"[watch]\n{watch}\n[kafka]\npartitions = 2\nmax_poll_interval_s = 10\n{kafka}\n")
        self.settings, self.cluster = load_settings(self.config), MemoryCluster(self.clock)
        self.backend, self.hook = Memory(self.cluster, self.settings.kafka), lambda name, call: call()
        self.workers, self.sent, self._look_at = [], 0, 0
        self.create_topics()

    def create_topics(self):
        ensure_topics(self.backend.admin(), self.settings)

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def faulty_backend(self, _kafka=None):
        return Faulty(self.backend, lambda name, call: self.hook(name, call))

    def start(self):
        self.workers.append(Worker(self.config, self.faulty_backend, self.clock))
        return self.workers[-1]

    def send(self, *values, partition=None):
        """Each carries its number in a header."""
        producer = self.backend.producer("ingest")
        for value in values:
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            headers, key = [("n", b"%d" % self.sent)], b"%d" % (self.sent % 5)
            producer.send([Outgoing(self.settings.kafka.input_topic, key, value, headers, None, partition)], 1 << 20)
            self.sent += 1
        producer.commit()

    def step(self):
        """A turn of each worker's loop, after a look by its watcher if one is due. One that dies is replaced."""
        if is_due := self.clock.now() >= self._look_at:
            self._look_at = self.clock.now() + self.settings.watch.interval_s
        for worker in list(self.workers):
            try:
                if is_due:
                    worker.watcher.look()
                worker.loop.turn()
            except Crash:
                self.workers.remove(worker)
                self.start()
        self.clock.sleep(0.05)

    def run(self, seconds):
        until = self.clock.now() + seconds
        while self.clock.now() < until:
            self.step()

    def records(self, *names):
        topics = [f"mt.{name}" for name in names] or output_topics(self.settings)
        return [record for topic in topics for record in read_topic(self.backend, topic)]

    def numbers(self, *names):
        return [int(dict(record.headers)["n"]) for record in self.records(*names)]

    def causes(self):
        return [dict(record.headers)["mt-router-error"].decode() for record in self.records("dead-letters")]

    def lag(self):
        admin, partitions = self.backend.admin(), self.cluster.partitions(self.settings.kafka.input_topic)
        committed = admin.committed(self.settings.kafka.group_id, partitions)
        return sum(extent.end - committed.get(key, 0) for key, extent in admin.extents(partitions).items())

    def dead_letters(self):
        return DeadLetters(self.faulty_backend(), self.settings)


def metric(worker, name, **labels):
    return worker.metrics.registry.get_sample_value(f"mt_router_{name}", labels)
