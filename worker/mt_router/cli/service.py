"""What the long-running commands do to their process."""

import signal
from typing import TYPE_CHECKING, Protocol

from mt_router.runtime import footprint, logs

if TYPE_CHECKING:
    from mt_router.runtime.reloading import Reloader


class Stoppable(Protocol):
    """Something that runs until a flag is set."""

    stopping: bool


def begin() -> None:
    """Set the process up. Call it before importing what the command runs."""
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # It would kill a process that is still starting.
    footprint.shrink()
    logs.log_to_stderr()


def obey_signals(running: Stoppable, reloader: Reloader) -> None:
    """Stop on SIGTERM and SIGINT, and reload on SIGHUP."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: setattr(running, "stopping", True))
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: setattr(reloader, "requested", True))
