"""Bounds each call into kafka-python, several of which can wait for ever, and words its failure."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress

from kafka import errors

from mt_router.config.kafka import Kafka
from mt_router.errors import StreamError
from mt_router.stream.backend import Unreachable

PATIENCE_S = 15.0


def patience_s(kafka: Kafka) -> float:
    """Return how long a call may take."""
    return max(PATIENCE_S, (kafka.options.request_timeout_ms or 0) / 1000)


def explain(error: Exception) -> StreamError:
    """Turn one of kafka-python's errors into one of ours, with its cause and remedy."""
    cause = str(error)[:300] if isinstance(error, errors.KafkaError) else repr(error)
    if "Authorization" in cause:  # The producer wraps some errors in others.
        return StreamError(f"Kafka denied access ({cause}); grant the ACLs in docs/security.md")
    if "InvalidSessionTimeout" in cause or "InvalidTransactionTimeout" in cause:
        return StreamError(f"Kafka refused a time-out ({cause}); set it in [kafka] to what the brokers allow")
    return Unreachable(f"Kafka failed ({cause})")


def bounded[Result](action: Callable[[], Result], seconds: float) -> Result:
    """Run `action`. Kafka's errors and the network's become `StreamError`; any other is a bug, and passes on."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(action())
        except (errors.KafkaError, OSError) as error:
            future.set_exception(explain(error))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([future], seconds).done:
        raise Unreachable(f"Kafka did not answer within {seconds:g} s")
    return future.result()


def quietly(close: Callable[[], object], seconds: float = 3) -> None:
    """Run a clean-up after a failure, and ignore it if that fails too."""
    with suppress(Exception):
        bounded(close, seconds)
