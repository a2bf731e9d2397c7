"""The tables in docs/papers.md on the mixture inside a decoder. Each system runs through the real connector."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import pairwise, product
from multiprocessing import get_context

from harness import built, run_sections, table

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER

from helpers.shared_data import SHARED, lines_of, runs_of
from mt_router import load_settings
from mt_router.analysis.paired import scored
from mt_router.analysis.tuning import results_of, translator_with
from mt_router.config.connector import DISCOUNT, STRENGTH
from papers import FOUR, WEIGHTINGS, clusterings, opus_mix

os.environ["OMP_NUM_THREADS"] = "1"  # There is a process for each core.
ENGINE = """[engines.general.connector]
kind = "transformers"
model = "google-t5/t5-small"
prefix = "translate English to German: "
mixture = "hybrid"
precision = "bfloat16"
"""
METRICS = {"BLEU": BLEU(force=True), "chrF": CHRF(), "TER": TER()}
PLAIN = {"mixture": "off"}


@cache
def project():
    return built({domain: opus_mix("train", 0, 4700, [domain]) for domain in FOUR}, specialists=(), extra=ENGINE)


def documents_of(runs):
    return [{"id": 0, "source_lang": "en", "target_lang": "de", "segments": run} for run in runs]


def decoded(config, runs, changes):
    """The translation of each line of the runs, which are documents."""
    results = results_of(translator_with(load_settings(config), "general", **changes), documents_of(runs))
    assert not [result for result in results if "error" in result]
    return [line for result in results for line in result["translation"]]


def judged(config, runs, changes, references):
    lines = decoded(config, runs, changes)
    return lines, {name: scored(metric, lines, references) for name, metric in METRICS.items()}


def side_by_side(systems, references):
    """Each system's lines and scores. A system is a router.toml, its documents, and changes to its connector."""
    with ProcessPoolExecutor(min(os.cpu_count(), 8), get_context("spawn")) as pool:  # Each loads the model.
        futures = {name: pool.submit(judged, *system, references) for name, system in systems.items()}
        return {name: future.result() for name, future in futures.items()}


def gain(score, base):
    return "{value:+.2f} ({low:+.2f} to {high:+.2f})".format_map(score.over(base))


def print_scores(title, found, bases):
    for base in bases:
        rows = [
            [name, *(f"{own.value:.2f}; {gain(own, found[base][1][metric])}" for metric, own in scores.items())]
            for name, (_, scores) in found.items()
        ]
        table(f"{title}, and the difference from {base}", ["", *METRICS], rows)


def print_parts(found, references, sizes):
    """BLEU and chrF in each of the files that the lines came from."""
    bounds = np.cumsum([0, *sizes.values()])
    for name in ("BLEU", "chrF"):
        rows = [
            [
                system,
                *(
                    f"{METRICS[name].corpus_score(lines[a:b], [references[a:b]]).score:.1f}"
                    for a, b in pairwise(bounds)
                ),
            ]
            for system, (lines, _) in found.items()
        ]
        table(f"{name} by file", ["", *sizes], rows)


def strength():
    """The dev lines, which chose the defaults, as one document."""
    config, dev = project(), opus_mix("train", 4700, None)
    systems = {"plain": (config, [dev["en"]], PLAIN)}
    for discount, own in (*product([DISCOUNT], (0.1, 0.2, 0.3, 0.4)), *product([0], (0.1, 0.15, 0.2))):
        systems[f"strength {own}, discount {discount}"] = config, [dev["en"]], {"strength": own, "discount": discount}
    print_scores("The dev lines", side_by_side(systems, dev["de"]), ["plain"])


def paper():
    """As in the paper, all the test lines are one document, unless a row says otherwise."""
    config, test = project(), opus_mix("test", 0, None)
    whole = [test["en"]]
    systems = {"plain": (config, whole, PLAIN)} | {way: (config, whole, {"mixture": way}) for way in WEIGHTINGS}
    systems["hybrid, no discount"] = config, whole, {"discount": 0, "strength": 0.15}
    systems["hybrid, each line alone"] = config, runs_of(test["en"], 1), {}
    train, dev = opus_mix("train", 0, 4700), opus_mix("train", 4700, None)
    for method, _, own in clusterings(train, dev, test["en"], extra=ENGINE):
        systems[f"hybrid, {method} clusters"] = own, whole, {}
    found = side_by_side(systems, test["de"])
    print_scores("The test files", found, ["plain", "background"])
    print_parts(found, test["de"], dict.fromkeys(FOUR, 500))


def traffic():
    """The second half of each file. The first halves chose how the strength falls."""
    files = {}
    for path in sorted((SHARED / "traffic").glob("*.en")):
        files[path.stem] = [lines[len(lines) // 2 :] for lines in map(lines_of, (path, path.with_suffix(".de")))]
    tens = [lines[first : first + 10] for lines, _ in files.values() for first in range(0, len(lines), 10)]
    config, references = project(), [line for _, lines in files.values() for line in lines]
    systems = {
        "plain": (config, tens, PLAIN),
        "default, 10 lines": (config, tens, {}),
        "default, 1 line": (config, [[line] for run in tens for line in run], {}),
        "full strength, 10 lines": (config, tens, {"foreign_strength": STRENGTH}),
    }
    print_scores("Traffic", found := side_by_side(systems, references), ["plain"])
    print_parts(found, references, {name: len(lines) for name, (lines, _) in files.items()})


def speed():
    """Time on one core, and a GPU if there is one. The two take turns, so that noise hits both."""
    settings, lines, rows = load_settings(project()), opus_mix("test", 0, None)["en"], []
    cases = {
        200: [lines[::10]],
        50: [lines[first : first + 50] for first in range(0, 2000, 500)],
        1: runs_of(lines[::50], 1),
    }
    for precision, beams, case in (
        ("float32", 4, 1),
        ("float32", 4, 50),
        ("float32", 4, 200),
        ("bfloat16", 4, 50),
        ("bfloat16", 1, 50),
    ):
        seconds, options = np.zeros(2), {"precision": precision, "beams": beams, "batch_size": max(case, 50)}
        holder = translator_with(settings, "general", **options)  # It keeps the model loaded.
        results_of(holder, documents_of([lines[:50]]))
        for run, (column, changes) in product(cases[case], enumerate([PLAIN, {"foreign_strength": STRENGTH}])):
            translator = translator_with(settings, "general", **options, **changes)
            started = time.perf_counter()
            results_of(translator, documents_of([run]))
            seconds[column] += time.perf_counter() - started
        each = seconds / sum(map(len, cases[case]))
        rows.append([precision, beams, case, *(f"{1000 * own:.1f}" for own in each), f"{each[1] / each[0]:.2f}"])
    table("ms for a line", ["Precision", "Beams", "Lines in a document", "Plain", "Hybrid", "Ratio"], rows)


if __name__ == "__main__":
    run_sections([strength, paper, traffic, speed])
