"""Gives each sentence a domain in the light of its neighbours, with a hidden Markov model of runs."""

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel

# The probability that the next sentence draws its domain afresh, about once in twelve. It was set by hand on
# held-out text; see benchmarks/constants.py.
CHANGE = 0.08


@inline
def _carry(belief: Array, change: float, carried: Array) -> None:
    """Move a belief about one sentence to its neighbour: (1 - change) * belief + change / domains."""
    mass = 0.0
    for domain in range(len(belief)):
        mass += belief[domain]
    kept, spread = (1 - change) / mass, change / len(belief)
    for domain in range(len(belief)):
        carried[domain] = kept * belief[domain] + spread


@kernel
def _forward_backward(
    probabilities: Array, documents: Array, change: float, forward: Array, carried: Array, out: Array
) -> None:
    """Set `out[sentence]` to the domain with the highest posterior, by the forward-backward algorithm.

    posterior[t] = forward[t] * backward[t], where forward[t] = carry(forward[t - 1]) * p[t] and
    backward[t] = carry(backward[t + 1] * p[t + 1]).

    Requires each row of `probabilities` to have a positive sum, `forward` to have the same shape, and `carried`
    to be one row long.
    """
    for document in range(len(documents) - 1):
        carried[:] = 1
        for sentence in range(documents[document], documents[document + 1]):
            for domain in range(len(carried)):
                forward[sentence, domain] = carried[domain] * probabilities[sentence, domain]
            _carry(forward[sentence], change, carried)
        carried[:] = 1
        for sentence in range(documents[document + 1] - 1, documents[document] - 1, -1):
            highest = -1.0
            for domain in range(len(carried)):
                posterior = forward[sentence, domain] * carried[domain]
                if posterior > highest:
                    out[sentence], highest = domain, posterior
                carried[domain] *= probabilities[sentence, domain]
            _carry(carried, change, carried)


def smooth(probabilities: Array, documents: Array) -> Array:
    """Return the most probable domain of each sentence, from `[sentence, domain]` probabilities."""
    out = np.zeros(len(probabilities), np.int64)
    _forward_backward(
        probabilities, documents, CHANGE, np.empty_like(probabilities), np.empty(probabilities.shape[1]), out
    )
    return out
