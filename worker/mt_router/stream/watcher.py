"""Looks at the topics, our lag and the engines' backlogs, beside the worker's loop."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from mt_router.config.settings import Settings
from mt_router.errors import InternalError, RouterError
from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.runtime.faults import ErrorRun
from mt_router.runtime.health import Health
from mt_router.runtime.metrics import Metrics
from mt_router.stream.backend import Admin, Outage, TopicInfo, Unreachable
from mt_router.stream.backlog import Backlogs, lags_of
from mt_router.stream.outputs import Outputs
from mt_router.stream.progress import Progress
from mt_router.stream.topics import output_topics

_MOST_INTERNAL_ERRORS = 5


class Watcher:
    """The thread that keeps the worker's view of the cluster fresh."""

    def __init__(
        self, settings: Callable[[], Settings], admin: Admin, metrics: Metrics, health: Health, clock: Clock
    ) -> None:
        self._settings, self._admin, self._metrics, self._health = settings, admin, metrics, health
        self.outputs, self.progress, self.backlogs = Outputs(clock), Progress(clock), Backlogs(metrics, clock)
        self._errors, self._topics = ErrorRun(), set[str]()
        self.failure: InternalError | None = None  # for the loop to raise

    def run(self, stop: threading.Event) -> None:
        """Look at intervals until told to stop."""
        with closing(self._admin):
            try:
                while not stop.is_set():
                    self.look()
                    stop.wait(self._settings().watch.interval_s)
            except InternalError as error:
                self.failure = error

    def look(self) -> None:
        """Measure everything once, and export it."""
        settings = self._settings()
        try:
            self._look(settings)
            self._health.broker_answers = True
            self._errors.end()
        except RouterError as error:
            if self._health.broker_answers:
                logs.warning("backlog_unknown", cause=str(error))
            self._health.broker_answers = False
        except Exception as error:
            self._errors.add("internal_error", error, _MOST_INTERNAL_ERRORS)
        self.backlogs.publish(settings)

    def _look(self, settings: Settings) -> None:
        source, names = settings.kafka.input_topic, output_topics(settings)
        topics = self._admin.describe([source, *names])
        self.outputs.update({name: topics[name] for name in names})
        outputs = self.outputs.now()
        for name in self._topics.difference(names):
            self._metrics.unavailable.remove(name)
        for name in names:
            self._metrics.unavailable.labels(name).set(bool(outputs[name].outage))
        self._topics = set(names)
        if topics[source].outage in (Outage.MISSING, Outage.DENIED):
            raise Unreachable(f"the input topic {source} is {topics[source].outage}")
        self._watch_lag(settings, topics[source])
        self.backlogs.measure(self._admin, settings, topics)

    def _watch_lag(self, settings: Settings, source: TopicInfo) -> None:
        lags, committed = lags_of(self._admin, settings.kafka.group_id, source)
        for partition, lag in lags.items():
            self._metrics.lag.labels(partition.number).set(lag)
        waiting = {partition: committed.get(partition, 0) for partition, lag in lags.items() if lag}
        unmoved, owned = self.progress.observe(waiting, settings.no_progress_s), self.progress.owned
        if owned is not None and unmoved - owned:
            with suppress(Unreachable):  # Another worker may be busy with them, and answers for them itself.
                unmoved -= self._admin.assigned(settings.kafka.group_id) - owned
        self.progress.blame(unmoved)
