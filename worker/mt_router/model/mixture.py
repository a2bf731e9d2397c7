"""Finds document, sentence and hybrid mixture weights, as AbuHamad and Mohd define them.

The mixture is linear, token by token: p(w | h) = sum over components i of weight_i * p_i(w | h). Each kind of
weights maximises the likelihood of its own text: the document, one sentence, or a group of sentences.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, first_highest, inline, kernel
from mt_router.compiled.memory import LOOK_AHEAD, flat, prefetch
from mt_router.compiled.simd import LANES, WIDE, lanes_below, load, log, splat, store, total
from mt_router.model.measures import COUNTS, LIKELIHOODS, TOKENS, WEIGHTS
from mt_router.model.optimiser import Workspace, add_tokens, maximise

# Rounds of EM, set by hand for speed: from equal weights, from those of many components, and from a good guess.
_ROUNDS, _ROUNDS_FOR_MANY, _ROUNDS_FROM_A_GUESS = 2, 4, 1


class Groups(NamedTuple):
    """The hybrid weights of a batch. A document's sentences are grouped by their heaviest component."""

    weights: Array  # [group, component]; any rows past the last group mean nothing
    offsets: Array  # document -> groups
    components: Array  # group -> the component that is heaviest in its sentences
    of_sentences: Array  # sentence -> its group, counted within its document


@inline
def _weigh_afresh(space: Workspace, vectors: int, tokens: int, out: Array) -> None:
    for lane in range(0, len(out), LANES):
        store(out, lane, splat(1 / len(out), LANES))
    maximise(space, vectors, tokens, _ROUNDS_FOR_MANY if space.takes_shortcuts and len(out) > LANES else _ROUNDS, out)


@kernel
def weigh(space: Workspace, offsets: Array, measures: Array, sentences: Array, out: Array) -> None:
    """Set `out[component]` to the weights of some sentences together, starting from the mean of their own.

    `offsets` marks the positions of all the batch's sentences, and `measures` has their weights.
    """
    vectors = tokens = 0
    for sentence in sentences:
        vectors = add_tokens(space, vectors, offsets[sentence] + 1, offsets[sentence + 1])
        tokens += offsets[sentence + 1] - offsets[sentence] - 1
    for lane in range(0, len(out), LANES):
        mean = splat(0, LANES)
        for sentence in sentences:
            mean += load(measures[sentence, WEIGHTS], lane, LANES) * (measures[sentence, COUNTS, TOKENS] / tokens)
        store(out, lane, mean)
    if len(sentences) > 1 and space.takes_shortcuts:
        maximise(space, vectors, tokens, _ROUNDS_FROM_A_GUESS, out)
    elif len(sentences) > 1:
        _weigh_afresh(space, vectors, tokens, out)


@kernel
def weigh_sentences(space: Workspace, offsets: Array, components: int, out: Array) -> None:
    """Fill in each sentence's measures: its weights, and its log-likelihood in nats under each component."""
    stride = space.probabilities.shape[1]
    for sentence in range(len(out)):
        first, last = offsets[sentence] + 1, offsets[sentence + 1]
        for component in range(components):
            logs = splat(0, WIDE)
            for at in range(first, last, WIDE):
                prefetch(space.probabilities, component * stride + at + LOOK_AHEAD)  # Rows are too many to be foreseen.
                logs += log(load(space.probabilities, component * stride + at, WIDE)) * lanes_below(last - at, WIDE)
            flat(out[sentence, LIKELIHOODS])[component] = total(logs)
        _weigh_afresh(space, add_tokens(space, 0, first, last), last - first, out[sentence, WEIGHTS])


@inline
def _number_groups(sentences: Array, first: int, last: int, first_group: int, out: Groups) -> int:
    """Group the sentences from `first` to `last`, in order of first appearance, and count the groups."""
    count = 0
    for sentence in range(first, last):
        component, group = first_highest(sentences[sentence, WEIGHTS], sentences.shape[2]), 0
        while group < count and out.components[first_group + group] != component:
            group += 1
        out.components[first_group + group], out.of_sentences[sentence] = component, group
        count = max(count, group + 1)
    return count


@kernel
def _weigh_groups(
    space: Workspace, offsets: Array, sentences: Array, documents: Array, bounds: Array, members: Array, out: Groups
) -> None:
    """Fill `out`, from the measures of the sentences and of the documents whose sentences `bounds` marks."""
    out.offsets[0] = 0
    for document in range(len(documents)):
        first, last, first_group = bounds[document], bounds[document + 1], out.offsets[document]
        groups = _number_groups(sentences, first, last, first_group, out)
        out.offsets[document + 1] = first_group + groups
        for group in range(groups):
            count, weights = 0, out.weights[first_group + group]
            for sentence in range(first, last):
                members[count] = sentence
                count += out.of_sentences[sentence] == group
            if groups > 1:
                weigh(space, offsets, sentences, members[:count], weights)
            for lane in range(0, len(weights) if groups == 1 else 0, LANES):
                store(weights, lane, load(documents[document, WEIGHTS], lane, LANES))


def hybrid_weights(space: Workspace, offsets: Array, sentences: Array, documents: Array, bounds: Array) -> Groups:
    """Group the sentences of each document that `bounds` marks, and weigh each group. The other two are measures."""
    count, width = len(sentences), sentences.shape[2]
    weights = np.empty((min(count, len(documents) * width), width), np.float32)
    out = Groups(weights, np.empty_like(bounds), np.empty(count, np.int64), np.empty(count, np.int64))
    _weigh_groups(space, offsets, sentences, documents, bounds, np.empty(count + 1, np.int64), out)
    return out


@kernel
def _weigh_runs(space: Workspace, offsets: Array, bounds: Array, out: Array) -> None:
    for text in range(len(out)):
        vectors = 0
        for sentence in range(bounds[text], bounds[text + 1]):
            vectors = add_tokens(space, vectors, offsets[sentence] + 1, offsets[sentence + 1])
        tokens = offsets[bounds[text + 1]] - offsets[bounds[text]] - (bounds[text + 1] - bounds[text])
        _weigh_afresh(space, vectors, tokens, out[text])


def weights_of(probabilities: Array, offsets: Array, bounds: Array) -> Array:
    """Return only the weights of each run of sentences that `bounds` marks. Requires none to be empty."""
    out = np.empty((len(bounds) - 1, len(probabilities)), np.float32)
    _weigh_runs(Workspace.of(probabilities), offsets, bounds, out)
    return out
