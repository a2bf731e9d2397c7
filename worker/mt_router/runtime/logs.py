"""Structured logs: one JSON object a line on standard error. They never hold document text."""

import logging
import sys
import traceback
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

_logger = logging.getLogger("mt_router")


@dataclass
class _Event:
    name: str
    fields: dict[str, object]

    def __str__(self) -> str:
        """Format the event for a program that embeds the library and has its own log handlers."""
        return " ".join([self.name, *(f"{name}={value}" for name, value in self.fields.items())])


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = record.msg if isinstance(record.msg, _Event) else _Event(record.getMessage(), {})
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": event.name}
        return orjson.dumps(line | event.fields, default=str).decode()


def log_to_stderr(only_errors: bool = False) -> None:
    """Send the process's logs to standard error as JSON."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    _logger.handlers, _logger.propagate = [handler], False
    _logger.setLevel(logging.ERROR if only_errors else logging.INFO)


def info(event: str, **fields: object) -> None:
    """Log an ordinary event."""
    _logger.info(_Event(event, fields))


def warning(event: str, **fields: object) -> None:
    """Log an event that an operator may need to act on."""
    _logger.warning(_Event(event, fields))


def frames_of(error: BaseException) -> list[str]:
    """List the last few lines of code that the error passed through, innermost last."""
    return [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-6:]]


def unexpected(event: str, error: BaseException, **fields: object) -> None:
    """Log the error's type and frames, without its message, which could quote a document."""
    _logger.error(_Event(event, fields | {"error": type(error).__name__, "frames": frames_of(error)}))
