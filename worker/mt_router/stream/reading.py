"""Reads a topic as it stands now, outside any group."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from mt_router.stream.backend import (
    LARGEST_RECORD,
    Admin,
    Backend,
    Bounds,
    Consumer,
    Extent,
    Partition,
    Record,
    Unreachable,
)
from mt_router.stream.topics import require_topics

_PATIENCE_S = 30


def partitions_of(admin: Admin, topic: str) -> Sequence[Partition]:
    """List a topic's partitions. Raises if it is missing or denied."""
    require_topics(topics := admin.describe([topic]))
    return topics[topic].partitions


def read_extent(
    consumer: Consumer, partition: Partition, extent: Extent, largest_record: int = LARGEST_RECORD
) -> Iterator[list[Record]]:
    """Yield the committed records that are still there, a batch at a time."""
    position, deadline = extent.start, time.monotonic() + _PATIENCE_S
    if position < extent.end:
        consumer.assign(partition, position)
    while position < extent.end:
        batch = consumer.poll(Bounds(min(500, extent.end - position), largest_record=largest_record))
        if records := [record for record in batch.records if extent.start <= record.offset < extent.end]:
            yield records
        if (reached := batch.offsets.get(partition, position)) < position:  # It has begun anew, without them.
            return
        if reached > position:
            position, deadline = reached, time.monotonic() + _PATIENCE_S
        elif time.monotonic() > deadline:
            raise Unreachable(f"Kafka sent nothing from {partition.topic} for {_PATIENCE_S} s")


def read_topic(backend: Backend, topic: str, stable: bool = True) -> list[Record]:
    """Read all of a topic. Unless `stable`, wait for the end of any transaction that is open now."""
    with closing(backend.admin()) as admin, closing(backend.consumer()) as consumer:
        extents = admin.extents(partitions_of(admin, topic), stable)
        return [record for one in extents.items() for records in read_extent(consumer, *one) for record in records]
