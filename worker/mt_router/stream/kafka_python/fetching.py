"""Turns kafka-python's fetches into committed records, and ends a poll at a bound in uncompressed bytes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from kafka.consumer.fetcher import Fetcher

from mt_router.stream.backend import LARGEST_RECORD, Partition, Record
from mt_router.stream.kafka_python.batches import damaged, records_of


@dataclass
class Budget:
    """What the present poll may still take."""

    size: int = 0
    largest_record: int = LARGEST_RECORD


class FetchedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """One partition's part of a fetch."""

    next_fetch_offset: int

    def __init__(self, budget: Budget, *arguments: Any, **options: Any) -> None:
        self._budget = budget
        super().__init__(*arguments, **options)

    def take(self, n: int) -> list[Record]:
        """Return the next committed records that the poll's budget allows."""
        taken = []
        for record in self.record_iterator:
            taken.append(record)
            if len(taken) == n or self._budget.size <= 0:
                break
        return taken

    def _is_visible(self, batch: Any) -> bool:
        """Tell whether a batch is for readers: neither a transaction's marker, nor part of one that was aborted."""
        if not batch.is_transactional:
            return not batch.is_control_batch
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if batch.is_control_batch:  # A producer's next marker ends its transaction, even one that the cleaner emptied.
            self.aborted_producer_ids.discard(batch.producer_id)
            return False
        return batch.producer_id not in self.aborted_producer_ids

    def _unpack_records(self, topic_partition: Any, batches: Any, *_deserializers: None) -> Iterator[Record]:
        partition, budget, following = Partition(*topic_partition), self._budget, batches.next_batch()
        while batch := following:
            following = batches.next_batch()
            if batch.magic >= 2:
                start, end = max(self.next_fetch_offset, batch.base_offset), batch.next_offset
                self.leader_epoch = batch.leader_epoch
            else:  # An old batch has the offset of its last record.
                start, end = self.next_fetch_offset, batch.base_offset + 1
            if batch.validate_crc():
                records = records_of(batch, partition, start, end, lambda: budget.largest_record)
            else:  # Then its own account of its end cannot be trusted either.
                end = min(max(end, start + 1), following.base_offset) if following else start + 1
                records = damaged(partition, start, end)
            if batch.magic < 2 or self._is_visible(batch):
                for record, size in records:
                    budget.size -= size
                    self.bytes_read += size
                    self.next_fetch_offset = record.offset + 1
                    yield record
            self.next_fetch_offset = max(self.next_fetch_offset, end)
        self.drain()


def install(fetcher: Any) -> Budget:
    """Make this one fetcher, and no other in the process, read our way. Set the budget before each poll."""
    budget, append, fetch_records = Budget(), fetcher._append, fetcher.fetch_records

    def append_within_budget(drained: Any, part: Any, most: int, update_offsets: bool) -> int:
        count: int = append(drained, part, most, update_offsets)
        return most if budget.size <= 0 else count  # The fetcher stops when it believes that it has `most`.

    def fetch_without_oversleeping(*arguments: Any, **options: Any) -> tuple[Any, bool]:
        # It calls itself idle, and the poll then sleeps, if an answer came just after it had looked for one.
        records, is_idle = fetch_records(*arguments, **options)
        return records, is_idle and not fetcher._completed_fetches

    fetcher.PartitionRecords, fetcher._append = partial(FetchedRecords, budget), append_within_budget
    fetcher.fetch_records = fetch_without_oversleeping
    return budget
