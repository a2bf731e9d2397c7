"""A consumer in a group, which always resumes from the committed offsets."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener

from mt_router.config.kafka import Kafka
from mt_router.stream.connection import Unreachable, bounded, close_quietly, new_consumer
from mt_router.stream.publisher import Offsets

_POLL_MS = 250


class Batch(NamedTuple):
    records: list[Any]
    offsets: Offsets
    membership: Any


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        # kafka-python keeps its position in a partition that comes back, even if another member
        # held it in between. Nothing is in flight here: batches end before the next poll.
        self._consumer._subscription.assign_from_subscribed([])

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        # kafka-python keeps an offset request that outlived its poll, and would reuse the stale
        # answer if the same partitions came back after another member had moved them on.
        self._consumer._coordinator._offset_fetch_futures.clear()


class Member:
    """After any error, close it and make another: an abort does not rewind a consumer."""

    def __init__(self, kafka: Kafka, topic: str, group: str) -> None:
        session_ms = int(kafka.session_timeout_s * 1000)
        self.consumer = new_consumer(
            kafka,
            group_id=group,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            max_poll_interval_ms=int(kafka.max_poll_interval_s * 1000),
            max_partition_fetch_bytes=2 << 20,
            fetch_max_bytes=2 << 20,
            fetch_max_wait_ms=_POLL_MS,
            metadata_max_age_ms=30_000,
        )
        with suppress(Unreachable):  # Without the partitions, the first join would assign none.
            bounded(lambda: self.consumer.partitions_for_topic(topic))
        self.consumer.subscribe([topic], listener=_Listener(self.consumer))

    def has_joined(self) -> bool:
        return bool(self.consumer.group_metadata().generation_id >= 0)

    def poll(self, most: int) -> Batch:
        polled = self.consumer.poll(timeout_ms=_POLL_MS, max_records=most)
        membership = self.consumer.group_metadata()
        if polled and membership.generation_id < 0:  # The broker would not fence a commit made with this.
            raise Unreachable("the group dropped this member")
        records = [record for partition in polled.values() for record in partition]
        return Batch(records, {place: partition[-1].offset + 1 for place, partition in polled.items()}, membership)

    def close(self) -> None:
        close_quietly(lambda: self.consumer.close(autocommit=False, timeout_ms=2000))
