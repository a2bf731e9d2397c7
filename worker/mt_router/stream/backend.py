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
    """The largest record worth reading into memory, given the limit on a document."""
    return max(LARGEST_RECORD, 2 * document_bytes)


class Unreachable(StreamError):
    """A failure that waiting, or new clients, may mend."""


class Refused(StreamError):
    """Kafka said no to a topic's creation or to a write, and would say so again."""

    def __init__(self, message: str, topics: Collection[str], size: int | None = None) -> None:
        """`size` is set if the write was too large: the sum of `Outgoing.size` over the refused batch."""
        super().__init__(message)
        self.topics, self.size = topics, size


class Partition(NamedTuple):
    topic: str
    number: int


Offsets = dict[Partition, int]  # the next offset to read


class Flaw(StrEnum):
    """Why a record's content was not read."""

    TOO_LARGE = "too_large"
    DAMAGED = "damaged"


class Record(NamedTuple):
    """A record as read. One with a `flaw` has only its place."""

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
        """An upper bound on the size of an uncompressed batch that holds only this record."""
        size = 128 + len(self.key or b"") + len(self.value or b"")  # Generous for the batch's header and the varints.
        for name, value in self.headers:
            size += len(name.encode()) + len(value or b"") + 10
        return size


class Bounds(NamedTuple):
    """A poll ends with the record that reaches either `records` or `size`. Sizes are uncompressed bytes."""

    records: int
    size: int = 4 << 20
    largest_record: int = LARGEST_RECORD


class Membership(NamedTuple):
    """Proves to the broker that a member still owned its partitions when it commits."""

    group: str
    generation: int
    member: str


class Batch(NamedTuple):
    records: list[Record]  # committed ones only, in order within each partition
    offsets: Offsets  # the positions that are new or have moved, also past markers and aborted records
    expired: dict[Partition, int]  # how many offsets were gone when their turn came
    membership: Membership | None  # None while the consumer is not in its group
    rewound: bool  # It joined or rebalanced before these records, so all positions restart from the commits.


class Extent(NamedTuple):
    start: int
    end: int


class Outage(StrEnum):
    """Why a topic takes no writes."""

    MISSING = "missing"
    DENIED = "denied"
    OFFLINE = "offline"  # A partition has no leader, or too few replicas in sync.
    REFUSING = "refusing"  # Its description shows no cause, but it refused a write.


class TopicInfo(NamedTuple):
    outage: Outage | None
    partitions: Sequence[Partition] = ()
    id: str = ""  # changes when the topic is deleted and made again
    config: Mapping[str, str] = {}  # the keys named above; empty if we may not read them
    may_write: bool = True  # by the broker's own account, which only a write can confirm


class TopicSpec(NamedTuple):
    partitions: int
    replicas: int
    config: Mapping[str, str]


class Consumer(Protocol):
    """Reads committed records. A group's member starts from the group's offsets, or else from the earliest."""

    def subscribe(self, topic: str) -> None: ...

    def assign(self, partition: Partition, offset: int) -> None:
        """Outside any group: read only this partition, from here."""

    def assignment(self) -> set[Partition]: ...

    def poll(self, bounds: Bounds) -> Batch:
        """Waits a fraction of a second for records."""

    def pause(self, partitions: Iterable[Partition]) -> None:
        """Fetch nothing from them until they are resumed, or the group rebalances."""

    def resume(self, partitions: Iterable[Partition]) -> None: ...

    def seek(self, partition: Partition, offset: int) -> None: ...

    def commit(self, offsets: Offsets) -> None:
        """Commit outside any transaction. Fails if the group has dropped this member."""

    def close(self) -> None: ...


class Producer(Protocol):
    """Writes in transactions, if the settings ask for exactly-once delivery."""

    def send(self, records: Iterable[Outgoing], batch_bytes: int) -> None:
        """Start writing, in Kafka batches of up to `batch_bytes`. A larger record goes alone."""

    def flush(self) -> None:
        """Wait until every write is acknowledged. Raises `Refused` for one that never will be."""

    def commit(self, offsets: Offsets | None = None, membership: Membership | None = None) -> None:
        """Flush, then commit any transaction. A member's offsets, if given, commit with it."""

    def close(self) -> None:
        """Aborts what is not committed."""


class Admin(Protocol):
    def describe(self, topics: Collection[str]) -> dict[str, TopicInfo]:
        """Never creates a topic."""

    def topic_id(self, topic: str) -> str | None:
        """Cheaper than `describe`. None for a topic that is missing or denied."""

    def extents(self, partitions: Collection[Partition], stable: bool = True) -> dict[Partition, Extent]:
        """A `stable` end stops at the first transaction that is still open."""

    def committed(self, group: str, partitions: Collection[Partition]) -> Offsets: ...

    def assigned(self, group: str) -> set[Partition]:
        """The partitions that the group's members own."""

    def broker_count(self) -> int: ...

    def create(self, topic: str, spec: TopicSpec, dry_run: bool = False) -> None:
        """Raises `Refused` if the cluster does not allow such a topic."""

    def delete(self, topics: Collection[str]) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    def consumer(self, group: str | None = None) -> Consumer: ...

    def producer(self, transactional_id: str) -> Producer:
        """Fences any earlier producer of this id, and ends its open transaction."""

    def admin(self) -> Admin: ...
