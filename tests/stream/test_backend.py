"""The contract of `stream/backend.py`, held against the backend in memory and against real Kafka."""

import uuid
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from helpers.pipeline import wait_for
from mt_router.config.kafka import Kafka
from mt_router.errors import StreamError
from mt_router.runtime.clock import SYSTEM_CLOCK
from mt_router.stream.backend import Bounds, Flaw, Outage, Outgoing, Partition, Refused, TopicSpec
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.memory import Memory, MemoryCluster
from mt_router.stream.reading import read_topic

MANY = Bounds(1000)


class Bench:
    """A backend with a topic of two partitions. Its clients are closed after the test."""

    def __init__(self, backend, stack):
        self.backend, self._stack = backend, stack
        self.topic = self.group = f"c{uuid.uuid4().hex[:8]}"
        self.first, self.second = Partition(self.topic, 0), Partition(self.topic, 1)
        self.admin = self._kept(backend.admin())
        self.admin.create(self.topic, TopicSpec(2, 1, {"max.message.bytes": "100000"}))

    def _kept(self, client):
        return self._stack.enter_context(closing(client))

    def producer(self, name="producer"):
        return self._kept(self.backend.producer(f"{self.topic}-{name}"))

    def member(self):
        member = self._kept(self.backend.consumer(self.group))
        member.subscribe(self.topic)
        return member

    def write(self, *values, producer=None, partition=0, codec=None, commit=True):
        producer = producer or self.producer()
        producer.send([Outgoing(self.topic, None, value, [], codec, partition) for value in values], 50_000)
        producer.commit() if commit else producer.flush()
        return producer

    def committed(self):
        return self.admin.committed(self.group, [self.first, self.second])

    def values(self):
        return [record.value for record in read_topic(self.backend, self.topic, stable=False)]

    def expire(self, offset):
        if isinstance(self.backend, Memory):
            self.backend.cluster.log(self.first).start = offset
        else:
            admin = AdminClient({"bootstrap.servers": self.backend.kafka.bootstrap_servers})
            (deleted,) = admin.delete_records([TopicPartition(*self.first, offset)]).values()
            deleted.result()


@pytest.fixture(params=["memory", pytest.param("kafka", marks=pytest.mark.broker)])
def new_bench(request):
    def make(**settings):
        if request.param == "memory":
            return Bench(Memory(MemoryCluster(SYSTEM_CLOCK), Kafka(**settings)), stack)
        return Bench(KafkaPython(Kafka(bootstrap_servers=request.getfixturevalue("kafka"), **settings)), stack)

    with ExitStack() as stack:
        yield make


@pytest.fixture
def bench(new_bench):
    return new_bench()


def polled(consumer, condition, bounds=MANY):
    """The batches up to the first that meets the condition."""
    batches = []
    wait_for(lambda: batches.append(consumer.poll(bounds)) or condition(batches[-1]), "the batch")
    return batches


def reaching(consumer, partition, offset, bounds=MANY):
    return polled(consumer, lambda batch: batch.offsets.get(partition, 0) >= offset, bounds)


def values(batches):
    return [record.value for batch in batches for record in batch.records]


def test_records_come_back_as_written(bench):
    written = [(b"key", b"value", [("a", b"1"), ("a", None), ("é", b"")]), (None, None, []), (b"", b"", [])]
    producer = bench.producer()
    producer.send([Outgoing(bench.topic, *fields, partition=1) for fields in written], 1000)
    producer.commit()
    records = read_topic(bench.backend, bench.topic, stable=False)
    assert [(record.key, record.value, record.headers) for record in records] == written
    assert [(record.partition, record.offset) for record in records] == [(bench.second, at) for at in range(3)]
    assert all(abs(record.timestamp_ms / 1000 - SYSTEM_CLOCK.wall()) < 600 for record in records)


def test_only_committed_records_are_read_and_positions_pass_the_rest(bench):
    bench.write(b"aborted", commit=False).close()
    producer = bench.write(b"kept")
    bench.write(b"open", producer=producer, commit=False)
    assert values(reaching(bench.member(), bench.first, 4)) == [b"kept"]
    assert bench.admin.extents([bench.first]) == {bench.first: (0, 4)}
    assert bench.admin.extents([bench.first], stable=False) == {bench.first: (0, 5)}


def test_offsets_commit_with_the_writes_and_a_new_member_starts_there(bench):
    bench.write(b"a", b"b")
    member = bench.member()
    batch = polled(member, lambda batch: batch.records, Bounds(1))[-1]
    bench.write(b"out", partition=1, commit=False).commit({bench.first: 1}, batch.membership)
    wait_for(lambda: bench.committed() == {bench.first: 1}, "the offsets")
    assert bench.admin.assigned(bench.group) == member.assignment() == {bench.first, bench.second}
    member.close()
    batches = reaching(bench.member(), bench.first, 3)
    assert any(batch.rewound for batch in batches)
    assert b"a" not in values(batches)
    assert b"b" in values(batches)


def test_a_member_that_lost_its_partitions_cannot_commit(bench):
    bench.write(b"a")
    old = bench.member()
    membership = polled(old, lambda batch: batch.records)[-1].membership
    old.close()
    polled(bench.member(), lambda batch: batch.membership)
    producer = bench.write(b"late", commit=False)
    with pytest.raises(StreamError):
        producer.commit({bench.first: 1}, membership)
    producer.close()
    assert bench.committed() == {}
    assert bench.values() == [b"a"]


def test_a_new_producer_fences_the_old_one_and_aborts_its_writes(bench):
    old = bench.write(b"lost", commit=False)
    bench.write(b"kept")
    with pytest.raises(StreamError):
        old.commit()
    assert bench.values() == [b"kept"]


def test_without_transactions_writes_show_at_once_and_the_member_commits(new_bench):
    bench = new_bench(delivery="at_least_once")
    bench.write(b"a", commit=False).close()
    member = bench.member()
    assert values(reaching(member, bench.first, 1)) == [b"a"]
    member.commit({bench.first: 1})
    assert bench.committed() == {bench.first: 1}


def test_a_rebalance_shares_the_partitions_and_rewinds(bench):
    bench.write(b"a")
    bench.write(b"b", partition=1)
    one, other, seen = bench.member(), bench.member(), []
    wait_for(lambda: seen.extend(values([one.poll(MANY)])) or len(seen) == 2, "both records")
    batches = []
    wait_for(lambda: batches.extend([one.poll(MANY), other.poll(MANY)]) or len(values(batches)) == 2, "both again")
    assert len(one.assignment()) == 1
    assert len(other.assignment()) == 1
    assert any(batch.rewound for batch in batches[::2])


def test_pause_seek_and_resume(bench):
    bench.write(b"a", b"b")
    member = bench.member()
    reaching(member, bench.first, 3)
    member.seek(bench.first, 1)
    member.pause([bench.first, Partition("elsewhere", 0)])
    bench.write(b"c", partition=1)
    assert values(reaching(member, bench.second, 2)) == [b"c"]
    member.resume([bench.first])
    assert values(reaching(member, bench.first, 3)) == [b"b"]


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_a_poll_is_bounded_in_records_and_uncompressed_bytes(bench, codec):
    producer = bench.producer()
    sizes = [*[200_000] * 7, 900_000, 1, 1, 1, 1]
    producer.send([Outgoing(bench.topic, None, b"x" * size, [], codec, 0) for size in sizes], 10**7)  # One batch.
    producer.commit()
    batches = [
        batch for batch in reaching(bench.member(), bench.first, 13, Bounds(4, 500_000, 800_000)) if batch.records
    ]
    assert [len(batch.records) for batch in batches] == [3, 3, 2, 4]
    assert (batches[2].records[1].flaw, batches[2].records[1].offset) == (Flaw.TOO_LARGE, 7)
    assert values(batches) == [None if size == 900_000 else b"x" * size for size in sizes]


def test_records_that_expired_unread_are_counted(bench):
    bench.write(*[b"a"] * 5)
    member = bench.member()
    polled(member, lambda batch: batch.membership)
    member.commit({bench.first: 1})
    member.close()
    bench.expire(4)
    batches = reaching(bench.member(), bench.first, 6)
    assert [batch.expired for batch in batches if batch.expired] == [{bench.first: 3}]
    assert values(batches) == [b"a"]


def test_a_record_too_large_is_refused_by_topic_and_size(bench):
    producer = bench.producer()
    large = Outgoing(bench.topic, None, b"x" * 150_000, [], partition=0)
    producer.send([large._replace(value=b"small"), large, large._replace(value=b"small")], 50_000)
    with pytest.raises(Refused) as refused:
        producer.commit()
    assert list(refused.value.topics) == [bench.topic]
    assert refused.value.size == large.size()
    producer.close()
    assert bench.values() == []


def test_a_batch_too_large_is_refused_whole(new_bench):
    bench = new_bench(delivery="at_least_once")
    producer, records = bench.producer(), [Outgoing(bench.topic, None, b"x" * 60_000, [], partition=0)] * 3
    producer.send(records, 10**6)
    with pytest.raises(Refused) as refused:
        producer.commit()
    assert refused.value.size == 3 * records[0].size()
    assert bench.values() == []


def test_a_write_to_a_deleted_topic_fails_and_does_not_create_it(bench):
    producer = bench.write(b"a")
    bench.admin.delete([bench.topic])
    wait_for(lambda: bench.admin.describe([bench.topic])[bench.topic].outage is Outage.MISSING, "the topic to go")
    with pytest.raises(StreamError):
        bench.write(b"b", producer=producer)
    assert bench.admin.describe([bench.topic])[bench.topic].outage is Outage.MISSING


def test_topics_are_described_and_a_new_one_has_a_new_id(bench):
    info = bench.admin.describe([bench.topic])[bench.topic]
    assert (info.outage, info.partitions, info.may_write) == (None, [bench.first, bench.second], True)
    assert info.config["max.message.bytes"] == "100000"
    assert bench.admin.broker_count() == 1
    other = f"{bench.topic}-other"
    assert bench.admin.topic_id(bench.topic) == info.id
    assert bench.admin.topic_id(other) is None
    bench.admin.create(other, TopicSpec(1, 1, {}), dry_run=True)
    with pytest.raises(Refused):
        bench.admin.create(other, TopicSpec(1, 5, {}))
    assert bench.admin.describe([other])[other].outage is Outage.MISSING
    bench.admin.delete([bench.topic])
    bench.admin.create(bench.topic, TopicSpec(1, 1, {}))
    wait_for(lambda: bench.admin.describe([bench.topic])[bench.topic].id not in ("", info.id), "the new id")


def test_offsets_are_found_by_time(bench):
    bench.write(b"early")
    (early,) = read_topic(bench.backend, bench.topic, stable=False)
    wait_for(lambda: 1000 * SYSTEM_CLOCK.wall() > early.timestamp_ms + 1000, "a later time")
    bench.write(b"late")
    _, late = read_topic(bench.backend, bench.topic, stable=False)
    times = (0, early.timestamp_ms + 900, late.timestamp_ms + 60_000)
    found = [bench.admin.offsets_at([bench.first, bench.second], time_ms) for time_ms in times]
    assert found == [{bench.first: early.offset}, {bench.first: late.offset}, {}]
