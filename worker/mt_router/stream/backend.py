"""What the project asks of Kafka. `kafka_python/` gives it on a real cluster, and `memory/` without one.

Every call returns or raises within a bounded time, and a fault of Kafka's is always a `StreamError`. After
any error from a consumer or a producer, close it and make another. An admin reconnects by itself.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol

from mt_router.errors import StreamError

Headers = list[tuple[str, bytes | None]]
Codec = Literal["gzip", "zstd"]
LARGEST_RECORD = 64 << 20  # Uncompressed. Eight times the default limit on a document.
MAX_BYTES, CLEANUP, COMPRESSION = "max.message.bytes", "cleanup.policy", "compression.type"
RETENTION_MS, RETENTION_BYTES, MIN_IN_SYNC = "retention.ms", "retention.bytes", "min.insync.replicas"


def largest_record(document_bytes: int) -> int:
    """Return the size of the largest record worth reading into memory, given the limit on a document."""
    return max(LARGEST_RECORD, 2 * document_bytes)


class Unreachable(StreamError):
    """A failure that waiting, or new clients, may mend."""


class Refused(StreamError):
    """Kafka said no to a topic's creation or to a write, and would say so again."""

    def __init__(self, message: str, topics: Collection[str], size: int | None = None) -> None:
        """Describe a refusal. If a write was too large, `size` is the sum of `Outgoing.size` over its batch."""
        super().__init__(message)
        self.topics, self.size = topics, size


class Partition(NamedTuple):
    """One partition of a topic."""

    topic: str
    number: int


Offsets = dict[Partition, int]  # the next offset to read


class Flaw(StrEnum):
    """Why a record's content was not read."""

    TOO_LARGE = "too_large"
    DAMAGED = "damaged"


class Record(NamedTuple):
    """A record as read. One with a `flaw` has only its partition and offset."""

    partition: Partition
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes | None
    headers: Headers
    flaw: Flaw | None = None


class Outgoing(NamedTuple):
    """A record to write. Without a `partition`, its key chooses one."""

    topic: str
    key: bytes | None
    value: bytes | None
    headers: Headers
    codec: Codec | None = None
    partition: int | None = None

    def size(self) -> int:
        """Return an upper bound on the size of an uncompressed batch that holds only this record."""
        size = 128 + len(self.key or b"") + len(self.value or b"")  # Generous for the batch's header and the varints.
        for name, value in self.headers:
            size += len(name.encode()) + len(value or b"") + 10
        return size


class Bounds(NamedTuple):
    """The limits of one poll, which ends with the record that reaches `records` or `size` uncompressed bytes."""

    records: int
    size: int = 4 << 20
    largest_record: int = LARGEST_RECORD
    is_brief: bool = False  # Wait only a moment for records, since other work may finish meanwhile.


class Membership(NamedTuple):
    """A member's proof to the broker that it still owns its partitions when it commits."""

    group: str
    generation: int
    member: str


class Batch(NamedTuple):
    """The result of one poll."""

    records: list[Record]  # committed ones only, in order within each partition
    offsets: Offsets  # the positions that are new or have moved, also past markers and aborted records
    expired: dict[Partition, int]  # how many offsets were gone when their turn came
    membership: Membership | None  # None while the consumer is not in its group
    rewound: bool  # It joined or rebalanced before these records, so all positions restart from the commits.


class Extent(NamedTuple):
    """A range of offsets, without its end."""

    start: int
    end: int


class Outage(StrEnum):
    """Why a topic takes no writes."""

    MISSING = "missing"
    DENIED = "denied"
    OFFLINE = "offline"  # A partition has no leader, or too few replicas in sync.
    REFUSING = "refusing"  # Its description shows no cause, but it refused a write.


class TopicInfo(NamedTuple):
    """A topic as the cluster describes it."""

    outage: Outage | None
    partitions: Sequence[Partition] = ()
    id: str = ""  # changes when the topic is deleted and made again
    config: Mapping[str, str] = {}  # the keys named above; empty if we may not read them
    may_write: bool = True  # by the broker's own account, which only a write can confirm


class TopicSpec(NamedTuple):
    """A topic to create."""

    partitions: int
    replicas: int
    config: Mapping[str, str]


class Consumer(Protocol):
    """Reads committed records. A group's member starts from the group's offsets, or else from the earliest."""

    def subscribe(self, topic: str) -> None:
        """Join the consumer's group on this topic."""

    def assign(self, partition: Partition, offset: int) -> None:
        """Read only this partition, from this offset, outside any group."""

    def assignment(self) -> set[Partition]:
        """Return the partitions that this consumer reads now."""

    def poll(self, bounds: Bounds) -> Batch:
        """Return the next records, after waiting a fraction of a second at most."""

    def pause(self, partitions: Iterable[Partition]) -> None:
        """Fetch nothing from these partitions until they are resumed, or the group rebalances."""

    def resume(self, partitions: Iterable[Partition]) -> None:
        """Fetch from paused partitions again."""

    def seek(self, partition: Partition, offset: int) -> None:
        """Read the partition on from this offset."""

    def commit(self, offsets: Offsets) -> None:
        """Commit outside any transaction. Fails if the group has dropped this member."""

    def close(self) -> None:
        """Leave any group, and disconnect."""


class Producer(Protocol):
    """Writes records, in transactions if the settings ask for exactly-once delivery."""

    def send(self, records: Iterable[Outgoing], batch_bytes: int) -> None:
        """Start writing, in Kafka batches of up to `batch_bytes`. A larger record goes alone."""

    def flush(self) -> None:
        """Wait until every write is acknowledged. Raises `Refused` for one that never will be."""

    def commit(self, offsets: Offsets | None = None, membership: Membership | None = None) -> None:
        """Flush, then commit any transaction. A member's offsets, if given, commit with it."""

    def close(self) -> None:
        """Abort what is not committed, and disconnect."""


class Admin(Protocol):
    """Inspects and manages topics and groups."""

    def describe(self, topics: Collection[str]) -> dict[str, TopicInfo]:
        """Describe the topics, without creating any."""

    def topic_id(self, topic: str) -> str | None:
        """Return a topic's id, more cheaply than `describe`. It is None for a topic that is missing or denied."""

    def extents(self, partitions: Collection[Partition], stable: bool = True) -> dict[Partition, Extent]:
        """Return each partition's offsets. A `stable` end stops at the first transaction that is still open."""

    def offsets_at(self, partitions: Collection[Partition], time_ms: int) -> Offsets:
        """Return the first offset whose timestamp is no earlier, for each partition that has one."""

    def committed(self, group: str, partitions: Collection[Partition]) -> Offsets:
        """Return the offsets that a group has committed."""

    def assigned(self, group: str) -> set[Partition]:
        """Return the partitions that the group's members own."""

    def broker_count(self) -> int:
        """Count the cluster's brokers."""

    def create(self, topic: str, spec: TopicSpec, dry_run: bool = False) -> None:
        """Create a topic. Raises `Refused` if the cluster does not allow such a one."""

    def delete(self, topics: Collection[str]) -> None:
        """Delete the topics."""

    def close(self) -> None:
        """Disconnect."""


class Backend(Protocol):
    """Makes the clients of one cluster."""

    def consumer(self, group: str | None = None) -> Consumer:
        """Make a consumer, for a group or for none."""

    def producer(self, transactional_id: str) -> Producer:
        """Make a producer, which fences any earlier one of this id and ends its open transaction."""

    def admin(self) -> Admin:
        """Make an admin client."""
