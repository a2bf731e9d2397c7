"""Implements `Consumer` with kafka-python."""

from collections.abc import Collection, Iterable
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.structs import MemberState

from mt_router.config.kafka import Kafka
from mt_router.stream.backend import Batch, Bounds, Membership, Offsets, Partition, Record, Unreachable
from mt_router.stream.kafka_python import fetching
from mt_router.stream.kafka_python.calls import bounded, patience_s, quietly
from mt_router.stream.kafka_python.connection import connect

_MEMBER_WAIT_MS, _READER_WAIT_MS, _BRIEF_WAIT_MS = 250, 50, 20
_FETCH_BYTES = 2 << 20


def as_committed(offsets: Offsets) -> dict[Any, Any]:
    """Convert offsets to the form in which kafka-python commits them."""
    return {TopicPartition(*partition): OffsetAndMetadata(offset, "", -1) for partition, offset in offsets.items()}


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    """Makes every rebalance end, and every partition restart from its committed offset. Runs only within a poll."""

    def __init__(self, consumer: Any) -> None:
        self._subscription, self._coordinator = consumer._subscription, consumer._coordinator
        self.happened = False

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        self.happened = True
        # kafka-python keeps its position in a partition that comes back, even if another member held it in between.
        self._subscription.assign_from_subscribed([])
        # When new partitions began the rebalance, the leader's `need_rejoin` turns false as soon as it has
        # assigned them. If the poll then ends before SyncGroup's answer, no later poll would collect it.
        self._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        self.happened = True
        # An offset request that outlived its poll is kept, and its stale answer would be used.
        self._coordinator._offset_fetch_futures.clear()


class ConsumerAdapter:
    """The `Consumer` of a real cluster."""

    def __init__(self, kafka: Kafka, group: str | None) -> None:
        session_ms = int(kafka.session_timeout_s * 1000)
        self._wait_ms, self._patience_s = _MEMBER_WAIT_MS if group else _READER_WAIT_MS, patience_s(kafka)
        self._consumer, _ = connect(
            KafkaConsumer,
            kafka,
            group_id=group,
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",  # Its own reset would hide what had expired.
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            max_poll_interval_ms=int(kafka.max_poll_interval_s * 1000),
            max_partition_fetch_bytes=_FETCH_BYTES,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=self._wait_ms,
            metrics_enabled=False,
        )
        self._budget, self._rebalances = fetching.install(self._consumer._fetcher), _Rebalances(self._consumer)
        self._reported: Offsets = {}

    def subscribe(self, topic: str) -> None:
        self._consumer.subscribe([topic], listener=self._rebalances)
        # Without the partitions, the first join would assign none, and a second would have to follow.
        bounded(lambda: self._consumer.partitions_for_topic(topic), self._patience_s)

    def assign(self, partition: Partition, offset: int) -> None:
        self._consumer.assign([TopicPartition(*partition)])
        self.seek(partition, offset)

    def assignment(self) -> set[Partition]:
        return set(map(Partition._make, self._consumer.assignment()))

    def _fetch(self, bounds: Bounds, expired: dict[Partition, int]) -> list[Record]:
        self._budget.size, self._budget.largest_record = bounds.size, bounds.largest_record
        try:
            wait_ms = _BRIEF_WAIT_MS if bounds.is_brief else self._wait_ms
            polled = self._consumer.poll(timeout_ms=wait_ms, max_records=bounds.records)
        except errors.NoOffsetForPartitionError as error:
            self._consumer.seek_to_beginning(*error.args[0])
        except errors.OffsetOutOfRangeError as error:
            for topic_partition, start in self._consumer.beginning_offsets(list(error.args[0])).items():
                self._consumer.seek(topic_partition, start)
                if (gone := start - error.args[0][topic_partition]) > 0:
                    expired[Partition(*topic_partition)] = gone
        except errors.LogTruncationError as error:  # An unclean election lost records that we had read.
            for topic_partition, diverged in error.divergent_offsets.items():
                if diverged is None:
                    raise
                self._consumer.seek(topic_partition, diverged.offset)
        else:
            return [record for records in polled.values() for record in records]
        return []

    def poll(self, bounds: Bounds) -> Batch:
        expired: dict[Partition, int] = {}
        records = bounded(lambda: self._fetch(bounds, expired), self._patience_s)
        rewound, self._rebalances.happened = self._rebalances.happened, False
        positions = {Partition(*topic_partition): at.offset for topic_partition, at in self._positions().items()}
        moved = {key: at for key, at in positions.items() if rewound or self._reported.get(key) != at}
        self._reported, group = positions, self._consumer.group_metadata()
        is_member = group.group_id and group.state is MemberState.STABLE and group.generation_id >= 0
        if group.group_id and moved and not is_member:  # The broker would not fence a commit made without a generation.
            raise Unreachable("the group dropped this member")
        membership = Membership(group.group_id, group.generation_id, group.member_id) if is_member else None
        return Batch(records, moved, expired, membership, rewound)

    def _positions(self) -> Any:
        """Return the known positions. `position()` would wait on the network for a partition that has none yet."""
        return self._consumer._subscription.all_consumed_offsets()

    def _owned(self, partitions: Iterable[Partition]) -> list[Any]:
        return [TopicPartition(*partition) for partition in self.assignment().intersection(partitions)]

    def pause(self, partitions: Iterable[Partition]) -> None:
        self._consumer.pause(*self._owned(partitions))

    def resume(self, partitions: Iterable[Partition]) -> None:
        self._consumer.resume(*self._owned(partitions))

    def seek(self, partition: Partition, offset: int) -> None:
        self._consumer.seek(TopicPartition(*partition), offset)
        self._reported[partition] = offset

    def commit(self, offsets: Offsets) -> None:
        bounded(lambda: self._consumer.commit(as_committed(offsets), self._patience_s * 1000), self._patience_s + 1)

    def close(self) -> None:
        quietly(lambda: self._consumer.close(autocommit=False, timeout_ms=2000))
