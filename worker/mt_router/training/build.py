"""Builds a bundle from the configured corpora and outcomes."""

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
from mt_router.errors import ConfigError, CorpusError
from mt_router.model.bundle import load_bundle, save_corrections, save_gains, save_profile
from mt_router.model.learnt import LearntGains
from mt_router.model.manifest import CorpusSize, ProfileEntry, write_manifest
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Calibration, Profile
from mt_router.model.publishing import staged
from mt_router.model.terms import NO_TABLE
from mt_router.text.rules import rules_for
from mt_router.text.stop_words import stop_word_hashes
from mt_router.text.tokeniser import Tokeniser
from mt_router.training.arpa import write_arpa
from mt_router.training.calibration import calibrate
from mt_router.training.corpus import encode
from mt_router.training.folds import HeldOut, score_held_out
from mt_router.training.kneser_ney import Model
from mt_router.training.learning import Learnt, Progress, Samples, learn, learning_digest, learnt_before
from mt_router.training.outcomes import Outcomes, gather
from mt_router.training.reuse import EarlierBuild, Record, Stage, digest_of
from mt_router.training.trainer import Trainer
from mt_router.training.validation import Lesson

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
    probabilities = domain_probabilities(calibration.documents, short.measures)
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


def _train(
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
    entry = save_profile(
        folder, Profile(language, tuple(domains), Tokeniser(trainer.corpus.rules), tables, calibration)
    )
    entry["sizes"] = {one.domain: CorpusSize(lines=one.lines, tokens=one.tokens) for one in reports}
    return entry


class _Builder:
    """Fills one folder, and takes from an earlier build whatever was made from the same."""

    def __init__(self, settings: Settings, folder: Path, earlier: EarlierBuild, progress: Progress) -> None:
        self._settings, self._folder, self._earlier, self._progress = settings, folder, earlier, progress
        self._domains = {language: _domains_in(settings, language) for language in settings.corpus_languages()}
        self._record, self._entries, self._samples = Record(), dict[str, ProfileEntry](), dict[str, Samples]()
        self._report = BuildReport()

    def _make_profile(self, language: str, has_outcomes: bool) -> None:
        reports = [CorpusReport(language, domain) for domain in self._domains[language]]
        trainer, documents = _read(self._settings, reports, self._progress)
        corpus, folder = trainer.corpus, self._folder
        text = corpus.words, *corpus.sentences, trainer.labels, documents, corpus.rules, trainer.stop_words
        digest = digest_of(language, self._domains[language], trainer.options, *text)
        (folder / language).mkdir()
        if copied := self._earlier.copy_profile(language, digest, folder):
            self._progress(f"{language}: the corpora are unchanged, so the profiles are kept")
            stage, self._entries[language] = copied
            save_corrections(folder, language, NO_TABLE)
        else:
            stage = Stage(digest)
            self._entries[language] = _train(trainer, documents, reports, stage, folder, self._progress)
        self._record.profiles[language], self._samples[language] = stage, trainer.samples() if has_outcomes else []
        warnings = [f"{one.domain}: {warning}" for one in reports for warning in one.tally.warnings or ()]
        self._report.warnings += [f"{language}: {warning}" for warning in warnings + stage.warnings]
        self._report.corpora += reports

    def _learn(self, outcomes: Outcomes) -> dict[str, Learnt]:
        """Learn from each language's outcomes, which are read again and scored if they have changed."""
        settings, made, found = self._settings, self._record.profiles, dict[str, Learnt]()
        for language in outcomes.digests:
            if learnt := learnt_before(self._earlier, language, learning_digest(settings, outcomes, language, made)):
                self._progress(f"{language}: the outcomes are unchanged, so what they taught is kept")
                found[language] = learnt
        if changed := sorted(outcomes.digests.keys() - found.keys()):
            self._progress("scoring the outcomes")
            outcomes = gather(settings, self._domains, changed)
            write_manifest(self._folder, self._entries)
            profiles = load_bundle(self._folder).profiles
            for language in changed:
                stage, samples = (
                    Stage(learning_digest(settings, outcomes, language, made)),
                    self._samples.get(language, []),
                )
                found[language] = learn(
                    settings, outcomes, language, stage, profiles.get(language), samples, self._progress
                )
        return found

    def build(self) -> BuildReport:
        """Make the profiles, learn from the outcomes, and write the manifest."""
        if self._settings.learning.outcomes:
            self._progress("reading the outcomes")
        outcomes, report, gains = gather(self._settings, self._domains, ()), self._report, list[LearntGains]()
        report.warnings += outcomes.warnings
        for language in sorted(self._domains):
            self._make_profile(language, language in outcomes.digests)
        for language, learnt in sorted(self._learn(outcomes).items()):
            if language in self._entries:
                save_corrections(self._folder, language, learnt.corrections)
            self._record.learning[language] = learnt.stage
            gains += learnt.gains
            report.lessons += learnt.stage.lessons
            report.warnings += learnt.stage.warnings
        self._record.hash = report.hash = write_manifest(self._folder, self._entries, save_gains(self._folder, gains))
        self._record.write(self._folder)
        return report


def build(settings: Settings, out: Path | None = None, progress: Progress = lambda _: None) -> BuildReport:
    """Build and publish the configured bundle, or write a candidate to `out`."""
    if not (settings.domains or settings.learning.outcomes):
        raise ConfigError('domains: none is configured; add a table such as [domains.law.corpora] with en = "law.tmx"')
    is_live = out is None or out.resolve() == settings.bundle.resolve()
    earlier = EarlierBuild([out or settings.bundle, settings.bundle])
    with staged(out or settings.bundle, keep_previous=is_live) as folder:
        return _Builder(settings, folder, earlier, progress).build()
