"""Estimates the subject of a text from another source: that of one of the domains, or none of theirs.

It is a multinomial logit in which all domains share the slopes, and "none" has a logit of 0. Like the network in
`familiarity.py`, it was fitted by benchmarks/transfer.py, and each bundle stores it.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.norms import Norms, Signal
from mt_router.model.probabilities import feature_norms, length_terms
from mt_router.model.scorer import Measures

_NEARLY_ZERO = 1e-30


class SubjectLogit(NamedTuple):
    """The slopes of the logit."""

    slopes: Array  # [feature, length term]


def features(norms: Norms, measures: Measures, probabilities: Array) -> Array:
    """Describe what speaks for each domain's subject, as `[feature, row, domain]`.

    `probabilities` are those that the domains would have if the text were familiar.
    """
    logs = np.log(probabilities + _NEARLY_ZERO)
    ranked = np.sort(logs, axis=1)
    rivals = np.where(logs == ranked[:, -1:], ranked[:, -2:][:, :1], ranked[:, -1:])
    margins, keyness = measures.margins / feature_norms(measures)[:, None], measures.spelling_keyness
    out = np.ones((6, *probabilities.shape))
    out[1] = np.arcsinh(logs - rivals)  # Far from the corpora the odds are extreme, and only their order is sound.
    out[2] = margins - margins.mean(axis=1, keepdims=True)
    out[3] = keyness
    out[4] = keyness.mean(axis=1, keepdims=True)
    out[5] = norms.typical(Signal.SPELLING_KEYNESS)
    return out


def predict(model: SubjectLogit, norms: Norms, measures: Measures, inputs: Array) -> Array:
    """Return the probability of each domain's subject, as `[row, domain]`. What is left of 1 is for none."""
    slopes = np.einsum("ft,rt->fr", model.slopes, length_terms(measures.tokens)[:, : model.slopes.shape[1]])
    odds = np.exp(np.minimum(np.einsum("fr,frd->rd", slopes, inputs) + norms.log_priors, 50))
    return odds / (1 + odds.sum(axis=1, keepdims=True))  # type: ignore[no-any-return]
