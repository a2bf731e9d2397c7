"""Scores a batch of texts against one language's profile, and judges how each fits, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mt_router.compiled.jit import Array, lengths_of
from mt_router.config.settings import Routing
from mt_router.messages.document import Content
from mt_router.model.evidence import COMMON, KNOWN, WORDS
from mt_router.model.novelty import novelty, thresholds
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Profile
from mt_router.model.scorer import Scores, divergences, score, word_ids
from mt_router.model.smoothing import smooth
from mt_router.text import detection
from mt_router.text.batch import TextBatch

# A document is novel, whatever its other scores, if a smaller share of its words occur in any corpus.
MIN_KNOWN_SHARE = 0.35
# Its language is checked if a smaller share of its words are among the commonest. Both shares were set by hand, below
# what nearly all held-out text has, and benchmarks/constants.py tries others.
MIN_COMMON_SHARE = 0.2
_TIE_BREAK = 1e-9  # too small to outweigh any weight that a decision prints


@dataclass(frozen=True, eq=False)
class ScoredBatch:
    """The scores of documents of one language. Each array has a row for each document, unless it says otherwise."""

    profile: Profile
    text: TextBatch
    scores: Scores
    probabilities: Array  # [document, domain]
    domains: Array  # the best one, by routing.rule
    sentence_domains: Array  # [sentence]
    novelty: Array
    is_novel: Array
    is_wrong_language: Array
    fits: Array  # long enough, in its language and not novel

    def sentences_of(self, row: int) -> slice:
        """Return where a document's sentences lie among those of the batch."""
        return slice(*self.text.document_offsets[row : row + 2].tolist())

    def sentence_bounds(self, row: int) -> list[int]:
        """Return the code points at which a document's sentences start, and at which the last one ends."""
        span = self.sentences_of(row)
        points = self.text.point_offsets[span.start : span.stop + 1]
        return (points - points[0]).tolist()  # type: ignore[no-any-return]


class ProfileScorer:
    """Scores text of one language under the `[routing]` settings."""

    def __init__(self, profile: Profile, routing: Routing) -> None:
        self.profile, self._routing = profile, routing
        model = profile.calibration.novelty
        self._thresholds = thresholds(model, routing.unknown_rate) if model else np.empty(0)

    def score(self, text: TextBatch, contents: Sequence[Content]) -> ScoredBatch:
        """Score `text`, which is `contents` tokenised."""
        scores = score(self.profile.tables, text.tokens, text.document_offsets)
        probabilities = domain_probabilities(self.profile.calibration.documents, scores.documents, scores.js)
        domains = self._best_domains(text, scores, probabilities)
        novelties, counts = self._novelty(scores, domains), scores.documents.word_counts
        is_long_enough = counts[:, WORDS] >= self._routing.min_words
        is_judged = is_long_enough & (self._routing.rule == "calibrated")  # The papers' rules always name a domain.
        is_wrong_language = self._in_wrong_language(is_judged, counts, contents)
        is_unfamiliar = (novelties > 1) | (counts[:, KNOWN] < MIN_KNOWN_SHARE * counts[:, WORDS])
        is_novel = is_judged & ~is_wrong_language & is_unfamiliar
        return ScoredBatch(
            self.profile,
            text,
            scores,
            probabilities,
            domains,
            self._sentence_domains(text, scores, domains),
            novelties,
            is_novel,
            is_wrong_language,
            fits=is_long_enough & ~(is_novel | is_wrong_language),
        )

    def _best_domains(self, text: TextBatch, scores: Scores, probabilities: Array) -> Array:
        merits, tables = probabilities, self.profile.tables
        if self._routing.rule == "likelihood":
            merits = scores.documents.domain_log_likelihoods
        elif self._routing.rule == "weight":
            merits = scores.documents.domain_weights + _TIE_BREAK * probabilities  # The background may have it all.
        elif self._routing.rule == "js":
            ids = word_ids(tables, text.tokens)
            merits = -divergences(tables, text.tokens, ids, text.document_offsets, tables.arrays.equal_shares)
        return merits.argmax(axis=1)  # type: ignore[no-any-return]

    def _sentence_domains(self, text: TextBatch, scores: Scores, domains: Array) -> Array:
        """Give each sentence a domain. A sentence that is a whole document gets the document's."""
        probabilities = domain_probabilities(self.profile.calibration.sentences, scores.sentences)
        sentence_domains = smooth(probabilities, text.document_offsets)
        is_alone = lengths_of(text.document_offsets) == 1
        sentence_domains[text.document_offsets[:-1][is_alone]] = domains[is_alone]
        return sentence_domains

    def _novelty(self, scores: Scores, domains: Array) -> Array:
        if model := self.profile.calibration.novelty:
            return novelty(model, self._thresholds, scores.documents, scores.js, domains)
        return np.zeros(len(domains))

    def _in_wrong_language(self, is_judged: Array, counts: Array, contents: Sequence[Content]) -> Array:
        """Mark the documents that are clearly not in the profile's language."""
        marked = np.zeros(len(contents), bool)
        # Identifying a language costs more than all the scores, so only suspects pay for it.
        for row in np.flatnonzero(is_judged & (counts[:, COMMON] < MIN_COMMON_SHARE * counts[:, WORDS])).tolist():
            if sample := detection.sample(contents[row]):
                marked[row] = detection.contradicts(sample, self.profile.language)
        return marked
