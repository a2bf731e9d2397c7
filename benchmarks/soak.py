"""A seeded run of faults on real Kafka, with the workers behind a slow, lossy network."""

import argparse
import random
import shutil
import sys
import time
from collections import defaultdict
from contextlib import closing

from harness import built, scratch, table

import numpy as np

from helpers.cluster import AUTHORIZER, Cluster
from helpers.faults import FaultyLoad
from helpers.pipeline import Pipeline
from helpers.proxy import Proxy
from helpers.shared_data import ROOT

FAULTS = (
    *("kill", "kill_before_commit", "freeze", "freeze_before_commit", "slow_batch", "replace_worker"),
    *("reload", "half_written_config", "large_documents", "internal_errors", "aborted_input", "expire_input"),
    *("add_partition", "recreate_topic", "deny_topic", "lower_limits", "restart_broker"),
    *("lose_commit_answer", "slow_network", "lossy_network", "silent_network"),
)
LONGEST_PAUSE_S = 30
SETTINGS = "max_poll_interval_s = 12"  # The default would make each slow batch last two minutes.
BROKERS = {**AUTHORIZER, "log.retention.ms": 600_000, "log.segment.bytes": 64 << 20}  # Keeps the disk from filling.


def inflict(load, faults, chance):
    """Each fault's pauses: from its end until every record sent by then has been read committed."""
    pauses, started = defaultdict(list), time.monotonic()
    for number, fault in enumerate(faults, 1):
        time.sleep(chance.random())
        getattr(load, fault)(index := chance.randrange(6) if fault == "restart_broker" else chance.randrange(2))
        pauses[fault].append(pause := load.catch_up())
        progress = f"{pause:.1f} s; {load.sent} sent in {time.monotonic() - started:.0f} s"
        print(time.strftime("%T"), number, fault, index, progress, file=sys.stderr, flush=True)
    return pauses


def run(options):
    project = built({name: {"en": ROOT / f"profiles/{name}.train.en"} for name in ("government", "manuals", "news")})
    chance, folder, started = random.Random(options.seed), scratch(), time.monotonic()
    faults = [options.only[number % len(options.only)] for number in range(options.faults)]
    chance.shuffle(faults)
    with (
        Cluster(options.brokers, settings=BROKERS, quick_start=False) as cluster,
        Proxy(cluster, options.seed) as proxy,
        closing(Pipeline(cluster.address(), project, folder, SETTINGS)) as pipeline,
    ):
        pipeline.edit("interval_s = 0.3\nsettle_s = 0.3\n", "")
        pipeline.producer = pipeline.new_producer(**{"compression.type": "lz4"})
        proxy.jitter_s, proxy.cut_rate = 0.01, 0.001
        try:
            load = FaultyLoad(pipeline, options.rate, cluster=cluster, proxy=proxy)
            pauses = inflict(load, faults, chance)
            during, (lost, repeated) = load.sent, load.finish(at_least=options.records)
        finally:
            if options.logs:
                shutil.copytree(folder, options.logs, dirs_exist_ok=True)
        expired = sum(event["count"] for worker in pipeline.workers for event in worker.events("input_expired"))
    counts = (
        f"{len(faults)} faults and {proxy.cuts:,} cut connections in {(time.monotonic() - started) / 60:.0f} minutes. "
        f"{load.sent:,} records ({during:,} during the faults), {lost} lost, {repeated} repeated. "
        f"{expired} of {100 * faults.count('expire_input')} expired records reported."
    )
    rows = [[f"`{name}`", len(all_), f"{np.median(all_):.1f}", f"{max(all_):.1f}"] for name, all_ in pauses.items()]
    table(counts, ["Fault", "Times", "Median pause, s", "Longest, s"], sorted(rows))
    is_exact = (lost, repeated, expired) == (0, 0, 100 * faults.count("expire_input"))
    return is_exact and max(map(max, pauses.values())) <= LONGEST_PAUSE_S


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("faults", 300), ("records", 3_000_000), ("rate", 1200), ("brokers", 3), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=FAULTS, metavar="FAULT")
    parser.add_argument("--logs", metavar="FOLDER", help="Keep the workers' logs here.")
    sys.exit(not run(parser.parse_args()))
