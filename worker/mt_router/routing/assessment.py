"""What the scores say about each document, before any engine is considered."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.settings import Routing
from mt_router.profiles.calibration import probabilities
from mt_router.profiles.novelty import novelty, thresholds
from mt_router.profiles.profile import Profile
from mt_router.routing.messages import Reason
from mt_router.scoring.evidence import COMMON, KNOWN, WORDS
from mt_router.scoring.scorer import Scores, divergences, score, word_ids
from mt_router.scoring.smoothing import smooth
from mt_router.text import detection
from mt_router.text.batch import Content, TextBatch

_FEWEST_KNOWN = 0.35  # share of words seen in any corpus
_FEWEST_COMMON = 0.2  # share of the language's commonest words, below which the language is checked


class Assessment(NamedTuple):
    text: TextBatch
    scores: Scores
    chances: Array  # [document, domain]
    domains: Array  # document -> its best domain
    sentence_domains: Array
    novelty: Array  # above 1 for a document of no known domain
    doubts: list[Reason | None]  # why no specialist should have the document


class Assessor:
    def __init__(self, profile: Profile, routing: Routing) -> None:
        self.profile, self._routing = profile, routing
        model = profile.calibration.novelty
        self._thresholds = thresholds(model, routing.unknown_rate) if model else np.empty(0)

    def assess(self, text: TextBatch, contents: Sequence[Content]) -> Assessment:
        calibration = self.profile.calibration
        scores = score(self.profile.tables, text.tokens, text.document_offsets)
        chances = probabilities(calibration.documents, scores.documents, scores.js)
        domains = self._best_domains(text, scores, chances)
        sentence_domains = smooth(probabilities(calibration.sentences, scores.sentences), text.document_offsets)
        alone = np.diff(text.document_offsets) == 1
        sentence_domains[text.document_offsets[:-1][alone]] = domains[alone]
        oddness = np.zeros(len(domains))
        if calibration.novelty:
            oddness = novelty(calibration.novelty, self._thresholds, scores.documents, scores.js, domains)
        doubts = self._doubts(scores.documents.word_counts, oddness, contents)
        return Assessment(text, scores, chances, domains, sentence_domains, oddness, doubts)

    def _best_domains(self, text: TextBatch, scores: Scores, chances: Array) -> Array:
        merits, tables = chances, self.profile.tables
        if self._routing.rule == "likelihood":
            merits = scores.documents.log_likelihoods[:, :-1]
        elif self._routing.rule == "weight":
            merits = scores.documents.weights[:, :-1] + 1e-9 * chances  # All may be 0 beside the background.
        elif self._routing.rule == "js":
            ids = word_ids(tables, text.tokens)
            merits = -divergences(tables, text.tokens, ids, text.document_offsets, tables.arrays.equal_shares)
        return merits.argmax(axis=1)  # type: ignore[no-any-return]

    def _doubts(self, counts: Array, oddness: Array, contents: Sequence[Content]) -> list[Reason | None]:
        words = counts[:, WORDS]
        too_short = words < self._routing.min_words
        doubts: list[Reason | None] = [Reason.TOO_SHORT if short else None for short in too_short.tolist()]
        if self._routing.rule != "calibrated":
            return doubts
        unknown = ~too_short & ((oddness > 1) | (counts[:, KNOWN] < _FEWEST_KNOWN * words))
        for index in np.flatnonzero(unknown).tolist():
            doubts[index] = Reason.UNKNOWN_DOMAIN
        # Identifying a language costs more than all the scores, so only suspects pay for it.
        for index in np.flatnonzero(~too_short & (counts[:, COMMON] < _FEWEST_COMMON * words)).tolist():
            sample = detection.sample(contents[index])
            if sample and detection.contradicts(sample, self.profile.language):
                doubts[index] = Reason.WRONG_LANGUAGE
        return doubts
