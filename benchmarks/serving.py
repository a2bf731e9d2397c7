"""The tables in docs/performance.md that need real Kafka."""

import gc
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from statistics import median

from harness import run_sections, scratch, table

import numpy as np
import psutil

from helpers.cluster import Cluster
from helpers.pipeline import Pipeline, wait_for
from mt_router import Router
from workload import cpu_seconds, project, records, route_job

ROUND = 30_000
PASS_THROUGH = """
import sys
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata
address, source, sink = sys.argv[1:]
consumer = KafkaConsumer(source, bootstrap_servers=address, group_id=sink, enable_auto_commit=False,
                         max_poll_records=2000, auto_offset_reset="earliest", isolation_level="read_committed")
producer = KafkaProducer(bootstrap_servers=address, transactional_id=sink, batch_size=1 << 20, linger_ms=1000)
producer.init_transactions()
while True:
    if polled := consumer.poll(250):
        producer.begin_transaction()
        sent = [producer.send(sink, record.value, record.key) for records in polled.values() for record in records]
        producer.flush()
        offsets = {place: OffsetAndMetadata(records[-1].offset + 1, "", -1) for place, records in polled.items()}
        producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
        producer.commit_transaction()
        print(len(sent), flush=True)
"""


def backlog(pipeline, process, values):
    """Queue the records while the process is paused, and return its CPU time so far."""
    process.suspend()
    for number, value in enumerate(values):
        pipeline.send(value, f"document-{number}")
    pipeline.flush()
    spent = sum(process.cpu_times()[:2])
    process.resume()
    return spent


@contextmanager
def pass_through(pipeline):
    command = [sys.executable, "-c", PASS_THROUGH, cluster.address(), pipeline.input, pipeline.topic("general")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as loop:
        try:
            yield loop
        finally:
            loop.kill()


def pass_through_rate(values):
    with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline, pass_through(pipeline) as loop:
        process = psutil.Process(loop.pid)
        pipeline.send(values[0])
        loop.stdout.readline()
        before, done = backlog(pipeline, process, values), 0
        while done < len(values):
            done += int(loop.stdout.readline())
        return len(values) / (sum(process.cpu_times()[:2]) - before)


def throughput():
    values = records(ROUND)
    job, rounds = route_job(Router.from_config(project()), values), []
    gc.freeze()
    with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline:
        started = time.perf_counter()
        worker = pipeline.start().ready()
        ready_s, process = time.perf_counter() - started, psutil.Process(worker.process.pid)
        for number in range(1, 1 + -(-500_000 // ROUND)):
            before = backlog(pipeline, process, values)
            started = time.perf_counter()
            while worker.metric("documents_total") < number * ROUND:
                time.sleep(0.25)
            wall, spent = time.perf_counter() - started, sum(process.cpu_times()[:2]) - before
            rounds.append((ROUND / spent, cpu_seconds(job) / spent, process.memory_info().rss / 1e6, ROUND / wall))
    rate, share, memory, wall_rate = zip(*rounds, strict=True)
    rows = [
        ["`serve`, documents per CPU-second", f"{median(rate):,.0f}"],
        ["The same as a share of `route`; the rest is the Kafka client and metrics", f"{median(share):.0%}"],
        ["Documents a second by the clock, sharing the cores with the broker", f"{median(wall_rate):,.0f}"],
        [
            "A plain kafka-python pass-through loop, per CPU-second",
            f"{median(pass_through_rate(values) for _ in range(3)):,.0f}",
        ],
        [
            f"Memory after {ROUND:,} and {len(rounds) * ROUND:,} documents, and at most, MB",
            f"{memory[0]:.0f}, {memory[-1]:.0f}, {max(memory):.0f}",
        ],
        ["From start to ready, seconds", f"{ready_s:.1f}"],
    ]
    table("One worker, exactly once, keyed records", ["", "Measured"], rows)


def delays_ms(pipeline):
    """From `produce` until a read_committed consumer has the answer. The first 10 s warm the broker's JVM."""
    values, rate, sent = records(8000), 200, []
    pipeline.producer = pipeline.new_producer(**{"linger.ms": 0})
    reader = pipeline.reader(keep=lambda message: (int(message.key()), time.perf_counter()))
    started, before = time.perf_counter(), psutil.cpu_times()
    for number, value in enumerate(values):
        while time.perf_counter() < started + number / rate:
            reader.poll(0.001)
        sent.append(time.perf_counter())
        pipeline.send(value, str(number))
    wait_for(lambda: len(reader.poll(0.001)) == len(values), "the answers")
    delays = [1000 * (arrived - sent[number]) for number, arrived in reader.received if number >= 10 * rate]
    after = psutil.cpu_times()
    stolen = (after.steal - before.steal) / (sum(after) - sum(before))
    return [*(f"{delay:.0f}" for delay in np.percentile(delays, [50, 90, 99])), f"{stolen:.0%}"]


def latency():
    with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline, pass_through(pipeline):
        floor = delays_ms(pipeline)
    with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline:
        pipeline.start().ready()
        rows = [["`serve`", *delays_ms(pipeline)], ["Pass-through loop", *floor]]
    table("Latency at 200 documents a second, ms", ["", "p50", "p90", "p99", "CPU taken by the host"], rows)


if __name__ == "__main__":
    with Cluster(quick_start=False) as cluster:
        run_sections([throughput, latency])
