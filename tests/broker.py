"""`python tests/broker.py` starts Apache Kafka on loopback, prints host:port, and runs until SIGTERM."""

import signal
import sys

from helpers.cluster import Cluster, Unavailable

if __name__ == "__main__":
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    try:
        with Cluster(quick_start=False) as cluster:
            print(cluster.address(), flush=True)
            while True:
                signal.pause()
    except Unavailable as reason:
        sys.exit(f"error: {reason}")
