"""Builds a bundle from the configured corpora and outcomes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.fields import BACKGROUND
from mt_router.config.settings import Settings
from mt_router.corpora.finding import find_files
from mt_router.corpora.reading import Tally, document_names, read_segments
from mt_router.errors import ConfigError, CorpusError
from mt_router.model.bundle import save_gains, save_profile
from mt_router.model.learnt import LearntGains
from mt_router.model.manifest import CorpusSize, ProfileEntry, write_manifest
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Calibration, Profile
from mt_router.model.publishing import staged
from mt_router.text.rules import rules_for
from mt_router.text.stop_words import stop_word_hashes
from mt_router.text.tokeniser import Tokeniser
from mt_router.training.arpa import write_arpa
from mt_router.training.calibration import calibrate
from mt_router.training.corpus import encode
from mt_router.training.corrections import learn_corrections
from mt_router.training.folds import HeldOut, score_held_out
from mt_router.training.gains import learn_gains
from mt_router.training.kneser_ney import Model
from mt_router.training.outcomes import Outcomes, gather
from mt_router.training.trainer import Trainer
from mt_router.training.validation import Lesson

# These two only decide when to warn, and were set by hand.
_FEW_LINES = 100
_CONFUSED = 0.2  # of two domains' documents of 3 to 8 lines; a guess confuses 0.5
Samples = list[list[str]]  # for each domain, some lines of its corpus
Progress = Callable[[str], None]


@dataclass
class CorpusReport:
    """What was read for one domain in one language."""

    language: str
    domain: str
    tally: Tally = field(default_factory=lambda: Tally(warnings=[]))
    lines: int = 0  # distinct ones
    tokens: int = 0


@dataclass
class BuildReport:
    """The result of a build."""

    hash: str = ""
    corpora: list[CorpusReport] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _distinct_lines(settings: Settings, report: CorpusReport, documents: list[int]) -> Iterator[str]:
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


def _read(settings: Settings, reports: list[CorpusReport], progress: Progress) -> tuple[Trainer, Array]:
    """Read one language's corpora. Returns their trainer, and each line's document number."""
    documents: list[int] = []

    def lines() -> Iterator[str]:
        for report in reports:
            progress(f"{report.language}: reading {report.domain}")
            yield from _distinct_lines(settings, report, documents)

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
    probabilities = domain_probabilities(calibration.documents, short.measures, short.js)
    for first, second in combinations(np.unique(short.labels), 2):
        prefers_first = probabilities[:, first] >= probabilities[:, second]
        rate = ((~prefers_first[short.labels == first]).mean() + prefers_first[short.labels == second].mean()) / 2
        if rate > _CONFUSED:
            yield (
                f"{domains[first]} and {domains[second]} cannot be told apart: {rate:.0%} of their held-out "
                "documents are confused; merge them, or give both to one engine"
            )


def _domains_in(settings: Settings, language: str) -> list[str]:
    return [name for name, domain in settings.domains.items() if domain.corpora_in(language)]


def _build_language(
    settings: Settings, language: str, outcomes: Outcomes, folder: Path, report: BuildReport, progress: Progress
) -> tuple[Profile, Samples, ProfileEntry]:
    """Train and save one language's profile. Returns it, samples of its corpora, and its entry for the manifest."""
    domains = _domains_in(settings, language)
    reports = [CorpusReport(language, domain) for domain in domains]
    report.corpora += reports
    trainer, documents = _read(settings, reports, progress)
    progress(f"{language}: calibrating on held-out text")
    held = score_held_out(trainer, documents)
    calibration = calibrate(held, len(domains), trainer.corpus.rules.weighs_style)
    warnings = [f"{one.domain}: {warning}" for one in reports for warning in one.tally.warnings or ()]
    warnings += _confusions(held, calibration, domains) if held else ()
    if calibration.norms is None:
        warnings.append("too little text to calibrate well; only text of mostly unknown words will be unknown_domain")

    def save_model(component: int, model: Model) -> None:
        name = [*domains, BACKGROUND][component]
        progress(f"{language}: writing {name}.arpa")
        with open(folder / language / f"{name}.arpa", "wb") as file:
            write_arpa(file, trainer.index, model, trainer.corpus.words)
        if name != BACKGROUND and (lines := reports[component].lines) < _FEW_LINES:
            warnings.append(f"{name} has only {lines} distinct line(s); add text for reliable routing")
        elif model.used_fixed_discounts:
            warnings.append(f"{name} is too small or repetitive to estimate discounts, so fixed ones are used")

    (folder / language).mkdir()
    tables = trainer.fit(np.ones(len(trainer.corpus), bool), save_model)
    report.warnings += [f"{language}: {warning}" for warning in warnings]
    profile = Profile(language, tuple(domains), Tokeniser(trainer.corpus.rules), tables, calibration)
    samples = trainer.samples() if outcomes.measurements or outcomes.corrections else []
    if examples := list(outcomes.corrections.get(language, {}).values()):
        progress(f"{language}: learning from {len(examples)} corrections")
        table, lesson = learn_corrections(examples, profile, samples, settings.routing)
        profile = replace(profile, tables=tables._replace(arrays=tables.arrays._replace(corrections=table)))
        report.lessons.append(lesson)
    entry = save_profile(folder, profile)
    entry["sizes"] = {one.domain: CorpusSize(lines=one.lines, tokens=one.tokens) for one in reports}
    return profile, samples, entry


def build(settings: Settings, out: Path | None = None, progress: Progress = lambda _: None) -> BuildReport:
    """Build and publish the configured bundle, or write a candidate to `out`."""
    if not (settings.domains or settings.learning.outcomes):
        raise ConfigError('domains: none is configured; add a table such as [domains.law.corpora] with en = "law.tmx"')
    languages = settings.corpus_languages()
    if settings.learning.outcomes:
        progress("reading the outcomes")
    outcomes = gather(settings, {language: _domains_in(settings, language) for language in languages})
    report, entries, gains = BuildReport(warnings=outcomes.warnings), {}, list[LearntGains]()
    is_live = out is None or out.resolve() == settings.bundle.resolve()
    with staged(out or settings.bundle, keep_previous=is_live) as folder:
        for language in sorted({*languages, *(source for source, _ in outcomes.measurements)}):
            profile, samples = None, Samples()
            if language in languages:
                profile, samples, entries[language] = _build_language(
                    settings, language, outcomes, folder, report, progress
                )
            for pair in sorted(pair for pair in outcomes.measurements if pair[0] == language):
                examples = list(outcomes.measurements[pair].values())
                progress(f"{' to '.join(pair)}: learning from {len(examples)} outcomes")
                learnt, lesson, warnings = learn_gains(settings, pair, examples, profile, samples)
                gains += [learnt] if learnt else []
                report.lessons.append(lesson)
                report.warnings += [f"{' to '.join(pair)}: {warning}" for warning in warnings]
        report.hash = write_manifest(folder, entries, save_gains(folder, gains))
    return report
