"""Tells a fault of ours that passes from one that keeps coming."""

from dataclasses import dataclass

from mt_router.errors import InternalError
from mt_router.runtime import logs


@dataclass
class ErrorRun:
    """Counts internal errors that follow each other with no success between them."""

    length: int = 0

    def add(self, event: str, error: Exception, limit: int, **fields: object) -> None:
        """Log the error. Raises `InternalError` once the run has `limit` of them."""
        logs.unexpected(event, error, **fields)
        self.length += 1
        if self.length >= limit:
            cause = f"{type(error).__name__} at {logs.frames_of(error)[-1]}"
            remedy = f"nothing is lost; report it with the log's {event} events"
            raise InternalError(f"{self.length} internal errors in a row, the last {cause}; {remedy}") from None

    def end(self) -> None:
        """Note a success, which ends the run."""
        self.length = 0
