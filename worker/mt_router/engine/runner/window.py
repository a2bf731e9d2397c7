"""The decisions of one engine from their poll to their commit."""

import asyncio
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import chain

from mt_router.routing.encoding import EncodedDecision
from mt_router.stream.backend import Batch, Offsets, Partition, Record
from mt_router.translation.assignments import Fields


@dataclass(eq=False)
class Entry:
    """One record, and what has come of it."""

    record: Record
    task: asyncio.Task[None] | None = None  # Only the event loop touches it.
    outcome: Fields | EncodedDecision | None = None
    is_stopped: bool = False
    is_counted: bool = False  # in the window's totals

    @property
    def is_finished(self) -> bool:
        """Whether it has an outcome."""
        return self.outcome is not None

    @property
    def size(self) -> int:
        """The bytes of the record."""
        return len(self.record.value or b"")


class Window:
    """Keeps each partition's entries in order. The event loop calls `finish`, and the lane's thread all else."""

    def __init__(self) -> None:
        self._changed, self._wake_at = threading.Condition(), -1
        self.entries: dict[Partition, deque[Entry]] = defaultdict(deque)
        self.positions: Offsets = {}
        self.unfinished = self.size = 0
        self._earlier: dict[tuple[Partition, int], Entry] = {}  # from before a rewind, and not yet read again

    def add(self, batch: Batch, owned: Set[Partition]) -> tuple[list[Entry], list[Entry]]:
        """Take in a poll. Returns the entries to start, and those to stop since they are now another member's.

        A record that comes again after a rewind keeps its work, so that no engine is paid for it twice.
        """
        if batch.rewound:
            for read in chain.from_iterable(self.entries.values()):
                self._earlier[read.record.partition, read.record.offset] = read
                self._count(read, -1)
            self.entries.clear()
            self.positions.clear()
        started, stopped = [], []
        for record in batch.records:
            entry = self._earlier.pop((record.partition, record.offset), None) if self._earlier else None
            if entry is None or entry.record != record:
                stopped += [entry] if entry else []
                started.append(entry := Entry(record))
            self.entries[record.partition].append(entry)
            self._count(entry, 1)
        self.positions |= batch.offsets
        for partition, offset in list(self._earlier) if batch.membership else ():
            if partition not in owned or offset < self.positions.get(partition, 0):
                stopped.append(self._earlier.pop((partition, offset)))
        return started, stopped

    def _count(self, entry: Entry, sign: int) -> None:
        with self._changed:
            entry.is_counted = sign > 0
            self.size += sign * entry.size
            self.unfinished += sign * (not entry.is_finished)

    def finish(self, entry: Entry, outcome: Fields | EncodedDecision) -> None:
        """Give an entry its outcome, unless it has one."""
        with self._changed:
            if not entry.is_finished:
                entry.outcome = outcome
                self.unfinished -= entry.is_counted
                if self.unfinished <= self._wake_at:  # Each waking takes the interpreter from the event loop.
                    self._changed.notify()

    def wait(self, most_unfinished: int, wait_s: float) -> None:
        """Wait until an entry finishes and leaves no more than so many, or for this long."""
        with self._changed:
            self._wake_at = most_unfinished
            self._changed.wait(wait_s)
            self._wake_at = -1

    def reopen(self, entry: Entry) -> None:
        """Take back a finished entry's outcome."""
        with self._changed:
            entry.outcome = None
            self.unfinished += 1

    def holding_up(self) -> Iterator[Entry]:
        """Yield the unfinished entries that have a finished one behind them."""
        for entries in self.entries.values():
            last = max((index for index, entry in enumerate(entries) if entry.is_finished), default=0)
            yield from (entry for entry, _ in zip(entries, range(last), strict=False) if not entry.is_finished)

    def remove(self, committed: Iterable[Entry]) -> None:
        """Forget entries that were the first of their partitions."""
        for entry in committed:
            self.entries[entry.record.partition].popleft()
            self._count(entry, -1)

    def all(self) -> list[Entry]:
        """List every entry that may still have work under way."""
        return [*chain.from_iterable(self.entries.values()), *self._earlier.values()]
