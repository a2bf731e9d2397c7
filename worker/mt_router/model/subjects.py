"""Estimates the subject of a text from another source: that of one of the domains, or none of theirs.

It is a multinomial logit in which all domains share the slopes, and "none" has a logit of 0. Like the network in
`familiarity.py`, it was fitted by benchmarks/transfer.py, and each bundle stores it.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, first_highest, kernel
from mt_router.model.measures import EVIDENCE, Measures
from mt_router.model.norms import Norms, Signal, lead_of, mean_keyness
from mt_router.model.probabilities import feature_norm, length_terms

FEATURES = 6
_NEARLY_ZERO = 1e-30
_MOST_LOGIT = 50


class SubjectLogit(NamedTuple):
    """The slopes of the logit."""

    slopes: Array  # [feature, length term]


@kernel
def describe(norms: Norms, row: Array, probabilities: Array, out: Array) -> None:
    """Set `out[feature, domain]` to what speaks for each domain's subject.

    `probabilities` are those that the domains would have if the text were familiar.
    """
    domains, margins, keyness = len(norms.means), 0.0, 0.0
    best, norm = first_highest(probabilities, domains), feature_norm(row, domains)
    for domain in range(domains):
        out[0, domain] = np.log(probabilities[domain] + _NEARLY_ZERO)
        out[2, domain], out[3, domain] = row[EVIDENCE, domain] / norm, mean_keyness(row, domains, domain)
        margins, keyness = margins + out[2, domain], keyness + out[3, domain]
    highest, lead = out[0, best], lead_of(out[0], domains, best)
    for domain in range(domains):
        # Far from the corpora the odds are extreme, and only their order is sound.
        out[0, domain], out[1, domain] = 1, np.arcsinh(lead if domain == best else out[0, domain] - highest)
        out[2, domain] -= margins / domains
        out[4, domain], out[5, domain] = keyness / domains, norms.means[domain, 0, Signal.SPELLING_KEYNESS.value]


@kernel
def predict(model: SubjectLogit, norms: Norms, row: Array, inputs: Array, out: Array) -> None:
    """Set `out[domain]` to the probability of each domain's subject. What is left of 1 is for none."""
    terms, mass = length_terms(row), 1.0
    out[:] = 0
    for feature in range(FEATURES):
        slope = 0.0
        for term in range(model.slopes.shape[1]):
            slope += model.slopes[feature, term] * terms[term]
        for domain in range(len(out)):
            out[domain] += slope * inputs[feature, domain]
    for domain in range(len(out)):
        out[domain] = np.exp(min(out[domain] + norms.log_priors[domain], _MOST_LOGIT))
        mass += out[domain]
    for domain in range(len(out)):
        out[domain] /= mass


@kernel
def _describe_all(norms: Norms, values: Array, probabilities: Array, out: Array) -> None:
    for index in range(len(out)):
        describe(norms, values[index], probabilities[index], out[index])


def features(norms: Norms, measures: Measures, probabilities: Array) -> Array:
    """Describe every row, as `[row, feature, domain]`, for fitting the logit."""
    out = np.empty((len(probabilities), FEATURES, measures.domains))
    _describe_all(norms, measures.values, probabilities, out)
    return out
