"""Sets measures of how a text fits a domain against that domain's held-out text of the same length."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.model import measures as m
from mt_router.model.measures import Measures, count_of
from mt_router.model.probabilities import SATURATION, TYPICAL_TOKENS, feature_norm

# A bundle's norms are fitted with these constants, so they are part of its format. They were set by hand.
_LEAST_STYLE_SPREAD = 0.5  # for one sentence; a corpus with very even sentences says little about other writers
_MOST_SENTENCES = 12  # The mean length of more sentences is no steadier, since each writer has their own.
SPREAD_TERMS = 2  # Means are quadratic in log length, and spreads only linear.
STYLE = -1  # The last signal is always the sentences' length.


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


SIGNALS = len(Signal)


class Norms(NamedTuple):
    """What each signal is like on held-out text of each domain."""

    means: Array  # [domain, length term, signal]
    spreads: Array  # likewise, as logarithms
    log_priors: Array  # [domain]: below 0 for a corpus that is thin beside the others

    def typical(self, signal: Signal) -> Array:
        """Return each domain's mean for about one sentence."""
        return self.means[:, 0, signal]


@inline
def lead_of(values: Array, domains: int, own: int) -> float:
    """Return by how much one domain's value beats the best other."""
    best = -np.inf
    for domain in range(domains):
        best = max(best, values[domain]) if domain != own else best
    return values[own] - best if domains > 1 else 0.0


@inline
def mean_keyness(row: Array, domains: int, domain: int) -> float:
    """Return how much commoner the mean character n-gram is in a domain than elsewhere, in nats."""
    return row[m.SPELLING_KEYNESS, domain] / max(row[m.SPELLING_KEYNESS, domains], 1.0)  # type: ignore[no-any-return]


@kernel
def measure_fit(row: Array, domains: int, own: int, out: Array) -> None:
    """Set `out[signal]` to how a row fits the domain `own`."""
    tokens, words = count_of(row, m.TOKENS), count_of(row, m.WORDS)
    out[Signal.CLASSIFIER.value] = row[m.EVIDENCE, own] / feature_norm(row, domains)
    out[Signal.LIKELIHOOD.value] = row[m.LIKELIHOODS, own] / tokens
    out[Signal.LEAD.value] = lead_of(row[m.LIKELIHOODS], domains, own) / tokens
    out[Signal.WEIGHT.value] = row[m.WEIGHTS, own]
    out[Signal.KNOWN_WORDS.value] = count_of(row, m.KNOWN, 0) / words
    out[Signal.WORD_KEYNESS.value] = row[m.WORD_KEYNESS, own] / words
    out[Signal.SPELLING_KEYNESS.value] = mean_keyness(row, domains, own)
    out[Signal.SENTENCE_LENGTH.value] = np.log(tokens / count_of(row, m.STOPS))


@inline
def _log_lengths(row: Array) -> tuple[float, float]:
    """Return the logarithm of the length, counted in tokens for content, and in sentences for style."""
    tokens = min(count_of(row, m.TOKENS, 2), SATURATION)
    return np.log(tokens / TYPICAL_TOKENS), np.log(min(count_of(row, m.STOPS), _MOST_SENTENCES))


@kernel
def compare(means: Array, log_spreads: Array, row: Array, values: Array, above: Array, spreads: Array) -> None:
    """Find how far each signal's value lies above one domain's mean, and that domain's standard deviation."""
    content, style = _log_lengths(row)
    for signal in range(len(values)):
        length = style if signal == len(values) - 1 else content
        above[signal] = values[signal] - means[0, signal] - length * (means[1, signal] + length * means[2, signal])
        spreads[signal] = np.exp(log_spreads[0, signal] + length * log_spreads[1, signal])
    spreads[len(values) - 1] = max(spreads[len(values) - 1], _LEAST_STYLE_SPREAD * np.exp(-style / 2))


@kernel
def _measure_fits(values: Array, domains: int, own: Array, out: Array) -> None:
    for index in range(len(out)):
        measure_fit(values[index], domains, own[index], out[index])


def fit_signals(measures: Measures, domains: Array) -> Array:
    """Measure each row against its own domain in `domains`, as `[row, signal]`."""
    out = np.empty((len(domains), SIGNALS))
    _measure_fits(*measures, domains, out)
    return out


@kernel
def _find_log_lengths(values: Array, out: Array) -> None:
    for index in range(len(out)):
        out[index], out[index, STYLE] = _log_lengths(values[index])


def length_terms(measures: Measures) -> Array:
    """Return the terms of the quadratic in log length, as `[row, term, signal]`."""
    lengths = np.empty((len(measures.values), SIGNALS))
    _find_log_lengths(measures.values, lengths)
    return lengths[:, None] ** np.arange(3)[:, None]


@kernel
def _compare_all(means: Array, log_spreads: Array, rows: Array, values: Array, own: Array, out: Array) -> None:
    for index in range(len(rows)):
        compare(means[own[index]], log_spreads[own[index]], rows[index], values[index], out[0, index], out[1, index])


def z_scores(means: Array, log_spreads: Array, measures: Measures, values: Array, domains: Array) -> Array:
    """Return by how many standard deviations `values` lie above their domains' means, as `[row, signal]`."""
    out = np.empty((2, *values.shape))
    _compare_all(means, log_spreads, measures.values, np.ascontiguousarray(values), domains, out)
    return out[0] / out[1]  # type: ignore[no-any-return]
