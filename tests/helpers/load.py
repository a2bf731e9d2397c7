"""Workers under a steady load of numbered records, and the count of what comes out."""

import json
import sys
import threading
import time
from collections import deque
from pathlib import Path

from helpers.pipeline import wait_for
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document

HOOKED = [sys.executable, str(Path(__file__).with_name("hooked_worker.py"))]
TEXTS = {"manuals": MANUALS, "government": GOVERNMENT, "news": NEWS, "general": "Hi"}
VALUES = {name: json.dumps(document(text)).encode() for name, text in TEXTS.items()} | {"dead-letters": b"[]"}
ENGINES = tuple(TEXTS)


class Hooked:
    def __init__(self, pipeline, env=None):
        self.hook = pipeline.config.with_name(f"hook-{len(pipeline.workers)}")
        self.worker = pipeline.start(command=HOOKED, env={"HOOK": str(self.hook), **(env or {})})

    def arm(self, point, seconds):
        self.hook.write_text(f"{point} {seconds}")

    def reached(self):
        wait_for(lambda: not self.hook.exists(), "a batch to reach the hook")

    def pause(self, point, seconds):
        self.arm(point, seconds)
        self.reached()


def _arrival(message):
    """Its number, its topic, and whether it only waits there for a replay."""
    waits = ("mt-router-error", b"engine_unavailable") in (message.headers() or ())
    return int(message.key()), message.topic().partition(".")[2], waits


class Load:
    """Sends records until told to finish, each with its number as the key. One in 97 is no document."""

    def __init__(self, pipeline, rate, workers=2, env=None):
        self.pipeline, self.rate, self.env, self._total = pipeline, rate, env, None
        self.hooked = [Hooked(pipeline, env) for _ in range(workers)]
        for one in self.hooked:
            one.worker.ready()
        self.readers = []
        self.follow(*(name for name in VALUES if name != "news"))
        self.follow("news")  # Apart, since a fault deletes it.
        self.held = set()  # No record for these topics is sent.
        self.extras = deque()  # Values to send next. They may end on any topic.
        self.kept = set()  # the numbers that wait for a replay
        self.misrouted, self._failures = 0, []
        self._wanted, self._arrivals, self._first_missing = [], bytearray(), 0
        self._thread = threading.Thread(target=self._produce, daemon=True)
        self._thread.start()

    @property
    def sent(self):
        return len(self._wanted)

    def follow(self, *names):
        self.readers.append(self.pipeline.reader(*names, keep=_arrival))

    def _send_next(self):
        number = self.sent
        topic = "dead-letters" if number % 97 == 0 else ENGINES[number % len(ENGINES)]
        topic = None if self.extras else next((name for name in (topic, *ENGINES) if name not in self.held), "")
        if topic != "":
            value = VALUES[topic] if topic else self.extras[0]
            self._arrivals.append(0)
            self._wanted.append(topic)
            self.pipeline.send(value, str(number), on_delivery=lambda error, _: error and self._failures.append(error))
            if not topic:
                self.extras.popleft()

    def _produce(self):
        while self._total is None or self.sent < self._total:
            count = self.rate // 20 if self._total is None else min(2000, self._total - self.sent)
            for _ in range(count if len(self.pipeline.producer) < 50_000 else 0):
                self._send_next()
            self.pipeline.producer.poll(0)
            time.sleep(0.05)

    def collect(self, drain=False, readers=()):
        assert not self._failures, f"the test's own producer failed: {self._failures[0]}"
        for reader in readers or self.readers:
            for number, topic, waits in reader.drain() if drain else reader.poll(0.01):
                if waits:
                    self.kept.add(number)
                else:
                    self._arrivals[number] = min(255, self._arrivals[number] + 1)
                    self.misrouted += self._wanted[number] not in (topic, None)
            reader.received.clear()

    def catch_up(self, seconds=150):
        """Wait until every record sent so far is out, or kept for a replay. Returns the seconds that took."""
        started, end = time.monotonic(), self.sent

        def caught_up():
            self.collect()
            while (number := self._arrivals.find(0, self._first_missing, end)) in self.kept:
                self._first_missing = number + 1
            self._first_missing = end if number < 0 else number
            return number < 0

        wait_for(caught_up, "the workers to catch up", seconds)
        return time.monotonic() - started

    def replay(self):
        """Bring back what was kept while an engine's topic was unusable, as its operator would."""
        self.catch_up()
        if self.kept:
            done = self.pipeline.dead_letters("replay", "--cause", "engine_unavailable")
            assert done.returncode == 0, done.stderr
            self._first_missing, self.kept = min(self.kept), set()
            self.replay()

    def finish(self, at_least=0):
        """The numbers lost and repeated."""
        self._total = max(at_least, self.sent)
        self._thread.join()
        self.pipeline.flush()
        self.replay()
        wait_for(lambda: not self.pipeline.lag(), "the offsets to be committed")  # Repeats would come before that.
        self.collect(drain=True)
        assert not self.misrouted, f"{self.misrouted} records reached the wrong topic"
        lost = self._arrivals.count(0)
        return lost, sum(self._arrivals) - (self.sent - lost)
