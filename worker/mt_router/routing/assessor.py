"""The assess stage: finds each document's language, and scores the documents of each language together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count, repeat

import numpy as np

from mt_router.compiled.jit import lengths_of
from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.model.evidence import KNOWN, WORDS
from mt_router.routing.assessment import Assessment, BestDomain
from mt_router.routing.blends import read
from mt_router.routing.decoding import size_rejection
from mt_router.routing.gains import Reading
from mt_router.routing.scoring import ProfileScorer, ScoredBatch
from mt_router.text import detection
from mt_router.text.batch import TextBatch, analyse


def _detect_language(document: Document) -> Document | Assessment:
    """Return the document with its detected language, or its assessment if none can be detected."""
    if (sample := detection.sample(document.content)) is None:
        return Assessment(document, Reason.TOO_SHORT)
    if (language := detection.detect(sample)) is None:
        return Assessment(document, Reason.UNDETECTED_LANGUAGE)
    return replace(document, source_lang=detection.with_script(language, sample), detected_lang=language)


def _assessments(documents: Sequence[Document], batch: ScoredBatch, reading: Reading) -> list[Assessment]:
    """Turn the batch's rows into an assessment for each document."""
    measures, profile, domains = batch.scores.documents, batch.profile, batch.domains.tolist()
    counts = measures.word_counts.astype(int)
    own = np.arange(len(documents)), batch.domains
    best = map(
        BestDomain,
        repeat(profile.language),
        [profile.domains[domain] for domain in domains],
        batch.probabilities[own].tolist(),
        batch.scores.js[own].tolist(),
        measures.tokens.tolist(),
    )
    assessments = map(
        Assessment,
        documents,
        [Reason.WRONG_LANGUAGE if is_wrong else None for is_wrong in batch.is_wrong_language.tolist()],
        counts[:, WORDS].tolist(),
        counts[:, KNOWN].tolist(),
        batch.novelty.tolist(),
        batch.is_novel.tolist(),
        domains,
        batch.probabilities.tolist(),
        best,
        repeat(batch),
        count(),
        repeat(reading),
    )
    return list(assessments)


def _scored(scorer: ProfileScorer, documents: Sequence[Document], text: TextBatch) -> list[Assessment]:
    """Score documents, and look again at those that may be blends."""
    contents = [document.content for document in documents]
    batch = scorer.score(text, contents)
    reading = read(scorer, batch, contents)
    assessments = _assessments(documents, batch, reading)
    for row in np.flatnonzero(reading.is_blend).tolist():
        shares = reading.fit.confidences[row].tolist()
        heaviest = shares.index(max(shares))
        assessments[row] = replace(
            assessments[row], is_novel=False, is_blend=True, domain=heaviest, probabilities=shares
        )
    return assessments


class Assessor:
    """Assesses documents against a bundle."""

    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self._limits, self._bundle = settings.limits, bundle
        self._scorers = {
            language: ProfileScorer(profile, settings.routing) for language, profile in bundle.profiles.items()
        }
        self._rules = {source: one.rules for source, own in bundle.gains.items() for one in own.values()}
        self._rules |= {language: profile.tokeniser.rules for language, profile in bundle.profiles.items()}

    def assess(self, documents: Sequence[Document | Rejection]) -> list[Assessment | Rejection]:
        """Assess the documents, in order. A rejection passes through, and a document past a limit becomes one."""
        results: dict[int, Assessment | Rejection] = {}
        by_language: dict[str, dict[int, Document]] = defaultdict(dict)
        for index, given in enumerate(documents):
            found = given if isinstance(given, Rejection) or given.source_lang else _detect_language(given)
            if not isinstance(found, Document):
                results[index] = found
            elif profile := self._bundle.profile_for(found.source_lang):
                by_language[profile.language][index] = found
            elif learnt := self._bundle.gains_from(found.source_lang):
                by_language[next(iter(learnt.values())).source][index] = found
            else:
                results[index] = Assessment(found, Reason.UNSUPPORTED_LANGUAGE)
        for language, own in by_language.items():
            results.update(self._assess_language(language, own))
        return list(map(results.__getitem__, range(len(documents))))

    def _assess_language(
        self, language: str, documents: dict[int, Document]
    ) -> Iterable[tuple[int, Assessment | Rejection]]:
        """Assess documents of one language as a batch. Each result keeps its document's key."""
        contents = [document.content for document in documents.values()]
        text = analyse(contents, self._rules[language])
        if rejections := self._past_limits(text, documents):
            documents = {index: document for index, document in documents.items() if index not in rejections}
            contents = [document.content for document in documents.values()]
            text = analyse(contents, self._rules[language])
        if scorer := self._scorers.get(language):
            assessments = _scored(scorer, list(documents.values()), text)
        else:  # Only its outcomes are known.
            reading = Reading.of_text(text)
            assessments = [
                Assessment(document, Reason.UNSUPPORTED_LANGUAGE, row=row, reading=reading)
                for row, document in enumerate(documents.values())
            ]
        return chain(rejections.items(), zip(documents, assessments, strict=True))

    def _past_limits(self, text: TextBatch, documents: dict[int, Document]) -> dict[int, Rejection]:
        """Reject the documents that have too many sentences or tokens. Each target's decision repeats the sentences."""
        token_offsets = text.tokens.sentence_offsets[text.document_offsets]
        copies = [len(document.targets) or 1 for document in documents.values()]
        if not size_rejection(self._limits, text.document_offsets[-1] * max(copies), token_offsets[-1]):
            return {}  # not even all together
        sentences, tokens = lengths_of(text.document_offsets) * copies, lengths_of(token_offsets)
        rejections = map(size_rejection, repeat(self._limits), sentences, tokens)
        return {index: rejection for index, rejection in zip(documents, rejections, strict=True) if rejection}
