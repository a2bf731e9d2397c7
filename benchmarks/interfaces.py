"""The first table of docs/performance.md: every interface, by kind and length of document. Needs real Kafka."""

import gc
import os
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from statistics import median

from harness import chosen_names, scratch, table

import orjson
import psutil

from helpers.cluster import Cluster
from helpers.commands import COMMAND
from helpers.pipeline import Pipeline
from mt_router import Router
from serving import backlog
from translating import STAND_IN, api_process, connected, cpu_s, queue, timed
from workload import KINDS, cpu_seconds, project, records, route_job

LINES = (1, 20, 400)
ROUNDS = 5


@cache
def router():
    return Router.from_config(project())


@cache
def cluster():
    return running.enter_context(Cluster(quick_start=False))


# Each interface yields a function that gives the CPU-seconds for some records, the lines that it is given at a time,
# and the rounds. The engine behind the last three is the stand-in, which costs next to nothing.


@contextmanager
def route():
    yield lambda values: cpu_seconds(route_job(router(), values)), 60_000, ROUNDS


def python_call(call):
    def seconds(values):
        documents = list(map(orjson.loads, values))
        return cpu_seconds(lambda: sum(1 for _ in call(documents)))

    return seconds


@contextmanager
def route_many():
    yield python_call(router().route_many), 40_000, ROUNDS


@contextmanager
def route_one():
    yield python_call(partial(map, router().route)), 15_000, ROUNDS


def until_done(process, count, counted, before):
    while counted() < count:
        time.sleep(0.5)
    return cpu_s(process) - before


@contextmanager
def serve():
    with closing(Pipeline(cluster().address(), project(), scratch())) as pipeline:
        worker = pipeline.start().ready()
        process, counted = psutil.Process(worker.process.pid), partial(worker.metric, "documents_total")
        yield (
            lambda values: until_done(process, counted() + len(values), counted, backlog(pipeline, process, values)),
            200_000,
            1,
        )


@contextmanager
def translate():
    config = connected(STAND_IN)

    def seconds(values):
        (path := scratch() / "in.jsonl").write_bytes(b"\n".join(values))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, used = os.wait4(subprocess.Popen([*COMMAND, "translate", "-c", config, path], **quiet).pid, 0)
        assert status == 0
        return used.ru_utime + used.ru_stime

    start_up = min(seconds(records(1)) for _ in range(3))
    yield lambda values: seconds(values) - start_up, 60_000, 1


@contextmanager
def run_engines():
    with closing(Pipeline(cluster().address(), connected(STAND_IN), scratch())) as pipeline:
        runner = pipeline.run_engines().ready()
        process, counted = psutil.Process(runner.process.pid), partial(runner.metric, "results_total")

        def seconds(values):
            count, before = counted() + len(values), cpu_s(process)
            process.suspend()
            queue(pipeline, values, len(values))
            process.resume()
            return until_done(process, count, counted, before)

        yield seconds, 40_000, 1


@contextmanager
def api():
    with api_process(STAND_IN) as (url, served):
        process, post = psutil.Process(served.process.pid), timed(url, "/v1/translate")

        def seconds(values):
            before = cpu_s(process)
            for value in values:
                post(orjson.loads(value))
            return cpu_s(process) - before

        yield seconds, 10_000, 1


def rows_of(name, interface):
    with interface() as (seconds, budget, rounds):
        for kind in KINDS:
            seconds(records(50, 20, kind))  # Loads or compiles what this kind needs.
        for lines in LINES:
            count = budget // max(lines, 10)
            inputs = {kind: records(count, lines, kind) for kind in KINDS}
            gc.freeze()
            times = [[seconds(values) / count for values in inputs.values()] for _ in range(rounds)]
            # The other sources' lines are shorter, so a ratio compares equal amounts of text.
            sizes = [sum(len(line) for one in source(count, lines) for line in one) for source, _ in KINDS.values()]
            ratios = [[one / size / (own[0] / sizes[0]) for one, size in zip(own, sizes, strict=True)] for own in times]
            cells = [f"{1e6 * median(own):,.0f}" for own in zip(*times, strict=True)]
            others = (f"{cell} ({median(own):.1f})" for cell, own in zip(cells, zip(*ratios, strict=True), strict=True))
            yield [name, lines, cells[0], *list(others)[1:]]


INTERFACES = {
    "`route`": route,
    "`Router.route_many`": route_many,
    "`Router.route`": route_one,
    "`serve`": serve,
    "`translate`": translate,
    "`run-engines`": run_engines,
    "`api`": api,
}

if __name__ == "__main__":
    with ExitStack() as running:
        by_name = {interface.__name__: (name, interface) for name, interface in INTERFACES.items()}
        rows = [row for name in chosen_names(by_name) for row in rows_of(*by_name[name])]
    table("CPU-microseconds a document, and times the cost of familiar text", ["Interface", "Lines", *KINDS], rows)
