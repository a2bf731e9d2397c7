"""Scores a batch of texts against one language's profile, and judges how each fits, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.settings import USUAL_UNKNOWN_RATE, Routing
from mt_router.messages import languages
from mt_router.messages.document import Content
from mt_router.model.fit import fit_of, shifted
from mt_router.model.measures import LIKELIHOODS, WEIGHTS, Measures, Selection
from mt_router.model.mixture import Groups
from mt_router.model.novelty import novelty, thresholds
from mt_router.model.probabilities import predict
from mt_router.model.profile import Profile
from mt_router.model.prose import diluted
from mt_router.model.scorer import ScoredSentences
from mt_router.model.smoothing import sentence_domains
from mt_router.model.terms import effects
from mt_router.routing import blends
from mt_router.routing.gains import Reading
from mt_router.routing.verdicts import IS_NOVEL, IS_SUSPECT, Verdicts, best_domains, judge
from mt_router.text import detection
from mt_router.text.batch import TextBatch

_NONE = np.empty(0)


@dataclass(slots=True, eq=False)
class ScoredBatch:
    """The scores of documents of one language."""

    profile: Profile
    text: TextBatch
    documents: Measures
    sentences: Measures
    groups: Groups
    verdicts: Verdicts
    sentence_domains: Array
    in_wrong_language: list[int]  # the rows of those documents
    blends: dict[int, list[float]]  # row -> each domain's share of its familiar tokens
    reading: Reading  # what the expected gains are made from

    def sentences_of(self, row: int) -> slice:
        """Return where a document's sentences lie among those of the batch."""
        return slice(*self.text.document_offsets[row : row + 2].tolist())

    def sentence_bounds(self, row: int) -> list[int]:
        """Return the code points at which a document's sentences start, and at which the last one ends."""
        points = self.text.point_offsets[self.text.document_offsets[row] : self.text.document_offsets[row + 1] + 1]
        return (points - points[0]).tolist()  # type: ignore[no-any-return]


class ProfileScorer:
    """Scores text of one language under the `[routing]` settings."""

    def __init__(self, profile: Profile, routing: Routing) -> None:
        calibration, self.profile, self._rule = profile.calibration, profile, routing.rule
        self._caution = routing.unknown_rate / USUAL_UNKNOWN_RATE
        self._thresholds = thresholds(calibration.novelty, routing.unknown_rate) if calibration.novelty else _NONE
        # Corpora in other scripts often hold whole lines of English, which then look familiar.
        may_vouch = languages.script(profile.language) == "Latn" and calibration.norms is not None
        self._options = routing.min_words, routing.rule == "calibrated", may_vouch and routing.unknown_rate > 0
        # A bundle of format 1 takes a group of sentences as familiar or not, and needs all of a blend's to be.
        self._blend_share = 1 - 1e-6 if calibration.novelty else blends.FAMILIAR_SHARE
        self._document_logit = calibration.documents.packed(profile.tables.width)
        self._sentence_logit = calibration.sentences.packed(profile.tables.width)

    def score(self, text: TextBatch, contents: Sequence[Content]) -> ScoredBatch:
        """Score `text`, which is `contents` tokenised."""
        scored, bounds = ScoredSentences(self.profile.tables, text.tokens), text.document_offsets
        documents = scored.measure(whole := Selection.of_runs(bounds))
        verdicts = self._judge(text, scored, whole, documents)
        in_wrong_language = self._rule_out(verdicts, lambda row: contents[row])
        domains = sentence_domains(self._sentence_logit, scored.measures, bounds, verdicts.domains)
        # Under the papers' rules, the best domain counts as certain.
        fit = verdicts.fit if self._rule == "calibrated" else verdicts.fit._replace(confidences=verdicts.fit.familiar)
        reading, found = Reading(text, fit, np.zeros(len(contents), bool)), {}
        if len(whole.sentences) > 1 and len(rows := (verdicts.facts[IS_NOVEL] * whole.is_plural).nonzero()[0]):
            familiarity_of = partial(self._familiarity, text, contents, scored)
            shares = blends.familiar_shares(rows, bounds, scored.measures, domains, familiarity_of)
            if (is_blend := shares.sum(axis=1) >= self._blend_share).any():
                reading = reading.with_blends(rows[is_blend], shares[is_blend])
                found = {row: reading.fit.confidences[row].tolist() for row in rows[is_blend].tolist()}
        groups = scored.groups(documents, bounds)
        return ScoredBatch(
            self.profile, text, documents, scored.measures, groups, verdicts, domains, in_wrong_language, found, reading
        )

    def _judge(self, text: TextBatch, scored: ScoredSentences, texts: Selection, whole: Measures) -> Verdicts:
        profile, prose, claims = self.profile, self._prose(scored, texts, whole), _NONE
        among_domains = predict(self._document_logit, prose)
        fit = fit_of(profile.calibration, prose, among_domains, self._caution)
        if len(table := profile.tables.arrays.corrections):
            shifts = effects(table, text, profile.tokeniser.rules, whole.domains, texts)
            fit, claims = shifted(fit, shifts), shifts.max(axis=1)
        if self._rule == "calibrated":
            domains = best_domains(fit.confidences, among_domains)
        elif self._rule == "weight":
            domains = best_domains(whole.by_domain(WEIGHTS), fit.confidences)  # The background may have it all.
        elif self._rule == "likelihood":
            domains = whole.by_domain(LIKELIHOODS).argmax(axis=1)
        else:
            domains = scored.js_at_equal_sizes(whole, texts.offsets).argmin(axis=1)
        model = profile.calibration.novelty
        novelties = novelty(model, self._thresholds, prose, domains) if model else _NONE
        return judge(self._options, whole, prose, fit, domains, novelties, claims)

    def _prose(self, scored: ScoredSentences, texts: Selection, whole: Measures) -> Measures:
        """Return the texts' measures, taken again without any great share of figures and repeats."""
        if len(texts.sentences) < 2 or self.profile.calibration.novelty:  # Format 1 judged all the text.
            return whole
        rows, prose = diluted(scored.measures, texts)
        if not len(rows):
            return whole
        values = whole.values.copy()
        values[rows] = scored.measure(prose).values
        return Measures(values, whole.domains)

    def _rule_out(self, verdicts: Verdicts, content_of: Callable[[int], Content]) -> list[int]:
        """Find the suspects that are clearly not in the profile's language, and take them to be of no domain."""
        if not (suspects := verdicts.facts[IS_SUSPECT].nonzero()[0].tolist()):
            return []
        rows = list(compress(suspects, detection.are_not_in(list(map(content_of, suspects)), self.profile.language)))
        if rows:
            verdicts.facts[IS_NOVEL, rows] = verdicts.fit.familiar[rows] = verdicts.fit.foreign[rows] = 0
        return rows

    def _familiarity(
        self, text: TextBatch, contents: Sequence[Content], scored: ScoredSentences, parts: Selection
    ) -> Array:
        """Judge parts of documents as if each were sent alone, and return how familiar they are."""
        verdicts = self._judge(text, scored, parts, scored.measure(parts))
        verdicts.facts[IS_SUSPECT] *= 1 - verdicts.facts[IS_NOVEL]  # Those count for nothing in any language.
        self._rule_out(
            verdicts, lambda row: text.spell(parts.sentences[parts.offsets[row] : parts.offsets[row + 1]], contents)
        )
        return verdicts.fit.familiarity
