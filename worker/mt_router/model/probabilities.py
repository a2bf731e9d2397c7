"""Turns scores into a probability for each domain, with a multinomial logit whose terms vary with length."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.evidence import STOPS
from mt_router.model.scorer import Measures

# A bundle's slopes are fitted with these four constants, so they are part of its format.
TYPICAL_TOKENS = 25  # A unit of length, about one sentence. The fitted slopes absorb it.
_JS_SCALE = 10  # Likewise. JS differs between domains by tenths, and the other signals by ones.
_TYPICAL_NATS = 5  # Likewise: what the background model spends on a token of ordinary text.
SATURATION = 400  # Longer texts count as this many tokens: about 20 lines, the longest that the fit sees.
LENGTH_TERMS = 3


class Signals(NamedTuple):
    """What speaks for each domain, as `[row, domain]`. Higher is better, and the order is that of `Logit.slopes`."""

    likelihood: Array  # nats a token by which the domain's n-gram model beats the background
    classifier: Array  # the SVM's margin, for a feature vector of unit length
    weight: Array  # the domain's mixture weight
    js: Array | None  # the negated divergence; sentences have none

    def present(self) -> list[Array]:
        """List the signals that these rows have."""
        return [signal for signal in self if signal is not None]


class Logit(NamedTuple):
    """A multinomial logit.

    logit[domain] = biases[domain] . terms + sum over length terms of term * slopes[:, term] . signals
    """

    slopes: Array  # [signal, length term]
    biases: Array  # [domain, length term and then any style term]


def length_terms(tokens: Array) -> Array:
    """Return 1, the square root of the length, and the length, as `[row, term]`.

    Noise shrinks with the square root, and evidence adds up with the length.
    """
    length = np.minimum(tokens, SATURATION) / TYPICAL_TOKENS
    return np.stack([np.ones(len(length)), np.sqrt(length), length], axis=1)


def terms_of(measures: Measures, with_style: bool) -> Array:
    """Return the length terms, and then any style terms, as `[row, term]`.

    Style is the length of the sentences, and how well the background model predicts them. It does not add up with
    the length, so it sways only short texts.
    """
    if not with_style:
        return length_terms(measures.tokens)
    tokens = np.maximum(measures.tokens, 1)
    sentence_length = np.minimum(tokens / np.maximum(measures.word_counts[:, STOPS], 1), SATURATION) / TYPICAL_TOKENS
    ease = measures.background_log_likelihoods / tokens + _TYPICAL_NATS
    return np.column_stack([length_terms(measures.tokens), np.log(sentence_length), ease])


def feature_norms(measures: Measures) -> Array:
    """Return what divides each row's margins so that they do not grow with its length."""
    return np.sqrt(np.maximum(measures.squared_norms, 1e-9) * np.maximum(measures.tokens, 1) / TYPICAL_TOKENS)  # type: ignore[no-any-return]


def signals_of(measures: Measures, js: Array | None = None) -> Signals:
    """Scale the scores so that they do not depend on the text's length."""
    gains = measures.domain_log_likelihoods - measures.background_log_likelihoods[:, None]
    return Signals(
        likelihood=gains / np.maximum(measures.tokens, 1)[:, None],
        classifier=measures.margins / feature_norms(measures)[:, None],
        weight=measures.domain_weights,
        js=None if js is None else -_JS_SCALE * js,
    )


def product(rows: Array, table: Array) -> Array:
    """Multiply two matrices without BLAS, whose threads would spin beside every small batch."""
    return np.einsum("ri,io->ro", rows, table)  # type: ignore[no-any-return]


def predict(model: Logit, terms: Array, signals: list[Array]) -> Array:
    """Return the softmax of the logits, as `[row, domain]`."""
    # einsum, not BLAS: its threads would spin beside every small batch.
    logits: Array = np.einsum("rt,dt->rd", terms, model.biases)
    for slope, signal in zip(np.einsum("rt,st->sr", terms[:, :LENGTH_TERMS], model.slopes), signals, strict=True):
        logits += slope[:, None] * signal
    odds: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def domain_probabilities(model: Logit, measures: Measures, js: Array | None = None) -> Array:
    """Return the probability of each domain, as `[row, domain]`. A model for documents needs `js`."""
    terms = terms_of(measures, with_style=model.biases.shape[1] > LENGTH_TERMS)
    return predict(model, terms, signals_of(measures, js).present())
