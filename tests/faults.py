"""Workers under a steady load, and the faults that they must survive. Shared with the soak benchmark."""

import json
import signal
import sys
import threading
import time
from pathlib import Path

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import OffsetSpec

from mt_router.stream.topics import ensure_topics
from pipeline import lost_and_repeated, number_of, wait_for
from texts import GOVERNMENT, MANUALS, NEWS, document

HOOKED = [sys.executable, str(Path(__file__).with_name("hooked_worker.py"))]
QUICK = "partitions = 4\nsession_timeout_s = 3\ntransaction_timeout_s = 3\nmax_poll_interval_s = 4"
VALUES = [json.dumps(document(text)).encode() for text in (MANUALS, GOVERNMENT, NEWS, "Hi")]


class Hooked:
    def __init__(self, pipeline):
        self.hook = pipeline.config.with_name(f"hook-{len(pipeline.workers)}")
        self.worker = pipeline.start(command=HOOKED, env={"HOOK": str(self.hook)})

    def arm(self, point, seconds):
        self.hook.write_text(f"{point} {seconds}")

    def reached(self):
        wait_for(lambda: not self.hook.exists(), "a batch to reach the hook")

    def pause(self, point, seconds):
        self.arm(point, seconds)
        self.reached()


class Load:
    """Sends numbered records until told to finish. One in 97 is no document."""

    def __init__(self, pipeline, rate, workers=2, cluster=None):
        self.pipeline, self.rate, self.cluster, self.sent, self._total = pipeline, rate, cluster, 0, None
        self.hooked = [Hooked(pipeline) for _ in range(workers)]
        for one in self.hooked:
            one.worker.ready()
        self._names = ["manuals", "government", "general", "dead-letters"]
        self._readers = [pipeline.reader(*self._names, keep=number_of), pipeline.reader("news", keep=number_of)]
        self._earlier, self._hold_news = [], False
        self._thread = threading.Thread(target=self._produce, daemon=True)
        self._thread.start()

    def _produce(self):
        while self._total is None or self.sent < self._total:
            for _ in range(self.rate // 20 if self._total is None else min(2000, self._total - self.sent)):
                kind = self.sent % len(VALUES)
                value = b"[]" if self.sent % 97 == 0 else VALUES[0 if kind == 2 and self._hold_news else kind]
                try:
                    self.pipeline.send(value, f"key-{self.sent % 50}", headers={"n": str(self.sent)})
                except BufferError:
                    break
                self.sent += 1
            self.pipeline.producer.poll(0)
            time.sleep(0.05)

    def numbers(self):
        return [*self._earlier, *(number for reader in self._readers for number in reader.poll(0.01))]

    def catch_up(self, seconds=150):
        """Wait until every record sent so far is out; return the seconds that took."""
        started, waiting, read = time.monotonic(), set(range(self.sent)).difference(self.numbers()), {}

        def caught_up():
            for reader in self._readers:
                first = read.setdefault(reader, len(reader.received))
                waiting.difference_update(reader.poll(0.01)[first:])
                read[reader] = len(reader.received)
            return not waiting

        wait_for(caught_up, "the workers to catch up", seconds)
        return time.monotonic() - started

    def finish(self, at_least=0):
        """The numbers lost and repeated."""
        self._total = max(at_least, self.sent)
        self._thread.join()
        self.pipeline.flush()
        self.catch_up()
        wait_for(lambda: not self._lag(), "the offsets to be committed")  # Repeats would come before that.
        for reader in self._readers:
            reader.drain()
        return lost_and_repeated(self.numbers(), self.sent)

    def _lag(self):
        admin, places = (
            self.pipeline.admin,
            [TopicPartition(self.pipeline.input, n) for n in range(self.pipeline.settings.kafka.partitions)],
        )
        ends = {
            place.partition: end.result().offset
            for place, end in admin.list_offsets(dict.fromkeys(places, OffsetSpec.latest())).items()
        }
        (group,) = admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(self.pipeline.prefix, places)]
        ).values()
        return sum(ends[place.partition] - max(place.offset, 0) for place in group.result().topic_partitions)

    def _replace(self, index, number):
        code = self.hooked[index].worker.stop(number)
        self.hooked[index] = Hooked(self.pipeline)
        return code

    def kill_before_commit(self, index=0):
        self.hooked[index].pause("before_commit", 60)
        self._replace(index, signal.SIGKILL)

    def kill(self, index=0):
        self._replace(index, signal.SIGKILL)

    def replace_worker(self, index=0):
        """A worker is added, then another leaves."""
        self.hooked.append(Hooked(self.pipeline))
        self.hooked[-1].worker.ready()
        assert self.hooked.pop(index).worker.stop() == 0

    def freeze(self, index=0, point=None):
        one = self.hooked[index]
        if point:
            one.pause(point, 0.5)
        one.worker.send_signal(signal.SIGSTOP)
        time.sleep(self.pipeline.settings.kafka.session_timeout_s + 3)
        one.worker.send_signal(signal.SIGCONT)

    def freeze_before_commit(self, index=0):
        self.freeze(index, "before_commit")

    def slow_batch(self, index=0):
        seconds = self.pipeline.settings.kafka.max_poll_interval_s + 3
        self.hooked[index].pause("scoring", seconds)
        time.sleep(seconds)

    def reload(self, index=0):
        worker = self.hooked[index].worker.ready()
        before, marker = worker.metric("reloads_total", result="applied"), "[routing]\nmin_words = 2\n[watch]"
        self.pipeline.edit(
            *((marker, "[watch]") if marker in self.pipeline.config.read_text() else ("[watch]", marker))
        )
        worker.send_signal(signal.SIGHUP)
        wait_for(lambda: worker.metric("reloads_total", result="applied") > before, "the reload")

    def restart_broker(self, index=0):
        node = index % len(self.cluster.ports)
        self.cluster.kill(node)
        time.sleep(3)
        assert all(one.worker.get("/healthz")[0] != 503 for one in self.hooked)
        self.cluster.start(node)

    def recreate_topic(self, index=0):
        """What the topic held is read first; what is sent while it is gone must wait for it."""
        self._hold_news = True
        time.sleep(0.1)
        self.catch_up()
        self._earlier += self._readers.pop().drain()
        topic = self.pipeline.topic("news")
        self.pipeline.admin.delete_topics([topic])[topic].result()
        time.sleep(0.5)
        self._hold_news = False
        time.sleep(3)
        assert topic not in self.pipeline.admin.list_topics(timeout=30).topics
        ensure_topics(self.pipeline.settings)
        self._readers.append(self.pipeline.reader("news", keep=number_of))
