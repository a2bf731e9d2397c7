"""The speed workload: six opus-de-en domains in English, and documents of 20 test lines sent as text."""

import os
import random
import time
from functools import cache

from harness import built

import orjson

from helpers.shared_data import OPUS, corpus, training_files
from mt_router.cli.routing import write_decisions
from mt_router.routing.json_lines import BLOCK, split_lines


@cache
def project():
    return built(training_files("en"))


@cache
def documents(count, lines=20):
    """Lists of lines, no two alike. The router caches nothing by text."""
    chance, test = random.Random(0), [corpus("opus-de-en", domain, "test", "en") for domain in OPUS]
    return [chance.sample(test[number % len(test)], lines) for number in range(count)]


def records(count, lines=20):
    fields = {"source_lang": "en", "target_lang": "de"}
    return [orjson.dumps({"id": n, **fields, "text": " ".join(one)}) for n, one in enumerate(documents(count, lines))]


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def route_job(router, values):
    """What `mt-router route` does once it has started: JSON Lines in, decisions out."""
    data = b"\n".join(values)
    blocks = [data[first : first + BLOCK] for first in range(0, len(data), BLOCK)]

    def job():
        with open(os.devnull, "wb") as out:
            assert write_decisions(router, split_lines(blocks, router.settings.limits.max_bytes), out, {}) == 0

    job()  # Compiles, and warms the caches.
    return job
