"""Real workers on topics of their own, fed and counted by confluent-kafka, an independent client."""

import json
import os
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    OffsetSpec,
    ResourcePatternType,
    ResourceType,
)
from prometheus_client.parser import text_string_to_metric_families

from helpers.cluster import die_with_parent, free_ports
from helpers.commands import COMMAND, cli
from mt_router import load_settings
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.topics import ensure_topics, output_topics

QUIET = {"log_level": 0}


def wait_for(condition, what, seconds=90):
    """The deadline only keeps a broken run from hanging; it is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class WorkerProcess:
    def __init__(self, config, env=None, command=COMMAND, action=("serve",)):
        self.port = free_ports(1)[0]
        self.log_path = Path(config).with_name(f"worker-{self.port}.log")
        environment = os.environ | (env or {}) | {"MT_ROUTER_HTTP__PORT": str(self.port)}
        with open(self.log_path, "wb") as log:
            arguments = [*command, *action, "-c", config]
            self.process = subprocess.Popen(
                arguments, stdout=log, stderr=log, env=environment, preexec_fn=die_with_parent
            )

    def log(self):
        return self.log_path.read_text()

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples if sample.name == f"mt_router_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def events(self, name):
        lines = (json.loads(line) for line in self.log().splitlines() if not line.startswith("error: "))
        return [line for line in lines if line["event"] == name]

    def is_ready(self):
        assert self.process.poll() is None, self.log()
        return self.get("/readyz")[0] == 200

    def ready(self):
        wait_for(self.is_ready, "a worker to be ready")
        return self

    def send_signal(self, number):
        self.process.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        self.send_signal(number)
        return self.process.wait(90)


class Reader:
    """Follows topics from their beginnings, as an engine would."""

    def __init__(self, address, topics, isolation="read_committed", keep=lambda message: message):
        options = {"bootstrap.servers": address, "group.id": uuid.uuid4().hex, "isolation.level": isolation}
        eager = {
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 50,
            "fetch.queue.backoff.ms": 10,
            "reconnect.backoff.max.ms": 500,
        }
        self._consumer, self._keep, self.received = Consumer(options | eager | QUIET), keep, []
        partitions = wait_for(lambda: self._partitions(topics), "the topics")
        self._consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for topic, partition in partitions])

    def _partitions(self, topics):
        known = self._consumer.list_topics(timeout=30).topics
        return set(topics) <= set(known) and [
            (topic, partition) for topic in topics for partition in known[topic].partitions
        ]

    def poll(self, seconds=0.05):
        self.received += [
            self._keep(message) for message in self._consumer.consume(20_000, seconds) if not message.error()
        ]
        return self.received

    def until(self, count, seconds=90):
        wait_for(lambda: len(self.poll()) >= count, f"{count} records", seconds)
        return self.received

    def drain(self):
        """Everything, once a second has passed with nothing new."""
        while len(self.received) < len(self.poll(1)):
            pass
        return self.received

    def close(self):
        self._consumer.close()


class Pipeline:
    def __init__(self, address, project, folder, kafka="", create=True):
        """`project` is a built router.toml whose topics start with `mt.`; `kafka` adds to that section."""
        self.address, self.prefix, self.config = (address, f"t{uuid.uuid4().hex[:8]}", Path(folder, "router.toml"))
        engines = "[engines." + Path(project).read_text().partition("[engines.")[2]
        self.input, self.dead = self.topic("documents"), self.topic("dead-letters")
        self.config.write_text(
            f"bundle = '{load_settings(project).bundle}'\n"
            + re.sub(r'topic = "mt\.', f'topic = "{self.prefix}.', engines)
            + "[watch]\ninterval_s = 0.3\nsettle_s = 0.3\n"
            + f'[kafka]\nbootstrap_servers = "{address}"\ngroup_id = "{self.prefix}"\n'
            + f'input_topic = "{self.input}"\ndead_letter_topic = "{self.dead}"\n'
            + f'result_topic = "{self.topic("translations")}"\n{kafka}\n'
        )
        self.workers, self._readers, self.partitions = [], [], self.settings.kafka.partitions
        self.admin = self.new_admin()
        self.producer = self.new_producer()
        if create:
            self.create_topics()
            self._input_ends()

    def create_topics(self):
        with closing(KafkaPython(self.settings.kafka).admin()) as admin:
            ensure_topics(admin, self.settings)

    def _input_ends(self):
        """Waits for leaders: if a partition comes up between two batches, librdkafka drops the first."""

        def ends():
            admin = self.new_admin()  # Cached leaders must not outlive a fault.
            found = admin.list_offsets(dict.fromkeys(places, OffsetSpec.latest()), request_timeout=5).values()
            return not any(end.exception() for end in found) and [end.result().offset for end in found]

        places = [TopicPartition(self.input, number) for number in range(self.partitions)]
        return wait_for(ends, "the input topic's leaders")

    @property
    def settings(self):
        return load_settings(self.config)

    def new_admin(self):
        return AdminClient({"bootstrap.servers": self.address} | QUIET)

    def new_producer(self, **options):
        safe = {"enable.idempotence": True, "message.max.bytes": 64 << 20, "reconnect.backoff.max.ms": 500}
        return Producer({"bootstrap.servers": self.address} | safe | QUIET | options)

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        (draft := self.config.with_suffix(".draft")).write_text(text.replace(old, new))
        draft.replace(self.config)

    def start(self, **options):
        self.workers.append(WorkerProcess(self.config, **options))
        return self.workers[-1]

    def run_engines(self, *names):
        return self.start(action=("run-engines", *names))

    def send(self, value, key=None, **options):
        self.producer.produce(
            self.input, json.dumps(value).encode() if isinstance(value, dict) else value, key, **options
        )

    def flush(self):
        assert self.producer.flush(120) == 0

    def flush_aborted(self, *values):
        """Send the values in a transaction, and abort it."""
        self.open_transaction(*values).abort_transaction()

    def flush_committed(self, *values):
        self.open_transaction(*values).commit_transaction()

    def open_transaction(self, *values):
        """Fences the producer of the last one."""
        producer = self.new_producer(**{"transactional.id": f"{self.prefix}-ingest"})
        producer.init_transactions()
        producer.begin_transaction()
        for value in values:
            producer.produce(self.input, json.dumps(value), b"key")
        producer.flush()
        return producer

    def topic_config(self, topic):
        (found,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in found.result().items()}

    def configure(self, topic, name, value):
        entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        change = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([change])[change].result()
        wait_for(lambda: self.topic_config(topic)[name] == str(value), f"the new {name}")

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: topic not in self.admin.list_topics(timeout=30).topics, "the topic to go")

    def add_partitions(self, count):
        self.partitions += count
        self.admin.create_partitions([NewPartitions(self.input, self.partitions)])[self.input].result()
        self._input_ends()

    def deny(self, topic, operation):
        """On a broker that allows what no ACL mentions. Returns the function that lifts the denial."""
        where = (ResourceType.TOPIC, topic, ResourcePatternType.LITERAL, "User:*", "*")
        denial = (*where, AclOperation[operation], AclPermissionType.DENY)
        rules = [AclBinding(*where, AclOperation.ALL, AclPermissionType.ALLOW), AclBinding(*denial)]
        for created in self.admin.create_acls(rules).values():
            created.result()
        return lambda: [done.result() for done in self.admin.delete_acls([AclBindingFilter(*denial)]).values()]

    def _ask(self, request):
        """Each try has a new client, since a cached leader or coordinator may have moved."""

        def answer():
            admin = self.new_admin()
            (found,) = request(admin).values()
            return not found.exception() and found

        return wait_for(answer, "Kafka's answer").result()

    def expire(self, partition, end):
        self._ask(lambda admin: admin.delete_records([TopicPartition(self.input, partition, end)]))

    def committed(self, group, topic):
        found = self._ask(lambda admin: admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)]))
        return {one.partition: one.offset for one in found.topic_partitions if one.topic == topic}

    def lag(self):
        """As KEDA counts it."""
        return sum(self._input_ends()) - sum(self.committed(self.prefix, self.input).values())

    def dead_letters(self, *arguments):
        return cli("dead-letters", *arguments, "-c", self.config)

    def reader(self, *names, **options):
        topics = [self.topic(name) for name in names] or output_topics(self.settings)
        self._readers.append(Reader(self.address, topics, **options))
        return self._readers[-1]

    def close_reader(self, reader):
        self._readers.remove(reader)
        reader.close()

    def close(self):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
        for reader in self._readers:
            reader.close()
