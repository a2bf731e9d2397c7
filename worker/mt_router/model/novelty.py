"""How a bundle of format 1 tells that a document is unlike its best domain. Later ones use `familiarity.py`.

Each signal becomes a z-score. The content signals are summed, and a distance joins them with style. Novelty is that
distance as a multiple of a threshold. The bundle's parameters were fitted with this module's constants.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model import measures as m
from mt_router.model.measures import Measures
from mt_router.model.norms import STYLE, Signal, fit_signals, z_scores
from mt_router.model.probabilities import SATURATION

JS = Signal.WORD_KEYNESS  # The negated divergence has the place of the two kinds of keyness.
_CLASSIFIER_WEIGHT = 2.0  # against 1 for the other content signals, none of which is trained to separate domains
_MOST_CREDIT = 2.0  # standard deviations; one very good z-score may not hide several bad ones
_LONG_SENTENCE_WEIGHT = 0.9  # of the weight of unusually short sentences
RATES = np.array([0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5])  # a grid over routing.unknown_rate's range
_NEVER = 1e30


class Novelty(NamedTuple):
    """What held-out text of each domain looks like."""

    means: Array  # [domain, length term, signal]
    spreads: Array  # likewise, as logarithms
    content_spreads: Array  # [domain]
    style_weights: Array  # [domain]
    log_lengths: Array  # [length bin]
    quantiles: Array  # [length bin, rate]: the distance that this share of held-out documents exceed


def distances(model: Novelty, measures: Measures, domains: Array) -> Array:
    """Return each row's distance from its domain, in standard deviations. Content counts only where it fits badly."""
    values, js = fit_signals(measures, domains), measures.by_domain(m.JS)
    values = np.column_stack([values[:, :JS], -js[np.arange(len(domains)), domains], values[:, STYLE]])
    z = z_scores(model.means, model.spreads, measures, values, domains)
    # JS keeps falling past the longest calibrated length, so there the other signals stand in for it.
    z[:, JS] = np.where(measures.tokens > SATURATION, z[:, :JS].mean(axis=1), z[:, JS])
    content = np.minimum(z[:, :STYLE], _MOST_CREDIT)
    content[:, Signal.CLASSIFIER] *= _CLASSIFIER_WEIGHT
    style = np.maximum(-z[:, STYLE], _LONG_SENTENCE_WEIGHT * z[:, STYLE]) * model.style_weights[domains]
    return np.hypot(np.minimum(content.sum(axis=1), 0) / model.content_spreads[domains], style)  # type: ignore[no-any-return]


def thresholds(model: Novelty, rate: float) -> Array:
    """Return, for each length bin, the distance that `rate` of held-out documents exceed."""
    if rate <= 0:
        return np.full(len(model.log_lengths), _NEVER)
    least = max(NormalDist().inv_cdf(1 - rate), 1e-3)  # A small sample has no tail to measure.
    return np.array([max(least, np.interp(rate, RATES, row)) for row in model.quantiles])


def novelty(model: Novelty, limits: Array, measures: Measures, domains: Array) -> Array:
    """Return each row's distance as a multiple of its threshold in `limits`. Above 1, it is of no known domain."""
    limit = np.interp(np.log(np.maximum(measures.tokens, 1)), model.log_lengths, limits)
    return distances(model, measures, domains) / limit
