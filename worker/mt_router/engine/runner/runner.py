"""The `run-engines` process: a lane for each engine and one for joining, with reloading and the HTTP port."""

import asyncio
import gc
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import closing
from math import inf
from pathlib import Path
from threading import Thread

from mt_router.config.settings import Settings
from mt_router.engine.runner.engine_lane import EngineLane
from mt_router.engine.runner.join_lane import JoinLane
from mt_router.engine.runner.lane import Lane, Shared
from mt_router.errors import ConfigError, StreamError
from mt_router.routing.router import Router
from mt_router.runtime import logs
from mt_router.runtime.clock import SYSTEM_CLOCK
from mt_router.runtime.health import Health, serving_http
from mt_router.runtime.metrics import Metrics
from mt_router.runtime.reloading import Reloader
from mt_router.stream.backend import Outage, Unreachable
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.outputs import Outputs
from mt_router.stream.partitioning import key_hash
from mt_router.stream.topics import require_topics
from mt_router.translation.background import event_loop
from mt_router.translation.translator import Translator
from mt_router.translation.warming import warm_up

_PORT, _GLANCE_S = 9465, 0.1
_JOINING = ""  # the name of the lane that is no engine's


def _check_names(settings: Settings, names: Collection[str]) -> None:
    if not settings.connected:
        raise ConfigError("engines: none has a connector; add [engines.NAME.connector] with its kind and url")
    if unknown := [name for name in names if name not in settings.connected]:
        raise ConfigError(f"{unknown[0]}: no engine of this name has a connector; use {', '.join(settings.connected)}")


def _started(lane: Lane) -> Future[None]:
    ended = Future[None]()

    def run() -> None:
        try:
            lane.loop.run()
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)

    Thread(target=run, daemon=True).start()
    return ended


class Runner:
    """All the parts of one `run-engines` process."""

    def __init__(self, config: Path, names: Collection[str] = ()) -> None:
        self.metrics, clock = Metrics("run-engines"), SYSTEM_CLOCK
        self.reloader = Reloader(config, self.metrics, clock)
        settings = self.reloader.router.settings
        _check_names(settings, names)
        self._translator = Translator(self.reloader.router, self.metrics, inf, names)
        backend, stuck_after_s = KafkaPython(settings.kafka), settings.watch.stuck_after_s
        self._shared = Shared(backend, settings.kafka, Outputs(clock), self.metrics, clock, stuck_after_s)
        self._admin, self.health = backend.admin(), Health(stuck_after_s, clock, lambda: False)
        self.metrics.ready.set_function(self.health.is_ready)
        self._lanes: dict[str, tuple[Lane, Future[None]]] = {}
        self._has_looked, self._look_at = False, -inf
        self.stopping = False  # A plain flag, which a signal handler may set.

    def _own_topics(self, settings: Settings) -> list[str]:
        return [settings.engines[name].topic for name in self._translator.names(settings)]

    def _written_topics(self, settings: Settings) -> list[str]:
        """List the result topics, and the engines' if a document may be diverted to them."""
        diverts = any(settings.engines[name].when_stalled == "divert" for name in self._translator.names(settings))
        others = [engine.topic for engine in settings.engines.values()] if diverts else []
        return [settings.kafka.result_topic, settings.kafka.parts_topic, *others]

    def _require_topics(self, settings: Settings, known: Collection[str] = ()) -> None:
        kafka = settings.kafka
        results = {kafka.result_topic, *([kafka.parts_topic] if settings.routing.split else [])}.difference(known)
        if names := results.union(self._own_topics(settings)).difference(known):
            require_topics(self._admin.describe(names), outputs=results)

    def _check_reload(self, router: Router) -> None:
        before = self.reloader.router.settings
        self._require_topics(router.settings, [before.kafka.result_topic, *self._own_topics(before)])
        self._translator.prepare(router)

    def _look(self, settings: Settings) -> None:
        """Learn what the topics take now. At the start, those that are needed must exist."""
        try:
            if not self._has_looked:  # One engine's missing topic must not stop the others. Its lane waits for it.
                own = self._admin.describe(self._own_topics(settings))
                self._require_topics(settings, known=own if any(topic.partitions for topic in own.values()) else ())
            self._shared.outputs.update(self._admin.describe(names := self._written_topics(settings)))
        except StreamError as error:
            if not (self._has_looked or isinstance(error, Unreachable)):
                raise
            if self.health.broker_answers:
                logs.warning("reconnecting", cause=str(error))
            self.health.broker_answers = False
            return
        outputs, self._has_looked, self.health.broker_answers = self._shared.outputs.now(), True, True
        for name in names:
            is_needed = name != settings.kafka.parts_topic or settings.routing.split
            self.metrics.unavailable.labels(name).set(bool(outputs[name].outage) and is_needed)

    def _keep_lanes(self, settings: Settings, loop: asyncio.AbstractEventLoop) -> None:
        """Stop the lanes that the settings no longer have, and start those that are lacking."""
        wanted = {
            name: (settings.engines[name].topic, settings.group_of(name)) for name in self._translator.dispatchers
        }
        for name, (lane, ended) in list(self._lanes.items()):
            lane.loop.stopping |= name != _JOINING and wanted.get(name) != (lane.topic, lane.group)
            if ended.done():
                del self._lanes[name]
                ended.result()
        new: dict[str, Lane] = {
            name: EngineLane(self._shared, name, self._translator, loop) for name in wanted.keys() - self._lanes.keys()
        }
        has_parts = self._shared.outputs.now()[settings.kafka.parts_topic].outage not in (Outage.MISSING, Outage.DENIED)
        if has_parts and _JOINING not in self._lanes:
            new[_JOINING] = JoinLane(self._shared)
        self._lanes |= {name: (lane, _started(lane)) for name, lane in new.items()}

    async def _adopt(self) -> None:
        self._translator.adopt(self.reloader.router)

    def _turn(self, loop: asyncio.AbstractEventLoop) -> None:
        self.reloader.refresh(self._check_reload)
        settings = self.reloader.router.settings
        if self.reloader.router is not self._translator.router:
            asyncio.run_coroutine_threadsafe(self._adopt(), loop).result()
        if SYSTEM_CLOCK.now() >= self._look_at:
            self._look(settings)
            self._look_at = SYSTEM_CLOCK.now() + settings.watch.interval_s
        if self._has_looked:
            self._keep_lanes(settings, loop)
        lanes = [lane.health for lane, _ in self._lanes.values()]
        self.health.in_group = self._has_looked and all(lane.in_group for lane in lanes)
        if all(lane.is_alive() for lane in lanes):
            self.health.turned()

    def run(self) -> None:
        """Serve until `stopping` is set. Raises for what is wrong from the start, or a run of internal errors."""
        router, http = self.reloader.router, self.reloader.router.settings.http
        http = http if http.has_port else http.model_copy(update={"port": _PORT})
        with (
            serving_http(http, self.health, self.metrics.registry) as port,
            closing(self._admin),
            event_loop(self._translator.close) as loop,
        ):
            logs.info("starting", port=port, bundle=router.bundle.hash, engines=list(self._translator.dispatchers))
            warm_up()
            key_hash(b"")
            gc.freeze()  # Collections would otherwise walk all of Numba's objects.
            try:
                while not self.stopping:
                    self._turn(loop)
                    SYSTEM_CLOCK.sleep(_GLANCE_S)
            finally:
                for lane, _ in self._lanes.values():
                    lane.loop.stopping = True
                for _, ended in self._lanes.values():
                    ended.exception()
        logs.info("stopped")
