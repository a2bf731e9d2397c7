"""For engine authors: reads committed decisions, and commits each only after its work is done."""

import json
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from mt_router.config.kafka import Kafka
from mt_router.engine.holds import calling
from mt_router.engine.ledger import Ledger
from mt_router.errors import StreamError
from mt_router.runtime import logs
from mt_router.runtime.clock import SYSTEM_CLOCK
from mt_router.stream.backend import Backend, Batch, Bounds, Consumer, Headers, Record
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.loop import Loop
from mt_router.stream.reading import partitions_of
from mt_router.stream.topic_guard import TopicGuard

_WAIT_S, _TICK_S = 0.1, 1.0


class Delivery(NamedTuple):
    """A decision, with the key and headers of its record."""

    decision: dict[str, Any]
    key: bytes | None
    headers: Headers


def _delivery(record: Record) -> Delivery | None:
    """Parse a record. Returns None, with a warning, for one that is no JSON object."""
    try:
        decision = json.loads(record.value or b"")
    except ValueError, RecursionError:
        decision = None
    if isinstance(decision, dict):
        return Delivery(decision, record.key, record.headers)
    topic, number = record.partition
    logs.warning("record_skipped", topic=topic, partition=number, offset=record.offset, cause=record.flaw or "not JSON")
    return None


class _FeedingJob:
    """Fills the ledger and commits from it. It keeps polling, and so stays in the group, however slow the work."""

    def __init__(self, backend: Backend, topic: str, ledger: Ledger, bounds: Bounds) -> None:
        self._admin, self._topic, self._ledger, self._bounds = backend.admin(), topic, ledger, bounds
        self._guard, self._is_checked = TopicGuard(self._admin, topic, SYSTEM_CLOCK), False

    def prepare(self) -> Bounds:
        return self._bounds

    def connect(self) -> None:
        if not self._is_checked:
            partitions_of(self._admin, self._topic)
            self._is_checked = True
        self._guard.begin()

    def process(self, batch: Batch, consumer: Consumer) -> None:
        self._ledger.add(batch)
        for (topic, number), count in batch.expired.items():
            logs.warning("input_expired", topic=topic, partition=number, count=count)
        # A rebalance advances only within polls, so it allows no wait between them.
        has_room = self._ledger.has_room(self._bounds.records, _WAIT_S if batch.membership else 0)
        (consumer.resume if has_room else consumer.pause)(consumer.assignment())
        if batch.membership:
            self._commit(consumer)
        self._guard.while_idle()

    def _commit(self, consumer: Consumer) -> None:
        if offsets := self._ledger.committable():
            try:
                self._guard.before_commit()
                consumer.commit(offsets)
            except StreamError as error:
                logs.warning("commit_failed", topic=self._topic, cause=str(error))
                raise
            self._ledger.committed(offsets)

    def disconnect(self, consumer: Consumer | None) -> None:
        try:
            if consumer:
                self._commit(consumer)
        except StreamError:
            pass  # It is logged, and the work comes again.
        finally:
            self._ledger.rewind()
            self._admin.close()


class EngineClient:
    """Reads an engine's topic, and passes each decision to a function at least once.

    A decision whose work was not yet committed comes again after a crash.
    """

    def __init__(
        self,
        topic: str,
        group: str,
        kafka: Kafka | str = "localhost:9092",
        batch_size: int = 8,
        *,
        new_backend: Callable[[Kafka], Backend] = KafkaPython,
    ) -> None:
        """Set up a client. `kafka` is the bootstrap servers, or loaded settings' `kafka` section for TLS and SASL."""
        settings = Kafka.model_validate({"bootstrap_servers": kafka}) if isinstance(kafka, str) else kafka
        self._backend, self._bounds = new_backend(settings), Bounds(batch_size, settings.batch_bytes)
        self._topic, self._group, self._stopping = topic, group, False

    def stop(self) -> None:
        """Make `run` return after the present decision. Safe in a signal handler or in `work`."""
        self._stopping = True

    def run(self, work: Callable[[Delivery], object], tick: Callable[[], object] | None = None) -> None:
        """Call `work` for each decision, and `tick` about once a second between them, both in this thread.

        If either raises, what came before is committed and the error passes on.
        """
        ledger, failures = Ledger(), list[BaseException]()
        job = _FeedingJob(self._backend, self._topic, ledger, self._bounds)
        loop = Loop(self._backend, self._topic, self._group, job, SYSTEM_CLOCK)

        def poll() -> None:
            try:
                loop.run()
            except BaseException as error:
                failures.append(error)

        (polling := threading.Thread(target=poll, daemon=True)).start()
        try:
            tick_at = SYSTEM_CLOCK.now() + _TICK_S
            while polling.is_alive() and not self._stopping:
                if tick and SYSTEM_CLOCK.now() >= tick_at:
                    with calling([]):
                        tick()
                    tick_at = SYSTEM_CLOCK.now() + _TICK_S
                elif (taken := ledger.take(_WAIT_S)) and not self._stopping:
                    record, entry = taken
                    if delivery := _delivery(record):
                        with calling(entry.holds):
                            work(delivery)
                    entry.is_worked = True
        finally:
            loop.stopping = True
            polling.join()
        if failures:
            raise failures[0]
