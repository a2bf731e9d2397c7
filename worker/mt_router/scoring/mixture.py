"""Document, sentence and hybrid mixture weights (AbuHamad and Mohd)."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, kernel, offsets_of, ragged_sum, step
from mt_router.compiled.simd import LANES, load, splat, store
from mt_router.scoring.optimiser import Workspace, maximise


class Weights(NamedTuple):
    documents: Array  # [document, component]
    sentences: Array  # [sentence, component]
    groups: Array  # [group, component]
    group_offsets: Array  # document -> groups
    group_components: Array  # group -> the component that is heaviest in its sentences
    sentence_groups: Array  # sentence -> its group, counted within its document


@step
def _heaviest(weights: Array) -> int:
    best = 0
    for component in range(1, len(weights)):
        if weights[component] > weights[best]:
            best = component
    return best


@kernel
def _transpose(probabilities: Array, first: int, tokens: int, space: Workspace, at: int, end: int) -> None:
    """Copy a sentence's rows into the columns at `at`, padded up to `end`."""
    stride = space.columns.shape[1]
    store(space.present, end - LANES, splat(0.0))
    for token in range(tokens):
        space.present[np.uint64(at + token)] = 1
    for component in range(len(space.columns)):
        store(space.columns, component * stride + end - LANES, splat(1.0))
        column, rows = space.columns[component, at:], probabilities[first:]
        for token in range(tokens):
            column[token] = rows[token, component]


@step
def _copy_columns(space: Workspace, first: int, last: int, to: int) -> int:
    stride = space.columns.shape[1]
    for token in range(first, last, LANES):
        store(space.present, to, load(space.present, token))
        for component in range(len(space.columns)):
            store(space.columns, component * stride + to, load(space.columns, component * stride + token))
        to += LANES
    return to


@kernel
def _weigh_groups(space: Workspace, places: Array, tokens: Array, first: int, document: int, out: Weights) -> None:
    """Group a document's sentences by heaviest component, in order of first appearance, and weigh each."""
    first_group = group = out.group_offsets[document]
    for sentence in range(len(tokens)):
        component, known = _heaviest(out.sentences[first + sentence]), first_group
        while known < group and out.group_components[known] != component:
            known += 1
        out.group_components[known] = component
        out.sentence_groups[first + sentence] = known - first_group
        group = max(group, known + 1)
    out.group_offsets[document + 1] = group
    spare = places[-1] - places[0]
    for known in range(first_group, group):
        end, count, members, solved = spare, 0, 0, out.documents[document]
        if group - first_group > 1:
            for sentence in range(len(tokens)):
                if out.sentence_groups[first + sentence] == known - first_group:
                    end = _copy_columns(space, places[sentence] - places[0], places[sentence + 1] - places[0], end)
                    count, members, solved = (count + tokens[sentence], members + 1, out.sentences[first + sentence])
        if members > 1:
            maximise(space, spare, end, count, out.groups[known])
        else:
            for component in range(len(solved)):
                out.groups[known, component] = solved[component]


@kernel
def _weigh_documents(
    probabilities: Array, offsets: Array, documents: Array, tokens: Array, places: Array, space: Workspace, out: Weights
) -> None:
    for document in range(len(documents) - 1):
        first, last = documents[document], documents[document + 1]
        origin, count = places[first], 0
        for sentence in range(first, last):
            at, end = places[sentence] - origin, places[sentence + 1] - origin
            _transpose(probabilities, offsets[sentence] + 1, tokens[sentence], space, at, end)
            maximise(space, at, end, tokens[sentence], out.sentences[sentence])
            count += tokens[sentence]
        if last - first == 1:
            for component in range(out.documents.shape[1]):
                out.documents[document, component] = out.sentences[first, component]
        elif count:
            maximise(space, places[first] - origin, places[last] - origin, count, out.documents[document])
        else:
            out.documents[document, -1] = 1
        _weigh_groups(space, places[first : last + 1], tokens[first:last], first, document, out)


def mixture_weights(probabilities: Array, components: int, offsets: Array, documents: Array) -> Weights:
    """Weights over the first `components` columns. `offsets` marks the sentences, begin markers included.

    A document without sentences gives all its weight to the last component.
    """
    tokens = np.diff(offsets) - 1
    padded = -(-tokens // LANES) * LANES
    room = 2 * int(ragged_sum(padded, documents).max(initial=0)) + LANES  # The second half holds a group.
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
