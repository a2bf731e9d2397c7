"""Measures how unlike its best domain a document is, against held-out text of the same length.

Each signal becomes a z-score. The content signals are all low for a foreign subject, and are summed. Sentence
length measures style: it tells film dialogue from a talk when the words are alike. The distance joins the two,
and novelty is that distance as a multiple of a threshold.

A bundle's parameters are fitted with this module's constants, so they are part of its format. They were set by
hand on held-out training text. `benchmarks/constants.py` shows what other values do.
"""

from enum import IntEnum
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.evidence import KNOWN, STOPS, WORDS
from mt_router.model.probabilities import SATURATION, TYPICAL_TOKENS, signals_of
from mt_router.model.scorer import Measures


class Signal(IntEnum):
    """A measure of how a document fits one domain. The value is its column in the stored arrays."""

    CLASSIFIER = 0  # the SVM's margin
    LIKELIHOOD = 1  # nats a token under the domain's model
    LEAD = 2  # nats a token over the best other domain
    WEIGHT = 3  # the domain's mixture weight
    KNOWN_WORDS = 4  # the share of words that occur in any corpus
    JS = 5  # the negated divergence
    SENTENCE_LENGTH = 6  # the logarithm of tokens per full stop


STYLE = Signal.SENTENCE_LENGTH
_BESIDE_JS = np.array([signal for signal in Signal if signal not in (Signal.JS, STYLE)])
_IS_CONTENT = np.array([signal is not STYLE for signal in Signal])
CLASSIFIER_WEIGHT = 2.0  # against 1 for the other content signals, none of which is trained to separate domains
MOST_CREDIT = 2.0  # standard deviations; one very good z-score may not hide several bad ones
LONG_SENTENCE_WEIGHT = 0.9  # of the weight of unusually short sentences
LEAST_STYLE_SPREAD = 0.5  # for one sentence; a corpus with very even sentences says little about other writers
MOST_SENTENCES = 12  # The mean length of more sentences is no steadier, since each writer has their own.
RATES = np.array([0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5])  # a grid over routing.unknown_rate's range
SPREAD_TERMS = 2  # Means are quadratic in log length, and spreads only linear.
_LINEAR_TERM = 1
_NEVER = 1e30


class Novelty(NamedTuple):
    """What held-out text of each domain looks like."""

    means: Array  # [domain, length term, signal]
    spreads: Array  # likewise, as logarithms
    content_spreads: Array  # [domain]
    style_weights: Array  # [domain]
    log_lengths: Array  # [length bin]
    quantiles: Array  # [length bin, rate]: the distance that this share of held-out documents exceed


def fit_signals(measures: Measures, js: Array, domains: Array) -> Array:
    """Measure each row against its own domain in `domains`, as `[row, signal]`."""
    own, tokens, counts = (np.arange(len(domains)), domains), np.maximum(measures.tokens, 1), measures.word_counts
    by_domain = signals_of(measures)
    rivals = by_domain.likelihood.copy()
    rivals[own] = by_domain.likelihood.min(axis=1)
    values = np.empty((len(domains), len(Signal)))
    values[:, Signal.CLASSIFIER] = by_domain.classifier[own]
    values[:, Signal.LIKELIHOOD] = measures.log_likelihoods[own] / tokens
    values[:, Signal.LEAD] = by_domain.likelihood[own] - rivals.max(axis=1)
    values[:, Signal.WEIGHT] = by_domain.weight[own]
    values[:, Signal.KNOWN_WORDS] = counts[:, KNOWN] / np.maximum(counts[:, WORDS], 1)
    values[:, Signal.JS] = -js[own]
    values[:, Signal.SENTENCE_LENGTH] = np.log(tokens / np.maximum(counts[:, STOPS], 1))
    return values


def length_terms(measures: Measures) -> Array:
    """Return the terms of a quadratic in log length, as `[row, term, signal]`.

    Length is counted in tokens for content, and in sentences for style.
    """
    log_length = np.empty((len(measures.tokens), len(Signal)))
    log_length[:] = np.log(measures.tokens.clip(2, SATURATION) / TYPICAL_TOKENS)[:, None]
    log_length[:, STYLE] = np.log(measures.word_counts[:, STOPS].clip(1, MOST_SENTENCES))
    return np.stack([np.ones(log_length.shape), log_length, log_length**2], axis=1)


def content_and_style(model: Novelty, measures: Measures, js: Array, domains: Array) -> tuple[Array, Array]:
    """Return each row's weighted sum of content z-scores, and its z-score for style."""
    terms = length_terms(measures)
    log_sentences = terms[:, _LINEAR_TERM, STYLE]
    spreads = np.exp(np.einsum("rts,rts->rs", terms[:, :SPREAD_TERMS], model.spreads[domains]))
    spreads[:, STYLE] = np.maximum(spreads[:, STYLE], LEAST_STYLE_SPREAD * np.exp(-log_sentences / 2))
    z = (fit_signals(measures, js, domains) - np.einsum("rts,rts->rs", terms, model.means[domains])) / spreads
    # JS keeps falling past the longest calibrated length, so there the other signals stand in for it.
    z[:, Signal.JS] = np.where(measures.tokens > SATURATION, z.take(_BESIDE_JS, axis=1).mean(axis=1), z[:, Signal.JS])
    content = np.minimum(z, MOST_CREDIT) * _IS_CONTENT
    content[:, Signal.CLASSIFIER] *= CLASSIFIER_WEIGHT
    return content.sum(axis=1), z[:, STYLE]


def distances(model: Novelty, measures: Measures, js: Array, domains: Array) -> Array:
    """Return each row's distance from its domain, in standard deviations. Content counts only where it fits badly."""
    content, style = content_and_style(model, measures, js, domains)
    style = np.maximum(-style, LONG_SENTENCE_WEIGHT * style) * model.style_weights[domains]
    return np.hypot(np.minimum(content, 0) / model.content_spreads[domains], style)


def thresholds(model: Novelty, rate: float) -> Array:
    """Return, for each length bin, the distance that `rate` of held-out documents exceed."""
    if rate <= 0:
        return np.full(len(model.log_lengths), _NEVER)
    least = max(NormalDist().inv_cdf(1 - rate), 1e-3)  # A small sample has no tail to measure.
    return np.array([max(least, np.interp(rate, RATES, row)) for row in model.quantiles])


def novelty(model: Novelty, limits: Array, measures: Measures, js: Array, domains: Array) -> Array:
    """Return each row's distance as a multiple of its threshold in `limits`. Above 1, it is of no known domain."""
    limit = np.interp(np.log(np.maximum(measures.tokens, 1)), model.log_lengths, limits)
    return distances(model, measures, js, domains) / limit
