"""Reads a topic as it stands now, outside any group."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import TopicPartition

from mt_router.config.kafka import Kafka
from mt_router.errors import StreamError
from mt_router.stream.connection import PATIENCE_S, Unreachable, bounded, close_quietly, explained, new_consumer
from mt_router.stream.publisher import Offsets


@contextmanager
def reader(kafka: Kafka) -> Iterator[Any]:
    with explained():
        consumer = new_consumer(kafka, fetch_max_wait_ms=50)
        try:
            yield consumer
        finally:
            close_quietly(consumer.close)


def places_of(consumer: Any, topic: str) -> list[Any]:
    if not (partitions := bounded(lambda: consumer.partitions_for_topic(topic))):
        raise StreamError(f"the topic {topic} is missing or denied; run `mt-router topics`")
    return [TopicPartition(topic, partition) for partition in sorted(partitions)]


def read_between(consumer: Any, starts: Offsets, ends: Offsets) -> Iterator[list[Any]]:
    """Committed records, a batch at a time. A start that has expired counts from the earliest record."""
    earliest = consumer.beginning_offsets(list(ends))
    starts = {place: max(starts.get(place, 0), earliest[place]) for place in ends}
    for place in ends:
        if starts[place] >= ends[place]:
            continue
        consumer.assign([place])
        consumer.seek(place, position := starts[place])
        deadline = time.monotonic() + PATIENCE_S
        while position < ends[place]:
            records = [record for record in consumer.poll(100).get(place, ()) if record.offset < ends[place]]
            if records:
                yield records
            if (reached := consumer.position(place)) > position:
                position, deadline = reached, time.monotonic() + PATIENCE_S
            elif time.monotonic() > deadline:
                raise Unreachable(f"Kafka sent nothing from {place.topic} for {PATIENCE_S:g} s")


def read_topic(kafka: Kafka, topic: str) -> list[Any]:
    with reader(kafka) as consumer:
        ends = consumer.end_offsets(places_of(consumer, topic))
        return [record for records in read_between(consumer, {}, ends) for record in records]
