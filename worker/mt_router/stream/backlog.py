"""Measures the engines' backlogs, and marks engines as stalled."""

from collections.abc import Mapping, Set

from mt_router.config.engine import Engine
from mt_router.config.settings import Settings
from mt_router.errors import StreamError
from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.runtime.metrics import Metrics
from mt_router.stream.backend import Admin, Offsets, Partition, TopicInfo, Unreachable

_REMEMBER_S = 30  # A backlog that cannot be read keeps its last value this long, as while a coordinator moves.


def lags_of(admin: Admin, group: str, topic: TopicInfo) -> tuple[dict[Partition, int], Offsets]:
    """Return each partition's lag, and the offsets that the group has committed."""
    committed = admin.committed(group, topic.partitions)
    extents = admin.extents(topic.partitions).items()
    return {key: max(0, end - max(committed.get(key, 0), start)) for key, (start, end) in extents}, committed


def still_stalled(engines: Mapping[str, Engine], backlogs: Mapping[str, int], stalled: Set[str]) -> frozenset[str]:
    """Return the engines that are stalled now, with hysteresis. One whose backlog is unknown is not stalled."""

    def is_stalled(name: str, backlog: int) -> bool:
        engine = engines[name]
        resume = engine.stall_backlog // 10 if engine.resume_backlog is None else engine.resume_backlog
        return backlog > resume if name in stalled else backlog >= engine.stall_backlog

    return frozenset(name for name, backlog in backlogs.items() if is_stalled(name, backlog))


class Backlogs:
    """The last known backlog of each engine that names its consumer group."""

    def __init__(self, metrics: Metrics, clock: Clock) -> None:
        self._metrics, self._clock = metrics, clock
        self._measured: dict[str, tuple[int, float]] = {}  # engine -> its backlog, and when it was read
        self._published: dict[str, int] = {}
        self.stalled = frozenset[str]()

    def measure(self, admin: Admin, settings: Settings, topics: Mapping[str, TopicInfo]) -> None:
        """Ask the cluster for the backlogs."""
        # Each partition ends in a commit marker, which no engine needs to read.
        marker = settings.kafka.delivery == "exactly_once"
        for name, engine in settings.engines.items():
            if not (group := settings.group_of(name)) or topics[engine.topic].outage:
                continue
            try:
                lags, committed = lags_of(admin, group, topics[engine.topic])
            except Unreachable:
                continue
            except StreamError:
                lags, committed = {}, {}
            if committed:
                self._measured[name] = sum(max(0, lag - marker) for lag in lags.values()), self._clock.now()
            else:
                self._measured.pop(name, None)

    def publish(self, settings: Settings) -> None:
        """Work out which engines are stalled, and export it."""
        watched = set(filter(settings.group_of, settings.engines))
        oldest = self._clock.now() - _REMEMBER_S - settings.watch.interval_s
        backlogs = {name: backlog for name, (backlog, at) in self._measured.items() if name in watched and at > oldest}
        stalled = still_stalled(settings.engines, backlogs, self.stalled)
        for name in stalled ^ self.stalled:
            logs.warning("engine_stalled" if name in stalled else "engine_not_stalled", engine=name)
        for name in self._published.keys() - backlogs.keys():
            self._metrics.backlog.remove(name)
            self._metrics.engine_stalled.remove(name)
        for name, backlog in backlogs.items():
            self._metrics.backlog.labels(name).set(backlog)
            self._metrics.engine_stalled.labels(name).set(name in stalled)
        self.stalled, self._published = stalled, backlogs
