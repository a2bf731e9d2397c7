"""Makes a new router when the bundle or router.toml changes. A bad change leaves the old one serving."""

from collections.abc import Callable
from math import inf
from pathlib import Path

from mt_router.config.load import load_settings
from mt_router.config.settings import Settings
from mt_router.errors import BundleError, RouterError, StreamError
from mt_router.model.bundle import load_bundle
from mt_router.routing.router import Router
from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.runtime.metrics import Metrics
from mt_router.runtime.settling import Fingerprint, fingerprint, has_settled

_NEED_RESTART = ("kafka", "http")
_RETRY_S, _GLANCE_S = 10, 0.1


def _settled_settings(config: Path, clock: Clock) -> tuple[Settings, Fingerprint]:
    """Load the settings once their file is complete. A starting process waits only if it was just written."""
    seen, since = None, 0.0
    while True:
        before, settings = fingerprint(config), load_settings(config)
        if before != seen:
            seen, since = before, clock.now() - max(0, clock.wall() - config.stat().st_mtime)
        if has_settled(config, clock.now() - since, settings.watch.settle_s) and fingerprint(config) == before:
            return settings, before
        clock.sleep(_GLANCE_S)


class Reloader:
    """Holds the router in use, and replaces it when its files change."""

    def __init__(self, config: Path, metrics: Metrics, clock: Clock) -> None:
        self._config, self._metrics, self._clock = config, metrics, clock
        settings, config_files = _settled_settings(config, clock)
        self._bundle_loaded = fingerprint(settings.bundle)
        self.router = Router(settings)
        self._seen, self._changed_at = config_files | self._bundle_loaded, -inf
        self._look_at, self._load_at = -inf, inf
        self.requested = False  # A plain flag, which a signal handler may set.
        metrics.now_serving(self.router)

    def _notice_change(self) -> bool:
        files = fingerprint(self._config, self.router.settings.bundle)
        if has_changed := files != self._seen:
            self._seen, self._changed_at = files, self._clock.now()
            self._load_at = self._changed_at + self.router.settings.watch.settle_s
        return has_changed

    def _is_due(self) -> bool:
        now, watch = self._clock.now(), self.router.settings.watch
        if self.requested:
            self.requested, self._load_at = False, now
        if now < min(self._look_at, self._load_at):
            return False
        self._look_at = now + watch.interval_s
        self._notice_change()
        now = self._clock.now()
        return now >= self._load_at and has_settled(self._config, now - self._changed_at, watch.settle_s)

    def refresh(self, check: Callable[[Router], None]) -> None:
        """Adopt any change that has settled. `check` gets the new router, and may refuse it by raising."""
        if not self._is_due():
            return
        self._load_at, errors = inf, list[Exception]()
        try:
            router, bundle_files = self._load(errors)
            differs = (router.settings, router.bundle.hash) != (self.router.settings, self.router.bundle.hash)
            if differs:
                check(router)
        except Exception as error:
            router, bundle_files, differs = self.router, self._bundle_loaded, False
            errors.append(error)
        if self._notice_change():  # The load raced a writer, so neither its result nor its errors count.
            return
        for refusal in errors:
            self._refuse(refusal)
        self.router, self._bundle_loaded = router, bundle_files
        if differs:
            self._metrics.now_serving(router)
            self._metrics.reloads.labels("applied").inc()
            logs.info("reloaded", bundle=router.bundle.hash)

    def _load(self, errors: list[Exception]) -> tuple[Router, Fingerprint]:
        settings, running = load_settings(self._config), self.router.settings
        if ignored := [name for name in _NEED_RESTART if getattr(settings, name) != getattr(running, name)]:
            logs.warning("restart_needed", sections=ignored)
            settings = settings.model_copy(update={name: getattr(running, name) for name in ignored})
        if (files := fingerprint(settings.bundle)) != self._bundle_loaded:
            try:
                return Router(settings, load_bundle(settings.bundle)), files
            except BundleError as error:
                errors.append(error)  # New settings, such as a drain, still apply.
        return Router(settings, self.router.bundle), self._bundle_loaded

    def _refuse(self, error: Exception) -> None:
        self._metrics.reloads.labels("refused").inc()
        if isinstance(error, RouterError):
            logs.warning("reload_refused", cause=str(error), bundle=self.router.bundle.hash)
        else:
            logs.unexpected("reload_refused", error, cause="an internal error", bundle=self.router.bundle.hash)
        if isinstance(error, StreamError):  # A missing topic is mended without touching a file.
            self._load_at = self._clock.now() + _RETRY_S
