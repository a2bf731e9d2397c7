"""Reads the records of one Kafka batch, one at a time.

kafka-python inflates a whole batch at once, which may take gigabytes, and can never get past a damaged
batch or a header name that is not UTF-8. The layout is that of "Record Batch" in Kafka's documentation.
"""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

import lz4.frame
import snappy
import zstandard
from kafka import errors
from kafka.codec import snappy_decode
from kafka.record.util import decode_varint

from mt_router.stream.backend import Flaw, Headers, Partition, Record

_MOST_HEADERS = 1 << 20  # Each takes two bytes in a record and a hundred in memory.
_SKIP = 1 << 20
_DECOMPRESSORS: dict[int, Callable[[bytes], Any]] = {
    0: io.BytesIO,
    1: lambda body: gzip.GzipFile(fileobj=io.BytesIO(body)),
    2: lambda body: io.BytesIO(snappy_decode(body)),  # Snappy inflates by 22 times at most.
    3: lambda body: lz4.frame.open(io.BytesIO(body)),
    4: lambda body: io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)),
}
_DAMAGE = (
    *(errors.KafkaError, EOFError, LookupError, ValueError),
    *(OSError, zlib.error, snappy.UncompressError, RuntimeError, zstandard.ZstdError),  # the codecs, in order
)


def _read_length(stream: IO[bytes]) -> int:
    encoded = stream.read(1)
    while encoded[-1] & 0x80 and len(encoded) < 5:
        encoded += stream.read(1)
    length: int = decode_varint(encoded)[0]
    if length < 0:
        raise ValueError("negative length")
    return length


def _field(data: bytes, at: int) -> tuple[bytes | None, int]:
    length, at = decode_varint(data, at)
    return (None, at) if length < 0 else (data[at : at + length], at + length)


def _current_format(batch: Any, partition: Partition, largest: Callable[[], int]) -> Iterator[tuple[Record, int]]:
    stream = _DECOMPRESSORS[batch.compression_type](bytes(memoryview(batch._buffer)[batch.HEADER_STRUCT.size :]))
    base, is_append_time = batch.base_offset, batch.timestamp_type == batch.LOG_APPEND_TIME
    first_timestamp = batch.max_timestamp if is_append_time else batch.first_timestamp
    for _ in range(batch.records_count):
        length = _read_length(stream)
        is_whole = length <= largest()
        data = stream.read(length if is_whole else min(length, 32))
        delay, at = decode_varint(data, 1)
        delta, at = decode_varint(data, at)
        offset, timestamp = base + delta, first_timestamp if is_append_time else first_timestamp + delay
        if is_whole:
            key, at = _field(data, at)
            value, at = _field(data, at)
            count, at = decode_varint(data, at)
        if not is_whole or count > _MOST_HEADERS:
            for skipped in range(len(data), length, _SKIP):
                stream.read(min(_SKIP, length - skipped))
            yield Record(partition, offset, timestamp, None, None, [], Flaw.TOO_LARGE), length
            continue
        headers: Headers = []
        for _ in range(count):
            name, at = _field(data, at)
            content, at = _field(data, at)
            headers.append(((name or b"").decode(errors="replace"), content))
        if at != length or len(data) != length:
            raise ValueError("wrong length")
        del data  # It may be large, and this generator may rest for long.
        yield Record(partition, offset, timestamp, key, value, headers), length


def _old_format(batch: Any, partition: Partition) -> Iterator[tuple[Record, int]]:
    """Read a message set from before Kafka 0.11, which brokers still serve as it was."""
    for one in batch:
        yield Record(partition, one.offset, one.timestamp or -1, one.key, one.value, []), one.size_in_bytes


def damaged(partition: Partition, start: int, end: int) -> Iterator[tuple[Record, int]]:
    """Make the stand-ins for records that cannot be read."""
    return ((Record(partition, offset, -1, None, None, [], Flaw.DAMAGED), 0) for offset in range(start, end))


def records_of(
    batch: Any, partition: Partition, start: int, end: int, largest: Callable[[], int]
) -> Iterator[tuple[Record, int]]:
    """Yield each record from offset `start` on, with its size. Damage gives a flawed one for each offset to `end`."""
    try:
        records = _current_format(batch, partition, largest) if batch.magic >= 2 else _old_format(batch, partition)
        for record, size in records:
            if record.offset >= end:  # To go on from there would skip good records.
                raise ValueError("wrong offset")
            if record.offset >= start:
                start = record.offset + 1
                yield record, size
    except _DAMAGE:
        yield from damaged(partition, start, end)
