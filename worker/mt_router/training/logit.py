"""Fits the multinomial logit that turns scores into probabilities."""

import numpy as np
from scipy.optimize import minimize

from mt_router.compiled.jit import Array
from mt_router.model.measures import Measures
from mt_router.model.probabilities import LENGTH_TERMS, TERMS, Logit, Signals, domain_probabilities, inputs_of

# Set by hand, for corpora too small to fit: the likelihood and the classifier count with the square root of length.
_PRIOR_SLOPES = Signals(
    likelihood=np.array([0.0, 2.0, 0.0]), classifier=np.array([0.0, 2.0, 0.0]), weight=np.zeros(3), js=np.zeros(3)
)
_PRIOR_STRENGTH = 1.0  # a unit Gaussian around the prior, which a few dozen documents outweigh
_SOLVER_OPTIONS = {"maxiter": 150, "ftol": 1e-6, "maxcor": 30}  # set by hand, to bound the time of a build


def prior(domains: int, with_js: bool, terms: int = LENGTH_TERMS) -> Logit:
    """Return the model that a fit starts from, which also serves corpora too small to fit."""
    return Logit(np.array(_PRIOR_SLOPES if with_js else _PRIOR_SLOPES[:-1]), np.zeros((domains, terms)))


def fit_logit(measures: Measures, labels: Array, priors: Array, with_js: bool, with_style: bool = False) -> Logit:
    """Maximise the penalised likelihood of `labels`, with the domains weighted as in `priors`.

    Each domain's biases absorb what the size of its corpus does to its scores.
    """
    first, inputs = prior(len(priors), with_js, TERMS if with_style else LENGTH_TERMS), inputs_of(measures)
    terms, signals = inputs.terms[:, : first.biases.shape[1]], inputs.signals[: len(first.slopes)]
    signals -= signals.mean(axis=2, keepdims=True)
    importance = (len(labels) * priors / priors.sum() / np.bincount(labels))[labels]
    weighted_terms = np.ascontiguousarray(terms.T * importance)
    start, rows = np.concatenate(first, axis=None), np.arange(len(labels))

    def unpack(flat: Array) -> Logit:
        slopes, biases = np.split(flat, [first.slopes.size])
        return Logit(slopes.reshape(first.slopes.shape), biases.reshape(first.biases.shape))

    def loss(flat: Array) -> tuple[float, Array]:
        errors = domain_probabilities(unpack(flat), measures)
        cost = -(importance * np.log(errors[rows, labels], dtype=float)).sum()
        errors[rows, labels] -= 1
        by_row = np.column_stack([np.einsum("rd,srd->rs", errors, signals), errors])
        slopes, biases = np.split(np.einsum("rp,tr->pt", by_row, weighted_terms), [len(signals)])
        drift = flat - start
        gradient = np.concatenate([slopes[:, :LENGTH_TERMS], biases], axis=None) + _PRIOR_STRENGTH * drift
        return cost + _PRIOR_STRENGTH * (drift**2).sum() / 2, gradient

    # A better fit may never count against a domain, at any length.
    bounds = [(0, None)] * first.slopes.size + [(None, None)] * first.biases.size
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_SOLVER_OPTIONS)
    return unpack(best.x.round(5))
