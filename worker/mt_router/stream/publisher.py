"""Writes letters and commits the offsets that they answer: together in a transaction, or in that order."""

import random
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition

from mt_router.config.kafka import Kafka
from mt_router.stream.connection import PATIENCE_S, bounded, close_quietly, connect
from mt_router.stream.partitioning import key_hash

Headers = list[tuple[str, bytes | None]]
Offsets = dict[Any, int]  # TopicPartition -> the next offset to read
_BATCH_BYTES = 1 << 20
_UNCOMPRESSED, _GZIP = 0, 1


class Letter(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Headers
    compress: bool = False
    partition: int | None = None


class _NullableHeaders(Headers):
    """Falsy, so that kafka-python skips the size statistic that fails on a null value."""

    def __bool__(self) -> bool:
        return False


class _Producer(KafkaProducer):  # type: ignore[misc]
    """The only use of kafka-python's producer internals, which is why its minor version is pinned.

    `send()` refuses null header values and records with neither key nor value, all of which Kafka
    allows and we must pass on. It also repeats its metadata checks for every record.
    """

    def join_transaction(self, place: Any) -> None:
        if self.config["transactional_id"]:
            self._transaction_manager.maybe_add_partition_to_transaction(place)

    def append(self, place: Any, letter: Letter) -> Any:
        self._accumulator.config["compression_attrs"] = _GZIP if letter.compress else _UNCOMPRESSED
        return self._accumulator.append(place, None, letter.key, letter.value, _NullableHeaders(letter.headers))[0]

    def wake(self) -> None:
        self._sender.wakeup()

    def abandon(self) -> None:
        """`close()` flushes first, and gives up before stopping its thread if that fails."""
        self._unregister_cleanup()
        self._closed = True
        self._sender.force_close()


class Publisher:
    """After any error, close it and make another with the same id, which ends the open transaction."""

    def __init__(self, kafka: Kafka, transactional_id: str, smallest_limit: int = _BATCH_BYTES) -> None:
        self._is_transactional = kafka.delivery == "exactly_once"
        self._patience = max(PATIENCE_S, kafka.transaction_timeout_s)
        options: dict[str, Any] = {"enable_idempotence": False, "max_in_flight_requests_per_connection": 1}
        if self._is_transactional:
            options = {
                "transactional_id": transactional_id,
                "transaction_timeout_ms": int(kafka.transaction_timeout_s * 1000),
            }
        self._producer = connect(
            _Producer,
            kafka,
            acks="all",
            batch_size=min(_BATCH_BYTES, smallest_limit),
            max_request_size=16 * _BATCH_BYTES,
            linger_ms=1000,  # Batches leave when full or flushed.
            retry_backoff_ms=10,
            request_timeout_ms=int(PATIENCE_S * 1000),
            max_block_ms=int(PATIENCE_S * 1000),
            metadata_max_age_ms=60_000,
            metrics_enabled=False,
            **options,
        )
        self._futures: list[Any] = []
        self._joined: set[Any] = set()
        self._places: dict[str, list[Any]] = {}
        self._turn = random.randrange(1 << 16)
        self.is_open = False
        if self._is_transactional:
            try:
                bounded(self._producer.init_transactions, self._patience + 1)
            except BaseException:
                self._producer.abandon()
                raise

    def _place(self, letter: Letter) -> Any:
        """Keys are hashed as by Kafka's Java client. Letters without one share a partition per `send`."""
        if (places := self._places.get(letter.topic)) is None:
            count = len(self._producer.partitions_for(letter.topic))
            places = self._places[letter.topic] = [TopicPartition(letter.topic, index) for index in range(count)]
        if letter.partition is not None:
            return places[letter.partition % len(places)]
        return places[(self._turn if letter.key is None else key_hash(letter.key)) % len(places)]

    def send(self, letters: Iterable[Letter]) -> None:
        placed = [(self._place(letter), letter) for letter in letters]
        if self._is_transactional and not self.is_open:
            self._producer.begin_transaction()
        self.is_open = True
        for place in {place for place, _ in placed} - self._joined:
            self._producer.join_transaction(place)
            self._joined.add(place)
        self._futures += [self._producer.append(place, letter) for place, letter in placed]
        self._turn += 1
        self._producer.wake()

    def _failures(self) -> Iterator[Exception]:
        for future in self._futures:
            if not future.is_done:
                future.get(self._patience)
            if future.failed():
                yield future.exception

    def _commit(self, offsets: Offsets, consumer: Any, membership: Any) -> None:
        committed = {place: OffsetAndMetadata(offset, "", -1) for place, offset in offsets.items()}
        self._producer.flush(self._patience)
        # A failed send does not stop kafka-python's commit, which would lose the record.
        if failure := next(self._failures(), None):
            raise failure
        if self._is_transactional:
            if committed:
                self._producer.send_offsets_to_transaction(committed, membership)
            self._producer.commit_transaction()
        elif committed:
            consumer.commit(committed, timeout_ms=self._patience * 1000)

    def commit(self, offsets: Offsets, consumer: Any = None, membership: Any = None) -> None:
        """`membership` is the consumer's group metadata from when it read the records."""
        bounded(lambda: self._commit(offsets, consumer, membership), self._patience + 1)
        self._futures, self._joined, self._places, self.is_open = [], set(), {}, False

    def close(self) -> None:
        if self.is_open and self._is_transactional:
            close_quietly(self._producer.abort_transaction)
        self._producer.abandon()
