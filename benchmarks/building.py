"""The tables in docs/performance.md for `build`, and for the size of bundles. `rebuilds` needs real Kafka."""

import re
import subprocess
import sys
import time
from contextlib import closing

from harness import run_sections, scratch, table

import numpy as np
import orjson
import psutil

from helpers.cluster import Cluster
from helpers.pipeline import Pipeline, wait_for
from helpers.shared_data import OPUS, SETS, corpus, lines_of, training_files, write_project
from helpers.traffic import traffic, write_outcomes
from mt_router.model.manifest import RECORD, read_manifest
from serving import backlog
from workload import TOKEN, cut_domains, documents, project, records, training

BUILD_COLUMNS = ["Seconds", "Peak MB", "Tables, MB", "ARPA files, MB"]


def synthetic(lines, tokens, random):
    """Real lines with a third of their words swapped, some for new ones, so that few n-grams repeat."""
    sentences = [TOKEN.findall(line) for line in lines]
    words = np.array([word for sentence in sentences for word in sentence], object)
    while tokens > 0:
        for sentence in sentences:
            draws, others = (random.random(len(sentence)), words[random.integers(len(words), size=len(sentence))])
            yield " ".join(
                w if d > 0.33 else o if d > 0.01 else f"{o}x{int(d * 5000)}"
                for w, d, o in zip(sentence, draws, others, strict=True)
            )
            if (tokens := tokens - len(sentence)) <= 0:
                return


def measured(*arguments):
    """A command's seconds and peak megabytes."""
    script = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"
    script += "import mt_router.__main__"
    started = time.perf_counter()
    output = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True, check=True
    ).stdout
    return (
        f"{time.perf_counter() - started:.1f}",
        f"{int(re.search(r'VmHWM:[^0-9]*([0-9]+)', output)[1]) / 1000:,.0f}",
    )


def megabytes(config, pattern="*"):
    return f"{sum(path.stat().st_size for path in config.with_name('bundle').glob(f'*/{pattern}')) / 1e6:,.0f}"


def build_row(name, corpora):
    config = write_project(scratch(), corpora)
    return [name, *measured("build", "-c", config), megabytes(config, "*.npy"), megabytes(config, "*.arpa")], config


def builds():
    project()  # Compiles the kernels.
    random, long = np.random.default_rng(0), " ".join(line for lines in documents(750) for line in lines)[:1_500_000]
    (path := scratch() / "long.jsonl").write_bytes(orjson.dumps({"id": 0, "source_lang": "en", "text": long}))
    cases = {
        "6 domains of 5,000 lines": training_files("en"),
        "120 domains of 150 lines": cut_domains(20, 150),
        "198 domains of 150 lines": cut_domains(33, 150),
        **{
            f"{tokens:,} synthetic tokens": {
                d: {"en": list(synthetic(own, tokens // len(OPUS), random))} for d, own in training().items()
            }
            for tokens in (10**6, 10**7)
        },
    }
    rows = []
    for name, corpora in cases.items():
        row, config = build_row(name, corpora)
        measured("route", "-c", config, path)  # Compiles what is left.
        rows.append([*row, measured("route", "-c", config, path)[1]])
    table("`build`, and then `route` on one document of 1.5 MB", ["Corpora", *BUILD_COLUMNS, "`route`'s peak MB"], rows)


def rebuilds():
    corpora = {}
    for language in SETS:
        for domain, own in training_files(language).items():
            corpora.setdefault(domain, {}).update({language: lines_of(own[language])})
    size = sum(own[language].stat().st_size for language in SETS for own in training_files(language).values())
    row, config = build_row(f"{size / 1e6:.0f} MB in four languages", corpora)
    with Cluster(quick_start=False) as kafka, closing(Pipeline(kafka.address(), config, scratch())) as pipeline:
        worker, values = pipeline.start().ready(), records(20_000)
        backlog(pipeline, process := psutil.Process(worker.process.pid), values)
        wait_for(lambda: worker.metric("documents_total") == len(values), "the decisions")
        row.append(f"{process.memory_info().rss / 1e6:.0f}")
    table("One bundle", ["Corpora", *BUILD_COLUMNS, "A busy worker's MB"], [row])
    outcomes = [outcome for one in traffic() for outcome in one.halves()[0].outcomes()]
    changes = {
        "Nothing": lambda: None,
        f"{len(outcomes):,} outcomes are added": lambda: write_outcomes(config, outcomes),
        "One Arabic corpus": lambda: config.with_name("news.ar").write_text(
            "\n".join(corpora["news"]["ar"][1:]), encoding="utf-8"
        ),
        "The same inputs, in a full build": lambda: config.with_name("bundle").joinpath(RECORD).unlink(),
    }
    rows = []
    for name, change in changes.items():
        change()
        rows.append([name, measured("build", "-c", config)[0], read_manifest(config.with_name("bundle"))["hash"]])
    assert rows[-1][-1] == rows[-2][-1]
    table("Building it again", ["What changed", "Seconds", "Hash"], rows)


def large_files():
    folder, random, rows = scratch(), np.random.default_rng(0), []
    pairs = [
        [corpus("opus-de-en", d, "train", language) for language in ("en", "de")]
        for d in ("medical", "law", "it", "koran")
    ]
    for side, language in enumerate(("en", "de")):
        with open(folder / language, "w", encoding="utf-8") as file:
            for sides in pairs:
                lines = synthetic(sides[side], 10**9, random)
                file.writelines(f"{next(lines)}\n" for _ in range(250_000))
    options = ("--source-lang", "en", "--target-lang", "de", "-k", 4, "--out", folder / "clusters")
    rows.append(["`cluster`, 1,000,000 synthetic pairs", *measured("cluster", folder / "en", folder / "de", *options)])
    unit = "".join(f'<tuv xml:lang="{tag}"><seg>{"Open the valve and wait. " * 6}</seg></tuv>' for tag in ("en", "de"))
    for size in (10**8, 10**9):
        with open(folder / "memory.tmx", "w") as file:
            file.writelines(
                ["<tmx><body>", *[f"<tu>{unit}</tu>\n" * 1000] * (size // len(unit) // 1000), "</body></tmx>"]
            )
        config = write_project(scratch(), {"manuals": {"en": folder / "memory.tmx"}})
        rows.append([f"`build`, a TMX of {size // 10**6:,} MB that repeats one unit", *measured("build", "-c", config)])
    table("Large files", ["", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    run_sections([builds, rebuilds, large_files])
