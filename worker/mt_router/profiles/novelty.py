"""How unlike its best domain a document is, against held-out text of the same length.

Two things can be odd. Content: the sum of z-scores that are all low for foreign subject matter.
Style: sentence length, which is what tells film dialogue from a talk when the words are alike. It
counts most for domains whose vocabulary sets them little apart from the background.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.profiles.calibration import SATURATION, TYPICAL_TOKENS, signals
from mt_router.scoring.evidence import KNOWN, STOPS, WORDS
from mt_router.scoring.scorer import Measures

_CONTENT_WEIGHTS = np.array([2.0, 1.0, 1.0, 1.0, 1.0, 1.0])
_RATES = np.array([0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5])
_LENGTH_BINS = 6
_MOST_CREDIT = 2.0  # One very good z-score may not hide several bad ones.
_DISTINCT_GAIN, _PLAIN_GAIN = 0.48, 0.23  # nats a token over the background
_MEAN_DEVIATION_TO_SIGMA = np.sqrt(np.pi / 2)
FEWEST_DOCUMENTS = 30


class Novelty(NamedTuple):
    means: Array  # [domain, length term, signal]; the last signal is style
    spreads: Array  # likewise, as logarithms
    content_spreads: Array  # [domain]
    style_weights: Array  # [domain]
    log_lengths: Array  # [length bin]
    quantiles: Array  # [length bin, rate]


def _signals(measures: Measures, js: Array, domains: Array) -> Array:
    rows, tokens, counts = np.arange(len(domains)), np.maximum(measures.tokens, 1), measures.word_counts
    gain, classifier, weight = signals(measures)
    rivals = gain.copy()
    rivals[rows, domains] = gain.min(axis=1)
    return np.column_stack(
        [
            classifier[rows, domains],
            measures.log_likelihoods[rows, domains] / tokens,
            gain[rows, domains] - rivals.max(axis=1),
            weight[rows, domains],
            counts[:, KNOWN] / np.maximum(counts[:, WORDS], 1),
            -js[rows, domains],
            np.log(tokens / np.maximum(counts[:, STOPS], 1)),
        ]
    )


def _length_terms(measures: Measures) -> Array:
    """`[row, term, signal]`: a quadratic in log tokens for content, and in log sentences for style."""
    log_length = np.empty((len(measures.tokens), len(_CONTENT_WEIGHTS) + 1))
    log_length[:, :-1] = np.log(measures.tokens.clip(2, SATURATION) / TYPICAL_TOKENS)[:, None]
    log_length[:, -1] = np.log(measures.word_counts[:, STOPS].clip(1, 12))
    return np.stack([np.ones_like(log_length), log_length, log_length**2], axis=1)


def _z_scores(model: Novelty, measures: Measures, js: Array, domains: Array) -> tuple[Array, Array]:
    terms = _length_terms(measures)
    spreads = np.exp(np.einsum("rts,rts->rs", terms[:, :2], model.spreads[domains]))
    # A corpus with very even sentences says little about other writers.
    spreads[:, -1] = np.maximum(spreads[:, -1], 0.5 * np.exp(-terms[:, 1, -1] / 2))
    z = (_signals(measures, js, domains) - np.einsum("rts,rts->rs", terms, model.means[domains])) / spreads
    z[:, -2] = np.where(measures.tokens > SATURATION, z[:, :-2].mean(axis=1), z[:, -2])  # JS keeps falling.
    return (np.minimum(z[:, :-1], _MOST_CREDIT) * _CONTENT_WEIGHTS).sum(axis=1), z[:, -1]


def _oddness(model: Novelty, measures: Measures, js: Array, domains: Array) -> Array:
    content, style = _z_scores(model, measures, js, domains)
    style = np.maximum(-style, 0.9 * style) * model.style_weights[domains]
    return np.hypot(np.minimum(content, 0) / model.content_spreads[domains], style)


def thresholds(model: Novelty, rate: float) -> Array:
    """By length bin, the oddness that `rate` of held-out documents exceed."""
    if rate <= 0:
        return np.full(len(model.log_lengths), 1e30)
    least = max(NormalDist().inv_cdf(1 - rate), 1e-3)  # A small sample has no tail to measure.
    return np.array([max(least, np.interp(rate, _RATES, row)) for row in model.quantiles])


def novelty(model: Novelty, limits: Array, measures: Measures, js: Array, domains: Array) -> Array:
    """Oddness as a multiple of its threshold: above 1, the document is of no known domain."""
    limit = np.interp(np.log(np.maximum(measures.tokens, 1)), model.log_lengths, limits)
    return _oddness(model, measures, js, domains) / limit


def _ridge(terms: Array, values: Array) -> Array:
    """One fit per signal, as `[term, signal]`. Only the constant is free of the penalty."""
    penalty = np.diag([1e-9, 1.0, 1.0][: terms.shape[1]])
    normal = np.einsum("rts,rus->stu", terms, terms) + penalty
    return np.linalg.solve(normal, np.einsum("rts,rs->st", terms, values)[:, :, None])[:, :, 0].T


def fit_novelty(measures: Measures, js: Array, labels: Array) -> Novelty:
    terms, values, gains = _length_terms(measures), _signals(measures, js, labels), signals(measures)[0]
    members = [labels == domain for domain in range(js.shape[1])]
    means, spreads = [], []
    for member in members:
        means.append(_ridge(terms[member], values[member]))
        deviations = abs(values[member] - np.einsum("rts,ts->rs", terms[member], means[-1]))
        shape = _ridge(terms[member, :2], np.log(deviations + 1e-3))
        ratio = (deviations / np.exp(np.einsum("rts,ts->rs", terms[member, :2], shape))).mean(axis=0)
        shape[0] += np.log(np.maximum(ratio * _MEAN_DEVIATION_TO_SIGMA, 1.0))
        spreads.append(shape)
    typical_gains = np.array([np.median(gains[member, domain]) for domain, member in enumerate(members)])
    style_weights = 1.15 * ((_DISTINCT_GAIN - typical_gains) / (_DISTINCT_GAIN - _PLAIN_GAIN)).clip(0, 1)
    model = Novelty(np.array(means), np.array(spreads), np.empty(0), style_weights, np.empty(0), np.empty(0))
    content = _z_scores(model, measures, js, labels)[0]
    model = model._replace(content_spreads=np.array([max(content[member].std(), 2.0) for member in members]))
    oddness, log_lengths = _oddness(model, measures, js, labels), np.log(measures.tokens)
    bins = np.array_split(np.argsort(log_lengths, kind="stable"), _LENGTH_BINS)
    model = model._replace(
        log_lengths=np.array([log_lengths[members].mean() for members in bins]),
        quantiles=np.array([np.quantile(oddness[members], 1 - _RATES) for members in bins]),
    )
    return Novelty._make(values.round(5) for values in model)
