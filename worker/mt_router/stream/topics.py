"""Creates and checks the topics. The worker only ever checks."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from mt_router.config.settings import Settings
from mt_router.errors import StreamError
from mt_router.stream.backend import (
    CLEANUP,
    MAX_BYTES,
    MIN_IN_SYNC,
    RETENTION_BYTES,
    RETENTION_MS,
    Admin,
    Outage,
    Refused,
    TopicInfo,
    TopicSpec,
)

_HEADROOM, _WEEK_S = 1 << 20, 7 * 86_400
_GRANT = "grant the ACLs in docs/security.md"


class TopicState(NamedTuple):
    """What `ensure_topics` found or did for one topic."""

    name: str
    created: bool
    partitions: int
    max_bytes: int
    problems: list[str]
    concessions: list[str]  # where the cluster allowed less than we asked for


def output_topics(settings: Settings) -> list[str]:
    """List the topics that a worker writes to."""
    engines = (engine.topic for engine in settings.engines.values())
    return list(dict.fromkeys([*engines, settings.kafka.dead_letter_topic]))


def _result_topics(settings: Settings) -> list[str]:
    """List the topics of `run-engines`. Without connectors there is only the result topic, if its name is free."""
    kafka = settings.kafka
    if settings.connected:
        return [kafka.result_topic, kafka.parts_topic]
    is_taken = kafka.result_topic in (kafka.input_topic, *output_topics(settings), kafka.replay_progress_topic)
    return [] if is_taken else [kafka.result_topic]


def all_topics(settings: Settings) -> list[str]:
    """List every topic that the settings name."""
    kafka = settings.kafka
    return [kafka.input_topic, *output_topics(settings), kafka.replay_progress_topic, *_result_topics(settings)]


def require_topics(topics: Mapping[str, TopicInfo], outputs: Collection[str] = ()) -> None:
    """Raise unless all the topics exist, and we may read the settings of the `outputs` among them."""
    if denied := [name for name, topic in topics.items() if topic.outage is Outage.DENIED]:
        raise StreamError(f"Kafka denied access to the topic {min(denied)}; {_GRANT}")
    if missing := sorted(name for name, topic in topics.items() if topic.outage is Outage.MISSING):
        raise StreamError(f"missing topic(s): {', '.join(missing)}; create them with `mt-router topics`")
    if unread := sorted(name for name in outputs if not (topics[name].config or topics[name].outage)):
        raise StreamError(f"Kafka denied DescribeConfigs on {', '.join(unread)}; {_GRANT}")


def _allowed_config(admin: Admin, name: str, spec: TopicSpec) -> dict[str, str]:
    """Find the most of the wanted settings that the cluster allows, with the largest record size that it does."""

    def allows(config: Mapping[str, str]) -> bool:
        try:
            admin.create(name, spec._replace(config=config), dry_run=True)
        except Refused:
            return False
        return True

    wanted = spec.config
    subsets = (keys for count in range(len(wanted), -1, -1) for keys in combinations(wanted, count))
    kept = next(filter(allows, ({key: wanted[key] for key in keys} for keys in subsets)), dict(wanted))
    if MAX_BYTES in wanted and MAX_BYTES not in kept:
        sizes = range(1, int(wanted[MAX_BYTES]))
        if largest := bisect_left(sizes, True, key=lambda size: not allows({**kept, MAX_BYTES: str(size)})):
            kept[MAX_BYTES] = str(largest)
    return kept


def create_topic(admin: Admin, settings: Settings, name: str, input_bytes: int = 0) -> None:
    """Create a topic with as much of what we want for it as the cluster allows."""
    kafka = settings.kafka
    partitions = 1 if name == kafka.replay_progress_topic else kafka.partitions
    replicas = kafka.replication_factor or min(3, admin.broker_count())
    durable = {MIN_IN_SYNC: "2"} if replicas >= 3 else {}
    spec = TopicSpec(partitions, replicas, _wanted_config(settings, name, input_bytes) | durable)
    try:
        admin.create(name, spec)
    except Refused:
        admin.create(name, spec._replace(config=_allowed_config(admin, name, spec)))


def _output_room(settings: Settings, input_bytes: int) -> int:
    """Return the size that leaves room for scores beside the largest record or compressed document."""
    return min(max(4 * input_bytes, settings.limits.max_bytes) + _HEADROOM, 2**31 - 1)


def _wanted_config(settings: Settings, name: str, input_bytes: int) -> dict[str, str]:
    if name == settings.kafka.input_topic:
        return {MAX_BYTES: str(input_bytes)}
    if name == settings.kafka.replay_progress_topic:
        return {CLEANUP: "compact"}
    lasting = {RETENTION_MS: "-1", RETENTION_BYTES: "-1"} if name == settings.kafka.dead_letter_topic else {}
    if name in _result_topics(settings)[1:]:  # A part must outlast its wait.
        lasting = {RETENTION_MS: str(int(2000 * max(settings.kafka.join_timeout_s, _WEEK_S))), RETENTION_BYTES: "-1"}
    return {MAX_BYTES: str(_output_room(settings, input_bytes)), **lasting}


def _problems(settings: Settings, name: str, topic: TopicInfo, input_bytes: int) -> list[str]:
    if topic.outage in (Outage.MISSING, Outage.DENIED):
        return ["is missing; run `mt-router topics`" if topic.outage is Outage.MISSING else f"is denied; {_GRANT}"]
    problems, config, room = [], topic.config, _output_room(settings, input_bytes)
    expiring = [key for key in (RETENTION_MS, RETENTION_BYTES) if config.get(key, "-1") != "-1"]
    if name == settings.kafka.replay_progress_topic:
        is_lasting = config.get(CLEANUP, "compact") == "compact" or not expiring
        return [] if is_lasting else [f"lets replay's progress expire; set {CLEANUP}=compact"]
    if name != settings.kafka.input_topic and int(config.get(MAX_BYTES, room)) <= input_bytes:
        remedy = f"set {MAX_BYTES}={room}, or lower the input's"
        problems.append(f"has no more room than the input, so large records lose detail; {remedy}")
    if "compact" in config.get(CLEANUP, ""):
        problems.append(f"is compacted, which drops records that share a key; set {CLEANUP}=delete")
    if name == settings.kafka.dead_letter_topic:
        problems += [f"lets dead letters expire; set {key}=-1" for key in expiring]
    return problems


def ensure_topics(admin: Admin, settings: Settings, create: bool = True) -> list[TopicState]:
    """Create what is missing. Existing topics are checked and left as they are."""
    kafka, states, input_bytes = settings.kafka, [], settings.kafka.max_input_bytes
    topics = admin.describe(all_topics(settings))
    unneeded = [] if settings.connected else _result_topics(settings)
    needed = {name: topic for name, topic in topics.items() if name not in unneeded}
    if any(topic.outage is Outage.DENIED for name, topic in needed.items() if name != kafka.replay_progress_topic):
        require_topics(needed)
    for name in all_topics(settings):  # The input comes first, since its size sets the others'.
        topic, wanted = topics[name], _wanted_config(settings, name, input_bytes)
        if created := create and topic.outage is Outage.MISSING:
            with suppress(*([StreamError] if name in unneeded else [])):
                create_topic(admin, settings, name, input_bytes)
            topic = admin.describe([name])[name]
        if name in unneeded and not (created and topic.partitions):  # It is offered, and never required.
            continue
        if name == kafka.input_topic:
            input_bytes = int(topic.config.get(MAX_BYTES, input_bytes))
        concessions = [
            f"has {key}={topic.config[key]}: the cluster does not allow {value}"
            for key, value in wanted.items()
            if created and topic.config.get(key, value) != value
        ]
        max_bytes, problems = int(topic.config.get(MAX_BYTES, 0)), _problems(settings, name, topic, input_bytes)
        states.append(TopicState(name, created, len(topic.partitions), max_bytes, problems, concessions))
    return states
