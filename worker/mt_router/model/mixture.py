"""Finds document, sentence and hybrid mixture weights, as AbuHamad and Mohd define them.

The mixture is linear, token by token: p(w | h) = sum over components i of weight_i * p_i(w | h). Each kind of
weights maximises the likelihood of its own text: the document, one sentence, or a group of sentences.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, lengths_of, offsets_of, ragged_sum
from mt_router.compiled.simd import LANES, splat, store
from mt_router.model.optimiser import Workspace, maximise


class Weights(NamedTuple):
    """All the mixture weights of a batch."""

    documents: Array  # [document, component]
    sentences: Array  # [sentence, component]
    groups: Array  # [group, component]
    group_offsets: Array  # document -> groups
    group_components: Array  # group -> the component that is heaviest in its sentences
    sentence_groups: Array  # sentence -> its group, counted within its document


@inline
def _heaviest(weights: Array) -> int:
    best = 0
    for component in range(1, len(weights)):
        if weights[component] > weights[best]:
            best = component
    return best


@inline
def _pad(space: Workspace, end: int) -> None:
    """Fill the vector before `end` with absent tokens, for present ones to overwrite."""
    store(space.present, end - LANES, splat(0.0))
    for component in range(len(space.columns)):
        store(space.columns, component * space.columns.shape[1] + end - LANES, splat(1.0))


@inline
def _transpose(probabilities: Array, first: int, tokens: int, space: Workspace, at: int) -> None:
    """Copy a sentence's rows into the columns at `at`."""
    for token in range(tokens):
        space.present[np.uint64(at + token)] = 1
    for component in range(len(space.columns)):
        for token in range(tokens):
            space.columns[component, np.uint64(at + token)] = probabilities[np.uint64(first + token), component]


@kernel
def _weigh_groups(
    probabilities: Array, offsets: Array, tokens: Array, space: Workspace, first: int, document: int, out: Weights
) -> None:
    """Group a document's sentences by heaviest component, in order of first appearance, and weigh each group.

    Requires the weights of the document and its sentences, and the groups of earlier documents, to be in `out`.
    `offsets` and `tokens` start at its first sentence, which is number `first` in the batch.
    """
    first_group = group = out.group_offsets[document]
    for sentence in range(len(tokens)):
        component, known = _heaviest(out.sentences[first + sentence]), first_group
        while known < group and out.group_components[known] != component:
            known += 1
        out.group_components[known] = component
        out.sentence_groups[first + sentence] = known - first_group
        group = max(group, known + 1)
    out.group_offsets[document + 1] = group
    for known in range(first_group, group):
        count, members, solved = 0, 0, out.documents[document]
        if group - first_group > 1:
            for sentence in range(len(tokens)):
                if out.sentence_groups[first + sentence] == known - first_group:
                    count, members, solved = (count + tokens[sentence], members + 1, out.sentences[first + sentence])
        if members > 1:  # The document is solved, so its columns are free to hold the group.
            at, end = 0, -(-count // LANES) * LANES
            _pad(space, end)
            for sentence in range(len(tokens)):
                if out.sentence_groups[first + sentence] == known - first_group:
                    _transpose(probabilities, offsets[sentence] + 1, tokens[sentence], space, at)
                    at += tokens[sentence]
            maximise(space, 0, end, count, out.groups[known])
        else:
            for component in range(len(solved)):
                out.groups[known, component] = solved[component]


@kernel
def _weigh_documents(
    probabilities: Array, offsets: Array, documents: Array, tokens: Array, starts: Array, space: Workspace, out: Weights
) -> None:
    """Fill `out` with the weights of every sentence, document and group.

    `starts` has the sentences' offsets once each is padded to whole vectors. Requires `space` to hold the longest
    padded document, `out.documents` and `out.group_offsets` to start as zeros, and room for a group a sentence.
    """
    for document in range(len(documents) - 1):
        first, last = documents[document], documents[document + 1]
        origin, count = starts[first], 0
        for sentence in range(first, last):
            at, end = starts[sentence] - origin, starts[sentence + 1] - origin
            _pad(space, end)
            _transpose(probabilities, offsets[sentence] + 1, tokens[sentence], space, at)
            maximise(space, at, end, tokens[sentence], out.sentences[sentence])
            count += tokens[sentence]
        if last - first == 1:
            for component in range(out.documents.shape[1]):
                out.documents[document, component] = out.sentences[first, component]
        elif count:
            maximise(space, starts[first] - origin, starts[last] - origin, count, out.documents[document])
        else:
            out.documents[document, -1] = 1
        _weigh_groups(probabilities, offsets[first:last], tokens[first:last], space, first, document, out)


def mixture_weights(probabilities: Array, components: int, offsets: Array, documents: Array) -> Weights:
    """Find the weights over the first `components` columns of the tokens' probabilities.

    `offsets` marks the sentences, begin markers included. A document without sentences gives all its weight to
    the last component.
    """
    tokens = lengths_of(offsets) - 1
    padded = -(-tokens // LANES) * LANES
    room = int(ragged_sum(padded, documents).max(initial=0)) + LANES
    present, mixed, inverse = np.empty((3, room), np.float32)
    space = Workspace(np.empty((components, room), np.float32), present, mixed, inverse, np.empty(components))
    out = Weights(
        np.zeros((len(documents) - 1, components), np.float32),
        np.empty((len(tokens), components), np.float32),
        np.empty((len(tokens), components), np.float32),
        np.zeros(len(documents), np.int64),
        np.empty(len(tokens), np.int64),
        np.empty(len(tokens), np.int64),
    )
    _weigh_documents(probabilities, offsets, documents, tokens, offsets_of(padded), space, out)
    groups = out.group_offsets[-1]
    return out._replace(groups=out.groups[:groups], group_components=out.group_components[:groups])
