"""The format of a dead letter: a rejected record's own key, value and headers, followed by headers of ours."""

from typing import NamedTuple

from mt_router.messages.rejection import Rejection
from mt_router.stream.backend import Headers, Outgoing, Record
from mt_router.stream.outputs import Output

ERROR, MESSAGE, TOPIC, PARTITION, OFFSET, POINTER = HEADERS = tuple(
    f"mt-router-{name}" for name in ("error", "message", "source-topic", "source-partition", "source-offset", "pointer")
)
_FACTS = HEADERS[:-1]


class DeadLetter(NamedTuple):
    """What our headers say of a rejected record: why, and where it was."""

    cause: str
    message: str
    topic: str
    partition: int
    offset: int
    is_pointer: bool

    @property
    def source(self) -> str:
        """The record's topic, partition and offset, as one string."""
        return f"{self.topic}/{self.partition}@{self.offset}"


def make(record: Record, rejection: Rejection, topic: str, output: Output) -> tuple[Outgoing, bool] | None:
    """Build a dead letter, and say whether it is only a pointer to the record. Returns None if nothing fits."""
    dead_letter = DeadLetter(rejection.cause.value, rejection.message, *record.partition, record.offset, False)
    own: Headers = [(name, str(fact).encode()) for name, fact in zip(_FACTS, dead_letter, strict=False)]
    stand_in = dead_letter.source.encode() if output.needs_key else None
    key = stand_in if record.key is None else record.key
    if not record.flaw and (whole := output.fit(Outgoing(topic, key, record.value, [*record.headers, *own]))):
        return whole, False
    pointers = (Outgoing(topic, one, b"", [*own, (POINTER, b"true")]) for one in (key, stand_in))
    return next(((pointer, True) for pointer in pointers if pointer.size() <= output.max_bytes), None)


def parse(record: Record) -> DeadLetter | None:
    """Read our headers, which come after any of the same names. Returns None for a record that we did not write."""
    is_pointer = bool(record.headers) and record.headers[-1][0] == POINTER
    own = record.headers[-len(_FACTS) - is_pointer :][: len(_FACTS)]
    if tuple(name for name, _ in own) != _FACTS:
        return None
    cause, message, topic, partition, offset = ((value or b"").decode(errors="replace") for _, value in own)
    if not (partition.isdecimal() and offset.isdecimal()):
        return None
    return DeadLetter(cause, message, topic, int(partition), int(offset), is_pointer)


def original(record: Record, dead_letter: DeadLetter) -> Record:
    """Restore the record as it was rejected, from a dead letter that is no pointer."""
    key = None if record.key == dead_letter.source.encode() else record.key
    return record._replace(key=key, headers=record.headers[: -len(_FACTS)])
