"""`report`: its time and memory on many decisions, and its gain against the true one. Needs Linux.

With --keep=FOLDER, the pages that it writes stay there.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from harness import built, run_sections, scratch, table

import orjson

import mt_router
from helpers.cluster import Cluster
from helpers.commands import COMMAND
from helpers.pipeline import Pipeline
from helpers.reporting import reported_and_true_gain
from helpers.shared_data import OPUS, corpus, genre_files, lines_of, training_files
from helpers.traffic import SPECIALISTS, traffic, write_outcomes

MOST_S, MOST_MB = 60, 1000
KEEP = next((Path(word.partition("=")[2]) for word in sys.argv if word.startswith("--keep=")), None)
MONTH_MS = 30 * 86_400_000


@cache
def project():
    config = built(training_files("en"), SPECIALISTS)
    priced = config.read_text().replace("fallback = true", "fallback = true\nprice = 20")
    config.write_text(priced.replace('domains = ["law"]', 'domains = ["law"]\nprice = 8'))
    return config


def decisions(count):
    """Of 20 lines each, half familiar and half from other sources. The first 50,000 are distinct but for their ids."""
    chance, router = random.Random(0), mt_router.Router.from_config(project())
    familiar = [corpus("opus-de-en", domain, "test", "en") for domain in OPUS]
    sources = cycle([familiar, list(map(lines_of, genre_files("en")))])
    documents = (
        {"id": 0, "source_lang": "en", "target_lang": chance.choice(["de", "de", "fr", "pt-BR"])}
        | {
            "tenant": f"tenant-{int(chance.paretovariate(0.7)) % 300}",
            "segments": chance.sample(chance.choice(own), 20),
        }
        for own in islice(sources, min(count, 50_000))
    )
    made = [one for (one,) in router.decide(map(orjson.dumps, documents))]
    for number, one in enumerate(islice(cycle(made), count)):
        yield one.engine, b'{"id":%d' % number + one.payload.removeprefix(b'{"id":0')


def timed(name, count, *arguments):
    page, started = (KEEP or scratch()) / f"{name}-{count}.html", time.perf_counter()
    command = [*COMMAND, "report", *map(str, arguments), "--words", "--json", "--html", page]
    # A child's peak starts from its parent's size, so a small process stands between.
    waiter = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    report, peak_kb = subprocess.check_output([sys.executable, "-c", waiter, *command]).splitlines()
    assert json.loads(report)["decisions"] == count
    return [name, f"{count:,}", round(time.perf_counter() - started, 1), round(int(peak_kb) * 1.024e-3)]


def show(rows):
    table("Report with words and a page", ["From", "Decisions", "Seconds", "Peak memory, MB"], rows)
    assert all(seconds < MOST_S and peak < MOST_MB for *_, seconds, peak in rows)


def files():
    rows, path = [], scratch() / "decisions.jsonl"
    for count in (1000, 1000, 100_000, 1_000_000):  # The first run compiles.
        with open(path, "wb") as file:
            file.writelines(payload + b"\n" for _, payload in decisions(count))
        rows.append(timed("file", count, path, "-c", project()))
    print(f"\nThe million take {path.stat().st_size / 1e9:.1f} GB.")
    os.remove(path)
    show(rows[1:])


def topics():
    rows = []
    with Cluster(quick_start=False) as cluster:
        for count in (1000, 1_000_000):
            with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline:
                for engine in pipeline.settings.engines:
                    pipeline.configure(pipeline.topic(engine), "retention.ms", -1)
                producer = pipeline.new_producer(**{"compression.type": "lz4", "linger.ms": 200})
                start_ms = int(1000 * time.time()) - MONTH_MS
                for number, (engine, payload) in enumerate(decisions(count)):
                    producer.produce(pipeline.topic(engine), payload, timestamp=start_ms + MONTH_MS * number // count)
                    if number % 20_000 == 0:
                        producer.flush()
                producer.flush()
                rows.append(timed("topics", count, "-c", pipeline.config, "--since", "31d"))
    show(rows)


def estimates():
    """The first half of each set of traffic is the trial, and the second is what is reported on."""
    taught, judged = zip(*(one.halves() for one in traffic()), strict=True)
    config = Path(shutil.copytree(project().parent, scratch() / "taught")) / "router.toml"
    mt_router.build(mt_router.load_settings(write_outcomes(config, (row for one in taught for row in one.outcomes()))))
    rows = []
    for name, own in (("No outcomes", project()), ("After a trial", config)):
        for length in (1, 10):
            gain, true = reported_and_true_gain(own, judged, length, scratch())
            rows.append([name, length, "{value:+.2f} ({low:+.2f} to {high:+.2f})".format_map(gain), gain["basis"]])
            rows[-1].append(f"{true:+.2f}")
    table("Gain over the general engine, in chrF", ["Bundle", "Lines", "Reported", "As", "True"], rows)


if __name__ == "__main__":
    run_sections([estimates, files, topics])
