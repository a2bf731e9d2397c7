"""Gathers the numbers that a batch's decisions print, rounded to whole millionths."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.routing.scoring import ScoredBatch

PLACES = 6  # about all that float32 scores hold
ONE = 10**PLACES


class RoundedScores(NamedTuple):
    """A batch's scores as its decisions have them. Shares are in millionths, and each row of weights sums to `ONE`."""

    domains: Array  # [document]
    confidences: Array  # [document]
    js: Array  # [document, domain]
    document_weights: Array  # [document, component]
    group_offsets: Array  # document -> groups
    group_components: Array  # [group]
    group_weights: Array  # [group, component]
    sentence_offsets: Array  # document -> sentences
    sentence_groups: Array  # [sentence]
    sentence_domains: Array  # [sentence]
    sentence_weights: Array  # [sentence, component]
    has_spans: Array  # [document]: whether it came as running text
    point_offsets: Array  # sentence -> code points, counted from the start of the batch


@inline
def _millionths(share: float) -> int:
    return int(share * ONE + 0.5)


@kernel
def _round_weights(weights: Array, out: Array) -> None:
    """Round each row, and give its rounding error to its heaviest component.

    Requires rows that sum to about 1, and `out` of the same shape.
    """
    for row in range(len(weights)):
        heaviest, error = 0, ONE
        for component in range(weights.shape[1]):
            out[row, component] = _millionths(weights[row, component])
            error -= out[row, component]
            heaviest = component if weights[row, component] > weights[row, heaviest] else heaviest
        out[row, heaviest] += error


@kernel
def _round_documents(probabilities: Array, js: Array, domains: Array, confidences: Array, js_out: Array) -> None:
    """Round each document's JS, and the probability of its domain. Requires values between 0 and 1."""
    for document in range(len(domains)):
        confidences[document] = _millionths(probabilities[document, domains[document]])
        for domain in range(js.shape[1]):
            js_out[document, domain] = _millionths(js[document, domain])


def round_weights(weights: Array) -> Array:
    """Round `[row, component]` weights to millionths that sum to `ONE` in each row."""
    out = np.empty(weights.shape, np.int32)
    _round_weights(weights, out)
    return out


def round_scores(batch: ScoredBatch) -> RoundedScores:
    """Gather and round all the numbers in the batch's decisions."""
    weights, js = batch.scores.weights, np.ascontiguousarray(batch.scores.js)
    rounded = RoundedScores(
        domains=batch.domains,
        confidences=np.empty(len(js), np.int32),
        js=np.empty(js.shape, np.int32),
        document_weights=round_weights(weights.documents),
        group_offsets=weights.group_offsets,
        group_components=weights.group_components,
        group_weights=round_weights(weights.groups),
        sentence_offsets=batch.text.document_offsets,
        sentence_groups=weights.sentence_groups,
        sentence_domains=batch.sentence_domains,
        sentence_weights=round_weights(weights.sentences),
        has_spans=batch.text.is_running_text,
        point_offsets=batch.text.point_offsets,
    )
    _round_documents(batch.probabilities, js, batch.domains, rounded.confidences, rounded.js)
    return rounded
