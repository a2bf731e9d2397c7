"""Apache Kafka's own image, through testcontainers."""

from contextlib import contextmanager

from testcontainers.core.container import DockerContainer

from helpers.cluster import HOST, answers, free_ports
from helpers.pipeline import wait_for


@contextmanager
def kafka_container(version):
    port = free_ports(1)[0]
    container = DockerContainer(f"apache/kafka:{version}").with_bind_ports(9092, (HOST, port))
    for name, value in {
        "NODE_ID": 1,
        "PROCESS_ROLES": "broker,controller",
        "CONTROLLER_QUORUM_VOTERS": "1@localhost:9093",
        "CONTROLLER_LISTENER_NAMES": "CONTROLLER",
        "INTER_BROKER_LISTENER_NAME": "INSIDE",
        "LISTENERS": "OUTSIDE://:9092,CONTROLLER://:9093,INSIDE://:9094",
        "ADVERTISED_LISTENERS": f"OUTSIDE://{HOST}:{port},INSIDE://localhost:9094",
        "LISTENER_SECURITY_PROTOCOL_MAP": "OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT",
        "OFFSETS_TOPIC_REPLICATION_FACTOR": 1,
        "TRANSACTION_STATE_LOG_REPLICATION_FACTOR": 1,
        "TRANSACTION_STATE_LOG_MIN_ISR": 1,
        "GROUP_INITIAL_REBALANCE_DELAY_MS": 0,
        "GROUP_MIN_SESSION_TIMEOUT_MS": 1000,
    }.items():
        container.with_env(f"KAFKA_{name}", str(value))
    with container:
        wait_for(lambda: answers(port), "the Kafka container")
        yield f"{HOST}:{port}"
