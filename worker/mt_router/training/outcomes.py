"""Gathers the configured outcomes: measurements by language pair, scored and merged, and corrections by language."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, cast

from sacrebleu.metrics import CHRF

from mt_router.config.settings import Settings
from mt_router.corpora.finding import expand
from mt_router.corpora.outcomes import read_outcomes
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.messages.document import Format
from mt_router.messages.outcome import Correction, Measurement, OutcomeFields, joined
from mt_router.text.markup.masking import mask

MOST_CHARACTERS = 50_000_000  # of distinct sources, all of which a build holds at once
_NAMES_SHOWN = 5


@dataclass(slots=True)
class Example:
    """One text of the outcomes, with its markup masked."""

    text: str
    document: tuple[Path, str] | None
    figures: dict[str, list[float]] = field(default_factory=dict)  # engine -> each of its measurements
    is_scored: bool = False  # The figures are the user's scores, and not chrF.
    domain: str | None = None


@dataclass
class Outcomes:
    """All that the files hold. The examples are in the order of the files."""

    measurements: dict[tuple[str, str], dict[object, Example]] = field(default_factory=lambda: defaultdict(dict))
    corrections: dict[str, dict[object, Example]] = field(default_factory=lambda: defaultdict(dict))
    warnings: list[str] = field(default_factory=list)
    digests: dict[str, Any] = field(default_factory=lambda: defaultdict(hashlib.sha256))  # by source language


def _named(name: str, known: Iterable[str]) -> str | None:
    """Find a name among the known ones, in its own letter case if possible."""
    matches = [one for one in known if one.casefold() == name.strip().casefold()]
    return name if name in matches else next(iter(matches), None)


class _Gatherer:
    def __init__(self, settings: Settings, domains: Mapping[str, Sequence[str]], scored: Container[str]) -> None:
        self._scored, self._last_paths = scored, dict[str, Path]()
        self.outcomes, self.skipped, self.strangers = Outcomes(), Counter[str](), set[str]()
        self._settings, self._domains, self._characters, self._metric = settings, domains, 0, CHRF()
        self._engine = cache(lambda name: _named(name, settings.engines))
        self._pair = cache(self._find_pair)

    def _find_pair(self, source: str, target: str) -> tuple[str, str]:
        """Name a pair by the source's profile or else its language and script, and by the target as first spelt."""
        seen, bare, script = self.outcomes.measurements, languages.primary(source), languages.script(source)
        own = languages.closest(source, self._domains) or (
            bare if languages.script(bare) == script else f"{bare}-{script}"
        )
        pair = own, next((other for one, other in seen if one == own and languages.same(other, target)), target)
        seen.setdefault(pair, {})
        return pair

    def _note(self, language: str, path: Path, *facts: object) -> None:
        """Add an outcome to its language's digest. Where a file begins matters, and its name does not."""
        self.outcomes.digests[language].update(ascii((self._last_paths.get(language) == path, facts)).encode())
        self._last_paths[language] = path

    def _example(self, examples: dict[object, Example], key: object, outcome: OutcomeFields, path: Path) -> Example:
        if key not in examples:
            source, name = joined(outcome["source"]), outcome.get("document")
            self._characters += len(source)
            if self._characters > MOST_CHARACTERS:
                raise CorpusError(
                    f"{path}: the outcomes pass {MOST_CHARACTERS:,} characters of source; drop the oldest"
                )
            (text,) = mask([source], {0: own} if (own := outcome.get("format")) not in (None, Format.TEXT) else {})
            examples[key] = Example(text, None if name is None else (path, str(name)))
        return examples[key]

    def measure(self, outcome: Measurement, path: Path) -> None:
        scores = {name: score for name, score in (outcome.get("scores") or {}).items() if score is not None}
        texts = {name: joined(text) for name, text in (outcome.get("translations") or {}).items() if text is not None}
        reference = "" if scores else joined(outcome.get("reference"))
        if not (scores or reference.strip()):
            self.skipped["with neither a reference nor scores"] += 1
            return
        examples = self.outcomes.measurements[pair := self._pair(outcome["source_lang"], outcome["target_lang"])]
        self._note(pair[0], path, pair, outcome)
        example = self._example(examples, (hash(joined(outcome["source"])), hash(reference)), outcome, path)
        example.is_scored = bool(scores)
        chrf = cache(
            lambda text: self._metric.sentence_score(text, [reference]).score if pair[0] in self._scored else 0.0
        )
        for name in scores or texts:
            if engine := self._engine(name):
                example.figures.setdefault(engine, []).append(scores[name] if scores else chrf(texts[name]))
            else:
                self.strangers.add(name[:64])

    def correct(self, outcome: Correction, path: Path, place: str) -> None:
        written, language = outcome["domain"], languages.closest(outcome["source_lang"], self._domains)
        domain = None if written is None else _named(written, self._settings.domains)
        if written is not None and domain is None:
            known = ", ".join(self._settings.domains)
            raise CorpusError(f"{place}: there is no such domain; use one of {known}, or null for none of them")
        if language is None or (domain and domain not in self._domains[language]):
            self.skipped["whose domain has no corpus in their language"] += 1
            return
        self._note(language, path, domain, outcome)
        # A later correction of the same text replaces an earlier one.
        self._example(
            self.outcomes.corrections[language], hash(joined(outcome["source"])), outcome, path
        ).domain = domain


def _pool_varieties(measurements: dict[tuple[str, str], dict[object, Example]]) -> None:
    """Join a target's outcomes with those of its only variety, as `de` and `de-DE`. Several varieties stay apart."""
    for source, target in list(measurements):
        narrower = [
            pair
            for pair in measurements
            if pair[0] == source and pair[1] != target and languages.covers(target, pair[1])
        ]
        if (
            len(narrower) == 1
            and (source, target) in measurements
            and languages.script(target) == languages.script(narrower[0][1])
        ):
            measurements[source, target] |= measurements.pop(narrower[0])


def gather(settings: Settings, domains: Mapping[str, Sequence[str]], scored: Container[str]) -> Outcomes:
    """Read the outcomes. `domains` has those of each language that will have a profile. Raises `CorpusError`.

    chrF takes most of the time, so it is 0 unless the source language is among those in `scored`.
    """
    gatherer, paths = _Gatherer(settings, domains, scored), list[Path]()
    warnings = gatherer.outcomes.warnings
    for pattern in settings.learning.outcomes:
        paths += (found := expand(pattern, settings.folder))
        # Not an error, so that the bundle can be built before the first trial.
        warnings += [] if found else [f"learning.outcomes: no file matches {pattern}; nothing is learnt from it"]
    for path in dict.fromkeys(paths):
        for place, outcome in read_outcomes(path):
            if not joined(outcome["source"]).strip():
                gatherer.skipped["with an empty source"] += 1
            elif "domain" in outcome:
                gatherer.correct(cast(Correction, outcome), path, place)
            else:
                gatherer.measure(outcome, path)
    _pool_varieties(gatherer.outcomes.measurements)
    warnings += [f"outcomes: skipped {count} {reason}" for reason, count in gatherer.skipped.most_common()]
    if gatherer.strangers:
        names = ", ".join(sorted(gatherer.strangers)[:_NAMES_SHOWN])
        warnings.append(f"outcomes: ignored the figures of {names}, since router.toml has no such engine")
    return gatherer.outcomes
