"""Fits the norms: what each signal looks like on a domain's held-out text of each length."""

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.norms import SPREAD_TERMS, Norms, fit_signals, length_terms
from mt_router.training.folds import HeldOut

FEWEST_LINES = 20  # held out, for a domain to have norms of its own; about the least sample for a mean and a spread
_MEAN_DEVIATION_TO_SIGMA = np.sqrt(np.pi / 2)  # exact for a normal distribution


def _ridge(terms: Array, values: Array) -> Array:
    """Fit one ridge regression for each signal, as `[term, signal]`. Only the constant term has no penalty."""
    penalty = np.diag([1e-9, 1.0, 1.0][: terms.shape[1]])
    normal = np.einsum("rts,rus->stu", terms, terms) + penalty
    return np.linalg.solve(normal, np.einsum("rts,rs->st", terms, values)[:, :, None])[:, :, 0].T


def _means_and_spreads(terms: Array, values: Array) -> tuple[Array, Array]:
    """Fit one domain's means and log standard deviations as functions of length, each as `[term, signal]`."""
    means, spread_terms = _ridge(terms, values), terms[:, :SPREAD_TERMS]
    deviations = abs(values - np.einsum("rts,ts->rs", terms, means))
    spreads = _ridge(spread_terms, np.log(deviations + 1e-3))
    # A fit to logarithms runs low, so the constant term is raised to match the mean deviation.
    ratio = (deviations / np.exp(np.einsum("rts,ts->rs", spread_terms, spreads))).mean(axis=0)
    spreads[0] += np.log(np.maximum(ratio * _MEAN_DEVIATION_TO_SIGMA, 1.0))
    return means, spreads


def fit_norms(held: HeldOut, priors: Array) -> Norms | None:
    """Fit the norms to held-out documents. Returns None if no domain has enough.

    A domain with too few is held to the norms of all the others, which only text very like its own can meet.
    """
    domains = len(priors)
    is_covered = np.bincount(held.labels[held.lines == 1], minlength=domains) >= FEWEST_LINES
    if not is_covered.any():
        return None
    terms, values = length_terms(held.measures), fit_signals(held.measures, held.labels)
    members = (held.labels == domain if is_covered[domain] else is_covered[held.labels] for domain in range(domains))
    fitted = zip(*(_means_and_spreads(terms[member], values[member]) for member in members), strict=True)
    return Norms._make(np.round(part, 5) for part in (*fitted, np.log(priors / priors.max())))
