"""The tables in docs/results.md that need no broker."""

import cProfile
import gc
import pstats
import re
import subprocess
import sys
import time
import tracemalloc
from collections import Counter
from statistics import median

from harness import router_for, run_sections, scratch, table

import numpy as np
import orjson

from gain import taught_router
from helpers import reference
from helpers.shared_data import OPUS, corpus, training_files, write_project
from helpers.traffic import traffic
from mt_router import Router
from peers import train_fasttext
from workload import cpu_seconds, documents, project, records, route_job

ROUNDS = 5
TOKEN = re.compile(r"\w+|[^\w\s]")
STAGES = {
    "Read JSON, mask markup": ("split_lines", "decode", "mask_documents"),
    "Split sentences": ("split_spans",),
    "Tokenise": ("tokenise_points",),
    "Look up n-grams": ("word_ids", "with_markers", "find_rows", "token_probabilities", "log_likelihoods"),
    "Mixture weights": ("mixture_weights",),
    "JS": ("divergences",),
    "Linear model, keyness": ("_evidence_and_keyness", "repeated_evidence", "count_words"),
    "Calibrate, smooth, familiarity": ("domain_probabilities", "smooth", "fit_of", "_in_wrong_language"),
    "Choose": ("choose_whole",),
    "Write JSON": ("encode",),
}


def training():
    return {domain: corpus("opus-de-en", domain, "train", "en") for domain in OPUS}


def baseline_job(router, sample):
    """KenLM `full_scores` per model, SciPy JS, NumPy EM. It is spared JSON and sentence splitting."""
    models = reference.load_models(router.settings.bundle / "en", [*OPUS, "background"])
    profiles = [(profile, profile.total()) for profile in map(reference.profile_of, training().values())]

    def job():
        for lines in sample:
            sentences = [TOKEN.findall(line.lower()) for line in lines]
            counts = Counter(token for tokens in sentences for token in tokens)
            for profile, size in profiles:
                reference.js(counts, profile, size)
            probabilities = [reference.token_probabilities(models, tokens) for tokens in sentences]
            heaviest = [reference.em(one).argmax() for one in probabilities]
            reference.em(np.concatenate(probabilities))
            for group in set(heaviest):
                reference.em(
                    np.concatenate([p for p, own in zip(probabilities, heaviest, strict=True) if own == group])
                )

    return job


def rates(jobs):
    """Documents per CPU-second: the median of interleaved rounds."""
    gc.freeze()
    times = [{name: cpu_seconds(job) for name, (job, _) in jobs.items()} for _ in range(ROUNDS)]
    return {name: count / median(one[name] for one in times) for name, (_, count) in jobs.items()}


def baseline():
    router, label = Router.from_config(project()), train_fasttext(training())
    outcomes = (outcome for one in traffic() for outcome in one.halves()[0].outcomes())
    taught, _ = taught_router(write_project(scratch(), training_files("en")), outcomes)
    undeclared = [value.replace(b'"source_lang":"en",', b"") for value in records(2000)]
    found = rates(
        {
            "KenLM, SciPy and NumPy": (baseline_job(router, documents(120)), 120),
            "fastText, labelling each sentence": (lambda: [label(lines) for lines in documents(2000)], 2000),
            "`route`": (route_job(router, records(12000)), 12000),
            "`route`, with gains learnt from outcomes": (route_job(taught, records(12000)), 12000),
            "`route`, detecting the language": (route_job(router, undeclared), 2000),
        }
    )
    rows = [[name, f"{rate:,.0f}", f"{rate / next(iter(found.values())):.1f}"] for name, rate in found.items()]
    table("Documents of 2 kB", ["", "Per CPU-second", "Times the baseline"], rows)


def stages():
    job, profile = route_job(Router.from_config(project()), records(12000)), cProfile.Profile(builtins=False)
    gc.freeze()
    profile.runcall(job)
    found = {(name, file): entry[3] for (file, _, name), entry in pstats.Stats(profile).stats.items()}
    total = max(found.values())
    spent = {
        stage: sum(
            t for (name, file), t in found.items() if name in names and "mt_router" in file and "tokeniser" not in file
        )
        for stage, names in STAGES.items()
    }
    spent["The rest"] = total - sum(spent.values())
    table(
        "Under cProfile, which inflates the Python stages",
        ["Stage", "Share"],
        [[s, f"{t / total:.0%}"] for s, t in spent.items()],
    )


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling():
    six = Router.from_config(project())
    quarters = {f"{domain}{part}": {"en": lines[part::4]} for domain, lines in training().items() for part in range(4)}
    found = rates(
        {"6": (route_job(six, records(6000)), 6000), "24": (route_job(router_for(quarters), records(6000)), 6000)}
    )
    rows = [["24 domains (each cut in four) against 6", f"{found['6'] / found['24']:.1f}", ""]]
    found = rates({"1": (route_job(six, records(6000)), 6000), "10": (route_job(six, records(600, 200)), 600)})
    rows.append(["Documents of 20 kB against 2 kB", f"{found['1'] / found['10']:.1f}", ""])
    prose = " ".join(line for lines in documents(600) for line in lines)
    for name, text in (
        ("prose", prose),
        ("dots", "." * 10**6),
        ("open quotes", '"a “b ' * 10**6),
        ("no punctuation", "valve " * 10**6),
    ):
        jobs = [
            route_job(six, [orjson.dumps({"id": 0, "source_lang": "en", "text": text[:size]})])
            for size in (10**5, 10**6)
        ]
        found = rates({"1": (jobs[0], 1), "10": (jobs[1], 1)})
        memory = peak_bytes(jobs[1]) / peak_bytes(jobs[0])
        rows.append([f"1 MB of {name} against 100 kB", f"{found['1'] / found['10']:.1f}", f"{memory:.1f}"])
    table("Ratios", ["", "Time", "Memory"], rows)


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
        f"{time.perf_counter() - started:.0f}",
        f"{int(re.search(r'VmHWM:[^0-9]*([0-9]+)', output)[1]) / 1000:,.0f}",
    )


def build():
    project()  # Compiles the kernels.
    rows, random = [], np.random.default_rng(0)
    for tokens in (10**6, 10**7):
        corpora = {
            domain: {"en": list(synthetic(lines, tokens // len(OPUS), random))} for domain, lines in training().items()
        }
        rows.append(
            [f"`build`, {tokens:,} synthetic tokens", *measured("build", "-c", write_project(scratch(), corpora))]
        )
    table("Building", ["", "Seconds", "Peak MB"], rows)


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
    run_sections([baseline, stages, scaling, build, large_files])
