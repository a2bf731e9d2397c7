"""What the adapter assumes about kafka-python beyond its public interface."""

import ast
import hashlib
import inspect
import pkgutil
import struct
import threading
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder
from kafka.record.util import calc_crc32c

from helpers.cluster import free_ports
from helpers.pipeline import wait_for
from mt_router.config.client_options import REFUSED, ClientOptions
from mt_router.config.kafka import Kafka
from mt_router.stream import kafka_python
from mt_router.stream.backend import Flaw, Unreachable
from mt_router.stream.kafka_python.fetching import Budget, FetchedRecords, install

CONSUMER, PRODUCER = "kafka.consumer.group:KafkaConsumer", "kafka.producer.kafka:KafkaProducer"
FETCHER, COORDINATOR = "kafka.consumer.fetcher:Fetcher", "kafka.coordinator.consumer:ConsumerCoordinator"
SUBSCRIPTION = "kafka.consumer.subscription_state:SubscriptionState"
ACCUMULATOR = "kafka.producer.record_accumulator:RecordAccumulator"
TRANSACTIONS = "kafka.producer.transaction_manager:TransactionManager"

# Each undocumented name that the adapter uses -> a digest of the library code that gives it its meaning, and that code.
RELIED_ON = {
    "_subscription": ("3c015ebe", f"{SUBSCRIPTION}.assign_from_subscribed", f"{SUBSCRIPTION}.all_consumed_offsets"),
    "_coordinator": (
        "eada9d84",
        *(f"{COORDINATOR}.{name}" for name in ("need_rejoin", "request_rejoin", "join_group_async")),
        *(f"{COORDINATOR}._on_join_{step}_async" for step in ("prepare", "complete")),
    ),
    "_offset_fetch_futures": ("3647a86a", f"{COORDINATOR}.fetch_committed_offsets_async"),
    "_fetcher": ("68f4ca6e", f"{CONSUMER}.__init__", f"{FETCHER}._parse_fetched_data"),
    "_append": ("30636643", f"{FETCHER}._append", f"{FETCHER}.fetched_records"),
    "_completed_fetches": ("01423fe5", f"{FETCHER}.fetch_records", f"{CONSUMER}._poll_once"),
    "_unpack_records": ("cf2214c6", f"{FETCHER}.PartitionRecords"),
    "_consume_aborted_transactions_up_to": (
        "68a203a2",
        f"{FETCHER}.PartitionRecords._consume_aborted_transactions_up_to",
    ),
    "_buffer": ("a93fc914", "kafka.record.default_records:DefaultRecordBatch"),
    "_transaction_manager": ("74cff728", f"{PRODUCER}.send", f"{TRANSACTIONS}.maybe_add_partition_to_transaction"),
    "_accumulator": ("67d23447", f"{PRODUCER}.__init__", f"{ACCUMULATOR}.append"),
    "_sender": ("2f9bcc25", "kafka.producer.sender:Sender.wakeup", "kafka.producer.sender:Sender.force_close"),
    "_can_split": ("4019d9d8", "kafka.producer.sender:Sender._dispatch_error"),
    "_tp_lock": ("46fd48ac", f"{ACCUMULATOR}._tp_lock", f"{ACCUMULATOR}.drain_batches_for_one_node"),
    "_batches": (
        "096b68f0",
        "kafka.producer.producer_batch:ProducerBatch",
        "kafka.record.memory_records:MemoryRecordsBuilder",
    ),
    "_unregister_cleanup": ("b3d9ec72", f"{PRODUCER}._unregister_cleanup"),
    "_closed": ("431699b8", f"{PRODUCER}.close"),
    "await_ready": (
        "09c5dc93",
        "kafka.net.compat:KafkaNetClient.await_ready",
        "kafka.producer.sender:Sender._maybe_send_pending_request",
    ),
    "KafkaNetClient": (
        "b76f54b1",
        "kafka.net.compat:KafkaNetClient.__init__",
        "kafka.cluster:ClusterMetadata.__init__",
    ),
}


@pytest.mark.parametrize("name", RELIED_ON)
def test_the_library_code_behind_a_private_name_is_unchanged(name):
    expected, *places = RELIED_ON[name]
    source = "".join(inspect.getsource(pkgutil.resolve_name(place)) for place in places)
    digest = hashlib.sha256(source.encode()).hexdigest()[:8]
    assert digest == expected, f"check the adapter's use of {name} against {places}, then store {digest}"


def test_every_private_name_in_the_adapter_is_listed():
    used, own = set(), {"_make", "_budget", "_is_visible"}  # NamedTuple's, and ours in a subclass of the library's
    for path in Path(kafka_python.__file__).parent.glob("*.py"):
        for scope in ast.parse(path.read_text()).body:
            bases = [ast.unparse(base) for base in getattr(scope, "bases", ())]
            extends_library = any(base.startswith(("Kafka", "Fetcher")) for base in bases)
            for node in ast.walk(scope):
                if isinstance(node, ast.Attribute) and (extends_library or ast.unparse(node.value) != "self"):
                    used.add(node.attr)
                elif isinstance(node, ast.FunctionDef) and extends_library:
                    used.add(node.name)
    private = {name for name in used - own if name.startswith("_") and not name.endswith("__")}
    assert private == {name for name in RELIED_ON if name.startswith("_")}


def test_every_option_of_the_library_is_passed_on_or_refused_with_a_reason():
    known = {name for kind in (KafkaConsumer, KafkaProducer, KafkaAdminClient) for name in kind.DEFAULT_CONFIG}
    assert known == REFUSED.keys() | ClientOptions.model_fields.keys()


@pytest.mark.parametrize("client", ["consumer", "producer", "admin"])
def test_a_failed_connection_leaves_no_thread_behind(client):
    settings = Kafka(bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}", options={"bootstrap_timeout_ms": 200})
    backend, before = kafka_python.KafkaPython(settings), set(threading.enumerate())
    connect = backend.admin().broker_count if client == "admin" else partial(getattr(backend, client), "name")
    with pytest.raises(Unreachable, match="cannot reach Kafka"):
        connect()
    wait_for(lambda: set(threading.enumerate()) <= before, "the threads to end", 10)


@pytest.mark.parametrize(("answers", "is_idle"), [([], True), (["an answer"], False)])
def test_a_fetcher_with_an_answer_waiting_is_not_idle(answers, is_idle):
    install(fetcher := SimpleNamespace(_append=None, fetch_records=lambda: ({}, True), _completed_fetches=answers))
    assert fetcher.fetch_records() == ({}, is_idle)


def batch(records, offset=0, codec=0, magic=2, producer=-1):
    """As the library writes it."""
    transaction = {"transactional": True, "producer_id": producer, "producer_epoch": 0, "base_sequence": 0}
    builder = MemoryRecordsBuilder(magic, codec, 1 << 30, **(transaction if producer >= 0 else {}))
    for key, value, headers in records:
        builder.append(1000, key, value, headers)
    builder.close()
    return struct.pack(">q", offset) + bytes(builder.buffer())[8:]


def with_checksum(data):
    return data[:17] + struct.pack(">I", calc_crc32c(data[21:])) + data[21:]


def empty_marker(offset, producer):
    """What the log cleaner leaves of a transaction's marker."""
    head = bytearray(batch([(None, b"", [])], offset, producer=producer)[:61])
    head[8:12], head[22], head[57:61] = struct.pack(">i", 49), 0x30, bytes(4)
    return with_checksum(bytes(head))


def fetched(*batches, start=0, aborted=()):
    """The records that the adapter finds, and its position after them."""
    transactions = [SimpleNamespace(producer_id=producer, first_offset=first) for producer, first in aborted]
    data = MemoryRecords(b"".join(batches))
    part = FetchedRecords(Budget(1 << 30), start, TopicPartition("t", 0), data, aborted_transactions=transactions)
    return part.take(1 << 30), part.next_fetch_offset


CONTENT = st.none() | st.binary(max_size=20) | st.just(b"long " * 500)
RECORDS = st.lists(st.tuples(CONTENT, CONTENT, st.lists(st.tuples(st.text(max_size=5), CONTENT))), min_size=1)


@given(RECORDS, st.integers(0, 4), st.integers(0, 3))
def test_batches_read_as_the_library_wrote_them(written, codec, skipped):
    records, position = fetched(batch(written, 10, codec), start=10 + skipped)
    assert [(one.key, one.value, one.headers) for one in records] == written[skipped:]
    assert [one.offset for one in records] == list(range(10 + skipped, 10 + len(written)))
    assert position == 10 + max(skipped, len(written))


@pytest.mark.parametrize("magic", [0, 1])
def test_batches_from_before_kafka_0_11_are_read(magic):
    records, position = fetched(*(batch([(b"key", b"%d" % at, [])], at, magic=magic) for at in range(3)), start=1)
    assert [(one.offset, one.value) for one in records] == [(1, b"1"), (2, b"2")]
    assert position == 3


@pytest.mark.parametrize("codec", range(5))
def test_whatever_a_batch_holds_the_next_is_reached(codec):
    """With a right checksum, as when the producer itself is at fault."""
    whole = batch([(b"key", b"value " * 10, [("name", b"1")])] * 3, codec=codec)
    for place, byte in product(range(61, len(whole)), b"\x00\x01\x40\x80\xff"):
        broken = with_checksum(whole[:place] + bytes([byte]) + whole[place + 1 :])
        records, position = fetched(broken, batch([(None, b"next", [])], 3))
        assert records[-1].value == b"next"
        assert records[-1].offset == 3
        assert position == 4


def test_a_wrong_checksum_marks_each_offset_as_damaged():
    records, _ = fetched(batch([(None, b"a", [])] * 2)[:-1] + b"!", batch([(None, b"next", [])], 2))
    assert [(one.offset, one.flaw) for one in records] == [(0, Flaw.DAMAGED), (1, Flaw.DAMAGED), (2, None)]


def test_an_emptied_marker_still_ends_its_aborted_transaction():
    aborted, kept = (batch([(None, value, [])], at, producer=7) for at, value in ((0, b"aborted"), (2, b"kept")))
    records, position = fetched(aborted, empty_marker(1, 7), kept, empty_marker(3, 7), aborted=[(7, 0)])
    assert [one.value for one in records] == [b"kept"]
    assert position == 4
