"""Text from other sources than the corpora, with each engine's translation, and awkward documents made from them."""

import json
import random
from functools import cache
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import CHRF

from helpers.shared_data import SHARED, documents_of, genre_files, lines_of, runs_of, runs_within

ENGINES = ("general", "medical", "law", "it", "koran")
SPECIALISTS = ENGINES[1:]
FOOTERS = (
    ["Best regards,", "Anna Keller", "Sent from my phone, so please excuse any typos."],
    [
        "Kind regards,",
        "This e-mail and any attachments are confidential and meant only for the person addressed.",
        "If you have received it in error, please tell the sender and delete it.",
        "Please consider the environment before printing this e-mail.",
    ],
)


class Translated(NamedTuple):
    """Lines with their references, and every engine's translations."""

    name: str
    target: str
    sources: list[str]
    references: list[str]
    translations: dict[str, list[str]]
    statistics: np.ndarray  # chrF's, as [line, engine, statistic]

    def take(self, lines):
        def pick(values):
            return [values[line] for line in lines]

        texts = {engine: pick(own) for engine, own in self.translations.items()}
        return Translated(*self[:2], pick(self.sources), pick(self.references), texts, self.statistics[list(lines)])

    def halves(self):
        return self.take(range(len(self.sources) // 2)), self.take(range(len(self.sources) // 2, len(self.sources)))

    def outcomes(self):
        for line, (source, reference) in enumerate(zip(self.sources, self.references, strict=True)):
            texts = {engine: own[line] for engine, own in self.translations.items()}
            fields = {"source_lang": "en", "target_lang": self.target, "source": source}
            yield fields | {"reference": reference, "translations": texts}

    def routed(self, router, length):
        """The engine that each line gets, in runs of `length`."""
        runs = [self.sources[first : first + length] for first in range(0, len(self.sources), length)]
        documents = ({"id": 0, "source_lang": "en", "target_lang": self.target, "segments": run} for run in runs)
        return [decision["engine"] for decision in router.route_many(documents) for _ in decision["segments"]]


def _translated(name, target, source, reference, files):
    references, texts = lines_of(reference), {engine: lines_of(path) for engine, path in files.items()}
    statistics = np.stack([CHRF()._extract_corpus_statistics(own, [references]) for own in texts.values()], axis=1)
    return Translated(name, target, lines_of(source), references, texts, statistics)


@cache
def traffic():
    folder = SHARED / "traffic"
    return [
        _translated(
            path.stem,
            "de",
            path,
            path.with_suffix(".de"),
            {engine: folder / "engines" / engine / f"{path.stem}.de" for engine in ENGINES},
        )
        for path in sorted(folder.glob("*.en"))
    ]


@cache
def online_engines(target):
    """The WMT22 set of one pair, with its documents dealt in turn into two halves."""
    folder = SHARED / "wmt22-engines" / f"en-{target}"
    files = {path.stem: path for path in sorted((folder / "engines").iterdir())}
    whole = _translated(folder.name, target, folder / "source.txt", folder / "reference.txt", files)
    numbers = {}
    documents = np.array([numbers.setdefault(row, len(numbers)) for row in lines_of(folder / "meta.tsv")])
    return [whole.take(np.flatnonzero(documents % 2 == half).tolist()) for half in (0, 1)]


def chrf(sets, choose):
    """Corpus chrF over all the sets. `choose` gives a set's engine, or each of its lines'."""
    total = 0
    for one in sets:
        names = [chosen] * len(one.sources) if isinstance(chosen := choose(one), str) else chosen
        columns = [list(one.translations).index(name) for name in names]
        total += one.statistics[np.arange(len(columns)), columns].sum(axis=0)
    return CHRF()._compute_f_score(total.tolist())


def gain_over_general(sets, router, length):
    return chrf(sets, lambda one: one.routed(router, length)) - chrf(sets, lambda _: "general")


def write_outcomes(config, outcomes):
    """Put outcomes beside a router.toml, and have it read them."""
    config.with_name("outcomes.jsonl").write_text("".join(json.dumps(one) + "\n" for one in outcomes))
    if "[learning]" not in (text := config.read_text(encoding="utf-8")).replace("# [learning]", ""):
        config.write_text(f'{text}\n[learning]\noutcomes = ["outcomes.jsonl"]\n', encoding="utf-8")
    return config


@cache
def genre_runs(language, length=10):
    """Each file's first 60 runs that stay inside one document."""
    return {path.stem: runs_within(lines_of(path), documents_of(path), length)[:60] for path in genre_files(language)}


def reach_and_strays(engines):
    """From each file's engine for every run: the mean share that reaches its own, and the others' share, in %."""
    by_subject, strays = {}, []
    for name, own in engines.items():
        if (subject := name.partition(".")[0]) in SPECIALISTS:
            by_subject.setdefault(subject, []).append(np.mean(np.array(own) == subject))
        else:
            strays += [engine in SPECIALISTS for engine in own]
    return 100 * np.mean([np.mean(shares) for shares in by_subject.values()]), 100 * np.mean(strays)


def rows_of_figures(chance, count):
    forms = ("{} {:,} {:,} {:.1f}%", "{} | {} | {} | {:.2f}", "{}\t{:,}\t{}\t{:.1f}", "{} EUR {:,} {} {:.1f} %")
    form = chance.choice(forms)
    return [
        form.format(2000 + row, chance.randrange(10**5), chance.randrange(10**4), 100 * chance.random())
        for row in range(count)
    ]


def awkward_documents(law, medical):
    """Kinds of familiar document that are easily misjudged, each with its right engine and 99 examples."""
    chance, legal, clinical = random.Random(0), runs_of(law, 5)[:99], runs_of(medical, 5)[:99]
    words = (" ".join(run).split() for run in legal)
    pieces = [[" ".join(own[first : first + 4]) for first in range(0, len(own), 4)] for own in words]
    return {
        "Five legal lines": ("law", legal),
        "The same, and eight rows of figures": ("law", [run + rows_of_figures(chance, 8) for run in legal]),
        "The same, in segments of four words": ("law", pieces),
        "Five medical lines": ("medical", clinical),
        "The same, said four times": ("medical", [run * 4 for run in clinical]),
        "The same, with an e-mail footer": ("medical", [run + chance.choice(FOOTERS) for run in clinical]),
    }
