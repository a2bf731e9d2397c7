"""The worker's job on the loop: decide each batch, write the answers, and commit them with its offsets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mt_router.errors import StreamError
from mt_router.routing.router import Router
from mt_router.routing.step import Unavailable
from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.runtime.faults import ErrorRun
from mt_router.runtime.health import Health
from mt_router.runtime.metrics import Metrics, Tally
from mt_router.runtime.reloading import Reloader
from mt_router.stream import scoring
from mt_router.stream.backend import (
    Backend,
    Batch,
    Bounds,
    Consumer,
    Offsets,
    Partition,
    Record,
    Refused,
    Unreachable,
    largest_record,
)
from mt_router.stream.committer import Committer
from mt_router.stream.outputs import Output
from mt_router.stream.shadow import Sample, Shadow
from mt_router.stream.topics import output_topics, require_topics
from mt_router.stream.watcher import Watcher
from mt_router.stream.writes import WritePlanner

_RECORDS_PER_SEND = 400  # Earlier records travel while later ones are scored.
_HOLD_S = 1.0


@dataclass
class _Written:
    """What a batch has come to, short of its commit."""

    errors: ErrorRun
    tally: Tally = field(default_factory=Tally)
    held: Offsets = field(default_factory=dict)  # for each partition that must wait, its first record that does
    timestamps_ms: list[int] = field(default_factory=list)
    scoring_s: float = 0.0
    sample: Sample | None = None  # for the shadow


class RoutingJob:
    """The `Job` that routes the input topic."""

    def __init__(
        self,
        backend: Backend,
        reloader: Reloader,
        watcher: Watcher,
        shadow: Shadow,
        metrics: Metrics,
        health: Health,
        clock: Clock,
    ) -> None:
        self._reloader, self._watcher, self._shadow = reloader, watcher, shadow
        self._metrics, self._health, self._clock = metrics, health, clock
        self._kafka, self._admin = reloader.router.settings.kafka, backend.admin()
        self.committer = Committer(backend, self._admin, self._kafka, self._kafka.input_topic, clock)
        self._share = 1.0  # of a full batch, that the next poll asks for
        self._errors, self._held = ErrorRun(), set[Partition]()
        self._connected_at = self._resume_at = 0.0
        self._is_checked = False

    def prepare(self) -> Bounds:
        self._health.turned()
        if self._watcher.failure:
            raise self._watcher.failure
        self._reloader.refresh(self._check_reload)
        patience_s, stalled = self._reloader.router.settings.no_progress_s, self._watcher.progress.stalled
        if stalled and self.committer.is_connected and self._clock.now() - self._connected_at >= patience_s:
            self._metrics.stalls.inc()
            numbers = ", ".join(str(partition.number) for partition in sorted(stalled))
            raise Unreachable(f"input partition {numbers} has had lag without progress for {patience_s:g} s")
        return self._bounds()

    def _bounds(self) -> Bounds:
        records, size = (max(1, int(most * self._share)) for most in (self._kafka.batch_size, self._kafka.batch_bytes))
        return Bounds(records, size, largest_record(self._reloader.router.settings.limits.max_bytes))

    def _check_reload(self, router: Router) -> None:
        """Require a new router's added topics. Old ones may be absent, or an outage would bar its own remedy."""
        if added := set(output_topics(router.settings)).difference(output_topics(self._reloader.router.settings)):
            topics = self._admin.describe(added)
            require_topics(topics, outputs=added)
            self._watcher.outputs.update(topics)

    def _check_start(self) -> None:
        """Require every topic at a first start. A restart must not turn one topic's outage into everyone's."""
        source, names = self._kafka.input_topic, output_topics(self._reloader.router.settings)
        topics = self._admin.describe([source, *names])
        try:
            require_topics(topics, outputs=names)
        except StreamError:
            partitions = topics[source].partitions
            if not (partitions and self._admin.committed(self._kafka.group_id, partitions)):
                raise

    def _look_at_outputs(self) -> dict[str, Output]:
        self._watcher.outputs.update(self._admin.describe(output_topics(self._reloader.router.settings)))
        return self._watcher.outputs.now()

    def connect(self) -> None:
        if not self._is_checked:
            self._check_start()
            self._is_checked = True
        self._look_at_outputs()
        self.committer.connect()
        self._connected_at = self._clock.now()

    def disconnect(self, consumer: Consumer | None) -> None:
        self._health.in_group, self._watcher.progress.owned = False, None
        self.committer.disconnect()

    def process(self, batch: Batch, consumer: Consumer) -> None:
        if batch.membership and not self._health.in_group:
            logs.info("ready", group=self._kafka.group_id)
        self._health.in_group = batch.membership is not None
        self._watcher.progress.owned = consumer.assignment() if batch.membership else None
        if self._held and self._clock.now() >= self._resume_at:
            consumer.resume(self._held)
            self._held = set()
        if batch.offsets:
            try:
                self._deliver(batch, consumer)
            except Exception as error:
                self._metrics.aborted.inc()
                self._share = max(1, len(batch.records) // 4) / self._kafka.batch_size  # It may have been too slow.
                if isinstance(error, Refused):
                    self._watcher.outputs.learn(error)
                raise
        else:
            self.committer.while_idle()

    def _deliver(self, batch: Batch, consumer: Consumer) -> None:
        router = self._reloader.router

        # 1. Decide the records, and start writing their answers.
        written = self._write(router, batch.records)

        # 2. Commit the writes, and the offsets short of any record that waits.
        offsets = batch.offsets | written.held
        self.committer.commit(offsets, batch.membership, consumer)

        # 3. Go back to the records that wait, and let their partitions rest while the others flow.
        for partition, offset in written.held.items():
            consumer.seek(partition, offset)
        consumer.pause(written.held)
        if written.held and not self._held:
            self._resume_at = self._clock.now() + _HOLD_S
        self._held.update(written.held)

        # 4. Count only now, so that a batch that is read again counts once.
        self._count(router, batch, offsets, written)
        if written.sample:
            self._shadow.offer(written.sample)

    def _unavailable(self, router: Router, outputs: dict[str, Output]) -> Unavailable:
        engines = router.settings.engines
        closed = frozenset(name for name, engine in engines.items() if outputs[engine.topic].outage)
        troubled = (closed | self._watcher.backlogs.stalled).intersection(engines)
        return Unavailable(frozenset(name for name in troubled if engines[name].when_stalled == "divert"), closed)

    def _write(self, router: Router, records: Sequence[Record]) -> _Written:
        outputs, written = self._watcher.outputs.now(), _Written(replace(self._errors))
        planner, unavailable = (
            WritePlanner(router.settings, outputs, self._look_at_outputs),
            self._unavailable(router, outputs),
        )
        written.sample = sample = Sample.begin(router.settings, unavailable)
        for first in range(0, len(records), _RECORDS_PER_SEND):
            some = [one for one in records[first : first + _RECORDS_PER_SEND] if one.partition not in written.held]
            started, outgoing = self._clock.now(), []
            answers = scoring.decide(router, some, unavailable, written.errors)
            written.scoring_s += self._clock.now() - started
            for record, answer in zip(some, answers, strict=True):
                if record.partition in written.held or (writes := planner.plan(record, answer)) is None:
                    written.held.setdefault(record.partition, record.offset)
                    continue
                outgoing += writes.records
                written.tally.add(writes.answer, writes.degraded)
                written.timestamps_ms.append(record.timestamp_ms)
                if sample:
                    sample.draw(record, answer)
            if outgoing:
                self.committer.send(outgoing, planner.batch_bytes)
        return written

    def _count(self, router: Router, batch: Batch, offsets: Offsets, written: _Written) -> None:
        bounds, size = self._bounds(), sum(len(record.value or b"") for record in batch.records)
        was_full = not written.held and (len(batch.records) >= bounds.records or 2 * size >= bounds.size)
        self._watcher.progress.committed(offsets, was_full)
        for partition, count in batch.expired.items():
            logs.warning("input_expired", partition=partition.number, count=count)
            self._metrics.expired.inc(count)
        if written.timestamps_ms:
            self._errors, self._share = written.errors, min(1.0, 2 * self._share)
            self._metrics.committed(router, written.tally)
            self._metrics.scoring.observe([written.scoring_s])
            stamps = np.array(written.timestamps_ms) / 1000
            self._metrics.latency.observe(np.maximum(self._clock.wall() - stamps[stamps > 0], 0))
