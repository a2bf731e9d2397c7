"""Gives each sentence a domain in the light of its neighbours, with a hidden Markov model of runs."""

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.simd import LANES, highest, lane_of, load, splat, store, total
from mt_router.model.measures import Measures
from mt_router.model.probabilities import predict_row

# The probability that the next sentence draws its domain afresh, about once in twelve. It was set by hand on
# held-out text; see benchmarks/constants.py.
CHANGE = 0.08


@inline
def _carry(probabilities: Array, domains: int, change: float, carried: Array) -> None:
    """Move a belief past one sentence: belief = carried * p, and then (1 - change) * belief + change / domains."""
    mass = splat(0, LANES)
    for lane in range(0, len(carried), LANES):
        mass += load(carried, lane, LANES) * load(probabilities, lane, LANES)
    kept = np.float32(1 - change) / total(mass)
    for lane in range(0, len(carried), LANES):
        store(carried, lane, kept * load(carried, lane, LANES) * load(probabilities, lane, LANES) + change / domains)


@kernel
def forward_backward(probabilities: Array, domains: int, change: float, forward: Array, out: Array) -> None:
    """Set `out[sentence]` to the domain with the highest posterior in one document.

    posterior[t] = forward[t] * backward[t], where forward[t] = carry(forward[t - 1]) * p[t] and
    backward[t] = carry(backward[t + 1] * p[t + 1]).

    Requires float32 rows in whole vectors, each with a positive sum, and `forward` to have one row more.
    """
    carried = forward[len(out)]
    carried[:] = 1
    for sentence in range(len(out)):
        for lane in range(0, len(carried), LANES):
            store(forward[sentence], lane, load(carried, lane, LANES) * load(probabilities[sentence], lane, LANES))
        _carry(probabilities[sentence], domains, change, carried)
    carried[:] = 1
    for sentence in range(len(out) - 1, -1, -1):
        best, most = 0, np.float32(-1)
        for lane in range(0, len(carried), LANES):
            posteriors = load(forward[sentence], lane, LANES) * load(carried, lane, LANES)
            high = highest(posteriors)
            best, most = lane + lane_of(posteriors, high) if high > most else best, max(most, high)
        out[sentence] = best
        _carry(probabilities[sentence], domains, change, carried)


@kernel
def _label(
    model: Array, values: Array, domains: int, change: float, bounds: Array, own: Array, scratch: Array, out: Array
) -> None:
    for document in range(len(own)):
        first, last = bounds[document], bounds[document + 1]
        if last - first == 1:
            out[first] = own[document]
            continue
        for sentence in range(first, last):
            predict_row(model, values[sentence], domains, scratch[0, sentence - first])
        forward_backward(scratch[0], domains, change, scratch[1], out[first:last])


def sentence_domains(model: Array, sentences: Measures, bounds: Array, own: Array) -> Array:
    """Return the domain of each sentence, under a packed logit. A document's only sentence has its domain in `own`."""
    count, _, width = sentences.values.shape
    out = np.empty(count, np.int64)
    _label(model, *sentences, CHANGE, bounds, own, np.empty((2, count + 1, width), np.float32), out)
    return out
