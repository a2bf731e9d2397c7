"""The worker's loop: poll, score, write, commit. Any failure drops the batch and starts again from Kafka."""

import gc
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from mt_router.errors import ConfigError
from mt_router.routing.documents import Rejection
from mt_router.routing.messages import Cause
from mt_router.routing.router import Outcome, Router
from mt_router.routing.warming import warm_up
from mt_router.stream import logs
from mt_router.stream.backlog import Watcher
from mt_router.stream.connection import Unreachable, explain
from mt_router.stream.health import Health, serving_http
from mt_router.stream.letters import Sealed, Sealer
from mt_router.stream.membership import Batch, Member
from mt_router.stream.metrics import Metrics
from mt_router.stream.partitioning import key_hash
from mt_router.stream.publisher import Publisher
from mt_router.stream.reloading import Reloader
from mt_router.stream.topics import size_limits
from mt_router.text import detection

_RECORDS_PER_SEND = 250  # Earlier records travel while later ones are scored.
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 5.0


class Worker:
    def __init__(self, config: Path) -> None:
        self.metrics = Metrics()
        self.reloader = Reloader(config, self.metrics)
        self.stopping = False  # A plain flag, which a signal handler may set.
        settings = self.reloader.router.settings
        self.health = Health(settings.watch.stuck_after_s)
        self.metrics.ready.set_function(self.health.is_ready)
        self._kafka = settings.kafka
        # One id for this process's life: its next producer then ends what the last one left open.
        self._transactional_id = f"{settings.kafka.group_id}-{uuid.uuid4().hex}"
        self._watcher = Watcher(lambda: self.reloader.router.settings, self.metrics, self.health)
        self._limits: dict[str, int] = {}
        self._batch_size, self._pause_s = settings.kafka.batch_size, _FIRST_PAUSE_S
        self._has_joined = False

    def run(self) -> None:
        """Until `stopping` is set. Raises only for what is wrong from the start."""
        router, finished = self.reloader.router, threading.Event()
        with serving_http(router.settings.http, self.health, self.metrics.registry) as port, ExitStack() as stack:
            logs.info(
                "starting",
                port=port,
                bundle=router.bundle.hash,
                delivery=self._kafka.delivery,
                transactional_id=self._transactional_id,
            )
            warm_up(router)
            key_hash(b"")
            gc.freeze()  # Collections would otherwise walk all of Numba's objects.
            threading.Thread(target=detection.identifier, daemon=True).start()
            stack.callback(finished.set)
            threading.Thread(target=self._watcher.run, args=(finished,), daemon=True).start()
            while not self.stopping:
                try:
                    self._work()
                except Exception as error:
                    self._recover(error)
        logs.info("stopped")

    def _recover(self, error: Exception) -> None:
        cause = error if isinstance(error, ConfigError) else explain(error)
        if not self._has_joined and not isinstance(cause, Unreachable):
            raise cause from None
        logs.warning("reconnecting", cause=str(cause), pause_s=self._pause_s)
        resume = time.monotonic() + self._pause_s
        while not self.stopping and time.monotonic() < resume:
            time.sleep(0.05)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)

    def _adopt(self, router: Router) -> None:
        self._limits = size_limits(router.settings)

    def _work(self) -> None:
        """One producer's and one consumer's life."""
        self.health.turned()
        self.reloader.refresh(self._adopt)
        self._adopt(self.reloader.router)
        with ExitStack() as stack:
            stack.callback(setattr, self.health, "in_group", False)
            member = Member(self._kafka, self._kafka.input_topic, self._kafka.group_id)
            stack.callback(member.close)
            publisher = Publisher(self._kafka, self._transactional_id, min(self._limits.values()))
            stack.callback(publisher.close)
            while not self.stopping:
                self.health.turned()
                self.reloader.refresh(self._adopt)
                batch = member.poll(self._batch_size)
                joined = member.has_joined()
                if joined and not self.health.in_group:
                    logs.info("ready", group=self._kafka.group_id)
                self.health.in_group, self._has_joined = joined, self._has_joined or joined
                if batch.records:
                    self._deliver(batch, member, publisher)

    def _deliver(self, batch: Batch, member: Member, publisher: Publisher) -> None:
        router, scoring_s = self.reloader.router, 0.0
        sealer, sealed = Sealer(router.settings, self._limits), list[Sealed]()
        try:
            for first in range(0, len(batch.records), _RECORDS_PER_SEND):
                records, started = batch.records[first : first + _RECORDS_PER_SEND], time.perf_counter()
                outcomes = self._decide(router, records)
                scoring_s += time.perf_counter() - started
                sealed += map(sealer.seal, records, outcomes)
                publisher.send(letter for one in sealed[first:] for letter in one.letters)
            publisher.commit(batch.offsets, member.consumer, batch.membership)
        except Exception:
            self.metrics.aborted.inc()
            self._batch_size = max(1, len(batch.records) // 4)  # It may have been too slow to commit.
            raise
        self._batch_size = min(self._batch_size * 3 // 2 + 1, self._kafka.batch_size)
        self._pause_s = _FIRST_PAUSE_S
        self.metrics.committed(router, sealed)
        self.metrics.scoring.observe([scoring_s])
        stamps = np.array([record.timestamp for record in batch.records]) / 1000
        self.metrics.latency.observe(np.maximum(time.time() - stamps[stamps > 0], 0))

    def _decide(self, router: Router, records: Sequence[Any]) -> list[Outcome]:
        """A fault of ours on one record must not stop its partition."""
        try:
            return list(router.decide([record.value for record in records], self._watcher.diverted))
        except Exception as error:
            if len(records) > 1:
                return [outcome for record in records for outcome in self._decide(router, [record])]
            logs.unexpected("scoring_failed", error, partition=records[0].partition, offset=records[0].offset)
            return [Rejection(Cause.INTERNAL_ERROR, f"scoring failed with {type(error).__name__}; see the log")]
