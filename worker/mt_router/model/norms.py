"""Sets measures of how a text fits a domain against that domain's held-out text of the same length."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.evidence import KNOWN, STOPS, WORDS
from mt_router.model.probabilities import SATURATION, TYPICAL_TOKENS, signals_of
from mt_router.model.scorer import Measures

# A bundle's norms are fitted with these constants, so they are part of its format. They were set by hand.
_LEAST_STYLE_SPREAD = 0.5  # for one sentence; a corpus with very even sentences says little about other writers
_MOST_SENTENCES = 12  # The mean length of more sentences is no steadier, since each writer has their own.
SPREAD_TERMS = 2  # Means are quadratic in log length, and spreads only linear.
STYLE = -1  # The last signal is always the sentences' length.
_LINEAR_TERM = 1


class Signal(IntEnum):
    """A measure of how a text fits one domain. The value is its column in the stored arrays."""

    CLASSIFIER = 0  # the SVM's margin
    LIKELIHOOD = 1  # nats a token under the domain's model
    LEAD = 2  # nats a token over the best other domain
    WEIGHT = 3  # the domain's mixture weight
    KNOWN_WORDS = 4  # the share of words that occur in any corpus
    WORD_KEYNESS = 5
    SPELLING_KEYNESS = 6
    SENTENCE_LENGTH = 7  # the logarithm of tokens per full stop


class Norms(NamedTuple):
    """What each signal is like on held-out text of each domain."""

    means: Array  # [domain, length term, signal]
    spreads: Array  # likewise, as logarithms
    log_priors: Array  # [domain]: below 0 for a corpus that is thin beside the others

    def typical(self, signal: Signal) -> Array:
        """Return each domain's mean for about one sentence."""
        return self.means[:, 0, signal]


def lead_of(values: Array, domains: Array) -> Array:
    """Return by how much each row's own domain beats the best other in `[row, domain]` values."""
    own, rivals = (np.arange(len(domains)), domains), values.copy()
    rivals[own] = values.min(axis=1)
    return values[own] - rivals.max(axis=1)  # type: ignore[no-any-return]


def fit_signals(measures: Measures, domains: Array) -> Array:
    """Measure each row against its own domain in `domains`, as `[row, signal]`."""
    own, tokens, counts = (np.arange(len(domains)), domains), np.maximum(measures.tokens, 1), measures.word_counts
    by_domain = signals_of(measures)
    values = np.empty((len(domains), len(Signal)))
    values[:, Signal.CLASSIFIER] = by_domain.classifier[own]
    values[:, Signal.LIKELIHOOD] = measures.log_likelihoods[own] / tokens
    values[:, Signal.LEAD] = lead_of(by_domain.likelihood, domains)
    values[:, Signal.WEIGHT] = by_domain.weight[own]
    values[:, Signal.KNOWN_WORDS] = counts[:, KNOWN] / np.maximum(counts[:, WORDS], 1)
    values[:, Signal.WORD_KEYNESS] = measures.word_keyness[own]
    values[:, Signal.SPELLING_KEYNESS] = measures.spelling_keyness[own]
    values[:, Signal.SENTENCE_LENGTH] = np.log(tokens / np.maximum(counts[:, STOPS], 1))
    return values


def length_terms(measures: Measures, signals: int = len(Signal)) -> Array:
    """Return the terms of a quadratic in log length, as `[row, term, signal]`.

    Length is counted in tokens for content, and in sentences for style.
    """
    terms = np.ones((len(measures.tokens), 3, signals))
    terms[:, _LINEAR_TERM] = np.log(measures.tokens.clip(2, SATURATION) / TYPICAL_TOKENS)[:, None]
    terms[:, _LINEAR_TERM, STYLE] = np.log(measures.word_counts[:, STOPS].clip(1, _MOST_SENTENCES))
    terms[:, -1] = terms[:, _LINEAR_TERM] ** 2
    return terms


def deviations(
    means: Array, log_spreads: Array, measures: Measures, values: Array, domains: Array
) -> tuple[Array, Array]:
    """Return how far `values` lie above their domains' means, and the standard deviations, as `[row, signal]`."""
    terms = length_terms(measures, values.shape[1])
    spreads = np.exp(np.einsum("rts,rts->rs", terms[:, :SPREAD_TERMS], log_spreads[domains]))
    least = _LEAST_STYLE_SPREAD * np.exp(-terms[:, _LINEAR_TERM, STYLE] / 2)
    spreads[:, STYLE] = np.maximum(spreads[:, STYLE], least)
    return values - np.einsum("rts,rts->rs", terms, means[domains]), spreads
