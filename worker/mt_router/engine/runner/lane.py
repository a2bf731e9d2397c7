"""What the jobs of `run-engines` share. Each reads one topic in a thread of its own, so that none delays another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from mt_router.config.kafka import Kafka
from mt_router.messages.result import Error
from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.runtime.health import Health
from mt_router.runtime.metrics import Metrics
from mt_router.stream.backend import Backend, Batch, Bounds, Consumer, Headers, Offsets, Outgoing, Refused
from mt_router.stream.committer import Committer
from mt_router.stream.loop import Loop
from mt_router.stream.outputs import Output, Outputs
from mt_router.translation.assignments import Fields

_SHORT = ("source_lang", "target_lang", "engine", "reason", "split_part")


@dataclass
class Shared:
    """What all lanes of a process use."""

    backend: Backend
    kafka: Kafka
    outputs: Outputs
    metrics: Metrics
    clock: Clock
    stuck_after_s: float


def fit_result(
    result: Fields, topic: str, key: bytes | None, headers: Headers, output: Output
) -> tuple[Outgoing, Fields]:
    """Make a result's record. If the topic cannot take it, it becomes an error, with as much of the rest as fits."""
    key = orjson.dumps(result["id"])[:200] if key is None and output.needs_key else key
    if record := output.fit(Outgoing(topic, key, orjson.dumps(result), headers)):
        return record, result
    message = f"the result exceeds the {output.max_bytes} bytes that {topic} takes; raise its limit"
    error = {"error": Error.RESULT_TOO_LARGE.value, "message": message}
    short = {name: result[name] for name in _SHORT if name in result}
    for fields in (
        {name: value for name, value in result.items() if name != "translation"},
        {"id": result["id"]} | short,
    ):
        for own in (headers, []):
            if record := output.fit(Outgoing(topic, key, orjson.dumps(fields | error), own)):
                return record, fields | error
    fields = {"id": None} | short | error
    return Outgoing(topic, key and key[:200], orjson.dumps(fields), []), fields


class Lane(ABC):
    """A `Job` with its own loop and its own transactions."""

    def __init__(self, shared: Shared, topic: str, group: str) -> None:
        self.shared, self.topic, self.group, self.admin = shared, topic, group, shared.backend.admin()
        self.health = Health(shared.stuck_after_s, shared.clock, lambda: False)
        self._committer = Committer(shared.backend, self.admin, shared.kafka, topic, shared.clock)
        self.loop = Loop(shared.backend, topic, group, self, shared.clock)
        self.committed: Offsets = {}

    def connect(self) -> None:
        self._committer.connect()

    def disconnect(self, consumer: Consumer | None) -> None:
        self.health.in_group = False
        self._committer.disconnect()

    def process(self, batch: Batch, consumer: Consumer) -> None:
        if batch.membership and not self.health.in_group:
            logs.info("ready", group=self.group)
        self.health.in_group = batch.membership is not None
        for (topic, number), count in batch.expired.items():
            logs.warning("input_expired", topic=topic, partition=number, count=count)
            self.shared.metrics.expired.inc(count)
        if batch.rewound:
            self.committed = {}
        self.handle(batch, consumer)
        self._committer.while_idle()

    def commit(self, records: Sequence[Outgoing], offsets: Offsets, batch: Batch, consumer: Consumer) -> None:
        """Write the records and commit the offsets, together."""
        if not records and offsets.items() <= self.committed.items():
            return
        try:
            if records:
                outputs = self.shared.outputs.now()
                self._committer.send(
                    records, min(outputs[topic].batch_bytes for topic in {one.topic for one in records})
                )
            self._committer.commit(offsets, batch.membership, consumer)
        except Exception as error:
            self.shared.metrics.aborted.inc()
            if isinstance(error, Refused):
                self.shared.outputs.learn(error)
            raise
        self.committed |= offsets

    @abstractmethod
    def prepare(self) -> Bounds:
        """Begin a turn, and say how much its poll may bring."""

    @abstractmethod
    def handle(self, batch: Batch, consumer: Consumer) -> None:
        """Take in a poll's records, and commit what is done."""
