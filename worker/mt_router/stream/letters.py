"""Turns a record's outcome into what is written: decisions or a dead letter, made to fit their topics."""

import zlib
from typing import Any, NamedTuple

from mt_router.config.settings import Settings
from mt_router.routing.decision import Decision
from mt_router.routing.documents import Rejection
from mt_router.routing.messages import Cause
from mt_router.routing.router import Outcome
from mt_router.stream.publisher import Headers, Letter

ERROR, MESSAGE, TOPIC, PARTITION, OFFSET, POINTER = DEAD_LETTER_HEADERS = tuple(
    f"mt-router-{name}" for name in ("error", "message", "source-topic", "source-partition", "source-offset", "pointer")
)
_FRAMING, _HEADER_FRAMING = 128, 10  # Generous bounds on the batch header and the varints.


class Sealed(NamedTuple):
    letters: list[Letter]
    outcome: Outcome  # A decision that fits nowhere has become a rejection.
    degraded: bool = False  # Sentence detail was left out, or the dead letter is a pointer.


def _overhead(key: bytes | None, headers: Headers) -> int:
    size = _FRAMING + len(key or b"")
    for name, value in headers:
        size += len(name.encode()) + len(value or b"") + _HEADER_FRAMING
    return size


class Sealer:
    def __init__(self, settings: Settings, size_limits: dict[str, int]) -> None:
        self._topics = {name: engine.topic for name, engine in settings.engines.items()}
        self._dead_letter_topic, self._limits = settings.kafka.dead_letter_topic, size_limits

    def seal(self, record: Any, outcome: Outcome) -> Sealed:
        if isinstance(outcome, Rejection):
            return self._dead_letter(record, outcome)
        overhead, letters, degraded = _overhead(record.key, record.headers), [], False
        for decision in outcome:
            topic, payload = self._topics[decision.engine], decision.payload
            if overhead + len(payload) > self._limits[topic]:
                payload, degraded = decision.without_sentences(), True
                if overhead + len(payload) > self._limits[topic]:
                    return self._dead_letter(record, self._too_large(decision))
            letters.append(Letter(topic, record.key, payload, record.headers))
        return Sealed(letters, outcome, degraded)

    def _too_large(self, decision: Decision) -> Rejection:
        topic = self._topics[decision.engine]
        message = f"the decision exceeds max.message.bytes = {self._limits[topic]} of {topic}; raise it"
        return Rejection(Cause.DECISION_TOO_LARGE, message)

    def _dead_letter(self, record: Any, rejection: Rejection) -> Sealed:
        topic, value = self._dead_letter_topic, record.value or b""
        facts = (rejection.cause.value, rejection.message, record.topic, record.partition, record.offset)
        own: Headers = [(name, str(fact).encode()) for name, fact in zip(DEAD_LETTER_HEADERS, facts, strict=False)]
        headers = [*record.headers, *own]
        room = self._limits[topic] - _overhead(record.key, headers)
        if len(value) <= room:
            return Sealed([Letter(topic, record.key, record.value, headers)], rejection)
        # A record that arrived compressed may be far larger than any topic's limit.
        if 1.05 * len(zlib.compress(value)) <= room:
            return Sealed([Letter(topic, record.key, record.value, headers, compress=True)], rejection)
        own.append((POINTER, b"true"))
        key = record.key if _overhead(record.key, own) <= self._limits[topic] else None
        return Sealed([Letter(topic, key, b"", own)], rejection, degraded=True)
