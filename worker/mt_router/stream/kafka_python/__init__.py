"""The backend on kafka-python, and the only package that imports it.

It relies on private names of the library, whose minor version is therefore pinned.
tests/test_kafka_python.py fails when one of them changes.
"""

from dataclasses import dataclass

from mt_router.config.kafka import Kafka
from mt_router.stream.backend import Admin, Consumer, Producer
from mt_router.stream.kafka_python.admin import AdminAdapter
from mt_router.stream.kafka_python.consumer import ConsumerAdapter
from mt_router.stream.kafka_python.producer import ProducerAdapter


@dataclass(frozen=True)
class KafkaPython:
    """The `Backend` of a real cluster."""

    kafka: Kafka

    def consumer(self, group: str | None = None) -> Consumer:
        return ConsumerAdapter(self.kafka, group)

    def producer(self, transactional_id: str) -> Producer:
        return ProducerAdapter(self.kafka, transactional_id)

    def admin(self) -> Admin:
        return AdminAdapter(self.kafka)
