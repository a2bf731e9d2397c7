"""Notices lag without progress, whatever its cause."""

import threading
from collections.abc import Mapping, Set
from math import inf

from mt_router.runtime.clock import Clock
from mt_router.stream.backend import Offsets, Partition


class Progress:
    """Compares the input that waits, which the watcher reports, with what the loop has committed."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._waiting: dict[Partition, tuple[int, float]] = {}  # the offset that waits, and since when
        self._stalled, self._full_batch_at = frozenset[Partition](), -inf
        self.owned: Set[Partition] | None = None  # None while this worker is not in its group

    def observe(self, waiting: Mapping[Partition, int], patience_s: float) -> set[Partition]:
        """Take the next offset of each partition that lags. Returns those that have not moved for `patience_s`."""
        with self._lock:
            now, known = self._clock.now(), self._waiting
            self._waiting = {
                partition: known[partition] if known.get(partition, (-1,))[0] == offset else (offset, now)
                for partition, offset in waiting.items()
            }
            if now - self._full_batch_at < patience_s:  # They are waiting their turn.
                return set()
            return {partition for partition, (_, since) in self._waiting.items() if now - since >= patience_s}

    def blame(self, partitions: Set[Partition]) -> None:
        """Mark as stalled those of `observe`'s partitions that no other worker answers for."""
        with self._lock:
            self._stalled = frozenset(partitions & self._waiting.keys())

    def committed(self, offsets: Offsets, was_full: bool) -> None:
        """Note a commit of this worker's."""
        with self._lock:
            if was_full:
                self._full_batch_at, self._stalled = self._clock.now(), frozenset()
            moved = {key for key, offset in offsets.items() if offset > self._waiting.get(key, (inf,))[0]}
            self._waiting = {partition: entry for partition, entry in self._waiting.items() if partition not in moved}
            self._stalled -= moved

    @property
    def stalled(self) -> frozenset[Partition]:
        """The partitions that this worker answers for and that make no progress."""
        return self._stalled
