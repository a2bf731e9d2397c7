"""Turns a record's answer into what is written: decisions or a dead letter, made to fit their topics."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mt_router.config.settings import Settings
from mt_router.messages.rejection import Cause, Rejection
from mt_router.routing.encoding import Answer, EncodedDecision
from mt_router.stream import dead_letters
from mt_router.stream.backend import LARGEST_RECORD, Outgoing, Record
from mt_router.stream.outputs import Output


class Writes(NamedTuple):
    """The records to write for one input record."""

    records: list[Outgoing]
    answer: Answer  # Decisions that their topics cannot take have become a rejection.
    degraded: bool = False  # Sentence detail was left out, or the dead letter is a pointer.


class WritePlanner:
    """Plans one batch's writes. It gives nothing up for a topic's sake until `look_again` has confirmed its state."""

    def __init__(
        self, settings: Settings, outputs: dict[str, Output], look_again: Callable[[], dict[str, Output]]
    ) -> None:
        self._topics = {name: engine.topic for name, engine in settings.engines.items()}
        self._dead_letter_topic, self._outputs = settings.kafka.dead_letter_topic, outputs
        self._look_again: Callable[[], dict[str, Output]] | None = look_again

    @property
    def batch_bytes(self) -> int:
        """The size of batch that every output topic takes."""
        return min(self._outputs[topic].batch_bytes for topic in (*self._topics.values(), self._dead_letter_topic))

    def plan(self, record: Record, answer: Answer) -> Writes | None:
        """Return what to write for a record, or None if it must wait for a topic."""
        writes = self._dead_letter(record, answer) if isinstance(answer, Rejection) else self._decisions(record, answer)
        if self._look_again and (writes is None or writes.degraded or writes.answer is not answer):
            self._outputs, self._look_again = self._look_again(), None
            return self.plan(record, answer)
        return writes

    def _decisions(self, record: Record, decisions: Sequence[EncodedDecision | Rejection]) -> Writes | None:
        records, degraded = list[Outgoing](), False
        for decision in decisions:
            if isinstance(decision, Rejection):
                # Its dead letter names only this target, so that a replay repeats no other. A pointer cannot.
                narrowed = record._replace(value=decision.target.raw) if decision.target else record
                own = self._dead_letter(narrowed, decision)
                if own is None or own.degraded:
                    return self._dead_letter(record, decision)
                records += own.records
                continue
            topic = self._topics[decision.engine]
            output, outgoing = self._outputs[topic], Outgoing(topic, record.key, decision.payload, record.headers)
            if output.outage and not output.is_given_up:
                return None
            if output.outage or (output.needs_key and record.key is None):
                state = output.outage or "compacted, and the record has no key"
                message = f"{topic}, the topic of the engine {decision.engine}, is {state}"
                return self._dead_letter(record, Rejection(Cause.ENGINE_UNAVAILABLE, message))
            if outgoing.size() > output.max_bytes:
                outgoing, degraded = outgoing._replace(value=decision.without_sentences()), True
                if outgoing.size() > output.max_bytes:
                    message = f"the decision exceeds the {output.max_bytes} bytes that {topic} takes; raise its limit"
                    return self._dead_letter(record, Rejection(Cause.DECISION_TOO_LARGE, message))
            records.append(outgoing)
        if len(records) > 1 and sum(one.size() - len(one.value or b"") for one in records) > LARGEST_RECORD:
            message = f"its decisions would repeat more than {LARGEST_RECORD} bytes of key and headers"
            return self._dead_letter(record, Rejection(Cause.DECISION_TOO_LARGE, message))
        return Writes(records, decisions, degraded)

    def _dead_letter(self, record: Record, rejection: Rejection) -> Writes | None:
        output = self._outputs[self._dead_letter_topic]
        made = None if output.outage else dead_letters.make(record, rejection, self._dead_letter_topic, output)
        return Writes([made[0]], rejection, degraded=made[1]) if made else None
