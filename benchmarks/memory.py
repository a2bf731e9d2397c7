"""A worker's peak memory on backlogs that are hard on it, on the default limits. Needs Linux."""

import re
import sys
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from harness import scratch, table

import orjson

from helpers.cluster import Cluster
from helpers.pipeline import Pipeline, wait_for
from workload import documents, project

LIMIT_MB = 1000


def record(**fields):
    return orjson.dumps({"id": 0, "source_lang": "en", **fields})


def prose(size):
    """It repeats, so that it compresses to almost nothing."""
    return "".join(islice(cycle(" ".join(documents(1)[0]) + " "), size))


def backlogs():
    """name -> its records, their codec, and the size of a Kafka batch before compression"""
    two_domains = "mg, mg, mg, mg,\n( a ) ( b ) ;;\n"
    extremes = {
        "Prose": record(text=prose(8 * 10**6)),
        "500,000 segments of one word": record(segments=["Patients."] * 500_000),
        "500,000 lines in two domains": record(text=two_domains * 250_000),
        "One sentence of 4 million words": record(text="a " * 4 * 10**6),
        "4 million unknown symbols": record(text="˥" * 4 * 10**6),
        "A million ligatures of 18 letters": record(text="\ufdfa" * 1_040_000),
        "2 million HTML tags": record(text="<b>a</b> " * 900_000, format="html"),
        "2 million marks or tags in Markdown": record(text="*a* <b>" * 1_100_000, format="markdown"),
        "Metadata of 2 million lists": record(text="A line.", metadata=[[]] * 2_600_000),
        "Punctuation, past `limits.max_tokens`": record(text="(" * 8 * 10**6),
        "Ligatures, likewise": record(text="\ufdfa" * 2_700_000),
    }
    return {
        "900 documents of 1 MB, lz4": ([record(text=prose(10**6))] * 900, "lz4", 10**6),
        "The same in one zstd batch": ([record(text=prose(10**6))] * 900, "zstd", 10**9),
        **{f"4 of 8 MB: {name}": ([value] * 4, "zstd", 10**6) for name, value in extremes.items()},
        "All those of 8 MB, mixed": ([*extremes.values()] * 4, "zstd", 10**6),
    }


def measure(cluster, values, codec, batch_bytes):
    with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline:
        options = {"compression.type": codec, "batch.size": batch_bytes, "message.max.bytes": 10**9, "linger.ms": 5000}
        pipeline.producer, count = pipeline.new_producer(**options), len(values)
        for number, value in enumerate(values):
            pipeline.send(value, partition=0 if batch_bytes > 10**6 else number % pipeline.partitions)
        pipeline.flush()
        assert pipeline.lag() == count
        started, worker = time.perf_counter(), pipeline.start()
        wait_for(lambda: worker.metric("documents_total") + worker.metric("dead_letters_total") >= count, "them", 400)
        peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1])
        return round(peak_kb * 1.024e-3), round(time.perf_counter() - started), round(worker.metric("documents_total"))


if __name__ == "__main__":
    with Cluster(quick_start=False) as kafka:
        chosen = {name: backlog for name, backlog in backlogs().items() if re.search("|".join(sys.argv[1:]), name)}
        rows = [[name, *measure(kafka, *backlog)] for name, backlog in chosen.items()]
    table("One worker", ["Backlog", "Peak memory, MB", "Seconds", "Routed"], rows)
    sys.exit(any(peak >= LIMIT_MB for _, peak, *_ in rows))
