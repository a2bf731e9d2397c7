"""For engine authors: reads committed decisions, and commits each only after its work is done."""

import json
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, NamedTuple

from kafka import OffsetAndMetadata, TopicPartition, errors

from mt_router.config.kafka import Kafka
from mt_router.stream.connection import PATIENCE_S, Unreachable, explained
from mt_router.stream.membership import Member
from mt_router.stream.reading import places_of, reader


class Delivery(NamedTuple):
    decision: dict[str, Any]
    key: bytes | None
    headers: list[tuple[str, bytes | None]]


class EngineClient:
    """Delivery is at least once: a decision whose work was not yet committed comes again after a crash."""

    def __init__(self, topic: str, group: str, kafka: Kafka | str = "localhost:9092", batch_size: int = 8) -> None:
        """`kafka` is the bootstrap servers, or the `kafka` section of loaded settings for TLS and SASL."""
        self._kafka = Kafka.model_validate({"bootstrap_servers": kafka}) if isinstance(kafka, str) else kafka
        self._topic, self._group, self._batch_size = topic, group, batch_size
        self._stopping = False

    def stop(self) -> None:
        """Make `run` return after the present decision. Safe in a signal handler or in `work`."""
        self._stopping = True

    def run(self, work: Callable[[Delivery], object]) -> None:
        """Call `work` for each decision. If it raises, what came before is committed and the error passes on."""
        with reader(self._kafka) as consumer:
            places_of(consumer, self._topic)
        while not self._stopping:
            with closing(Member(self._kafka, self._topic, self._group)) as member:
                while not self._stopping and self._take_batch(member, work):
                    pass

    def _take_batch(self, member: Member, work: Callable[[Delivery], object]) -> bool:
        """False when the member must join afresh."""
        try:
            with explained():
                records = member.poll(self._batch_size).records
        except Unreachable:
            return False
        done = {}
        try:
            for record in records:
                if self._stopping:
                    break
                work(Delivery(json.loads(record.value), record.key, record.headers))
                done[TopicPartition(record.topic, record.partition)] = OffsetAndMetadata(record.offset + 1, "", -1)
        finally:
            if done:
                with suppress(errors.KafkaError):  # The work then comes again, here or at another member.
                    member.consumer.commit(done, timeout_ms=PATIENCE_S * 1000)
        return True
