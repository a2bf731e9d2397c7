"""Makes kafka-python's clients from the settings."""

import logging
from typing import Any

from kafka import errors
from kafka.net.compat import KafkaNetClient

from mt_router.config.kafka import Kafka
from mt_router.errors import ConfigError, StreamError
from mt_router.stream.backend import Unreachable
from mt_router.stream.kafka_python.calls import PATIENCE_S, explain, quietly
from mt_router.stream.kafka_python.security import security_options

_COMMON = {
    "client_id": "mt-router",
    "bootstrap_timeout_ms": 5000,
    "reconnect_backoff_max_ms": 1000,
    "request_timeout_ms": int(PATIENCE_S * 1000),
    "metadata_max_age_ms": 5000,  # New partitions wait this long to be noticed.
}

# kafka-python's own log can hold record values and credentials.
_kafka_log = logging.getLogger("kafka")
_kafka_log.setLevel(logging.WARNING)
_kafka_log.propagate = False
_kafka_log.addHandler(logging.NullHandler())


class _BootstrapFailures(logging.Handler):
    """Collects the causes of failed logins from kafka-python's log, since it reports only a time-out."""

    def __init__(self) -> None:
        super().__init__()
        self.causes: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection"):
            self.causes += [argument for argument in record.args or () if isinstance(argument, BaseException)]


class _Network(KafkaNetClient):  # type: ignore[misc]
    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self.cluster.config["allow_auto_create_topics"] = False  # The option of this name never gets there.

    def await_ready(self, node_id: object, timeout_ms: float = 30_000) -> bool:
        """Wait for a node, and return False in place of an error.

        The producer retries a transaction's request on False, but forgets it on an error, and then hangs.
        """
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except errors.KafkaConnectionError:
            return False


def _failure(kafka: Kafka, error: Exception, causes: list[BaseException]) -> ConfigError | StreamError:
    where = f"Kafka at {kafka.bootstrap_servers}"
    if isinstance(error, errors.KafkaConfigurationError):
        return ConfigError(f"kafka.options: {error}")
    if isinstance(error, ValueError):
        return StreamError("kafka.bootstrap_servers: write host:port, with commas between brokers")
    if not isinstance(error, errors.KafkaTimeoutError | errors.KafkaConnectionError):
        return explain(error)
    for cause in map(repr, causes):
        if "Sasl" in cause or "Authentication" in cause:
            return StreamError(f"{where} refused the login; check the mechanism and credentials in kafka.sasl")
        if "CERTIFICATE" in cause:
            return StreamError(f"{where}: a TLS certificate was not accepted; check the files in kafka.tls")
    sections = "tls, sasl and options" if kafka.options.given() else "tls and sasl"
    return Unreachable(f"cannot reach {where}; check that it runs, and kafka.bootstrap_servers, {sections}")


def connect(kind: Any, kafka: Kafka, **own: Any) -> tuple[Any, Any]:
    """Return a connected client of this kind, and its view of the cluster's metadata."""
    networks = []

    def new_network(**config: Any) -> Any:
        networks.append(network := _Network(**config))
        return network

    users = {name: value for name, value in kafka.options.given().items() if name in kind.DEFAULT_CONFIG}
    servers = [server.strip() for server in kafka.bootstrap_servers.split(",")]
    options = _COMMON | own | users | security_options(kafka)
    _kafka_log.addHandler(failures := _BootstrapFailures())
    try:
        return kind(bootstrap_servers=servers, kafka_client=new_network, **options), networks[0].cluster
    except (errors.KafkaError, OSError, ValueError) as error:
        for network in networks:  # Each failed attempt would otherwise leave a thread and its sockets behind.
            quietly(network.close)
        raise _failure(kafka, error, failures.causes) from None
    finally:
        _kafka_log.removeHandler(failures)
