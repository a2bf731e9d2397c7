"""Estimates the probability that a text comes from the same source as its domain's corpora.

A bundle's own text cannot show what other sources look like. So a small neural network, which was fitted across many
bundles and sources by benchmarks/transfer.py, reads how the text compares with the domain's norms. It sees only
scores, never words, and so serves any language. Each bundle stores the network that it was built with, which makes
the features part of the bundle's format.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.evidence import UNFINISHED
from mt_router.model.norms import STYLE, Norms, Signal, deviations, fit_signals, lead_of
from mt_router.model.probabilities import SATURATION, feature_norms, product
from mt_router.model.scorer import Measures

_SHOWN = [signal for signal in Signal if signal not in (Signal.LIKELIHOOD, Signal.SENTENCE_LENGTH)]  # in any language
_LEAST_DOUBT = 1e-5


class Network(NamedTuple):
    """A network with one hidden layer of tanh units. Features are first held to the range that it was fitted on."""

    least: Array  # [feature]
    most: Array  # [feature]
    hidden: Array  # [feature, unit]
    hidden_biases: Array  # [unit]
    output: Array  # [unit], and then the bias


def features(norms: Norms, measures: Measures, among_domains: Array) -> Array:
    """Describe how each row fits the domain that is most probable in `among_domains`, as `[row, feature]`."""
    domains = among_domains.argmax(axis=1)
    values, tokens = fit_signals(measures, domains), np.maximum(measures.tokens, 1)
    above, spreads = deviations(norms.means, norms.spreads, measures, values, domains)
    unfinished = measures.word_counts[:, UNFINISHED] / tokens
    own = np.arange(len(domains)), domains
    return np.column_stack(
        [
            above / spreads,
            values[:, _SHOWN],
            above[:, STYLE] * (1 - unfinished),  # The length of a heading or a table's cell is no matter of style.
            above[:, STYLE] * unfinished,
            unfinished,
            lead_of(measures.margins, domains) / feature_norms(measures),
            (measures.log_likelihoods[own] - measures.background_log_likelihoods) / tokens,
            np.log(np.minimum(tokens, SATURATION)),
            np.full(len(domains), 1 / len(norms.means)),
            np.log(1 + _LEAST_DOUBT - among_domains[own]),
        ]
    )


def log_odds(network: Network, inputs: Array) -> Array:
    """Return the log-odds that each row of features is of familiar text."""
    inputs, slopes = inputs.clip(network.least, network.most).astype(np.float32), network.hidden.astype(np.float32)
    hidden = product(inputs, slopes) + network.hidden_biases.astype(np.float32)
    return np.einsum("ru,u->r", np.tanh(hidden), network.output[:-1]) + network.output[-1]  # type: ignore[no-any-return]
