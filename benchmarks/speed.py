"""The tables in docs/performance.md that need no broker."""

import cProfile
import gc
import pstats
import subprocess
import sys
import time
import tracemalloc
from collections import Counter
from functools import cache
from statistics import median

from harness import router_for, run_sections, scratch, table

import numpy as np
import orjson

from gain import taught_router
from helpers import reference
from helpers.commands import COMMAND
from helpers.shared_data import OPUS, SETS, corpus, runs_of, training_files, write_project
from helpers.traffic import traffic
from mt_router import Router
from peers import train_fasttext
from workload import TOKEN, cpu_seconds, cut_domains, documents, project, records, route_job, training

ROUNDS = 7
DOMAINS = (6, 24, 120)  # the same corpora, dealt into more and more
STAGES = {
    "Read JSON, mask markup": ("split_lines", "decode", "mask_documents"),
    "Split sentences": ("split_documents",),
    "Tokenise": ("tokenise_points",),
    "Look up n-grams": ("look_up", "token_probabilities"),
    "Linear model, keyness": ("sum_features",),
    "Sentences' weights and likelihoods": ("weigh_sentences",),
    "Documents' and groups' weights, JS": ("measure", "groups"),
    "Calibrate, smooth, judge": ("predict", "fit_of", "judge", "sentence_domains", "diluted", "_rule_out"),
    "Choose": ("choose_whole",),
    "Write JSON": ("encode",),
}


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
    found = rates(
        {
            "KenLM, SciPy and NumPy": (baseline_job(router, documents(120)), 120),
            "fastText, labelling each sentence": (lambda: [label(lines) for lines in documents(2000)], 2000),
            "`route`": (route_job(router, records(12000)), 12000),
            "`route`, with gains learnt from outcomes": (route_job(taught, records(12000)), 12000),
        }
    )
    rows = [[name, f"{rate:,.0f}", f"{rate / next(iter(found.values())):.1f}"] for name, rate in found.items()]
    table("Documents of 2 kB", ["", "Per CPU-second", "Times the baseline"], rows)


def microseconds_by_stage(router):
    job, profile = route_job(router, records(6000)), cProfile.Profile(builtins=False)
    gc.freeze()
    profile.runcall(job)
    found = {(name, file): 1e6 * entry[3] / 6000 for (file, _, name), entry in pstats.Stats(profile).stats.items()}
    spent = [
        sum(t for (name, file), t in found.items() if name in names and "mt_router" in file)
        for names in STAGES.values()
    ]
    return [f"{t:.0f}" for t in (*spent, max(found.values()) - sum(spent))]


@cache
def with_domains(count):
    return Router.from_config(project()) if count == len(OPUS) else router_for(cut_domains(count // len(OPUS)))


def stages():
    columns = [microseconds_by_stage(with_domains(count)) for count in DOMAINS]
    header = ["Stage", *(f"{count} domains" for count in DOMAINS)]
    table(
        "Microseconds under cProfile, which inflates the Python stages",
        header,
        zip([*STAGES, "The rest"], *columns, strict=True),
    )


def languages():
    jobs = {}
    for language, (folder, domains) in SETS.items():
        lines = [corpus(folder, domain, "test", language) for domain in domains]
        texts = [" ".join(run) for own in lines for run in runs_of(own, 20)]
        values = [orjson.dumps({"id": 0, "source_lang": language, "text": text}) for text in texts] * 20
        jobs[language] = route_job(router_for(training_files(language)), values), sum(map(len, values)) / 1e6
    table(
        "`route`, on documents of 20 lines",
        ["", *jobs],
        [["MB per CPU-second", *(f"{rate:.0f}" for rate in rates(jobs).values())]],
    )


def start_up():
    (path := scratch() / "one.jsonl").write_bytes(records(1)[0])
    commands = {
        "`route` on one document": [*COMMAND, "route", "-c", project(), path],
        "`--help`": [*COMMAND, "--help"],
        "Only importing Numba, pydantic and Typer": [sys.executable, "-c", "import numba, pydantic.main, typer"],
    }
    times = [[wall_seconds(command) for command in commands.values()] for _ in range(2 * ROUNDS)]
    table(
        "A whole process",
        ["", "Seconds"],
        [[name, f"{median(own):.2f}"] for name, *own in zip(commands, *times, strict=True)],
    )


def wall_seconds(command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling():
    six, found = (
        with_domains(6),
        rates({count: (route_job(with_domains(count), records(6000)), 6000) for count in DOMAINS}),
    )
    rows = [[f"{count} domains against 6", f"{found[6] / found[count]:.1f}", ""] for count in DOMAINS[1:]]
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


if __name__ == "__main__":
    run_sections([baseline, languages, start_up, stages, scaling])
