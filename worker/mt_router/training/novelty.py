"""Fits the novelty model: what each signal looks like on a domain's held-out text of each length.

The constants were set by hand on held-out training text. `benchmarks/constants.py` shows what other values do.
"""

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model import novelty
from mt_router.model.novelty import RATES, SPREAD_TERMS, Novelty
from mt_router.model.probabilities import signals_of
from mt_router.model.scorer import Measures

FEWEST_DOCUMENTS = 30  # for each domain; the usual least sample for a mean and a spread
_LENGTH_BINS = 6  # about one for each length of held-out document
_MEAN_DEVIATION_TO_SIGMA = np.sqrt(np.pi / 2)  # exact for a normal distribution
LEAST_CONTENT_SPREAD = 2.0  # A little under the 3 that the weighted sum of independent z-scores would have.

# Style counts most for a domain whose words set it little apart. The measure is the median gain of its model over
# the background, in nats a token. The weight is full up to PLAIN_GAIN, and falls to 0 at DISTINCT_GAIN.
PLAIN_GAIN = 0.23  # Film dialogue and talks, which only style tells apart, gain no more than this.
DISTINCT_GAIN = 0.48  # a little above software text, which gains the most; 0.35 to 0.7 do about as well
STYLE_WEIGHT = 1.15  # against content's 1; at ten lines, both 0.8 and 1.5 catch fewer unknown documents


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


def median_gains(measures: Measures, labels: Array) -> Array:
    """Return the nats a token by which each domain's model typically beats the background on its own text."""
    gains = signals_of(measures).likelihood
    return np.array([np.median(gains[labels == domain, domain]) for domain in range(gains.shape[1])])


def fit_novelty(measures: Measures, js: Array, labels: Array) -> Novelty:
    """Fit the model to held-out documents, whose domains are `labels`."""
    terms, values = novelty.length_terms(measures), novelty.fit_signals(measures, js, labels)
    members = [labels == domain for domain in range(js.shape[1])]
    means, spreads = zip(*(_means_and_spreads(terms[member], values[member]) for member in members), strict=True)
    plainness = ((DISTINCT_GAIN - median_gains(measures, labels)) / (DISTINCT_GAIN - PLAIN_GAIN)).clip(0, 1)
    later = np.empty(0)  # Each of the remaining fields is fitted with those before it.
    model = Novelty(np.array(means), np.array(spreads), later, STYLE_WEIGHT * plainness, later, later)

    content, _ = novelty.content_and_style(model, measures, js, labels)
    content_spreads = np.array([max(content[member].std(), LEAST_CONTENT_SPREAD) for member in members])
    model = model._replace(content_spreads=content_spreads)

    distances, log_lengths = novelty.distances(model, measures, js, labels), np.log(measures.tokens)
    bins = np.array_split(np.argsort(log_lengths, kind="stable"), _LENGTH_BINS)
    model = model._replace(
        log_lengths=np.array([log_lengths[rows].mean() for rows in bins]),
        quantiles=np.array([np.quantile(distances[rows], 1 - RATES) for rows in bins]),
    )
    return Novelty._make(values.round(5) for values in model)
