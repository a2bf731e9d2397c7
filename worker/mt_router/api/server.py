"""The `api` process: the application on its port, with reloading and any metrics port beside it."""

import asyncio
import gc
import logging
from contextlib import nullcontext
from pathlib import Path

from aiohttp import web

from mt_router.api.access import Access
from mt_router.api.app import new_app
from mt_router.api.service import Service
from mt_router.errors import ConfigError
from mt_router.routing.router import Router
from mt_router.routing.warming import warm_up as warm_up_routing
from mt_router.runtime import logs
from mt_router.runtime.clock import SYSTEM_CLOCK
from mt_router.runtime.health import Health, serving_http
from mt_router.runtime.metrics import Metrics
from mt_router.runtime.reloading import Reloader
from mt_router.translation.translator import Translator
from mt_router.translation.warming import warm_up

_GLANCE_S, _DRAIN_S = 0.1, 20

# aiohttp's own log quotes malformed requests, which may hold text or keys.
logging.getLogger("aiohttp").setLevel(logging.CRITICAL)


class Server:
    """All the parts of one `api` process."""

    def __init__(self, config: Path, host: str | None = None, port: int | None = None) -> None:
        self.metrics = Metrics("api")
        self.reloader = Reloader(config, self.metrics, SYSTEM_CLOCK)
        settings = self.reloader.router.settings
        self._host, self.port = host or settings.api.host, settings.api.port if port is None else port
        access = Access(settings.api, self._host)
        self._service = Service(
            Translator(self.reloader.router, self.metrics, settings.api.wait_s), access, self.metrics
        )
        self.health = Health(settings.watch.stuck_after_s, SYSTEM_CLOCK, lambda: False)
        self.metrics.ready.set_function(self.health.is_ready)
        self._keys_read_at = SYSTEM_CLOCK.now()
        self.stopping = False  # A plain flag, which a signal handler may set.

    def _check_reload(self, router: Router) -> None:
        api, before = router.settings.api, self.reloader.router.settings.api
        Access(api, self._host)
        self._service.translator.prepare(router)
        if (api.host, api.port) != (before.host, before.port):
            logs.warning("restart_needed", sections=["api"])

    def _refresh(self) -> Access:
        """Reload what has changed. Keys are read again at intervals, since their files are not watched."""
        self.reloader.refresh(self._check_reload)
        router, now = self.reloader.router, SYSTEM_CLOCK.now()
        if router is self._service.translator.router and now - self._keys_read_at < router.settings.watch.interval_s:
            return self._service.access
        self._keys_read_at = now
        access = Access(router.settings.api, self._host, is_strict=False)
        for problem in access.problems - self._service.access.problems:
            logs.warning("key_unusable", cause=problem)
        return access

    async def _turn(self) -> None:
        self._service.access = await asyncio.to_thread(self._refresh)
        translator, router = self._service.translator, self.reloader.router
        if router is not translator.router:
            translator.adopt(router)
            translator.patience_s = router.settings.api.wait_s
        self.health.turned()

    async def _serve(self) -> None:
        app = new_app(self._service, self.health)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=_DRAIN_S)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, self._host, self.port, backlog=1024).start()
            except OSError as error:
                cause = f"cannot listen on {self._host}:{self.port}: {error.strerror}"
                raise ConfigError(f"api.port: {cause}; choose another, as with --port") from None
            self.port, self.health.in_group = runner.addresses[0][1], True
            logs.info("ready", url=f"http://{f'[{self._host}]' if ':' in self._host else self._host}:{self.port}/")
            while not self.stopping:
                await self._turn()
                await asyncio.sleep(_GLANCE_S)
        finally:
            self.health.in_group = False
            await runner.cleanup()
            await self._service.translator.close()

    def run(self) -> None:
        """Serve until `stopping` is set, and then finish the requests in progress."""
        router, http = self.reloader.router, self.reloader.router.settings.http
        with serving_http(http, self.health, self.metrics.registry) if http.has_port else nullcontext() as port:
            logs.info("starting", port=port, bundle=router.bundle.hash)
            warm_up_routing(router)
            warm_up()
            gc.freeze()  # Collections would otherwise walk all of Numba's objects.
            asyncio.run(self._serve())
        logs.info("stopped")
