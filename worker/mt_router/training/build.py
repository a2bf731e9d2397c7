"""Builds a bundle from the configured corpora and outcomes."""

from dataclasses import dataclass, field
from pathlib import Path

from mt_router.config.settings import Settings
from mt_router.errors import ConfigError
from mt_router.model.bundle import load_bundle, save_arrays, save_corrections, save_gains
from mt_router.model.learnt import LearntGains
from mt_router.model.manifest import ProfileEntry, SubwordsEntry, write_manifest
from mt_router.model.publishing import staged
from mt_router.model.subwords import folder_of
from mt_router.model.terms import NO_TABLE
from mt_router.training.learning import Learnt, Progress, Samples, learn, learning_digest, learnt_before
from mt_router.training.outcomes import Outcomes, gather
from mt_router.training.profiles import CorpusReport, distinct_lines, read_corpora, train
from mt_router.training.reuse import EarlierBuild, Record, Stage, digest_of
from mt_router.training.subwords import Wanted, estimate_models, wanted_models
from mt_router.training.validation import Lesson


@dataclass
class BuildReport:
    """The result of a build."""

    hash: str = ""
    corpora: list[CorpusReport] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _domains_in(settings: Settings, language: str) -> list[str]:
    return [name for name, domain in settings.domains.items() if domain.corpora_in(language)]


class _Builder:
    """Fills one folder, and takes from an earlier build whatever was made from the same."""

    def __init__(self, settings: Settings, folder: Path, earlier: EarlierBuild, progress: Progress) -> None:
        self._settings, self._folder, self._earlier, self._progress = settings, folder, earlier, progress
        self._domains = {language: _domains_in(settings, language) for language in settings.corpus_languages()}
        self._record, self._entries, self._samples = Record(), dict[str, ProfileEntry](), dict[str, Samples]()
        self._report = BuildReport()

    def _make_profile(self, language: str, has_outcomes: bool) -> None:
        reports = [CorpusReport(language, domain) for domain in self._domains[language]]
        trainer, documents = read_corpora(self._settings, reports, self._progress)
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
            self._entries[language] = train(trainer, documents, reports, stage, folder, self._progress)
        self._record.profiles[language], self._samples[language] = stage, trainer.samples() if has_outcomes else []
        warnings = [f"{one.domain}: {warning}" for one in reports for warning in one.tally.warnings or ()]
        self._report.warnings += [f"{language}: {warning}" for warning in warnings + stage.warnings]
        self._report.corpora += reports

    def _make_subwords(self, wanted: Wanted) -> SubwordsEntry:
        language, order, domains = (
            wanted.language,
            self._settings.profiles.subword_order,
            self._domains[wanted.language],
        )
        entry = SubwordsEntry(
            language=language, model=wanted.model, fingerprint=wanted.subwords.fingerprint, domains=domains, order=order
        )
        texts = [list(distinct_lines(self._settings, CorpusReport(language, domain), [])) for domain in domains]
        name, digest = folder_of(entry), digest_of(entry, *texts)
        (self._folder / name).mkdir()
        if self._earlier.copy_subwords(name, digest, self._folder):
            self._progress(f"{language}: the target models for {wanted.model} are unchanged, and are kept")
        else:
            self._progress(f"{language}: estimating target models on the subwords of {wanted.model}")
            save_arrays(self._folder / name, estimate_models(texts, wanted, order))
        self._record.subwords[name] = Stage(digest)
        return entry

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
                stage, profile = Stage(learning_digest(settings, outcomes, language, made)), profiles.get(language)
                samples = self._samples.get(language, [])
                found[language] = learn(settings, outcomes, language, stage, profile, samples, self._progress)
        return found

    def build(self) -> BuildReport:
        """Make the profiles and the target models, learn from the outcomes, and write the manifest."""
        wanted = wanted_models(self._settings, self._report.warnings)  # first, so that a mistake shows at once
        if self._settings.learning.outcomes:
            self._progress("reading the outcomes")
        outcomes, report, gains = gather(self._settings, self._domains, ()), self._report, list[LearntGains]()
        report.warnings += outcomes.warnings
        for language in sorted(self._domains):
            self._make_profile(language, language in outcomes.digests)
        subwords = list(map(self._make_subwords, wanted))
        for language, learnt in sorted(self._learn(outcomes).items()):
            if language in self._entries:
                save_corrections(self._folder, language, learnt.corrections)
            self._record.learning[language] = learnt.stage
            gains += learnt.gains
            report.lessons += learnt.stage.lessons
            report.warnings += learnt.stage.warnings
        report.hash = write_manifest(self._folder, self._entries, save_gains(self._folder, gains), subwords)
        self._record.hash = report.hash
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
