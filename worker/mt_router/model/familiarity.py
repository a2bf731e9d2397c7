"""Estimates the probability that a text comes from the same source as its domain's corpora.

A bundle's own text cannot show what other sources look like. So a small neural network, which was fitted across many
bundles and sources by benchmarks/transfer.py, reads how the text compares with the domain's norms. It sees only
scores, never words, and so serves any language. Each bundle stores the network that it was built with, which makes
the features part of the bundle's format.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, first_highest, kernel
from mt_router.compiled.memory import flat
from mt_router.compiled.simd import LANES, exceeds, exp, larger, load, store
from mt_router.model.measures import EVIDENCE, LIKELIHOODS, TOKENS, UNFINISHED, Measures, count_of
from mt_router.model.norms import SIGNALS, STYLE, Norms, Signal, compare, lead_of, measure_fit
from mt_router.model.probabilities import SATURATION, feature_norm

# These mean the same in any language.
_SHOWN = tuple(signal.value for signal in Signal if signal not in (Signal.LIKELIHOOD, Signal.SENTENCE_LENGTH))
FEATURES = SIGNALS + len(_SHOWN) + 8
_LEAST_DOUBT = 1e-5


class Network(NamedTuple):
    """A network with one hidden layer of tanh units. Features are first held to the range that it was fitted on."""

    least: Array  # [feature]
    most: Array  # [feature]
    hidden: Array  # [feature, unit]
    hidden_biases: Array  # [unit]
    output: Array  # [unit], and then the bias


@kernel
def describe(norms: Norms, row: Array, among_domains: Array, scratch: Array, out: Array) -> None:
    """Set `out[feature]` to how a row fits its most probable domain. Requires room for each signal three times."""
    domains, tokens = len(norms.means), count_of(row, TOKENS)
    own, unfinished = first_highest(among_domains, domains), count_of(row, UNFINISHED, 0) / tokens
    values, above, spreads = scratch[:SIGNALS], scratch[SIGNALS : 2 * SIGNALS], scratch[2 * SIGNALS :]
    measure_fit(row, domains, own, values)
    compare(norms.means[own], norms.spreads[own], row, values, above, spreads)
    for signal in range(SIGNALS):
        out[signal] = above[signal] / spreads[signal]
    for index, signal in enumerate(_SHOWN):
        out[SIGNALS + index] = values[signal]
    others = (
        above[STYLE] * (1 - unfinished),  # The length of a heading or a table's cell is no matter of style.
        above[STYLE] * unfinished,
        unfinished,
        lead_of(row[EVIDENCE], domains, own) / feature_norm(row, domains),
        (row[LIKELIHOODS, own] - row[LIKELIHOODS, domains]) / tokens,
        np.log(min(tokens, SATURATION)),
        1 / domains,
        np.log(1 + _LEAST_DOUBT - among_domains[own]),
    )
    for index, value in enumerate(others):
        out[SIGNALS + len(_SHOWN) + index] = value


@kernel
def log_odds(network: Network, inputs: Array, units: Array) -> float:
    """Return the log-odds that some features are of familiar text. Requires a float32 for each unit, in vectors."""
    count, unit_of, odds = len(network.hidden_biases), flat(units), network.output[-1]
    for unit in range(count):
        unit_of[unit] = flat(network.hidden_biases)[unit]
    for feature in range(FEATURES):
        value = min(max(inputs[feature], network.least[feature]), network.most[feature])
        slopes = network.hidden[feature]
        for unit in range(count):
            unit_of[unit] += np.float32(value * flat(slopes)[unit])
    for unit in range(0, count, LANES):
        sums = load(units, unit, LANES)
        small = exp(-2 * larger(sums, 0 - sums))
        store(units, unit, (2 * exceeds(sums, 0) - 1) * (1 - small) / (1 + small))  # tanh
    for unit in range(count):
        odds += unit_of[unit] * flat(network.output)[unit]
    return odds  # type: ignore[no-any-return]


@kernel
def _describe_all(norms: Norms, values: Array, among_domains: Array, scratch: Array, out: Array) -> None:
    for index in range(len(out)):
        describe(norms, values[index], among_domains[index], scratch, out[index])


def features(norms: Norms, measures: Measures, among_domains: Array) -> Array:
    """Describe every row, as `[row, feature]`, for fitting a network."""
    out = np.empty((len(among_domains), FEATURES))
    _describe_all(norms, measures.values, among_domains, np.empty(3 * SIGNALS), out)
    return out
