"""The state of a cluster in memory: logs, transactions and groups."""

import threading
import uuid
from collections import defaultdict
from dataclasses import dataclass, field

from mt_router.runtime.clock import Clock
from mt_router.stream.backend import MAX_BYTES, Membership, Offsets, Outage, Partition, Record, TopicSpec, Unreachable


@dataclass(eq=False)
class Transaction:
    """One producer's transaction."""

    expires_at: float
    partitions: set[Partition] = field(default_factory=set)
    is_committed: bool | None = None  # None while it is open


@dataclass
class Log:
    """The records of one partition."""

    entries: list[tuple[Record | None, Transaction | None]] = field(default_factory=list)  # None: a marker
    start: int = 0

    def stable_end(self) -> int:
        """Return the offset at which the first open transaction starts, or else the log's end."""
        writers = enumerate(transaction for _, transaction in self.entries)
        return next((offset for offset, one in writers if one and one.is_committed is None), len(self.entries))


@dataclass
class Topic:
    """A topic's logs and settings."""

    logs: list[Log]
    config: dict[str, str]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    outage: Outage | None = None  # For a test to set, like the two below.
    may_write: bool = True
    hidden_limit: int = 2**31


@dataclass
class Group:
    """A consumer group's members and offsets."""

    offsets: Offsets = field(default_factory=dict)
    deadlines: dict[str, float] = field(default_factory=dict)  # member -> when it must have polled again
    generation: int = 0
    shape: object = None  # what the present generation was formed from
    owners: dict[Partition, str] = field(default_factory=dict)


class MemoryCluster:
    """A whole cluster. Every client holds `lock` while it uses any of this."""

    def __init__(self, clock: Clock) -> None:
        self.clock, self.lock = clock, threading.RLock()
        self.topics: dict[str, Topic] = {}
        self.groups: dict[str, Group] = defaultdict(Group)
        self.producers: dict[str, object] = {}  # transactional id -> the one producer that may use it
        self.transactions: dict[str, Transaction] = {}  # the open ones

    def create(self, name: str, spec: TopicSpec) -> None:
        """Create a topic."""
        config = {MAX_BYTES: str(1 << 20), **spec.config}
        self.topics.setdefault(name, Topic([Log() for _ in range(spec.partitions)], config))

    def delete(self, name: str) -> None:
        """Delete a topic."""
        self.topics.pop(name, None)
        for group in self.groups.values():
            group.offsets = {partition: at for partition, at in group.offsets.items() if partition.topic != name}

    def partitions(self, name: str) -> list[Partition]:
        """List a topic's partitions."""
        return [Partition(name, number) for number in range(len(self.topics[name].logs) if name in self.topics else 0)]

    def log(self, partition: Partition) -> Log:
        """Find a partition's log."""
        if partition not in self.partitions(partition.topic):
            raise Unreachable(f"the topic {partition.topic} is gone")
        return self.topics[partition.topic].logs[partition.number]

    def end_transaction(self, transactional_id: str, commit: bool) -> None:
        """Commit or abort a transaction."""
        if transaction := self.transactions.pop(transactional_id, None):
            transaction.is_committed = commit
            for partition in transaction.partitions:
                if partition.topic in self.topics:
                    self.log(partition).entries.append((None, None))

    def expire_transactions(self) -> None:
        """Abort the transactions that have timed out."""
        for name in [name for name, one in self.transactions.items() if one.expires_at < self.clock.now()]:
            self.end_transaction(name, commit=False)
            del self.producers[name]

    def rebalance(self, name: str, topic: str) -> Group:
        """Drop the members that are late, and start a generation if the members or partitions have changed."""
        group, partitions = self.groups[name], self.partitions(topic)
        group.deadlines = {member: at for member, at in group.deadlines.items() if at >= self.clock.now()}
        if (members := sorted(group.deadlines), partitions) != group.shape:
            group.shape, group.generation = (members, partitions), group.generation + 1
            group.owners = {one: members[one.number % len(members)] for one in partitions if members}
        return group

    def fence(self, membership: Membership, offsets: Offsets) -> None:
        """Refuse a commit from a member that its group has dropped."""
        for topic in {partition.topic for partition in offsets}:
            group = self.rebalance(membership.group, topic)
            if group.generation != membership.generation or membership.member not in group.deadlines:
                raise Unreachable("the group dropped this member")
