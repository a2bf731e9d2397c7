"""The three ways to learn engines' gains from measurements: by levels alone, with words, and with clusters too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mt_router.compiled.jit import Array
from mt_router.messages.document import Content
from mt_router.model.fit import Fit
from mt_router.model.learnt import GainTables, level_features
from mt_router.text.batch import analyse
from mt_router.text.rules import TextRules
from mt_router.training.ridge import solve
from mt_router.training.sources import fit_clusters
from mt_router.training.terms import Terms, terms_of

# Prior variances, in units of one sentence's noise. They were chosen by cross-validation.
_LEVEL_VARIANCE, _SURE_VARIANCE, _SUBJECT_VARIANCE = 0.2, 0.02, 0.06
_CLUSTER_VARIANCE, _WORD_VARIANCE, _STRONG_WORD_VARIANCE = 0.03, 0.1, 2.0
_MOST_CORPORA = 8  # that compete with the clusters; each widens the table


class Fitted(NamedTuple):
    """A model, and the gains that it expects on every text, as `[text, engine]`."""

    tables: GainTables
    expected: Array


@dataclass(frozen=True)
class Measurements:
    """One language pair's measurements. Each method fits to the examples in `rows`."""

    texts: Sequence[Content]  # the examples, and then their passages, which are only ever predicted
    rules: TextRules
    samples: Sequence[Sequence[str]]  # for each domain, lines of its corpus
    fit: Fit  # of each text
    prior: Array  # [text, engine]
    figures: Array  # [example, engine], in points above the example's mean
    present: Array  # likewise: whether the engine was measured
    weights: Array
    documents: Array
    passages: Array
    is_general: Array  # [engine]: whether it lists no domain
    base: int  # the engine that gains are counted from

    @cached_property
    def _features(self) -> Array:
        return level_features(self.fit)

    @cached_property
    def _words(self) -> Terms:
        return terms_of(analyse(self.texts, self.rules), self.rules)

    @cached_property
    def _rivals(self) -> Array:
        """The domains that the examples are most like."""
        return np.argsort(-self.fit.confidences.sum(axis=0), kind="stable")[:_MOST_CORPORA]

    @cached_property
    def _counted(self) -> Terms:
        """The terms of the examples, and then of the rivals' corpora."""
        text = analyse([*self.texts, *(list(self.samples[domain]) for domain in self._rivals)], self.rules)
        return terms_of(text, self.rules, by_rarity=False)

    def _solve(self, rows: Array, inputs: sparse.csr_matrix, expected: Array, variances: Array) -> Array:
        """Fit slopes to what `expected` leaves unexplained in the rows, counted from the base engine's."""
        slopes = solve(inputs, self.figures[rows] - expected, self.weights[rows], variances, self.present[rows])
        return slopes - slopes[:, [self.base]]

    def _level_variances(self) -> Array:
        domains = self.fit.familiar.shape[1]
        by_feature = np.repeat(
            [_LEVEL_VARIANCE, _SURE_VARIANCE, _LEVEL_VARIANCE, _SUBJECT_VARIANCE], [2, *[domains] * 3]
        )
        variances = np.outer(by_feature, np.ones(len(self.is_general)))
        # What a specialist loses on foreign text says nothing about its own.
        variances[0] *= self.is_general & (np.arange(len(self.is_general)) != self.base)
        return variances

    def levels(self, rows: Array) -> Fitted:
        """Fit each engine's level on foreign text, in each domain and on each subject."""
        levels = self._solve(rows, sparse.csr_matrix(self._features[rows]), self.prior[rows], self._level_variances())
        return Fitted(GainTables(levels), self.prior + self._features @ levels)

    def words(self, rows: Array, variance: float = _STRONG_WORD_VARIANCE) -> Fitted:
        """Fit the levels together with a slope for each word. It needs no documents, and finds what a word decides."""
        inputs = sparse.hstack([self._features, self._words.matrix], "csr")
        variances = np.pad(self._level_variances(), ((0, len(self._words.used)), (0, 0)), constant_values=variance)
        slopes = self._solve(rows, inputs[rows], self.prior[rows], variances)
        levels, words = np.split(slopes, [self._features.shape[1]])
        return Fitted(GainTables(levels, self._words.table(words)), self.prior + inputs @ slopes)

    def clusters(self, rows: Array) -> Fitted:
        """Fit faint words, and each cluster's gains, which are shrunk towards what the levels expect of it."""
        terms, count, weights = self._counted, len(self.texts), self.weights[rows]
        members, slopes, priors = fit_clusters(terms.counts[rows], self.passages[rows], terms.counts[count:])
        gains = members.T @ (weights[:, None] * self.levels(rows).expected[rows]) / (members.T @ weights)[:, None]
        gains += self._solve(rows, members, members @ gains, np.full(gains.shape, _CLUSTER_VARIANCE))
        tables, expected = self.words(rows, _WORD_VARIANCE)
        tables = tables._replace(cluster_words=terms.table(slopes), cluster_priors=priors, cluster_gains=gains)
        return Fitted(tables, tables.blend(expected, terms.matrix[:count] @ slopes, self.fit))
