"""The faults that workers under load must survive. Shared with the soak benchmark."""

import json
import os
import signal
import time
from contextlib import contextmanager

from helpers.load import VALUES, Hooked, Load
from helpers.pipeline import wait_for
from helpers.proxy import END_TXN, SYNC_GROUP
from helpers.texts import MANUALS, document

QUICK = "partitions = 4\nsession_timeout_s = 3\ntransaction_timeout_s = 3\nmax_poll_interval_s = 4"
OUTAGE_S = 7  # Past the time that documents wait for a missing topic.


class FaultyLoad(Load):
    """Each fault is over when its method returns. `index` picks the worker or the broker."""

    def __init__(self, pipeline, rate, workers=2, cluster=None, proxy=None):
        self.cluster, self.proxy = cluster, proxy
        super().__init__(pipeline, rate, workers, proxy and {"MT_ROUTER_KAFKA__BOOTSTRAP_SERVERS": proxy.address})

    # Workers

    def kill(self, index=0):
        self.hooked[index].worker.stop(signal.SIGKILL)
        self.hooked[index] = Hooked(self.pipeline, self.env)

    def kill_before_commit(self, index=0):
        self.hooked[index].pause("before_commit", 60)
        self.kill(index)

    def replace_worker(self, index=0):
        """A worker is added, then another leaves."""
        self.hooked.append(Hooked(self.pipeline, self.env))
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

    # The configuration

    def reload(self, index=0):
        worker = self.hooked[index].worker.ready()
        before, marker = worker.metric("reloads_total", result="applied"), "[routing]\nmin_words = 2\n[watch]"
        self.pipeline.edit(
            *((marker, "[watch]") if marker in self.pipeline.config.read_text() else ("[watch]", marker))
        )
        worker.send_signal(signal.SIGHUP)
        wait_for(lambda: worker.metric("reloads_total", result="applied") > before, "the reload")

    def half_written_config(self, index=0):
        """The half is valid, and would make a dead letter of every document."""
        for one in self.hooked:
            one.worker.ready()
        whole = self.pipeline.config.read_text().partition("\n[limits]")[0]
        with open(self.pipeline.config, "w") as file:
            file.write(f"{whole}\n[limits]\nmax_bytes = 8")
            file.flush()
            time.sleep(5)
            file.write("_000_000\n")

    # Records

    def large_documents(self, index=0):
        self.extras += [json.dumps(document(MANUALS * 9000)).encode()] * 6
        wait_for(lambda: not self.extras, "the documents to be sent")

    def internal_errors(self, index=0):
        self.extras += [json.dumps(document("CRASH")).encode()] * 10
        wait_for(lambda: not self.extras, "the documents to be sent")

    def aborted_input(self, index=0):
        self.pipeline.flush_aborted(*[document()] * 10)

    def expire_input(self, index=0):
        """While no worker runs, 100 records of no number come and go. Exactly those must be reported."""
        self.held = set(VALUES)
        time.sleep(0.1)
        self.pipeline.flush()
        wait_for(lambda: not self.pipeline.lag(), "the offsets to be committed")
        assert [one.worker.ready().stop() for one in self.hooked] == [0] * len(self.hooked)
        for _ in range(100):
            self.pipeline.send(document(), "expired", partition=0)
        self.pipeline.flush()
        end = self.pipeline.committed(self.pipeline.prefix, self.pipeline.input)[0] + 100
        self.pipeline.expire(0, end)
        self.held = set()
        self.hooked = [Hooked(self.pipeline, self.env) for _ in self.hooked]

    # Topics

    def add_partition(self, index=0):
        with self._network(answer_delays={SYNC_GROUP: 0.7}):
            self.pipeline.add_partitions(1)
            self.pipeline.producer.list_topics(self.pipeline.input, timeout=30)
            time.sleep(6)  # Until the workers have noticed it.

    def recreate_topic(self, index=0):
        """What the topic held is read first."""
        self.held = {"news"}
        time.sleep(0.1)
        self.replay()
        self.collect(drain=True, readers=self.readers[-1:])
        self.pipeline.close_reader(self.readers.pop())
        topic = self.pipeline.topic("news")
        self.pipeline.delete(topic)
        time.sleep(0.5)
        self.held = set()
        time.sleep(OUTAGE_S)
        assert topic not in self.pipeline.admin.list_topics(timeout=30).topics
        self.pipeline.create_topics()
        self.follow("news")

    def deny_topic(self, index=0):
        allow = self.pipeline.deny(self.pipeline.topic("government"), "WRITE")
        time.sleep(OUTAGE_S)
        allow()

    def lower_limits(self, index=0):
        """Decisions and dead letters are then too large for their topics."""
        topics = [self.pipeline.topic("manuals"), self.pipeline.dead]
        before = self.pipeline.topic_config(topics[0])["max.message.bytes"]
        self.pipeline.configure(self.pipeline.dead, "compression.type", ("uncompressed", "producer")[index % 2])
        for topic in topics:
            self.pipeline.configure(topic, "max.message.bytes", 100_000)
        self.extras += [json.dumps(document(metadata="x" * 200_000)).encode(), os.urandom(90_000).hex().encode()]
        time.sleep(3)
        for topic in topics:
            self.pipeline.configure(topic, "max.message.bytes", before)

    # Brokers and the network

    def restart_broker(self, index=0):
        node = index % len(self.cluster.ports)
        self.cluster.kill(node)
        time.sleep(3)
        assert all(one.worker.get("/healthz")[0] != 503 for one in self.hooked)
        self.cluster.start(node)

    @contextmanager
    def _network(self, **faults):
        usual = {name: getattr(self.proxy, name) for name in faults}
        vars(self.proxy).update(faults)
        yield
        vars(self.proxy).update(usual)

    def lose_commit_answer(self, index=0):
        self.proxy.lost_answers.add(END_TXN)
        wait_for(lambda: not self.proxy.lost_answers, "a commit")

    def slow_network(self, index=0):
        with self._network(jitter_s=1):
            time.sleep(5)

    def lossy_network(self, index=0):
        with self._network(cut_rate=(0.1, 1)[index % 2]):
            time.sleep(5)

    def silent_network(self, index=0):
        """Connections that fall silent stay so."""
        with self._network(silence_rate=(0.05, 1)[index % 2]):
            time.sleep(2)
