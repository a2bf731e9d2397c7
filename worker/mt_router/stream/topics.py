"""Creates and checks the topics. The worker only ever checks."""

from typing import Any, NamedTuple

from kafka import errors
from kafka.admin import ConfigResource

from mt_router.config.kafka import Kafka
from mt_router.config.settings import Settings
from mt_router.errors import StreamError
from mt_router.stream.connection import admin_client, bounded

_SIZE = "max.message.bytes"
_HEADROOM = 1 << 20


class TopicState(NamedTuple):
    name: str
    created: bool
    partitions: int
    max_bytes: int
    problems: list[str]


def output_topics(settings: Settings) -> list[str]:
    return list(
        dict.fromkeys([*(engine.topic for engine in settings.engines.values()), settings.kafka.dead_letter_topic])
    )


def _output_room(settings: Settings, input_bytes: int) -> int:
    """Room for scores beside the largest record, or beside the largest document that arrives compressed."""
    return min(max(4 * input_bytes, settings.limits.max_bytes) + _HEADROOM, 2**31 - 1)


def _partition_counts(admin: Any, names: list[str]) -> dict[str, int]:
    """For the topics that exist. The admin client's metadata requests never create one."""
    counts = {}
    for topic in admin.describe_topics(names):
        error = errors.for_code(topic["error_code"])
        if error is errors.TopicAuthorizationFailedError:
            raise StreamError(f"Kafka denied access to the topic {topic['name']}; grant the ACLs in docs/security.md")
        if error is not errors.UnknownTopicOrPartitionError:
            counts[topic["name"]] = len(topic["partitions"])
    return counts


def _configs(admin: Any, names: list[str]) -> dict[str, dict[str, str]]:
    """Empty for a topic whose settings we may not read."""
    found = admin.describe_configs([ConfigResource("TOPIC", name) for name in names], config_filter="all")
    return {name: {key: entry["value"] for key, entry in found["topic"].get(name, {}).items()} for name in names}


def _size_limits(admin: Any, settings: Settings) -> dict[str, int]:
    names = [settings.kafka.input_topic, *output_topics(settings)]
    if missing := sorted(set(names) - set(_partition_counts(admin, names))):
        raise StreamError(f"missing topic(s): {', '.join(missing)}; create them with `mt-router topics`")
    configs = _configs(admin, names)
    if unread := [name for name in names[1:] if not configs[name]]:
        raise StreamError(f"Kafka denied DescribeConfigs on {', '.join(unread)}; grant the ACLs in docs/security.md")
    assumed = _output_room(settings, settings.kafka.max_input_bytes)
    return {name: int(configs[name].get(_SIZE, assumed)) for name in names[1:]}


def size_limits(settings: Settings) -> dict[str, int]:
    """The largest record that each output topic takes. Raises if any topic is missing."""
    with admin_client(settings.kafka) as admin:
        return bounded(lambda: _size_limits(admin, settings))


def _create(admin: Any, settings: Settings, configs: dict[str, dict[str, str]]) -> None:
    if configs:
        brokers = admin._manager.cluster.brokers()  # describe_cluster() raises on brokers before Kafka 3.7.
        replicas = settings.kafka.replication_factor or min(3, len(brokers))
        shape = {"num_partitions": settings.kafka.partitions, "replication_factor": replicas}
        durable = {"min.insync.replicas": "2"} if replicas >= 3 else {}
        topics = {name: shape | {"configs": config | durable} for name, config in configs.items()}
        admin.create_topics(topics, wait_for_metadata=True)


def _problems(settings: Settings, name: str, config: dict[str, str], input_bytes: int) -> list[str]:
    problems, room = [], _output_room(settings, input_bytes)
    if name != settings.kafka.input_topic and int(config.get(_SIZE, room)) <= input_bytes:
        problems.append(f"has no more room than the input, so large records lose detail; set {_SIZE}={room}")
    if "compact" in config.get("cleanup.policy", ""):
        problems.append("is compacted, which drops records that share a key; set cleanup.policy=delete")
    if name == settings.kafka.dead_letter_topic:
        expiring = [key for key in ("retention.ms", "retention.bytes") if config.get(key, "-1") != "-1"]
        problems += [f"lets dead letters expire; set {key}=-1" for key in expiring]
    return problems


def ensure_topics(settings: Settings, create: bool = True) -> list[TopicState]:
    """Create what is missing. Existing topics are checked and left as they are."""
    source, outputs = settings.kafka.input_topic, output_topics(settings)
    with admin_client(settings.kafka) as admin:
        before = bounded(lambda: _partition_counts(admin, [source, *outputs]))
        input_bytes = settings.kafka.max_input_bytes
        if source in before:
            input_bytes = int(_configs(admin, [source])[source].get(_SIZE, input_bytes))
        wanted = {source: {_SIZE: str(input_bytes)}}
        wanted |= {name: {_SIZE: str(_output_room(settings, input_bytes))} for name in outputs}
        wanted[settings.kafka.dead_letter_topic] |= {"retention.ms": "-1", "retention.bytes": "-1"}
        if create:
            _create(admin, settings, {name: config for name, config in wanted.items() if name not in before})
        configs = wanted | (_configs(admin, list(before)) if before else {})
    states = []
    for name, config in configs.items():
        exists = create or name in before
        problems = _problems(settings, name, config, input_bytes) if exists else ["is missing; run `mt-router topics`"]
        partitions = before.get(name, settings.kafka.partitions * exists)
        states.append(TopicState(name, create and name not in before, partitions, int(config.get(_SIZE, 0)), problems))
    return states


def delete_topics(settings: Settings) -> None:
    with admin_client(settings.kafka) as admin:
        bounded(lambda: admin.delete_topics([settings.kafka.input_topic, *output_topics(settings)]))


def input_limit(kafka: Kafka) -> int:
    with admin_client(kafka) as admin:
        config = bounded(lambda: _configs(admin, [kafka.input_topic]))[kafka.input_topic]
    return int(config.get(_SIZE, kafka.max_input_bytes))
