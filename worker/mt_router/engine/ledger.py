"""Keeps track of an engine's records from poll to commit, whatever rebalances and reconnections come between."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field

from mt_router.engine.holds import Hold
from mt_router.stream.backend import Batch, Offsets, Partition, Record


@dataclass
class Entry:
    """The state of one record's work."""

    offset: int
    timestamp_ms: int
    is_started: bool = False
    is_worked: bool = False
    holds: list[Hold] = field(default_factory=list)

    def is_done(self) -> bool:
        """Tell whether the record may be committed."""
        return self.is_worked and all(hold.is_released for hold in self.holds)


class Ledger:
    """The records that are polled and not yet committed. The polling and working threads share it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[tuple[Record, Entry]] = deque()
        self._entries: dict[Partition, deque[Entry]] = defaultdict(deque)  # since the last rebalance, uncommitted
        self._earlier: dict[Partition, dict[tuple[int, int], Entry]] = defaultdict(dict)  # begun before it
        self._positions: Offsets = {}
        self._committed: Offsets = {}

    def rewind(self) -> None:
        """Prepare for the consumer to read again from the committed offsets. Begun work is not begun twice."""
        with self._changed:
            for partition, entries in self._entries.items():
                # With the timestamp, a topic that is made anew cannot pass for the old one.
                self._earlier[partition] |= {(one.offset, one.timestamp_ms): one for one in entries if one.is_started}
            for cleared in (self._queue, self._entries, self._positions, self._committed):
                cleared.clear()

    def add(self, batch: Batch) -> None:
        """Queue a poll's records for work."""
        if batch.rewound:
            self.rewind()
        with self._changed:
            for record in batch.records:
                if not (entry := self._earlier[record.partition].pop((record.offset, record.timestamp_ms), None)):
                    self._queue.append((record, entry := Entry(record.offset, record.timestamp_ms)))
                self._entries[record.partition].append(entry)
            self._positions |= batch.offsets
            self._changed.notify_all()

    def take(self, wait_s: float) -> tuple[Record, Entry] | None:
        """Take the next record to work on, waiting up to `wait_s` for one."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._queue, wait_s):
                return None
            self._queue[0][1].is_started = True
            self._changed.notify_all()
            return self._queue.popleft()

    def has_room(self, most: int, wait_s: float) -> bool:
        """Tell whether fewer than `most` records await work, now or within `wait_s`."""
        with self._changed:
            return self._changed.wait_for(lambda: len(self._queue) < most, wait_s)

    def committable(self) -> Offsets:
        """Return the first offset that is not done, for each partition that has moved since its last commit."""
        with self._changed:
            entries = self._entries
            reached = {
                partition: next((entry.offset for entry in entries[partition] if not entry.is_done()), position)
                for partition, position in self._positions.items()
            }
            return {partition: at for partition, at in reached.items() if at != self._committed.get(partition)}

    def committed(self, offsets: Offsets) -> None:
        """Forget the records before these committed offsets."""
        with self._changed:
            self._committed |= offsets
            for partition, offset in offsets.items():
                entries, earlier = self._entries[partition], self._earlier[partition]
                while entries and entries[0].offset < offset:
                    entries.popleft()
                self._earlier[partition] = {key: entry for key, entry in earlier.items() if entry.offset >= offset}
