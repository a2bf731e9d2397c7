"""The api command."""

from typing import Annotated

import typer

from mt_router.cli import service
from mt_router.cli.common import DEFAULT_CONFIG, Config


def api(
    config: Config = DEFAULT_CONFIG,
    host: Annotated[str | None, typer.Option(help="Instead of api.host. Any but loopback needs keys.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Instead of api.port.")] = None,
) -> None:
    """Route and translate over HTTP, with no Kafka. SIGTERM finishes the requests and stops; SIGHUP reloads."""
    service.begin()
    from mt_router.api.server import Server

    server = Server(config, host, port)
    service.obey_signals(server, server.reloader)
    server.run()
