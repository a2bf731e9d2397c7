"""Structured logs: one JSON object a line on standard error. They never hold document text."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import orjson

_logger = logging.getLogger("mt_router")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": record.msg}
        return orjson.dumps(line | getattr(record, "fields", {}), default=str).decode()


def log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    _logger.handlers, _logger.propagate = [handler], False
    _logger.setLevel(logging.INFO)


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def unexpected(event: str, error: BaseException, **fields: object) -> None:
    """The error's type and place, without its message, which could quote a document."""
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    _logger.error(event, extra={"fields": fields | {"error": type(error).__name__, "frames": frames[-6:]}})


_logger.addHandler(logging.NullHandler())
