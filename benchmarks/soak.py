"""A seeded run of faults on real Kafka: python benchmarks/soak.py [--faults 100] [--records 1000000]"""

import argparse
import random
import sys
import time
from collections import defaultdict
from contextlib import closing

from harness import built, scratch, table

import numpy as np

from broker import Cluster
from faults import QUICK, Load
from pipeline import Pipeline
from shared_data import ROOT

FAULTS = (
    "kill",
    "kill_before_commit",
    "freeze",
    "freeze_before_commit",
    "slow_batch",
    "replace_worker",
    "reload",
    "recreate_topic",
    "restart_broker",
)


def run(title, faults, records, settings, nodes, seed):
    """Recovery runs from the end of the fault until every record sent by then has been read committed."""
    project = built({name: {"en": ROOT / f"profiles/{name}.train.en"} for name in ("government", "manuals", "news")})
    chance, recoveries, started = random.Random(seed), defaultdict(list), time.monotonic()
    with Cluster(nodes) as cluster, closing(Pipeline(cluster.address(), project, scratch(), settings)) as pipeline:
        load = Load(pipeline, rate=1000, cluster=cluster)
        for number, fault in enumerate(faults, 1):
            time.sleep(chance.random())
            getattr(load, fault)(chance.randrange(2))
            recoveries[fault].append(load.catch_up())
            print(number, fault, f"{recoveries[fault][-1]:.1f} s, {load.sent} sent", file=sys.stderr, flush=True)
        lost, repeated = load.finish(at_least=records)
    rows = [
        [f"`{fault}`", len(times), f"{np.median(times):.1f}", f"{max(times):.1f}"]
        for fault, times in sorted(recoveries.items())
    ]
    counts = f"{load.sent:,} records, {lost} lost, {repeated} repeated, {(time.monotonic() - started) / 60:.0f} minutes"
    table(f"{title}: {counts}", ["Fault", "Times", "Median recovery, s", "Longest, s"], rows)
    return lost + repeated


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("faults", 100), ("records", 1_000_000), ("kills", 6), ("brokers", 1), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    drawn = random.Random(options.seed).choices(FAULTS, k=options.faults)
    errors = run("Short time-outs", drawn, options.records, QUICK, options.brokers, options.seed)
    errors += run("Default settings", ["kill_before_commit"] * options.kills, 0, "", options.brokers, options.seed)
    sys.exit(errors > 0)
