"""Makes Kafka clients, bounds their waits and words their failures."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from mt_router.config.kafka import Kafka
from mt_router.errors import StreamError
from mt_router.stream.header_names import tolerate_invalid_header_names
from mt_router.stream.security import security_options

Result = TypeVar("Result")
PATIENCE_S = 15.0
_BOOTSTRAP_MS = 5000

# kafka-python's own log can hold record values and credentials.
_kafka_log = logging.getLogger("kafka")
_kafka_log.setLevel(logging.WARNING)
_kafka_log.propagate = False
_kafka_log.addHandler(logging.NullHandler())


class Unreachable(StreamError):
    """A failure that waiting may mend."""


class _BootstrapFailures(logging.Handler):
    """kafka-python reports a refused login only as a time-out, and logs the cause."""

    def __init__(self) -> None:
        super().__init__()
        self.causes: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection"):
            self.causes += [argument for argument in record.args or () if isinstance(argument, BaseException)]


def _bootstrap_error(kafka: Kafka, causes: list[BaseException]) -> StreamError:
    where = f"Kafka at {kafka.bootstrap_servers}"
    for cause in map(repr, causes):
        if "Sasl" in cause or "Authentication" in cause:
            return StreamError(f"{where} refused the login; check the mechanism and credentials in kafka.sasl")
        if "CERTIFICATE" in cause:
            return StreamError(f"{where}: a TLS certificate was not accepted; check the files in kafka.tls")
    return Unreachable(f"cannot reach {where}; check that it runs, and kafka.bootstrap_servers, tls and sasl")


def connect(client: Callable[..., Any], kafka: Kafka, **options: Any) -> Any:
    common = {
        "bootstrap_servers": [server.strip() for server in kafka.bootstrap_servers.split(",")],
        "client_id": "mt-router",
        "bootstrap_timeout_ms": _BOOTSTRAP_MS,
        "reconnect_backoff_max_ms": 1000,
    }
    failures = _BootstrapFailures()
    _kafka_log.addHandler(failures)
    try:
        made = client(**common | security_options(kafka) | options)
    except (errors.KafkaTimeoutError, errors.KafkaConnectionError):
        raise _bootstrap_error(kafka, failures.causes) from None
    except ValueError:
        raise StreamError("kafka.bootstrap_servers: write host:port, with commas between brokers") from None
    finally:
        _kafka_log.removeHandler(failures)
    # kafka-python takes allow_auto_create_topics and never hands it to the object that asks for metadata.
    metadata = made._metadata if isinstance(made, KafkaProducer) else made._manager.cluster
    metadata.config["allow_auto_create_topics"] = False
    return made


def new_consumer(kafka: Kafka, **options: Any) -> Any:
    """The opposite of three defaults that lose or repeat records."""
    safe = {"isolation_level": "read_committed", "enable_auto_commit": False, "auto_offset_reset": "earliest"}
    tolerate_invalid_header_names()
    return connect(KafkaConsumer, kafka, **safe | options, metrics_enabled=False)


def bounded(action: Callable[[], Result], seconds: float = PATIENCE_S) -> Result:
    """Several kafka-python calls wait for ever. After a time-out, close the client that was used."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(action())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return future.result(seconds)
    except TimeoutError:
        raise Unreachable(f"Kafka did not answer within {seconds:g} s") from None


def close_quietly(close: Callable[[], object]) -> None:
    with suppress(Exception):
        bounded(close, 3)


def explain(error: Exception) -> StreamError:
    if isinstance(error, StreamError):
        return error
    cause = (
        f"{type(error).__name__}: {str(error)[:300]}" if isinstance(error, errors.KafkaError) else type(error).__name__
    )
    if "Authorization" in cause:
        return StreamError(f"Kafka denied access ({cause}); grant the ACLs in docs/security.md")
    return Unreachable(f"Kafka failed ({cause})")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise explain(error) from None


@contextmanager
def admin_client(kafka: Kafka) -> Iterator[Any]:
    with explained():
        admin = connect(KafkaAdminClient, kafka, request_timeout_ms=int(PATIENCE_S * 1000))
        try:
            yield admin
        finally:
            close_quietly(admin.close)
