"""Implements `Admin` with kafka-python."""

import time
from collections.abc import Callable, Collection
from typing import Any

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from mt_router.config.kafka import Kafka
from mt_router.stream import backend
from mt_router.stream.backend import Extent, Offsets, Outage, Partition, Refused, TopicInfo, TopicSpec, Unreachable
from mt_router.stream.kafka_python.calls import bounded, patience_s, quietly
from mt_router.stream.kafka_python.connection import connect

_CONFIG_KEYS = [
    *(backend.MAX_BYTES, backend.CLEANUP, backend.COMPRESSION),
    *(backend.RETENTION_MS, backend.RETENTION_BYTES, backend.MIN_IN_SYNC),
]
_OUTAGES = {errors.UnknownTopicOrPartitionError: Outage.MISSING, errors.TopicAuthorizationFailedError: Outage.DENIED}
_NOT_ALLOWED = (
    errors.InvalidConfigurationError,
    errors.InvalidPartitionsError,
    errors.InvalidReplicationFactorError,
    errors.InvalidRequestError,
    errors.InvalidTopicError,
    errors.PolicyViolationError,
)
_RETRY_FOR_S, _RETRY_PAUSE_S = 3, 0.2


def _info(topic: dict[str, Any], config: dict[str, str]) -> TopicInfo:
    if topic["error_code"]:
        return TopicInfo(_OUTAGES.get(errors.for_code(topic["error_code"]), Outage.OFFLINE))
    needed, partitions = int(config.get(backend.MIN_IN_SYNC, 1)), topic["partitions"]
    is_offline = any(
        one["leader_id"] < 0 or len(one["isr_nodes"]) < min(needed, len(one["replica_nodes"])) for one in partitions
    )
    return TopicInfo(
        Outage.OFFLINE if is_offline else None,
        [Partition(topic["name"], number) for number in range(len(partitions))],
        str(topic.get("topic_id") or ""),
        config,
        "WRITE" in (topic.get("authorized_operations") or ["WRITE"]),
    )


def _places(partitions: Collection[Partition]) -> list[Any]:
    return [TopicPartition(*partition) for partition in partitions]


class AdminAdapter:
    """The `Admin` of a real cluster."""

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._admin: Any = None
        self._cluster: Any = None

    def _call[Result](self, request: Callable[[Any], Result]) -> Result:
        """Make a call, and retry it on a new client, since kafka-python's never forgets a coordinator that moved."""
        deadline = time.monotonic() + _RETRY_FOR_S
        while True:
            if self._admin is None:
                self._admin, self._cluster = connect(KafkaAdminClient, self._kafka)
            try:
                return bounded(lambda: request(self._admin), patience_s(self._kafka))
            except Unreachable:
                self.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_PAUSE_S)

    def describe(self, topics: Collection[str]) -> dict[str, TopicInfo]:
        found = self._call(lambda admin: admin.describe_topics(list(topics)))
        resources = [ConfigResource("TOPIC", one["name"], _CONFIG_KEYS) for one in found if not one["error_code"]]
        configs = self._call(lambda admin: admin.describe_configs(resources, config_filter="all")).get("topic", {})
        return {
            one["name"]: _info(one, {key: entry["value"] for key, entry in configs.get(one["name"], {}).items()})
            for one in found
        }

    def topic_id(self, topic: str) -> str | None:
        (found,) = self._call(lambda admin: admin.describe_topics([topic]))
        return None if found["error_code"] else _info(found, {}).id

    def extents(self, partitions: Collection[Partition], stable: bool = True) -> dict[Partition, Extent]:
        def offsets(spec: Any) -> Any:
            asked, isolation = (
                dict.fromkeys(_places(partitions), spec),
                "read_committed" if stable else "read_uncommitted",
            )
            return self._call(lambda admin: admin.list_partition_offsets(asked, isolation, timeout_ms=1000))

        starts, ends = offsets(OffsetSpec.EARLIEST), offsets(OffsetSpec.LATEST)
        return {partition: Extent(starts[partition].offset, ends[partition].offset) for partition in partitions}

    def offsets_at(self, partitions: Collection[Partition], time_ms: int) -> Offsets:
        asked = dict.fromkeys(_places(partitions), max(time_ms, 0))  # Negative times have other meanings.
        found = self._call(lambda admin: admin.list_partition_offsets(asked, "read_committed", timeout_ms=1000))
        return {partition: found[partition].offset for partition in partitions if found[partition].offset >= 0}

    def committed(self, group: str, partitions: Collection[Partition]) -> Offsets:
        found = self._call(lambda admin: admin.list_group_offsets({group: _places(partitions)}))[group]
        return {
            Partition(*topic_partition): entry.offset for topic_partition, entry in found.items() if entry.offset >= 0
        }

    def assigned(self, group: str) -> set[Partition]:
        def members(admin: Any) -> Any:
            found = admin.describe_groups([group])[group]
            if "Coordinator" in (found["error"] or ""):
                raise errors.NotCoordinatorError(group)
            return found["members"]

        assignments = (member["member_assignment"] for member in self._call(members))
        topics = (topic for one in assignments if one for topic in one["assigned_partitions"])
        return {Partition(topic["topic"], number) for topic in topics for number in topic["partitions"]}

    def broker_count(self) -> int:
        return self._call(lambda _: len(self._cluster.brokers()))  # describe_cluster() raises before Kafka 3.7.

    def create(self, topic: str, spec: TopicSpec, dry_run: bool = False) -> None:
        def request(admin: Any) -> None:
            shape = {"num_partitions": spec.partitions, "replication_factor": spec.replicas, "configs": spec.config}
            (answer,) = admin.create_topics({topic: shape}, validate_only=dry_run, raise_errors=False)["topics"]
            error = errors.for_code(answer["error_code"])
            if error in _NOT_ALLOWED:
                cause = answer.get("error_message") or error.__name__
                raise Refused(f"Kafka refused to create the topic {topic}: {cause}", [topic])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):  # A retry may find its own work.
                raise error(topic)
            if not dry_run:
                admin.wait_for_topics([topic])

        self._call(request)

    def delete(self, topics: Collection[str]) -> None:
        self._call(lambda admin: admin.delete_topics(list(topics), raise_errors=False))

    def close(self) -> None:
        if admin := self._admin:
            self._admin = None
            quietly(admin.close)
