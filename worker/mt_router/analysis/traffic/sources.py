"""Reads messages from files or from the topics. It joins no group, so it moves no offset."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from mt_router.analysis.traffic.messages import Kind, Seen, Unreadable, read, rejected
from mt_router.config.rules import as_text
from mt_router.config.settings import Settings
from mt_router.routing.json_lines import Lines
from mt_router.stream import dead_letters
from mt_router.stream.backend import Admin, Backend, Extent, Outage, Partition, Record, largest_record
from mt_router.stream.reading import read_extent
from mt_router.stream.topics import output_topics, require_topics

LONGEST_LINE = 128 << 20  # bytes; more than the decision of the largest document
_OUT_OF_ORDER_MS = 60_000  # Several workers write to a partition, so its timestamps do not always rise.


class Selection(NamedTuple):
    """Which messages count. Times are in milliseconds since 1970, and the range does not include its end."""

    since_ms: int | None = None
    until_ms: int | None = None
    tenant: str | None = None


@dataclass
class Reader:
    """Yields the selected messages, and keeps count of those that it had to leave out."""

    selection: Selection
    unreadable: int = 0
    first_unreadable: str = ""  # its place and cause
    unselected: int = 0
    timeless: int = 0  # left out of a range of time, since they state none
    missing_topics: list[str] = field(default_factory=list)

    def _skip(self, place: str, cause: object) -> None:
        self.unreadable += 1
        self.first_unreadable = self.first_unreadable or f"{place}: {cause}"

    def _is_selected(self, seen: Seen) -> bool:
        (since_ms, until_ms, tenant), (_, message, time_ms) = self.selection, seen
        is_selected = tenant is None or as_text(message.tenant) == as_text(tenant)
        if is_selected and (since_ms or until_ms):
            self.timeless += time_ms is None
            is_selected = time_ms is not None and (since_ms or 0) <= time_ms and not (until_ms and time_ms >= until_ms)
        self.unselected += not is_selected
        return is_selected

    def file(self, name: str, batches: Iterable[Lines]) -> Iterator[Seen]:
        """Read a file of JSON Lines."""
        for numbers, records in batches:
            for number, record in zip(numbers, records, strict=True):
                try:
                    if len(record) > LONGEST_LINE:
                        raise Unreadable(f"longer than the limit of {LONGEST_LINE} bytes")
                    seen = read(record.removeprefix(b"\xef\xbb\xbf"))
                except Unreadable as cause:
                    self._skip(f"{name}, line {number}", cause)
                    continue
                if self._is_selected(seen):
                    yield seen

    def _extents(self, admin: Admin, settings: Settings) -> dict[Partition, Extent]:
        """Find the offsets of the range on every topic that we write."""
        kafka, (since_ms, until_ms, _) = settings.kafka, self.selection
        topics = admin.describe([*output_topics(settings), kafka.result_topic])
        if (not settings.connected and topics[kafka.result_topic].outage) or kafka.result_topic == kafka.input_topic:
            del topics[kafka.result_topic]  # Nothing of ours writes results then.
        there = {name: topic for name, topic in topics.items() if topic.outage is not Outage.MISSING}
        require_topics(there or topics)
        self.missing_topics = sorted(topics.keys() - there.keys())
        extents = admin.extents([partition for topic in there.values() for partition in topic.partitions])
        starts = admin.offsets_at(extents, since_ms) if since_ms else {key: one.start for key, one in extents.items()}
        ends = admin.offsets_at(extents, until_ms + _OUT_OF_ORDER_MS) if until_ms else {}
        return {key: Extent(start, min(extents[key].end, ends.get(key, 1 << 63))) for key, start in starts.items()}

    def topics(self, backend: Backend, settings: Settings) -> Iterator[Seen]:
        """Read what is committed on the engines' topics, the result topic and the dead-letter topic."""
        largest, engines = largest_record(settings.limits.max_bytes), {one.topic for one in settings.engines.values()}
        with closing(backend.admin()) as admin, closing(backend.consumer()) as consumer:
            for partition, extent in self._extents(admin, settings).items():
                is_dead, is_result = partition.topic == settings.kafka.dead_letter_topic, partition.topic not in engines
                for record in (one for own in read_extent(consumer, partition, extent, largest) for one in own):
                    try:
                        seen = (
                            _rejection(record) if is_dead else read(record.value or b"", record.timestamp_ms, is_result)
                        )
                    except Unreadable as cause:
                        self._skip(f"{partition.topic}/{partition.number}@{record.offset}", cause)
                        continue
                    if self._is_selected(seen):
                        yield seen


def _rejection(record: Record) -> Seen:
    if (dead_letter := dead_letters.parse(record)) is None:
        raise Unreadable("not a dead letter of ours")
    return Kind.REJECTION, rejected(record.value or b"", dead_letter.cause), record.timestamp_ms
