"""The worker: the routing job on its loop, with the watcher, the shadow and the HTTP port beside it."""

import gc
import threading
from collections.abc import Callable
from pathlib import Path

from mt_router.config.kafka import Kafka
from mt_router.routing.warming import warm_up
from mt_router.runtime import logs
from mt_router.runtime.clock import SYSTEM_CLOCK, Clock
from mt_router.runtime.health import Health, serving_http
from mt_router.runtime.metrics import Metrics
from mt_router.runtime.reloading import Reloader
from mt_router.stream.backend import Backend
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.loop import Loop
from mt_router.stream.partitioning import key_hash
from mt_router.stream.routing_job import RoutingJob
from mt_router.stream.shadow import Shadow
from mt_router.stream.watcher import Watcher


class Worker:
    """All the parts of one `serve` process."""

    def __init__(
        self, config: Path, new_backend: Callable[[Kafka], Backend] = KafkaPython, clock: Clock = SYSTEM_CLOCK
    ) -> None:
        self.metrics = Metrics()
        self.reloader = Reloader(config, self.metrics, clock)
        settings = self.reloader.router.settings
        backend, kafka = new_backend(settings.kafka), settings.kafka
        self.health = Health(settings.watch.stuck_after_s, clock, lambda: bool(self.watcher.progress.stalled))
        self.metrics.ready.set_function(self.health.is_ready)
        self.metrics.stalled.set_function(self.health.is_stalled)
        self.watcher: Watcher = Watcher(
            lambda: self.reloader.router.settings, backend.admin(), self.metrics, self.health, clock
        )
        self.shadow = Shadow(lambda: self.reloader.router.settings, self.metrics)
        self._job = RoutingJob(backend, self.reloader, self.watcher, self.shadow, self.metrics, self.health, clock)
        self.loop = Loop(backend, kafka.input_topic, kafka.group_id, self._job, clock)

    def run(self) -> None:
        """Serve until `loop.stopping` is set. Raises for what is wrong from the start, or a run of internal errors."""
        router, finished = self.reloader.router, threading.Event()
        with serving_http(router.settings.http, self.health, self.metrics.registry) as port:
            logs.info(
                "starting",
                port=port,
                bundle=router.bundle.hash,
                delivery=router.settings.kafka.delivery,
                transactional_id=self._job.committer.transactional_id,
            )
            warm_up(router)
            key_hash(b"")
            gc.freeze()  # Collections would otherwise walk all of Numba's objects.
            threading.Thread(target=self.watcher.run, args=(finished,), daemon=True).start()
            threading.Thread(target=self.shadow.run, daemon=True).start()
            try:
                self.loop.run()
            finally:
                finished.set()
                self.shadow.stop()
        logs.info("stopped")
