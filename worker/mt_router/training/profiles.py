"""The first half of a build: reads one language's corpora, and trains and saves its profile."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.fields import BACKGROUND
from mt_router.config.settings import Settings
from mt_router.corpora.finding import find_files
from mt_router.corpora.reading import Tally, document_names, read_segments
from mt_router.errors import CorpusError
from mt_router.model.bundle import save_profile
from mt_router.model.manifest import CorpusSize, ProfileEntry
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Calibration, Profile
from mt_router.text.rules import rules_for
from mt_router.text.stop_words import stop_word_hashes
from mt_router.text.tokeniser import Tokeniser
from mt_router.training.arpa import write_arpa
from mt_router.training.calibration import calibrate
from mt_router.training.corpus import encode
from mt_router.training.folds import HeldOut, score_held_out
from mt_router.training.kneser_ney import Model
from mt_router.training.learning import Progress
from mt_router.training.reuse import Stage
from mt_router.training.trainer import Trainer

# These two only decide when to warn, and were set by hand.
_FEW_LINES = 100
_CONFUSED = 0.2  # of two domains' documents of 3 to 8 lines; a guess confuses 0.5


@dataclass
class CorpusReport:
    """What was read for one domain in one language."""

    language: str
    domain: str
    tally: Tally = field(default_factory=lambda: Tally(warnings=[]))
    lines: int = 0  # distinct ones
    tokens: int = 0


def distinct_lines(settings: Settings, report: CorpusReport, documents: list[int]) -> Iterator[str]:
    """Yield a domain's lines, each once, and append each one's document number to `documents`."""
    seen: set[int] = set()
    patterns = settings.domains[report.domain].corpora_in(report.language)
    for path in find_files(patterns, settings.folder, report.language, report.tally):
        names, numbers = document_names(path), dict[str | int, int]()
        for unit, text in read_segments(path, report.language, report.tally, settings.profiles.po_source_lang):
            if hash(text) not in seen:
                seen.add(hash(text))
                name = names[unit] if unit < len(names) else None
                documents.append(numbers.setdefault(name, len(documents)) if name else len(documents))
                yield text
    report.lines = len(seen)


def read_corpora(settings: Settings, reports: list[CorpusReport], progress: Progress) -> tuple[Trainer, Array]:
    """Read one language's corpora. Returns their trainer, and each line's document number."""
    documents: list[int] = []

    def lines() -> Iterator[str]:
        for report in reports:
            progress(f"{report.language}: reading {report.domain}")
            yield from distinct_lines(settings, report, documents)

    options, language = settings.profiles, reports[0].language
    rules = rules_for(language, options.split_clitics)
    corpus = encode(lines(), rules)
    labels = np.repeat(np.arange(len(reports)), [report.lines for report in reports])
    for domain, report in enumerate(reports):
        report.tokens = int(corpus.lengths()[labels == domain].sum())
        if not report.tokens:
            files = ", ".join(settings.domains[report.domain].corpora_in(language))
            raise CorpusError(
                f"domains.{report.domain}.corpora.{language}: the corpus is empty: no {language} text in {files}; "
                f"{report.tally.explained()}"
            )
    no_words = np.empty(0, np.int64)
    stop_words = stop_word_hashes(language, rules) if options.drop_stop_words else no_words
    return Trainer(corpus, labels, len(reports), options, stop_words, language), np.array(documents)


def _confusions(held: HeldOut, calibration: Calibration, domains: list[str]) -> Iterator[str]:
    """Yield a warning for each pair of domains that held-out documents do not tell apart."""
    short = held.where((held.lines >= 3) & (held.lines <= 8))
    probabilities = domain_probabilities(calibration.documents, short.measures)
    for first, second in combinations(np.unique(short.labels), 2):
        prefers_first = probabilities[:, first] >= probabilities[:, second]
        rate = ((~prefers_first[short.labels == first]).mean() + prefers_first[short.labels == second].mean()) / 2
        if rate > _CONFUSED:
            yield (
                f"{domains[first]} and {domains[second]} cannot be told apart: {rate:.0%} of their held-out "
                "documents are confused; merge them, or give both to one engine"
            )


def train(
    trainer: Trainer, documents: Array, reports: list[CorpusReport], stage: Stage, folder: Path, progress: Progress
) -> ProfileEntry:
    """Train and save one language's profile, and return its entry for the manifest."""
    language, domains, warnings = reports[0].language, [one.domain for one in reports], stage.warnings
    progress(f"{language}: calibrating on held-out text")
    held = score_held_out(trainer, documents)
    calibration = calibrate(held, len(domains), trainer.corpus.rules.weighs_style)
    warnings += _confusions(held, calibration, domains) if held else ()
    if calibration.norms is None:
        warnings.append("too little text to calibrate well; only text of mostly unknown words will be unknown_domain")
    del held

    def save_model(component: int, model: Model) -> None:
        name = [*domains, BACKGROUND][component]
        if trainer.options.arpa_files:
            progress(f"{language}: writing {name}.arpa")
            with open(folder / language / f"{name}.arpa", "wb") as file:
                write_arpa(file, trainer.index, model, trainer.corpus.words)
        if name != BACKGROUND and (lines := reports[component].lines) < _FEW_LINES:
            warnings.append(f"{name} has only {lines} distinct line(s); add text for reliable routing")
        elif model.used_fixed_discounts:
            warnings.append(f"{name} is too small or repetitive to estimate discounts, so fixed ones are used")

    tables = trainer.fit(np.ones(len(trainer.corpus), bool), save_model)
    profile = Profile(language, tuple(domains), Tokeniser(trainer.corpus.rules), tables, calibration)
    entry = save_profile(folder, profile)
    entry["sizes"] = {one.domain: CorpusSize(lines=one.lines, tokens=one.tokens) for one in reports}
    return entry
