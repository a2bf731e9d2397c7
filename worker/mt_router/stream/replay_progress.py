"""Tracks which dead letters have been sent back, in a compacted topic.

A record's key is the JSON list `[group_id, the dead-letter topic's id, partition, mark]`. If the mark is a cause,
the value is the offset up to which that cause's dead letters have gone back. If it is an offset, the dead letter
there was passed over and still waits, until a tombstone says otherwise.
"""

from collections.abc import Iterable
from contextlib import suppress

import orjson

from mt_router.config.kafka import Kafka
from mt_router.errors import StreamError
from mt_router.messages.rejection import Cause
from mt_router.stream.backend import Admin, Backend, Outage, Outgoing, Partition, TopicInfo, Unreachable
from mt_router.stream.reading import read_topic


class ReplayProgress:
    """The progress of replay on one dead-letter topic."""

    def __init__(self, backend: Backend, admin: Admin, kafka: Kafka, dead_letter_topic: TopicInfo) -> None:
        """Read the progress. A dead-letter topic that was made anew has none."""
        self._topic, self._scope = kafka.replay_progress_topic, [kafka.group_id, dead_letter_topic.id]
        self._marks: dict[tuple[int, str | int], int] = {}
        if admin.describe([self._topic])[self._topic].outage is not Outage.MISSING:
            for record in read_topic(backend, self._topic, stable=False):
                if record.flaw:
                    raise StreamError(f"{self._topic} is damaged at offset {record.offset}, so replay could repeat")
                self._load(record.key, record.value)
        self.migration = list(self._from_groups(admin, kafka, dead_letter_topic))  # for a writer to commit

    def _load(self, key: bytes | None, value: bytes | None) -> None:
        with suppress(TypeError, ValueError):  # The record is not ours.
            *scope, partition, mark = orjson.loads(key or b"")
            if scope == self._scope and value is None:
                self._marks.pop((partition, mark), None)
            elif scope == self._scope:
                self._marks[partition, mark] = int(value or b"")

    def _from_groups(self, admin: Admin, kafka: Kafka, dead_letter_topic: TopicInfo) -> Iterable[Outgoing]:
        """Migrate the progress of release 0.1.0, which kept it for a week in a consumer group for each cause."""
        for cause in Cause:
            try:
                offsets = admin.committed(f"{kafka.group_id}-replay-{cause}", dead_letter_topic.partitions)
            except Unreachable:
                raise
            except StreamError:
                if not self._marks:  # Once the topic has progress, the groups' ACL may be withdrawn.
                    raise
                return
            for partition, offset in offsets.items():
                yield from self.advance(partition, cause, offset)

    def _set(self, partition: Partition, mark: str | int, value: int | None) -> Outgoing:
        key = orjson.dumps([*self._scope, partition.number, mark])
        record = Outgoing(self._topic, key, None if value is None else b"%d" % value, [], partition=0)
        self._load(record.key, record.value)
        return record

    def start(self, partition: Partition, causes: Iterable[str]) -> int:
        """Return an offset before which no dead letter of these causes waits."""
        passed_over = (mark for number, mark in self._marks if number == partition.number and isinstance(mark, int))
        return min([*passed_over, *(self._marks.get((partition.number, cause), 0) for cause in causes)])

    def is_waiting(self, partition: Partition, cause: str, offset: int) -> bool:
        """Tell whether the dead letter at this offset has yet to be sent back."""
        return offset >= self._marks.get((partition.number, cause), 0) or (partition.number, offset) in self._marks

    def advance(self, partition: Partition, cause: str, offset: int) -> list[Outgoing]:
        """Note that this cause is dealt with before `offset`. Returns the records that store this."""
        return [self._set(partition, cause, offset)] if offset > self._marks.get((partition.number, cause), 0) else []

    def set_passed_over(self, partition: Partition, offset: int, is_passed_over: bool) -> list[Outgoing]:
        """Note whether this one dead letter still waits. Returns the records that store this."""
        differs = is_passed_over != ((partition.number, offset) in self._marks)
        return [self._set(partition, offset, 1 if is_passed_over else None)] if differs else []
