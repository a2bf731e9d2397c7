"""The job that joins the translated parts of split documents, exactly once.

A result, and the mark that closes its parts, commit together. The group's offset stays at the first open part. So a
member that takes a partition over reads to its end, and has then seen every mark, before it joins anything there.
"""

from collections.abc import Iterator

import orjson

from mt_router.engine.runner.lane import Lane, Shared, fit_result
from mt_router.engine.runner.parts import KEY_HEADER, Parts, Place, chains, joined_mark
from mt_router.messages.result import Error
from mt_router.runtime import logs
from mt_router.stream.backend import Batch, Bounds, Consumer, Offsets, Outgoing, Partition
from mt_router.stream.outputs import Output
from mt_router.translation.assignments import Fields, joined, with_exact_numbers


class JoinLane(Lane):
    """Reads the parts topic, and writes each whole document to the result topic."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared, shared.kafka.parts_topic, f"{shared.kafka.group_id}-parts")
        self._parts, self._has_more = Parts(), False
        self._positions: Offsets = {}
        self._ends: Offsets = {}  # as they were when each partition was taken over

    def prepare(self) -> Bounds:
        self.health.turned()
        return Bounds(self.shared.kafka.batch_size, self.shared.kafka.batch_bytes, is_brief=self._has_more)

    def handle(self, batch: Batch, consumer: Consumer) -> None:
        if batch.rewound:
            self._parts.clear()
            self._positions, self._ends = {}, {}
        if taken_over := batch.offsets.keys() - self._ends.keys():
            self._ends |= {key: extent.end for key, extent in self.admin.extents(taken_over, stable=False).items()}
        self._positions |= batch.offsets
        for record in batch.records:
            if not self._parts.add(record):
                logs.warning(
                    "record_skipped", topic=self.topic, partition=record.partition.number, offset=record.offset
                )
        outputs, kafka, self._has_more = self.shared.outputs.now(), self.shared.kafka, False
        if batch.membership and not (outputs[kafka.result_topic].outage or outputs[self.topic].outage):
            self._join(batch, consumer, outputs[kafka.result_topic])
        self.shared.metrics.waiting_parts.set(self._parts.count)

    def _join(self, batch: Batch, consumer: Consumer, output: Output) -> None:
        kafka, records, results, size = self.shared.kafka, list[Outgoing](), [], 0
        for partition, whole, chain in self._ready():
            offsets = [place.offset for place in chain]
            parts = self._parts.take(partition.number, offsets)
            key, headers = parts[0].key, parts[0].headers
            if headers and headers[-1][0] == KEY_HEADER:
                key, headers = headers[-1][1], headers[:-1]
            fields = [with_exact_numbers(orjson.loads(one.value or b""), one.value or b"") for one in parts]
            record, result = fit_result(self._result(fields, chain), kafka.result_topic, key, headers, output)
            records += record, Outgoing(self.topic, whole.encode(), joined_mark(offsets), [], None, partition.number)
            results.append(result)
            size += record.size()
            self._has_more = len(results) >= kafka.batch_size or size >= kafka.batch_bytes
            if self._has_more:
                break
        self.commit(records, self._positions | self._parts.first_open(self._positions), batch, consumer)
        for result in results:
            self.shared.metrics.count_result(result["engine"], result.get("error"))

    def _ready(self) -> Iterator[tuple[Partition, str, list[Place]]]:
        """Yield the documents that are complete or overdue. The caller must take each one's parts."""
        before_ms = 1000 * (self.shared.clock.wall() - self.shared.kafka.join_timeout_s)
        for partition, position in self._positions.items():
            if position < self._ends[partition]:
                continue
            while (whole := self._parts.changed_whole(partition.number)) is not None:
                places = self._parts.places(partition.number, whole)
                if chain := next((own for own in chains(places) if len(own) == own[0].parts), None):
                    yield partition, whole, chain
                else:
                    self._parts.mark_seen(partition.number, whole)
            while (whole := self._parts.overdue_whole(partition.number, before_ms)) is not None:
                yield partition, whole, next(chains(self._parts.places(partition.number, whole)))

    def _result(self, fields: list[Fields], chain: list[Place]) -> Fields:
        if missing := chain[0].parts - len(chain):
            timeout = f"kafka.join_timeout_s = {self.shared.kafka.join_timeout_s:g}"
            message = f"{missing} of its {chain[0].parts} parts did not come within {timeout}; send it again"
            fields[0].pop("translation", None)
            fields[0] |= {"error": Error.PART_MISSING.value, "message": message}
        return joined(fields)
