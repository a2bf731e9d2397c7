"""The clients of a cluster in memory."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count, groupby
from math import inf

from mt_router.config.kafka import Kafka
from mt_router.stream.backend import (
    MAX_BYTES,
    Admin,
    Batch,
    Bounds,
    Consumer,
    Extent,
    Flaw,
    Membership,
    Offsets,
    Outage,
    Outgoing,
    Partition,
    Producer,
    Record,
    Refused,
    TopicInfo,
    TopicSpec,
    Unreachable,
)
from mt_router.stream.memory.cluster import MemoryCluster, Transaction
from mt_router.stream.partitioning import key_hash

_POLL_S = 0.05
_member_numbers = count()


class _Consumer:
    def __init__(self, cluster: MemoryCluster, kafka: Kafka, group: str | None) -> None:
        self._cluster, self._kafka, self._group, self._topic = cluster, kafka, group or "", ""
        self._member, self._owned, self._paused = f"{next(_member_numbers):09}", set[Partition](), set[Partition]()
        self._membership: Membership | None = None
        self._positions: Offsets = {}
        self._reported: Offsets = {}

    def subscribe(self, topic: str) -> None:
        self._topic = topic

    def assign(self, partition: Partition, offset: int) -> None:
        self._owned, self._positions = {partition}, {}
        self.seek(partition, offset)

    def assignment(self) -> set[Partition]:
        return set(self._owned)

    def _join(self) -> bool:
        """Keep up the membership, and tell whether the group has rebalanced since the last poll."""
        cluster, name = self._cluster, self._group
        cluster.rebalance(name, self._topic).deadlines[self._member] = (
            cluster.clock.now() + self._kafka.max_poll_interval_s
        )
        group = cluster.rebalance(name, self._topic)
        before, self._membership = self._membership, Membership(name, group.generation, self._member)
        if before != self._membership:
            self._owned = {partition for partition, owner in group.owners.items() if owner == self._member}
            self._positions = {one: group.offsets.get(one, cluster.log(one).start) for one in self._owned}
            self._reported, self._paused = {}, set()
        return before != self._membership

    def poll(self, bounds: Bounds) -> Batch:
        records, expired, size = list[Record](), {}, 0
        with self._cluster.lock:
            self._cluster.expire_transactions()
            rewound = bool(self._topic) and self._join()
            for partition in sorted(self._positions.keys() - self._paused, key=self._positions.__getitem__):
                log, at = self._cluster.log(partition), self._positions[partition]
                if at < log.start:
                    expired[partition] = log.start - at
                at, end = at if log.start <= at <= len(log.entries) else log.start, log.stable_end()
                while at < end and len(records) < bounds.records and size < bounds.size:
                    (record, transaction), at = log.entries[at], at + 1
                    if record and (not transaction or transaction.is_committed):
                        size += (length := len(record.key or b"") + len(record.value or b""))
                        unread = Record(partition, record.offset, record.timestamp_ms, None, None, [], Flaw.TOO_LARGE)
                        records.append(unread if length > bounds.largest_record else record)
                self._positions[partition] = at
        moved = {partition: at for partition, at in self._positions.items() if self._reported.get(partition) != at}
        self._reported = dict(self._positions)
        if not moved:
            self._cluster.clock.sleep(_POLL_S)
        return Batch(records, moved, expired, self._membership, rewound)

    def pause(self, partitions: Iterable[Partition]) -> None:
        self._paused.update(partitions)

    def resume(self, partitions: Iterable[Partition]) -> None:
        self._paused.difference_update(partitions)

    def seek(self, partition: Partition, offset: int) -> None:
        self._positions[partition] = self._reported[partition] = offset

    def commit(self, offsets: Offsets) -> None:
        with self._cluster.lock:
            self._cluster.fence(self._membership or Membership(self._group, -1, ""), offsets)
            self._cluster.groups[self._group].offsets |= offsets

    def close(self) -> None:
        with self._cluster.lock:
            self._cluster.groups[self._group].deadlines.pop(self._member, None)


class _Producer:
    def __init__(self, cluster: MemoryCluster, kafka: Kafka, transactional_id: str) -> None:
        self._cluster, self._kafka, self._id = cluster, kafka, transactional_id
        self._unsent: list[list[Outgoing]] = []  # batches
        with cluster.lock:
            cluster.end_transaction(transactional_id, commit=False)
            cluster.producers[transactional_id] = self

    def _transaction(self) -> Transaction | None:
        if self._kafka.delivery != "exactly_once":
            return None
        self._cluster.expire_transactions()
        if self._cluster.producers.get(self._id) is not self:
            raise Unreachable("the producer was fenced")
        begun = Transaction(self._cluster.clock.now() + self._kafka.transaction_timeout_s)
        return self._cluster.transactions.setdefault(self._id, begun)

    def send(self, records: Iterable[Outgoing], batch_bytes: int) -> None:
        """Write the records at once. Only neighbours with the same key and partition share a batch."""
        for _, neighbours in groupby(records, lambda record: (record.topic, record.partition, record.key)):
            size = inf
            for record in neighbours:
                if (size := size + record.size()) > batch_bytes:
                    size = record.size()
                    self._unsent.append([])
                self._unsent[-1].append(record)

    def _append(self, batch: list[Outgoing]) -> None:
        topic = self._cluster.topics.get((record := batch[0]).topic)
        if not topic or topic.outage is Outage.OFFLINE:
            raise Unreachable(f"Kafka did not acknowledge writes to {record.topic}")
        if topic.outage or not topic.may_write:
            raise Refused(f"Kafka denied writes to {record.topic}", [record.topic])
        limit = min(int(topic.config[MAX_BYTES]), topic.hidden_limit)
        if not record.codec and sum(len(one.value or b"") for one in batch) > limit:
            raise Refused(f"the topic {record.topic} refused a write", [record.topic], sum(map(Outgoing.size, batch)))
        number = key_hash(record.key or b"") if record.partition is None else record.partition
        partition, transaction = Partition(record.topic, number % len(topic.logs)), self._transaction()
        entries, now_ms = self._cluster.log(partition).entries, int(self._cluster.clock.wall() * 1000)
        for one in batch:
            entries.append((Record(partition, len(entries), now_ms, one.key, one.value, one.headers), transaction))
        if transaction:
            transaction.partitions.add(partition)

    def flush(self) -> None:
        with self._cluster.lock:
            for batch in self._unsent:
                self._append(batch)
        self._unsent = []

    def commit(self, offsets: Offsets | None = None, membership: Membership | None = None) -> None:
        self.flush()
        with self._cluster.lock:
            if self._transaction() and offsets and membership:
                self._cluster.fence(membership, offsets)
                self._cluster.groups[membership.group].offsets |= offsets
            self._cluster.end_transaction(self._id, commit=True)

    def close(self) -> None:
        with self._cluster.lock:
            if self._cluster.producers.get(self._id) is self:
                self._cluster.end_transaction(self._id, commit=False)


@dataclass
class _Admin:
    _cluster: MemoryCluster

    def _info(self, name: str) -> TopicInfo:
        if not (topic := self._cluster.topics.get(name)) or topic.outage is Outage.DENIED:
            return TopicInfo(Outage.DENIED if topic else Outage.MISSING)
        return TopicInfo(topic.outage, self._cluster.partitions(name), topic.id, dict(topic.config), topic.may_write)

    def describe(self, topics: Collection[str]) -> dict[str, TopicInfo]:
        with self._cluster.lock:
            return {name: self._info(name) for name in topics}

    def topic_id(self, topic: str) -> str | None:
        return self.describe([topic])[topic].id or None

    def extents(self, partitions: Collection[Partition], stable: bool = True) -> dict[Partition, Extent]:
        with self._cluster.lock:
            logs = {partition: self._cluster.log(partition) for partition in partitions}
            return {
                key: Extent(log.start, log.stable_end() if stable else len(log.entries)) for key, log in logs.items()
            }

    def offsets_at(self, partitions: Collection[Partition], time_ms: int) -> Offsets:
        with self._cluster.lock:
            logs = {partition: self._cluster.log(partition) for partition in partitions}
            records = (record for log in logs.values() for record, _ in log.entries[log.start : log.stable_end()])
            later = [record for record in records if record and record.timestamp_ms >= time_ms]
            return {record.partition: record.offset for record in reversed(later)}

    def committed(self, group: str, partitions: Collection[Partition]) -> Offsets:
        with self._cluster.lock:
            return {key: at for key, at in self._cluster.groups[group].offsets.items() if key in partitions}

    def assigned(self, group: str) -> set[Partition]:
        with self._cluster.lock:
            found = self._cluster.groups[group]
            return {partition for partition, owner in found.owners.items() if owner in found.deadlines}

    def broker_count(self) -> int:
        return 1

    def create(self, topic: str, spec: TopicSpec, dry_run: bool = False) -> None:
        if spec.replicas > self.broker_count():
            raise Refused(f"Kafka refused to create the topic {topic}: there is one broker", [topic])
        if not dry_run:
            with self._cluster.lock:
                self._cluster.create(topic, spec)

    def delete(self, topics: Collection[str]) -> None:
        with self._cluster.lock:
            for topic in topics:
                self._cluster.delete(topic)

    def close(self) -> None:
        """Do nothing, since there is no connection."""


@dataclass(frozen=True)
class Memory:
    """The `Backend` of a cluster in memory."""

    cluster: MemoryCluster
    kafka: Kafka

    def consumer(self, group: str | None = None) -> Consumer:
        return _Consumer(self.cluster, self.kafka, group)

    def producer(self, transactional_id: str) -> Producer:
        return _Producer(self.cluster, self.kafka, transactional_id)

    def admin(self) -> Admin:
        return _Admin(self.cluster)
