"""Writes a job's records, and commits them with the offsets that it has read."""

import uuid
from collections.abc import Iterable

from mt_router.config.kafka import Kafka
from mt_router.runtime.clock import Clock
from mt_router.stream.backend import Admin, Backend, Consumer, Membership, Offsets, Outgoing, Producer, Unreachable
from mt_router.stream.topic_guard import TopicGuard


class Committer:
    """The writing side of a job that reads `topic`."""

    def __init__(self, backend: Backend, admin: Admin, kafka: Kafka, topic: str, clock: Clock) -> None:
        self._backend, self._admin, self._kafka = backend, admin, kafka
        self._guard = TopicGuard(admin, topic, clock)
        self._producer: Producer | None = None
        self.transactional_id = self._new_id()

    def _new_id(self) -> str:
        return f"{self._kafka.group_id}-{uuid.uuid4().hex}"

    @property
    def is_connected(self) -> bool:
        """Whether it has a producer."""
        return self._producer is not None

    def _connected(self) -> Producer:
        if self._producer is None:
            raise RuntimeError("not connected")
        return self._producer

    def connect(self) -> None:
        """Make a producer. Call it before a new consumer reads anything."""
        self._guard.begin()
        try:
            # Under the same id, a new producer ends at once whatever the last one left open.
            self._producer = self._backend.producer(self.transactional_id)
        except Unreachable:
            # A transaction that touched an offline partition cannot end, and holds its id until then.
            self.transactional_id = self._new_id()
            raise

    def disconnect(self) -> None:
        """Abort what is not committed, and close the producer and the admin."""
        self._admin.close()
        if producer := self._producer:
            self._producer = None
            producer.close()

    def send(self, records: Iterable[Outgoing], batch_bytes: int) -> None:
        """Start writing."""
        self._connected().send(records, batch_bytes)

    def commit(self, offsets: Offsets, membership: Membership | None, consumer: Consumer) -> None:
        """Commit all that was sent, and the offsets."""
        producer = self._connected()

        # 1. Wait until every write is acknowledged: no offset may pass a record whose answer is not stored.
        producer.flush()

        # 2. Make sure that the offsets are still those of the topic that was read.
        self._guard.before_commit()

        # 3. Commit them in the writes' transaction, or else after the writes.
        if self._kafka.delivery == "exactly_once":
            producer.commit(offsets, membership)
        else:
            producer.commit()
            consumer.commit(offsets)

    def while_idle(self) -> None:
        """Check now and then that the topic is still the one that was read."""
        self._guard.while_idle()
