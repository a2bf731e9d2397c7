"""Implements `Producer` with kafka-python."""

import random
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaProducer, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata

from mt_router.config.kafka import Kafka
from mt_router.stream.backend import Headers, Membership, Offsets, Outgoing, Refused, Unreachable
from mt_router.stream.kafka_python.calls import bounded, explain, patience_s, quietly
from mt_router.stream.kafka_python.connection import connect
from mt_router.stream.kafka_python.consumer import as_committed
from mt_router.stream.partitioning import key_hash

_CODECS = {"gzip": 1, "zstd": 4}
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_UNACCEPTABLE = (
    errors.InvalidRecordError,
    errors.InvalidTimestampError,
    errors.InvalidTopicError,
    errors.PolicyViolationError,
    errors.UnsupportedCompressionTypeError,
    errors.UnsupportedForMessageFormatError,
)


class _NullableHeaders(Headers):
    """A list of headers that is falsy, so that kafka-python skips a size statistic that fails on a null value."""

    def __bool__(self) -> bool:
        return False


@dataclass(slots=True)
class _Write:
    """One Kafka batch, which is stored whole or not at all."""

    future: Any
    topic: str
    size: int = 0


class _Producer(KafkaProducer):  # type: ignore[misc]
    """kafka-python's producer, with ways to append to its batches without `send()`.

    That refuses null header values and records with neither key nor value, all of which Kafka allows
    and we must pass on. It also repeats its metadata checks for every record, and gives each a future.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._sender._can_split = lambda *_: False  # A batch's one future would then cover only its first half.

    def join_transaction(self, topic_partition: Any) -> None:
        self._transaction_manager.maybe_add_partition_to_transaction(topic_partition)

    def transaction_error(self) -> Exception | None:
        return self._transaction_manager.last_error if self._transaction_manager else None

    def add_to_open_batch(self, topic_partition: Any, record: Outgoing) -> bool:
        """Append a record to the partition's last batch. Returns False if that is full or has left."""
        with self._accumulator._tp_lock(topic_partition):
            batches = self._accumulator._batches[topic_partition]
            return bool(batches and batches[-1].records.append(None, record.key, record.value, record.headers))

    def open_batch(self, topic_partition: Any, record: Outgoing, batch_bytes: int) -> Any:
        """Start a batch with this record, and return the batch's future."""
        config = self._accumulator.config
        config["batch_size"] = batch_bytes
        config["compression_attrs"] = _CODECS[record.codec] if record.codec else self.config["compression_attrs"]
        return self._accumulator.append(
            topic_partition, None, record.key, record.value, _NullableHeaders(record.headers)
        )[0]

    def wake(self) -> None:
        self._sender.wakeup()

    def abandon(self) -> None:
        """Stop at once. `close()` flushes first, and gives up before stopping its thread if that fails."""
        self._unregister_cleanup()
        self._closed = True
        self._sender.force_close()


class ProducerAdapter:
    """The `Producer` of a real cluster."""

    def __init__(self, kafka: Kafka, transactional_id: str) -> None:
        self._is_transactional = kafka.delivery == "exactly_once"
        self._patience_s = max(patience_s(kafka), kafka.transaction_timeout_s)
        self._look_up_s = (kafka.options.max_block_ms or 3000) / 1000  # A missing topic takes all of it.
        options: dict[str, Any] = {"enable_idempotence": False, "max_in_flight_requests_per_connection": 1}
        if self._is_transactional:
            timeout_ms = int(kafka.transaction_timeout_s * 1000)
            options = {"transactional_id": transactional_id, "transaction_timeout_ms": timeout_ms}
        self._producer, self._cluster = connect(
            _Producer,
            kafka,
            acks="all",
            max_request_size=16 << 20,
            linger_ms=1000,  # Batches leave when full or flushed.
            retry_backoff_ms=10,
            max_block_ms=10_000,
            metrics_enabled=False,
            **options,
        )
        self._unconfirmed: list[_Write] = []
        self._latest: dict[Any, _Write] = {}  # for each partition
        self._failures: list[tuple[_Write, Exception]] = []  # as they happen
        self._joined: set[Any] = set()
        self._places: dict[str, list[Any]] = {}
        self._turn, self._is_open = random.randrange(1 << 16), False
        if self._is_transactional:
            try:
                bounded(self._producer.init_transactions, self._patience_s)
            except BaseException:
                self._producer.abandon()
                raise

    def _look_up(self, topic: str) -> list[Any]:
        if not (partitions := self._cluster.partitions_for_topic(topic)):
            try:
                partitions = bounded(lambda: self._producer.partitions_for(topic), self._look_up_s)
            except Unreachable:
                raise Unreachable(f"the topic {topic} was not found within {self._look_up_s:g} s") from None
        return self._places.setdefault(topic, [TopicPartition(topic, number) for number in range(len(partitions))])

    def _partition_for(self, record: Outgoing) -> Any:
        """Choose a record's partition. Keys are hashed as in Java, and records without one share a partition."""
        places = self._places.get(record.topic) or self._look_up(record.topic)
        if record.partition is not None:
            return places[record.partition % len(places)]
        return places[(self._turn if record.key is None else key_hash(record.key)) % len(places)]

    def _begin(self) -> None:
        if self._is_transactional and not self._is_open:
            self._producer.begin_transaction()
            self._is_open = True

    def send(self, records: Iterable[Outgoing], batch_bytes: int) -> None:
        addressed = [(self._partition_for(record), record) for record in records]
        try:
            self._begin()
            touched = {topic_partition for topic_partition, _ in addressed} if self._is_transactional else set()
            for topic_partition in touched - self._joined:
                self._producer.join_transaction(topic_partition)
                self._joined.add(topic_partition)
            for topic_partition, record in addressed:
                if not (topic_partition in self._latest and self._producer.add_to_open_batch(topic_partition, record)):
                    self._open_batch(topic_partition, record, batch_bytes)
                self._latest[topic_partition].size += record.size()
        except errors.KafkaError as error:
            raise self._refusal() or explain(error) from None
        self._turn += 1
        self._producer.wake()

    def _open_batch(self, topic_partition: Any, record: Outgoing, batch_bytes: int) -> None:
        write = self._latest[topic_partition] = _Write(
            self._producer.open_batch(topic_partition, record, batch_bytes), record.topic
        )
        write.future.add_errback(lambda error: self._failures.append((write, error)))
        self._unconfirmed.append(write)

    def _refusal(self) -> Refused | None:
        """Judge a failed flush by its first failure, which also fails the writes that had not left, to any topic."""
        write, error = self._failures[0] if self._failures else (None, self._producer.transaction_error())
        if isinstance(error, errors.TopicAuthorizationFailedError):
            topics = [error.args[0]] if isinstance(error.args[0], str) else sorted(error.args[0])
            return Refused(f"Kafka denied writes to {', '.join(topics)}; grant the ACLs in docs/security.md", topics)
        if write and isinstance(error, _TOO_LARGE + _UNACCEPTABLE):
            message = f"the topic {write.topic} refused a write ({type(error).__name__})"  # Its text may quote a key.
            return Refused(message, [write.topic], write.size if isinstance(error, _TOO_LARGE) else None)
        return None

    def _flush(self) -> None:
        deadline = time.monotonic() + self._patience_s
        while True:
            with suppress(errors.KafkaTimeoutError):
                self._producer.flush(1)
            if self._failures:  # A failed write does not stop kafka-python's commit, which would lose the record.
                raise self._refusal() or self._failures[0][1]
            if not (waiting := {write.topic for write in self._unconfirmed if not write.future.succeeded()}):
                return
            if gone := [topic for topic in waiting if not self._cluster.partitions_for_topic(topic)]:
                raise Unreachable(f"the topic {min(gone)} is gone")  # kafka-python would retry until its time-out.
            if time.monotonic() > deadline:
                raise Unreachable(f"Kafka did not acknowledge writes to {', '.join(sorted(waiting))}")
            self._cluster.request_update()

    def flush(self) -> None:
        if self._unconfirmed:
            bounded(self._flush, self._patience_s + 2)
            self._unconfirmed, self._latest = [], {}

    def _commit(self, offsets: Offsets | None, membership: Membership | None) -> None:
        if offsets and membership:
            self._begin()
            self._producer.send_offsets_to_transaction(as_committed(offsets), ConsumerGroupMetadata(*membership))
        if self._is_open:
            self._producer.commit_transaction()

    def commit(self, offsets: Offsets | None = None, membership: Membership | None = None) -> None:
        self.flush()
        bounded(lambda: self._commit(offsets, membership), self._patience_s)
        self._joined, self._places, self._is_open = set(), {}, False

    def close(self) -> None:
        if self._is_open:
            quietly(self._producer.abort_transaction, 1)
        self._producer.abandon()
