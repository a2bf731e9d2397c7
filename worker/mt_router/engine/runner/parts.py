"""The translated parts that await the rest of their documents. They are kept on disk, so memory stays flat.

The topic is the true store. A part's record is open until a later record in its partition lists it as joined.
"""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from mt_router.stream.backend import Offsets, Partition, Record
from mt_router.translation.assignments import is_part

KEY_HEADER = "mt-router-key"  # the document's own key, since the record has that of the whole
_SCHEMA = """
    CREATE TABLE parts (
        partition, offset, timestamp_ms, whole, position, count, start, end, is_new, record, UNIQUE (partition, offset)
    );
    CREATE INDEX by_whole ON parts (partition, whole, count, position, start, end, offset);
    CREATE INDEX by_age ON parts (timestamp_ms);
    CREATE INDEX new ON parts (partition) WHERE is_new;
"""


class Place(NamedTuple):
    """A stored part's offset, and where it lies in its document."""

    offset: int
    position: int
    parts: int
    start: int
    end: int


def joined_mark(offsets: Iterable[int]) -> bytes:
    """Encode the record that closes these parts."""
    return orjson.dumps({"joined": list(offsets)})


def chains(places: Sequence[Place]) -> Iterator[list[Place]]:
    """Deal parts into runs that fit together. A document that was sent twice may have been cut in two ways."""
    left = sorted(places, key=lambda place: (place.position, place.offset))
    while left:
        chain, others = left[:1], list[Place]()
        for place in left[1:]:
            last = chain[-1]
            follows = place.start == last.end if place.position == last.position + 1 else place.position > last.position
            (chain if follows and place.parts == last.parts else others).append(place)
        yield chain
        left = others


class Parts:
    """The open parts of the partitions that this process reads."""

    def __init__(self) -> None:
        # The empty name is a private file, which is gone with the process.
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._db.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
        self.count = 0

    def clear(self) -> None:
        """Forget all, to read it again from the committed offsets."""
        self._db.execute("DELETE FROM parts")
        self.count = 0

    def add(self, record: Record) -> bool:
        """Store a part, or close those that a mark lists. Returns False for any other record."""
        fields = None
        with suppress(orjson.JSONDecodeError):
            fields = orjson.loads(record.value or b"")
        if isinstance(fields, dict) and type(offsets := fields.get("joined")) is list:
            self.remove(record.partition.number, [offset for offset in offsets if type(offset) is int])
            return True
        if not (isinstance(fields, dict) and is_part(fields) and {"id", "engine", "reason"} <= fields.keys()):
            return False
        if not ("error" in fields or isinstance(fields.get("translation"), str | list)):
            return False
        part = fields["split_part"]
        place = (part[name] for name in ("whole", "index", "count", "start", "end"))
        row = (record.partition.number, record.offset, record.timestamp_ms, *place, pickle.dumps(record))
        self.count += self._db.execute("INSERT OR IGNORE INTO parts VALUES (?,?,?,?,?,?,?,?,1,?)", row).rowcount
        return True

    def remove(self, partition: int, offsets: Iterable[int]) -> None:
        """Close parts."""
        rows = ((partition, offset) for offset in offsets)
        self.count -= max(
            0, self._db.executemany("DELETE FROM parts WHERE partition = ? AND offset = ?", rows).rowcount
        )

    def changed_whole(self, partition: int) -> str | None:
        """Name a document that has gained a part since `mark_seen`."""
        row = self._db.execute("SELECT whole FROM parts INDEXED BY new WHERE partition = ? AND is_new", (partition,))
        return next((whole for (whole,) in row), None)

    def overdue_whole(self, partition: int, before_ms: float) -> str | None:
        """Name a document that has a part from before this time."""
        query = "SELECT whole FROM parts INDEXED BY by_age WHERE partition = ? AND timestamp_ms < ? LIMIT 1"
        return next((whole for (whole,) in self._db.execute(query, (partition, before_ms))), None)

    def mark_seen(self, partition: int, whole: str) -> None:
        """Note that a document's parts were found not to be complete."""
        self._db.execute("UPDATE parts SET is_new = 0 WHERE partition = ? AND whole = ? AND is_new", (partition, whole))

    def places(self, partition: int, whole: str) -> list[Place]:
        """List a document's parts. Of one that came several times, list the first."""
        query = """SELECT min(offset), position, count, start, end FROM parts INDEXED BY by_whole
            WHERE partition = ? AND whole = ? GROUP BY count, position, start, end"""
        return list(map(Place._make, self._db.execute(query, (partition, whole))))

    def take(self, partition: int, offsets: Sequence[int]) -> list[Record]:
        """Close parts, and return their records."""
        query = "SELECT record FROM parts WHERE partition = ? AND offset = ?"
        records = [pickle.loads(self._db.execute(query, (partition, offset)).fetchone()[0]) for offset in offsets]
        self.remove(partition, offsets)
        return records

    def first_open(self, partitions: Iterable[Partition]) -> Offsets:
        """Return the offset of the first open part, for each partition that has one."""
        query = "SELECT min(offset) FROM parts WHERE partition = ?"
        found = {one: self._db.execute(query, (one.number,)).fetchone()[0] for one in partitions}
        return {partition: offset for partition, offset in found.items() if offset is not None}
