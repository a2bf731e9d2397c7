"""Lists dead letters and sends them back to the input.

Each cause has a consumer group, whose offsets mark what has been sent back. They commit in one
transaction with the records, so a replay that is repeated or cut short repeats nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from kafka import TopicPartition

from mt_router.config.kafka import Kafka
from mt_router.routing.messages import Cause
from mt_router.stream import letters
from mt_router.stream.connection import admin_client, bounded, explained
from mt_router.stream.publisher import Letter, Offsets, Publisher
from mt_router.stream.reading import places_of, read_between, reader
from mt_router.stream.topics import input_limit


class DeadLetter(NamedTuple):
    cause: str
    message: str
    topic: str
    partition: int
    offset: int
    is_pointer: bool


class Replayed(NamedTuple):
    sent: int
    expired: list[DeadLetter]  # pointers to records that Kafka no longer has


def _parse(record: Any) -> DeadLetter | None:
    """None for a record that we did not write. Our headers come last, after any of the same names."""
    is_pointer = bool(record.headers) and record.headers[-1][0] == letters.POINTER
    own = record.headers[-5 - is_pointer :][:5]
    if tuple(name for name, _ in own) != letters.DEAD_LETTER_HEADERS[:5]:
        return None
    cause, message, topic, partition, offset = (value.decode() for _, value in own)
    return DeadLetter(cause, message, topic, int(partition), int(offset), is_pointer)


def _group(kafka: Kafka, cause: str) -> str:
    return f"{kafka.group_id}-replay-{cause}"


def _progress(kafka: Kafka, causes: Sequence[str]) -> dict[str, Offsets]:
    with admin_client(kafka) as admin:
        found = bounded(lambda: admin.list_group_offsets([_group(kafka, cause) for cause in causes]))
    return {cause: {place: at.offset for place, at in found[_group(kafka, cause)].items()} for cause in causes}


def _waiting(kafka: Kafka, causes: Sequence[str]) -> Iterator[list[tuple[Any, DeadLetter]]]:
    """Up to the topic's present end, so that letters rejected again wait for the next replay."""
    with reader(kafka) as consumer:
        ends = consumer.end_offsets(places_of(consumer, kafka.dead_letter_topic))
        progress = _progress(kafka, causes)
        starts = {place: min(offsets.get(place, 0) for offsets in progress.values()) for place in ends}
        for records in read_between(consumer, starts, ends):
            place = TopicPartition(records[0].topic, records[0].partition)
            yield [
                (record, letter)
                for record in records
                if (letter := _parse(record))
                and letter.cause in progress
                and record.offset >= progress[letter.cause].get(place, 0)
            ]


def list_waiting(kafka: Kafka, causes: Sequence[str] = tuple(Cause)) -> Iterator[DeadLetter]:
    return (letter for batch in _waiting(kafka, causes) for _, letter in batch)


def _original(consumer: Any, record: Any, letter: DeadLetter, topic: str, limit: int) -> Letter | None:
    headers = record.headers[:-5]
    if letter.is_pointer:
        place = TopicPartition(letter.topic, letter.partition)
        found = next(read_between(consumer, {place: letter.offset}, {place: letter.offset + 1}), None)
        if not found:
            return None
        record, headers = found[0], found[0].headers
    return Letter(topic, record.key, record.value, headers, 2 * len(record.value or b"") > limit, letter.partition)


def replay(kafka: Kafka, causes: Sequence[str] = tuple(Cause)) -> Replayed:
    sent, expired, limit = 0, [], input_limit(kafka)
    # The fixed id fences another replay, and settles its last transaction before we read the offsets.
    with (
        explained(),
        closing(Publisher(kafka, f"{kafka.group_id}-replay", limit // 2)) as publisher,
        reader(kafka) as source,
    ):
        for batch in _waiting(kafka, causes):
            for cause in {letter.cause for _, letter in batch}:
                chosen = [(record, letter) for record, letter in batch if letter.cause == cause]
                originals = [_original(source, record, letter, kafka.input_topic, limit) for record, letter in chosen]
                expired += [letter for (_, letter), original in zip(chosen, originals, strict=True) if not original]
                publisher.send(filter(None, originals))
                last = chosen[-1][0]
                offsets = {TopicPartition(last.topic, last.partition): last.offset + 1}
                publisher.commit(offsets, _GroupOffsets(kafka, _group(kafka, cause)), _group(kafka, cause))
                sent += len(originals) - originals.count(None)
    return Replayed(sent, expired)


class _GroupOffsets(NamedTuple):
    """Stands where the consumer would, for brokers without transactions."""

    kafka: Kafka
    group: str

    def commit(self, offsets: dict[Any, Any], timeout_ms: float) -> None:
        with admin_client(self.kafka) as admin:
            bounded(lambda: admin.alter_group_offsets(self.group, offsets), timeout_ms / 1000)
