"""Turns scores into a probability per domain: a multinomial logit whose terms vary with length."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.scoring.scorer import Measures

SIGNALS = ("likelihood", "classifier", "weight", "js")
TYPICAL_TOKENS = 25
SATURATION = 400  # tokens; longer texts are judged as if they had this many
_PRIOR_SLOPES = np.array([[0.0, 2.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]])
_PRIOR_STRENGTH = 1.0


class Logit(NamedTuple):
    """logit[domain] = sum over length terms of term * (slopes[:, term] . signals + biases[domain, term])"""

    slopes: Array  # [signal, length term]
    biases: Array  # [domain, length term]


def length_terms(tokens: Array) -> Array:
    """A constant, and terms that grow as noise shrinks and as evidence adds up."""
    length = np.minimum(tokens, SATURATION) / TYPICAL_TOKENS
    return np.stack([np.ones(len(length)), np.sqrt(length), length], axis=1)


def signals(measures: Measures, js: Array | None = None) -> list[Array]:
    """`[row, domain]` each, independent of length, higher for a better fit. Sentences have no JS."""
    tokens = np.maximum(measures.tokens, 1)[:, None]
    likelihoods, evidence = measures.log_likelihoods, measures.evidence
    found = [
        (likelihoods[:, :-1] - likelihoods[:, -1:]) / tokens,
        evidence[:, :-1] / np.sqrt(np.maximum(evidence[:, -1:], 1e-9) * tokens / TYPICAL_TOKENS),
        measures.weights[:, :-1],
    ]
    return found if js is None else [*found, -10 * js]


def _logits(model: Logit, terms: Array, values: list[Array]) -> Array:
    # einsum, not BLAS: its threads would spin beside every small batch.
    logits: Array = np.einsum("rt,dt->rd", terms, model.biases)
    for slope, value in zip(np.einsum("rt,st->sr", terms, model.slopes), values, strict=True):
        logits += slope[:, None] * value
    return logits


def _softmax(logits: Array) -> Array:
    chances: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def probabilities(model: Logit, measures: Measures, js: Array | None = None) -> Array:
    return _softmax(_logits(model, length_terms(measures.tokens), signals(measures, js)))


def prior(domains: int, signal_count: int) -> Logit:
    """What stands when the corpora are too small to say otherwise."""
    return Logit(_PRIOR_SLOPES[:signal_count], np.zeros((domains, 3)))


def fit_logit(measures: Measures, js: Array | None, labels: Array, priors: Array) -> Logit:
    """Each domain weighs as `priors` says, and its biases absorb what corpus size does to its scores."""
    from scipy.optimize import minimize

    terms, values = length_terms(measures.tokens), signals(measures, js)
    values = [value - value.mean(axis=1, keepdims=True) for value in values]
    domains = len(priors)
    importance = (len(labels) * priors / priors.sum() / np.bincount(labels))[labels]
    start = np.concatenate(prior(domains, len(values)))
    rows = np.arange(len(labels))

    def unpack(flat: Array) -> Logit:
        return Logit(*np.split(flat.reshape(start.shape), [len(values)]))

    def loss(flat: Array) -> tuple[float, Array]:
        errors = _softmax(_logits(unpack(flat), terms, values))
        cost = -(importance * np.log(errors[rows, labels] + 1e-300)).sum()
        errors[rows, labels] -= 1
        errors *= importance[:, None]
        by_row = np.column_stack([*(np.einsum("rd,rd->r", errors, value) for value in values), errors])
        drift = flat - start.ravel()
        gradient = np.einsum("rp,rt->pt", by_row, terms).ravel() + _PRIOR_STRENGTH * drift
        return cost + _PRIOR_STRENGTH * (drift**2).sum() / 2, gradient

    # A better fit may never count against a domain, at any length.
    bounds = [(0, None)] * (3 * len(values)) + [(None, None)] * (3 * domains)
    options = {"maxiter": 150, "ftol": 1e-6, "maxcor": 30}
    return unpack(minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options).x.round(5))
