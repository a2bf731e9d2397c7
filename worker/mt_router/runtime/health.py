"""Serves /healthz, /readyz and /metrics."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from mt_router.config.settings import Http
from mt_router.errors import ConfigError
from mt_router.runtime.clock import Clock


class Health:
    """What the health checks report about a process."""

    def __init__(self, stuck_after_s: float, clock: Clock, is_stalled: Callable[[], bool]) -> None:
        self._stuck_after_s, self._clock, self.is_stalled = stuck_after_s, clock, is_stalled
        self._last_turn = clock.now()
        self.in_group = False  # For `api`, which has no group: it listens.
        self.broker_answers = True

    def turned(self) -> None:
        """Note that the loop has begun another turn."""
        self._last_turn = self._clock.now()

    def is_alive(self) -> bool:
        """Tell whether the loop still turns, which it also does while the broker is away."""
        return self._clock.now() - self._last_turn < self._stuck_after_s

    def is_ready(self) -> bool:
        """Tell whether the process can do its work."""
        return self.is_alive() and self.in_group and self.broker_answers and not self.is_stalled()


@contextmanager
def serving_http(http: Http, health: Health, registry: CollectorRegistry) -> Iterator[int]:
    """Serve the three paths while the block runs. Yields the port."""
    checks = {"/healthz": health.is_alive, "/readyz": health.is_ready}

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, content_type = self.path.partition("?")[0], "text/plain"
            if path == "/metrics":
                status, body, content_type = 200, generate_latest(registry), CONTENT_TYPE_LATEST
            elif path in checks:
                status, body = (200, b"ok\n") if checks[path]() else (503, b"failing\n")
            else:
                status, body = 404, b"try /metrics, /healthz or /readyz\n"
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Probes would drown the log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in http.host else socket.AF_INET

    try:
        server = Server((http.host, http.port), Handler)
    except OSError as error:
        cause = f"cannot listen on {http.host}:{http.port}: {error.strerror}"
        raise ConfigError(f"http.port: {cause}; choose another, as with MT_ROUTER_HTTP__PORT") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
