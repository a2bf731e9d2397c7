"""Scores a batch of texts against one language's profile, and judges how each fits, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from mt_router.compiled.jit import Array, lengths_of
from mt_router.config.settings import USUAL_UNKNOWN_RATE, Routing
from mt_router.messages import languages
from mt_router.messages.document import Content
from mt_router.model.evidence import COMMON, KNOWN, WORDS
from mt_router.model.fit import Fit, fit_of, shifted
from mt_router.model.novelty import novelty, thresholds
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Profile
from mt_router.model.prose import diluted_documents
from mt_router.model.scorer import Measures, Scores, divergences, score, word_ids
from mt_router.model.smoothing import smooth
from mt_router.model.terms import effects
from mt_router.routing.prior import least_familiarity
from mt_router.text import detection
from mt_router.text.batch import TextBatch, analyse

# A document is novel, whatever its other scores, if a smaller share of its words occur in any corpus.
MIN_KNOWN_SHARE = 0.35
# Its language is checked if a smaller share of its words are among the commonest. Both shares were set by hand, below
# what nearly all held-out text has, and benchmarks/constants.py tries others.
MIN_COMMON_SHARE = 0.2
_VOUCHED_SHARE = 0.8  # of known words, from which familiar text is spared that check
_CLAIMED = 0.35  # Where corrections add more than this to a domain, they know the words that the corpora lack.
_TIE_BREAK = 1e-9  # too small to outweigh any weight that a decision prints


def _sentence_bounds(text: TextBatch, row: int) -> list[int]:
    points = text.point_offsets[text.document_offsets[row] : text.document_offsets[row + 1] + 1]
    return (points - points[0]).tolist()  # type: ignore[no-any-return]


def sentences_in(text: TextBatch, row: int, content: Content) -> list[str]:
    """Return the sentences of the document whose content is at `row` of `text`."""
    if isinstance(content, str):
        return [content[start:end] for start, end in pairwise(_sentence_bounds(text, row))]
    return content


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
    fit: Fit  # what the expected gains are made from

    def sentences_of(self, row: int) -> slice:
        """Return where a document's sentences lie among those of the batch."""
        return slice(*self.text.document_offsets[row : row + 2].tolist())

    def sentence_bounds(self, row: int) -> list[int]:
        """Return the code points at which a document's sentences start, and at which the last one ends."""
        return _sentence_bounds(self.text, row)


class ProfileScorer:
    """Scores text of one language under the `[routing]` settings."""

    def __init__(self, profile: Profile, routing: Routing) -> None:
        self.profile, self._routing = profile, routing
        model = profile.calibration.novelty
        self._thresholds = thresholds(model, routing.unknown_rate) if model else np.empty(0)
        # Corpora in other scripts often hold whole lines of English, which then look familiar.
        is_latin = languages.script(profile.language) == "Latn"
        self._vouches = is_latin and profile.calibration.norms is not None and routing.unknown_rate > 0

    def score(self, text: TextBatch, contents: Sequence[Content]) -> ScoredBatch:
        """Score `text`, which is `contents` tokenised."""
        scores = score(self.profile.tables, text.tokens, text.document_offsets)
        calibration, (measures, js) = self.profile.calibration, self._prose(text, scores, contents)
        among_domains = domain_probabilities(calibration.documents, measures, js)
        fit, is_known = self._fit(text, measures, among_domains)
        probabilities, counts = fit.confidences, measures.word_counts
        domains = self._best_domains(text, scores, probabilities + _TIE_BREAK * among_domains)
        novelties = self._novelty(fit, measures, js, domains)
        is_long_enough = scores.documents.word_counts[:, WORDS] >= self._routing.min_words
        is_judged = is_long_enough & (self._routing.rule == "calibrated")  # The papers' rules always name a domain.
        is_vouched = self._vouches & (novelties <= 1) & (counts[:, KNOWN] >= _VOUCHED_SHARE * counts[:, WORDS])
        is_wrong_language = self._in_wrong_language(is_judged & ~is_vouched, counts, contents)
        is_novel = is_judged & ~is_wrong_language & ((novelties > 1) | ~is_known)
        if self._routing.rule != "calibrated":
            fit = Fit.all_familiar(np.eye(len(self.profile.domains))[domains])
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
            self._to_route_by(fit, is_novel, is_long_enough & ~is_wrong_language),
        )

    def _fit(self, text: TextBatch, measures: Measures, among_domains: Array) -> tuple[Fit, Array]:
        """Return the fit with any corrections, and mark the documents of which enough words are known or corrected."""
        profile, counts = self.profile, measures.word_counts
        fit = fit_of(profile.calibration, measures, among_domains, self._routing.unknown_rate / USUAL_UNKNOWN_RATE)
        is_known = counts[:, KNOWN] >= MIN_KNOWN_SHARE * counts[:, WORDS]
        if not len(table := profile.tables.arrays.corrections):
            return fit, is_known
        shifts = effects(table, text, profile.tokeniser.rules, len(profile.domains))
        return shifted(fit, shifts), is_known | (shifts.max(axis=1) > _CLAIMED)

    def _to_route_by(self, fit: Fit, is_novel: Array, is_judged: Array) -> Fit:
        """Take novel documents to be wholly foreign, and those that cannot be judged to be of no domain."""
        has_subject = is_novel & fit.foreign.any(axis=1)  # Without norms, nothing is known of foreign text.
        foreign = fit.foreign + fit.familiar * has_subject[:, None]
        return Fit(fit.familiar * (is_judged & ~is_novel)[:, None], foreign * is_judged[:, None], fit.confidences)

    def _prose(self, text: TextBatch, scores: Scores, contents: Sequence[Content]) -> tuple[Measures, Array]:
        """Return the documents' measures and JS, scored again without any great share of figures and repeats."""
        is_format_1 = self.profile.calibration.novelty is not None
        if is_format_1 or not (diluted := diluted_documents(scores.sentences, text.document_offsets)):
            return scores.documents, scores.js
        prose = [list(compress(sentences_in(text, row, contents[row]), kept)) for row, kept in diluted.items()]
        again = analyse(prose, self.profile.tokeniser.rules)
        better = score(self.profile.tables, again.tokens, again.document_offsets)
        *measures, js = (values.copy() for values in (*scores.documents, scores.js))
        for values, own in zip((*measures, js), (*better.documents, better.js), strict=True):
            values[list(diluted)] = own
        return Measures._make(measures), js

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

    def _novelty(self, fit: Fit, measures: Measures, js: Array, domains: Array) -> Array:
        if model := self.profile.calibration.novelty:
            return novelty(model, self._thresholds, measures, js, domains)
        return np.maximum(1 - fit.familiarity, 0) / (1 - least_familiarity(measures.tokens))  # type: ignore[no-any-return]

    def _in_wrong_language(self, is_judged: Array, counts: Array, contents: Sequence[Content]) -> Array:
        """Mark the documents that are clearly not in the profile's language."""
        marked = np.zeros(len(contents), bool)
        # Identifying a language costs more than all the scores, so only suspects pay for it.
        for row in np.flatnonzero(is_judged & (counts[:, COMMON] < MIN_COMMON_SHARE * counts[:, WORDS])).tolist():
            if sample := detection.sample(contents[row]):
                marked[row] = detection.contradicts(sample, self.profile.language)
        return marked
