"""Makes a new router when the bundle or router.toml changes. A bad change leaves the old one serving."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mt_router.config.load import load_settings
from mt_router.errors import BundleError, RouterError, StreamError
from mt_router.profiles.bundle import load_bundle
from mt_router.routing.router import Router
from mt_router.stream import logs
from mt_router.stream.metrics import Metrics

_NEED_RESTART = ("kafka", "http")
_RETRY_S = 10
Fingerprint = frozenset[tuple[Path, int, int, int]]


def _fingerprint(path: Path) -> Fingerprint:
    marks = set()
    with suppress(OSError):  # A file that vanishes meanwhile is a change too.
        for file in (path, *path.glob("*"), *path.glob("*/*")):
            status = file.stat()
            marks.add((file, status.st_ino, status.st_size, status.st_mtime_ns))
    return frozenset(marks)


class Reloader:
    def __init__(self, config: Path, metrics: Metrics, clock: Callable[[], float] = time.monotonic) -> None:
        self._config, self._metrics, self._clock = config, metrics, clock
        self._config_seen = _fingerprint(config)
        settings = load_settings(config)
        self._bundle_seen = self._bundle_loaded = _fingerprint(settings.bundle)
        self.router = Router(settings)
        self._next_look, self._retry_at = 0.0, float("inf")
        self.requested = False
        metrics.now_serving(self.router)

    def _is_due(self) -> bool:
        now = self._clock()
        if self.requested or now >= self._retry_at:
            return True
        if now < self._next_look:
            return False
        self._next_look = now + self.router.settings.watch.interval_s
        seen = _fingerprint(self._config), _fingerprint(self.router.settings.bundle)
        return seen != (self._config_seen, self._bundle_seen)

    def refresh(self, adopt: Callable[[Router], None]) -> None:
        """`adopt` gets the new router, and may refuse it by raising."""
        if not self._is_due():
            return
        self.requested, self._retry_at = False, float("inf")
        self._config_seen, self._bundle_seen = (_fingerprint(self._config), _fingerprint(self.router.settings.bundle))
        try:
            router, loaded = self._load()
            changed = (router.settings, router.bundle.hash) != (self.router.settings, self.router.bundle.hash)
            if changed:
                adopt(router)
        except RouterError as error:
            self._refuse(error)
            if isinstance(error, StreamError):  # A missing topic is mended without touching a file.
                self._retry_at = self._clock() + _RETRY_S
            return
        self.router, self._bundle_loaded = router, loaded
        if changed:
            self._metrics.now_serving(router)
            self._metrics.reloads.labels("applied").inc()
            logs.info("reloaded", bundle=router.bundle.hash)

    def _load(self) -> tuple[Router, Fingerprint]:
        settings, running = load_settings(self._config), self.router.settings
        if ignored := [name for name in _NEED_RESTART if getattr(settings, name) != getattr(running, name)]:
            logs.warning("restart_needed", sections=ignored)
            settings = settings.model_copy(update={name: getattr(running, name) for name in ignored})
        if (files := _fingerprint(settings.bundle)) != self._bundle_loaded:
            try:
                return Router(settings, load_bundle(settings.bundle)), files
            except BundleError as error:
                self._refuse(error)  # New settings, such as a drain, still apply.
        return Router(settings, self.router.bundle), self._bundle_loaded

    def _refuse(self, error: RouterError) -> None:
        self._metrics.reloads.labels("refused").inc()
        logs.warning("reload_refused", cause=str(error), bundle=self.router.bundle.hash)
