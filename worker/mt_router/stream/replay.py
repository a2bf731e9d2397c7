"""Lists dead letters and sends them back to the input.

The records and the progress commit in one transaction, so a replay that is repeated or cut short repeats nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from mt_router.config.settings import Settings
from mt_router.messages.rejection import Cause
from mt_router.runtime.clock import SYSTEM_CLOCK
from mt_router.stream import dead_letters
from mt_router.stream.backend import (
    MAX_BYTES,
    Backend,
    Extent,
    Outage,
    Outgoing,
    Partition,
    Producer,
    Record,
    Refused,
    largest_record,
)
from mt_router.stream.dead_letters import DeadLetter
from mt_router.stream.outputs import Output, Outputs
from mt_router.stream.reading import read_extent
from mt_router.stream.replay_progress import ReplayProgress
from mt_router.stream.topics import create_topic, require_topics

_BYTES_PER_COMMIT = 4 << 20
_EXPIRED = "has expired; only a pointer was kept"
_UNREADABLE = "is damaged, or far larger than limits.max_bytes; it keeps waiting"
_UNFIT = f"does not fit the input topic; it keeps waiting until you raise that topic's {MAX_BYTES}"
Waiting = list[tuple[Record, DeadLetter]]


@dataclass
class Replayed:
    """The result of a replay."""

    sent: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # a record's source -> why it did not go back


class DeadLetters:
    """The dead-letter topic up to its present end, so that records rejected again wait for the next replay."""

    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend, self._settings, self._kafka = backend, settings, settings.kafka
        self._largest_record = largest_record(settings.limits.max_bytes)
        with ExitStack() as stack:
            self._admin = stack.enter_context(closing(backend.admin()))
            require_topics(topics := self._admin.describe([self._kafka.dead_letter_topic]))
            self._topic = topics[self._kafka.dead_letter_topic]
            self._extents = self._admin.extents(self._topic.partitions)
            self._reader, self._sources = (stack.enter_context(closing(backend.consumer())) for _ in range(2))
            self.close = stack.pop_all().close

    def _progress(self) -> ReplayProgress:
        return ReplayProgress(self._backend, self._admin, self._kafka, self._topic)

    def _waiting(self, progress: ReplayProgress, causes: Sequence[str]) -> Iterator[tuple[Partition, int, Waiting]]:
        """Yield, for each batch, its partition, the offset after it, and its dead letters that wait."""
        for partition, (start, end) in self._extents.items():
            extent = Extent(max(start, progress.start(partition, causes)), end)
            for records in read_extent(self._reader, partition, extent, 2 * self._largest_record):
                waiting = [
                    (record, dead_letter)
                    for record in records
                    if (dead_letter := dead_letters.parse(record))
                    and dead_letter.cause in causes
                    and progress.is_waiting(partition, dead_letter.cause, record.offset)
                ]
                yield partition, records[-1].offset + 1, waiting

    def waiting(self, causes: Sequence[str] = tuple(Cause)) -> Iterator[DeadLetter]:
        """Yield the dead letters of these causes that have not been sent back."""
        return (dead_letter for _, _, waiting in self._waiting(self._progress(), causes) for _, dead_letter in waiting)

    def _new_producer(self) -> Producer:
        """Make a producer whose fixed id fences another replay, and ends its transaction before we read progress."""
        return self._backend.producer(f"{self._kafka.group_id}-replay")

    def migrate(self) -> int:
        """Move the progress that release 0.1.0 kept in consumer groups into its topic. Returns how many offsets."""
        if not self._progress().migration:  # Then no producer is needed, nor its ACLs.
            return 0
        with closing(self._new_producer()) as producer:
            progress = self._progress()
            self._commit(producer, [], progress.migration, 1 << 16)
        return len(progress.migration)

    def replay(self, causes: Sequence[str] = tuple(Cause)) -> Replayed:
        """Send the waiting dead letters of these causes back to the input topic."""
        source, kept = self._kafka.input_topic, self._kafka.replay_progress_topic
        topics = self._admin.describe([source, kept])
        if topics[kept].outage is Outage.MISSING:
            create_topic(self._admin, self._settings, kept)
            del topics[kept]
        require_topics(topics)
        outputs, replayed = Outputs(SYSTEM_CLOCK), Replayed()
        outputs.update({source: topics[source]})
        while True:
            try:
                with closing(self._new_producer()) as producer:
                    self._send_back(producer, causes, outputs.now()[source], replayed)
                return replayed
            except Refused as refusal:
                if refusal.size is None or source not in refusal.topics:
                    raise
                outputs.learn(refusal)

    @staticmethod
    def _commit(producer: Producer, records: list[Outgoing], progress: list[Outgoing], batch_bytes: int) -> None:
        for writes in filter(None, (records, progress)):  # Without transactions, this order is what loses nothing.
            producer.send(writes, batch_bytes)
            producer.flush()
        producer.commit()

    def _send_back(self, producer: Producer, causes: Sequence[str], output: Output, replayed: Replayed) -> None:
        progress = self._progress()
        self._commit(producer, [], progress.migration, output.batch_bytes)
        for partition, end, waiting in self._waiting(progress, causes):
            records, marks, size = list[Outgoing](), list[Outgoing](), 0
            for record, dead_letter in waiting:
                restored = self._restore(record, dead_letter, output)
                if isinstance(restored, Outgoing):
                    records.append(restored)
                    size += restored.size()
                else:
                    replayed.failures[dead_letter.source] = restored
                marks += progress.set_passed_over(partition, record.offset, restored in (_UNREADABLE, _UNFIT))
                if size >= _BYTES_PER_COMMIT or record is waiting[-1][0]:  # Pointers are small, their records not.
                    reached = end if record is waiting[-1][0] else record.offset + 1
                    marks += (mark for cause in causes for mark in progress.advance(partition, cause, reached))
                    self._commit(producer, records, marks, output.batch_bytes)
                    replayed.sent += len(records)
                    records, marks, size = [], [], 0

    def _restore(self, record: Record, dead_letter: DeadLetter, output: Output) -> Outgoing | str:
        """Return the record to send back, or why there is none."""
        if dead_letter.is_pointer:
            source = (
                Partition(dead_letter.topic, dead_letter.partition),
                Extent(dead_letter.offset, dead_letter.offset + 1),
            )
            if not (found := next(read_extent(self._sources, *source, self._largest_record), None)):
                return _EXPIRED
            record = found[0]
        else:
            record = dead_letters.original(record, dead_letter)
        if record.flaw:
            return _UNREADABLE
        outgoing = Outgoing(
            self._kafka.input_topic, record.key, record.value, record.headers, None, dead_letter.partition
        )
        return output.fit(outgoing) or _UNFIT
