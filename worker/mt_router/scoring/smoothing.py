"""Gives each sentence a domain in the light of its neighbours: a hidden Markov model of runs."""

import numpy as np

from mt_router.compiled.jit import Array, kernel, step

_CHANGE = 0.08  # the chance that the next sentence draws its domain afresh


@step
def _carry(belief: Array, carried: Array) -> None:
    """Move a belief about one sentence to its neighbour."""
    mass = 0.0
    for domain in range(len(belief)):
        mass += belief[domain]
    kept, spread = (1 - _CHANGE) / mass, _CHANGE / len(belief)
    for domain in range(len(belief)):
        carried[domain] = kept * belief[domain] + spread


@kernel
def _forward_backward(chances: Array, documents: Array, forward: Array, carried: Array, out: Array) -> None:
    for document in range(len(documents) - 1):
        carried[:] = 1
        for sentence in range(documents[document], documents[document + 1]):
            for domain in range(len(carried)):
                forward[sentence, domain] = carried[domain] * chances[sentence, domain]
            _carry(forward[sentence], carried)
        carried[:] = 1
        for sentence in range(documents[document + 1] - 1, documents[document] - 1, -1):
            highest = -1.0
            for domain in range(len(carried)):
                posterior = forward[sentence, domain] * carried[domain]
                if posterior > highest:
                    out[sentence], highest = domain, posterior
                carried[domain] *= chances[sentence, domain]
            _carry(carried, carried)


def smooth(chances: Array, documents: Array) -> Array:
    """The most probable domain of each sentence, from `[sentence, domain]` probabilities."""
    out = np.zeros(len(chances), np.int64)
    _forward_backward(chances, documents, np.empty_like(chances), np.empty(chances.shape[1]), out)
    return out
