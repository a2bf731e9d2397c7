"""Real Apache Kafka (KRaft) on loopback, resolved with Maven and run on Java. It needs only the standard library."""

import base64
import ctypes
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

VERSION = "4.1.2"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mt-router" / f"kafka-{VERSION}"
HOST = "127.0.0.1"
AUTHORIZER = {  # Allows whatever no ACL mentions.
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
    # Until the nodes have loaded the ACLs together, they answer only a super user, which our clients must not be.
    "super.users": "User:node",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
    "sasl.mechanism.controller.protocol": "PLAIN",
    "listener.name.controller.sasl.enabled.mechanisms": "PLAIN",
    "listener.name.controller.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule "
    'required username="node" password="node" user_node="node";',
}
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>broker</artifactId><version>1</version>
<dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
</dependencies></project>"""


class Unavailable(Exception):
    """This machine cannot run the broker."""


def jars():
    if not shutil.which("java"):
        raise Unavailable("Kafka needs Java 17 or later on the PATH")
    if not CACHE.is_dir():
        if not shutil.which("mvn"):
            raise Unavailable("fetching Kafka needs Maven (mvn) on the PATH")
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE.parent) as work:
            Path(work, "pom.xml").write_text(POM)
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
            done = subprocess.run(
                ["mvn", "-B", "-q", goal, "-DoutputDirectory=jars"], cwd=work, capture_output=True, text=True
            )
            if done.returncode:
                raise Unavailable(f"Maven could not resolve Kafka {VERSION}: {done.stdout[-500:]}")
            if not CACHE.is_dir():
                Path(work, "jars").rename(CACHE)
    return CACHE / "*"


def free_ports(count):
    """Below the range that outgoing connections draw from, so that a restart finds them free."""
    ports = set()
    while len(ports) < count:
        port = 15000 + uuid.uuid4().int % 15000
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)):
                ports.add(port)
    return list(ports)


def die_with_parent():
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG


def answers(port):
    """Whether the broker replies to an ApiVersions request."""
    try:
        with socket.create_connection((HOST, port), 1) as connection:
            connection.sendall(struct.pack(">ihhih", 10, 18, 0, 1, -1))
            return bool(connection.recv(4))
    except OSError:
        return False


class Cluster:
    """`listeners` maps further listener names to their protocols; `settings` adds broker properties.

    The listener PROXIED advertises `proxy_ports`, so its clients stay behind a `Proxy`.
    """

    def __init__(self, nodes=1, listeners=None, settings=None, format_options=(), quick_start=True, plugins=None):
        compiler = ["-XX:TieredStopAtLevel=1"] if quick_start else []
        log_level = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        classes = os.pathsep.join(map(str, filter(None, (jars(), plugins))))
        self._java = ["java", "-Xmx768m", "-XX:+UseSerialGC", *compiler, log_level, "-cp", classes]
        self._protocols = dict.fromkeys(("PLAINTEXT", "CONTROLLER", "PROXIED"), "PLAINTEXT") | (listeners or {})
        ports = iter(free_ports(nodes * (len(self._protocols) + 1)))
        self.proxy_ports = [next(ports) for _ in range(nodes)]
        self.ports = [{name: next(ports) for name in self._protocols} for _ in range(nodes)]
        self._settings, self._format_options = settings or {}, format_options
        self._processes = {}

    def address(self, listener="PLAINTEXT"):
        return ",".join(f"{HOST}:{ports[listener]}" for ports in self.ports)

    def _properties(self, node):
        replicas = len(self.ports)
        listeners = {name: f"{name}://{HOST}:{port}" for name, port in self.ports[node].items()}
        advertised = listeners | {"PROXIED": f"PROXIED://{HOST}:{self.proxy_ports[node]}"}
        return {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{n}@{HOST}:{p['CONTROLLER']}" for n, p in enumerate(self.ports)),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(listeners.values()),
            "advertised.listeners": ",".join(advertised.values()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in self._protocols.items()),
            "log.dirs": self.folder / f"data-{node}",
            "offsets.topic.num.partitions": replicas,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": min(2, replicas),
            "share.coordinator.state.topic.replication.factor": replicas,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            **self._settings,
        }

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="mt-router-kafka-"))
        cluster_id = base64.urlsafe_b64encode(b"\x10" + os.urandom(15)).decode().rstrip("=")
        try:
            for node in range(len(self.ports)):
                config = self.folder / f"{node}.properties"
                config.write_text("".join(f"{key}={value}\n" for key, value in self._properties(node).items()))
                storage = ["kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", config, *self._format_options]
                done = subprocess.run([*self._java, *storage], capture_output=True, text=True)
                if done.returncode:
                    raise Unavailable(f"Kafka's storage tool failed: {done.stderr[-500:]}")
                self.start(node, wait=False)
            for node in range(len(self.ports)):
                self._wait(node)
        except BaseException:
            self.__exit__()
            raise
        return self

    def start(self, node=0, wait=True):
        with open(self.folder / f"{node}.log", "ab") as log:
            command = [*self._java, "kafka.Kafka", self.folder / f"{node}.properties"]
            self._processes[node] = subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=die_with_parent)
        if wait:
            self._wait(node)

    def _wait(self, node):
        deadline = time.monotonic() + 120
        while not answers(self.ports[node]["PLAINTEXT"]):
            if self._processes[node].poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start: {(self.folder / f'{node}.log').read_text()[-2000:]}")
            time.sleep(0.1)

    def kill(self, node=0):
        self._processes[node].kill()
        self._processes[node].wait()

    def __exit__(self, *_):
        for node in self._processes:
            self.kill(node)
        shutil.rmtree(self.folder, ignore_errors=True)
