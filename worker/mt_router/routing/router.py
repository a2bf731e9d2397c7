"""The router: records in, decisions or rejections out."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mt_router import languages
from mt_router.config.load import load_settings
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError
from mt_router.profiles.bundle import Bundle, load_bundle
from mt_router.routing import splitting
from mt_router.routing.assessment import Assessment, Assessor
from mt_router.routing.decision import Decision, Summary, assemble
from mt_router.routing.documents import Document, Rejection, decode, size_rejection
from mt_router.routing.encoding import UNSCORED, encode_names, encode_scores
from mt_router.routing.messages import Reason
from mt_router.routing.mixed import blends
from mt_router.routing.policy import Policy, Unavailable, Verdict
from mt_router.text import detection
from mt_router.text.batch import analyse

Outcome = list[Decision] | Rejection  # several decisions only for a split document
_NONE = Unavailable()
_BYTES_AT_ONCE = 256 << 10  # Enough to spread NumPy's overhead, little enough to stay in cache.


def _chunks(records: Iterable[bytes | None]) -> Iterator[list[bytes | None]]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += 100 + len(record or b"")
        if size >= _BYTES_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Router:
    """Immutable, and safe to share between threads."""

    def __init__(self, settings: Settings, bundle: Bundle | None = None) -> None:
        if not settings.engines:
            raise ConfigError("engines: none is configured; add [engines.general] with a topic and fallback = true")
        self.settings, self.bundle = settings, bundle or load_bundle(settings.bundle)
        profiles = self.bundle.profiles
        known = {*settings.domains, *(domain for profile in profiles.values() for domain in profile.domains)}
        for name, engine in settings.engines.items():
            if unknown := set(engine.domains) - known:
                raise ConfigError(f"engines.{name}.domains: the bundle has no '{min(unknown)}'; build it or remove it")
        self._assessors = {language: Assessor(profile, settings.routing) for language, profile in profiles.items()}
        self._names = {language: encode_names(profile.domains) for language, profile in profiles.items()}
        self._drained = frozenset(name for name, engine in settings.engines.items() if engine.drained)
        self._tenants = frozenset(tenant for engine in settings.engines.values() for tenant in engine.tenants or ())
        self._policies = lru_cache(maxsize=1024)(self._new_policy)
        self._profile_for = lru_cache(maxsize=1024)(lambda tag: languages.closest(tag, profiles))

    @classmethod
    def from_config(cls, path: str | Path) -> "Router":
        return cls(load_settings(path))

    def route(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """The decision for one document, taken whole. Raises `Rejection`."""
        outcome = self._decide_chunk([json.dumps(document).encode()], Unavailable(self._drained), split=False)[0]
        if isinstance(outcome, Rejection):
            raise outcome
        return outcome[0].fields()

    def route_many(self, documents: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
        """What `mt-router route` would print, as dictionaries."""
        for line, outcome in enumerate(self.decide(json.dumps(document).encode() for document in documents), 1):
            if isinstance(outcome, Rejection):
                yield {"error": outcome.cause.value, "message": outcome.message, "line": line}
            else:
                yield from (decision.fields() for decision in outcome)

    def decide(self, records: Iterable[bytes | None], unavailable: Unavailable = _NONE) -> Iterator[Outcome]:
        """One outcome per JSON record, in order."""
        unavailable = Unavailable(unavailable.diverted | self._drained, unavailable.closed)
        for chunk in _chunks(records):
            yield from self._decide_chunk(chunk, unavailable, self.settings.routing.split)

    def assess(self, document: Document) -> Assessment | None:
        """The scores behind a decision; None for a language without profiles."""
        if isinstance(language := self._identify(document), Reason):
            return None
        assessor = self._assessors[language]
        return assessor.assess(analyse([document.content], assessor.profile.split_clitics), [document.content])

    def _new_policy(self, source: str | None, target: str | None, tenant: str | None) -> Policy:
        language = self._profile_for(source) if source else None
        return Policy(self.settings, self.bundle.profiles[language].domains if language else (), source, target, tenant)

    def _policy(self, document: Document) -> Policy:
        tenant = document.tenant if document.tenant in self._tenants else None
        return self._policies(document.source_lang, document.target_lang, tenant)

    def _identify(self, document: Document) -> str | Reason:
        """The language whose profiles score the document, or the reason that there is none."""
        if document.source_lang is None:
            if (sample := detection.sample(document.content)) is None:
                return Reason.TOO_SHORT
            if (detected := detection.detect(sample)) is None:
                return Reason.UNDETECTED_LANGUAGE
            document.source_lang, document.detected = detected, True
        return self._profile_for(document.source_lang) or Reason.UNSUPPORTED_LANGUAGE

    def _decide_chunk(self, records: Sequence[bytes | None], unavailable: Unavailable, split: bool) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        by_language: dict[str, dict[int, Document]] = {}
        for index, record in enumerate(records):
            try:
                document = decode(record, self.settings.limits)
                language = self._identify(document)
                if isinstance(language, Reason):
                    choice = self._policy(document).choose(Verdict(language), document.pin_engine, unavailable)
                    outcomes[index] = [assemble(document, self.bundle.hash, choice, UNSCORED, None)]
                else:
                    by_language.setdefault(language, {})[index] = document
            except Rejection as rejection:
                outcomes[index] = rejection.with_traceback(None)
        for language, documents in by_language.items():
            decided = self._decide_scored(language, list(documents.values()), unavailable, split)
            outcomes.update(zip(documents, decided, strict=True))
        return [outcomes[index] for index in range(len(records))]

    def _decide_scored(
        self, language: str, documents: list[Document], unavailable: Unavailable, split: bool
    ) -> list[Outcome]:
        assessor, contents = self._assessors[language], [document.content for document in documents]
        text = analyse(contents, assessor.profile.split_clitics)
        sizes = np.diff([text.document_offsets, text.tokens.sentence_offsets[text.document_offsets]])
        if size_rejection(self.settings.limits, *sizes.max(axis=1)):
            refusals = [size_rejection(self.settings.limits, *size) for size in sizes.T]
            rest = [document for document, refusal in zip(documents, refusals, strict=True) if not refusal]
            others = iter(self._decide_scored(language, rest, unavailable, split) if rest else ())
            return [refusal or next(others) for refusal in refusals]
        assessment = assessor.assess(text, contents)
        best = np.arange(len(documents)), assessment.domains
        confidences, has_spans = (assessment.chances[best], np.array([type(content) is str for content in contents]))
        rows = zip(
            documents,
            self._verdicts(assessor, assessment, documents),
            encode_scores(self._names[language], assessment, confidences, has_spans),
            assessment.domains.tolist(),
            confidences.tolist(),
            assessment.scores.js[best].tolist(),
            assessment.scores.documents.tokens.tolist(),
            strict=True,
        )
        outcomes: list[Outcome] = []
        for document, verdict, scores, domain, confidence, js, tokens in rows:
            summary = Summary(language, assessor.profile.domains[domain], confidence, js, tokens)
            try:
                choice = self._policy(document).choose(verdict, document.pin_engine, unavailable)
                outcomes.append([assemble(document, self.bundle.hash, choice, scores, summary)])
            except Rejection as rejection:
                outcomes.append(rejection.with_traceback(None))
        if split:
            self._split(language, documents, assessment, outcomes, unavailable)
        return outcomes

    @staticmethod
    def _verdicts(assessor: Assessor, assessment: Assessment, documents: list[Document]) -> list[Verdict]:
        verdicts = list(map(Verdict, assessment.doubts, assessment.domains.tolist(), assessment.chances.tolist()))
        for index, shares in blends(assessor, assessment, [document.content for document in documents]).items():
            verdicts[index] = Verdict(None, shares.index(max(shares)), shares, is_blend=True)
        return verdicts

    def _split(
        self,
        language: str,
        documents: list[Document],
        assessment: Assessment,
        outcomes: list[Outcome],
        unavailable: Unavailable,
    ) -> None:
        """Replace a whole document's outcome where all its parts can be routed, and to different engines."""
        for index, document in enumerate(documents):
            if assessment.doubts[index] is Reason.WRONG_LANGUAGE:
                continue
            if parts := splitting.cut(document, assessment, index, self._policy(document)):
                decided = self._decide_scored(language, parts, unavailable, split=False)
                decisions = [outcome[0] for outcome in decided if not isinstance(outcome, Rejection)]
                if len(decisions) == len(parts) and len({decision.engine for decision in decisions}) > 1:
                    outcomes[index] = decisions
