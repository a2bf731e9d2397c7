"""Watches our lag and the engines' backlogs, beside the worker's loop."""

import threading
from collections.abc import Callable, Mapping, Set
from functools import partial
from typing import Any

from kafka import TopicPartition, errors
from kafka.admin import OffsetSpec

from mt_router.config.settings import Engine, Settings
from mt_router.stream import logs
from mt_router.stream.connection import admin_client, bounded, explain
from mt_router.stream.health import Health
from mt_router.stream.metrics import Metrics


def still_stalled(engines: Mapping[str, Engine], backlogs: Mapping[str, int], stalled: Set[str]) -> frozenset[str]:
    """With hysteresis. An engine whose backlog is unknown is not stalled."""

    def is_stalled(name: str, backlog: int) -> bool:
        engine = engines[name]
        resume = engine.stall_backlog // 10 if engine.resume_backlog is None else engine.resume_backlog
        return backlog > resume if name in stalled else backlog >= engine.stall_backlog

    return frozenset(name for name, backlog in backlogs.items() if is_stalled(name, backlog))


def _lags(admin: Any, topic: str, group: str) -> tuple[dict[int, int], bool]:
    """Each partition's lag, and whether the group has ever committed on this topic."""
    partitions = admin.describe_topics([topic])[0]["partitions"]
    places = [TopicPartition(topic, partition["partition_index"]) for partition in partitions]
    if not places:
        return {}, False
    committed = admin.list_group_offsets({group: places})[group]
    offsets = {place: entry.offset for place, entry in committed.items() if entry.offset >= 0}
    first, last = (
        admin.list_partition_offsets(dict.fromkeys(places, spec), isolation_level="read_committed", timeout_ms=4000)
        for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    return {p.partition: max(0, last[p].offset - max(offsets.get(p, 0), first[p].offset)) for p in places}, bool(
        offsets
    )


class Watcher:
    def __init__(self, settings: Callable[[], Settings], metrics: Metrics, health: Health) -> None:
        self._settings, self._metrics, self._health = settings, metrics, health
        self._stalled = frozenset[str]()
        self._backlogs: dict[str, int] = {}
        self.diverted = frozenset[str]()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with admin_client(self._settings().kafka) as admin:
                    while not stop.is_set():
                        self._look(admin, self._settings())
                        stop.wait(self._settings().watch.interval_s)
            except Exception as error:
                if self._health.broker_answers:
                    logs.warning("backlog_unknown", cause=str(explain(error)))
                self._health.broker_answers = False
                self._publish(self._settings(), {})
                stop.wait(1)

    def _look(self, admin: Any, settings: Settings) -> None:
        lags = bounded(partial(_lags, admin, settings.kafka.input_topic, settings.kafka.group_id), 8)[0]
        self._health.broker_answers = True
        for partition, lag in lags.items():
            self._metrics.lag.labels(partition).set(lag)
        # Each partition ends in a commit marker, which no engine needs to read.
        marker, backlogs = settings.kafka.delivery == "exactly_once", {}
        for name, engine in settings.engines.items():
            if engine.consumer_group:
                try:
                    lags, known = bounded(partial(_lags, admin, engine.topic, engine.consumer_group), 8)
                except errors.KafkaError:
                    continue
                if known:
                    backlogs[name] = sum(max(0, lag - marker) for lag in lags.values())
        self._publish(settings, backlogs)

    def _publish(self, settings: Settings, backlogs: dict[str, int]) -> None:
        stalled = still_stalled(settings.engines, backlogs, self._stalled)
        for name in stalled ^ self._stalled:
            logs.warning("engine_stalled" if name in stalled else "engine_not_stalled", engine=name)
        for name in self._backlogs.keys() - backlogs.keys():
            self._metrics.backlog.remove(name)
            self._metrics.stalled.remove(name)
        for name, backlog in backlogs.items():
            self._metrics.backlog.labels(name).set(backlog)
            self._metrics.stalled.labels(name).set(name in stalled)
        self._stalled, self._backlogs = stalled, backlogs
        self.diverted = frozenset(name for name in stalled if settings.engines[name].when_stalled == "divert")
