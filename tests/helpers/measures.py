"""Measures made by hand."""

import numpy as np

from mt_router.model import measures as m


def made_measures(tokens, likelihoods, evidence, weights, js, counts=0, keyness=None):
    """Each has a row for each text. `keyness` is the sums of the words' and of their spelling's."""
    domains = np.shape(js)[1]
    values = np.zeros((len(tokens), m.JS + 1, m.width_for(domains)), np.float32)
    values[:, [m.LIKELIHOODS, m.EVIDENCE, m.WEIGHTS], : domains + 1] = np.stack([likelihoods, evidence, weights], 1)
    values[:, m.JS, :domains], values[:, m.COUNTS, : m.FIGURES], values[:, m.COUNTS, m.TOKENS] = js, counts, tokens
    if keyness is not None:
        values[:, [m.WORD_KEYNESS, m.SPELLING_KEYNESS], : domains + 1] = keyness
    return m.Measures(values, domains)
