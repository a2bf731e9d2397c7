"""Writes a batch's scores as JSON straight from the arrays, without Python objects for the numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from mt_router.compiled.jit import Array, kernel, offsets_of, step
from mt_router.compiled.writing import as_array, write_bytes, write_digits, write_integer
from mt_router.config.fields import BACKGROUND
from mt_router.routing.assessment import Assessment
from mt_router.scoring.mixture import Weights

_PLACES = 6
_ONE = 10**_PLACES
_COMMA, _COLON, _POINT, _ZERO, _CLOSE = map(ord, ",:.0}")
_DOMAIN, _CONFIDENCE, _JS = as_array(b',"domain":'), as_array(b',"confidence":'), as_array(b',"js":{')
_HYBRID, _COMPONENT, _WEIGHTS = as_array(b',"hybrid":['), as_array(b'{"component":'), as_array(b',"weights":')
_SENTENCE, _GROUP = as_array(b'{"weights":'), as_array(b',"group":')
_START, _END, _LAST = as_array(b',"start":'), as_array(b',"end":'), as_array(b"]}")
_OPEN_LIST, _CLOSE_LIST = map(ord, "[]")
DETAIL = b',"sentences":['
_SENTENCES = as_array(DETAIL)
UNSCORED = b',"domain":null,"confidence":0.0,"js":{},"components":[],"weights":[],"hybrid":[]' + DETAIL + b"]}"


class Names(NamedTuple):
    """The components' names as JSON strings, end to end, then the `components` field."""

    text: Array
    offsets: Array


def encode_names(domains: Sequence[str]) -> Names:
    components = [*domains, BACKGROUND]
    pieces = [*map(orjson.dumps, components), b'},"components":' + orjson.dumps(components)]
    return Names(as_array(b"".join(pieces)), offsets_of([len(piece) for piece in pieces]))


@step
def _write_name(out: Array, at: int, names: Names, index: int) -> int:
    return write_bytes(out, at, names.text[names.offsets[index] : names.offsets[index + 1]])


@step
def _units(share: float) -> int:
    return int(share * _ONE + 0.5)


@step
def _write_share(out: Array, at: int, units: int) -> int:
    out[at], out[at + 1], out[at + 2] = _ZERO + (units >= _ONE), _POINT, _ZERO
    return write_digits(out, at + 2, units, _PLACES) if 0 < units < _ONE else at + 3


@kernel
def _write_weights(out: Array, at: int, weights: Array) -> int:
    """The heaviest takes up the rounding error, so that the printed weights sum to 1."""
    heaviest, error = 0, _ONE
    for component in range(len(weights)):
        error -= _units(weights[component])
        heaviest = component if weights[component] > weights[heaviest] else heaviest
    for component in range(len(weights)):
        out[at] = _COMMA if component else _OPEN_LIST
        at = _write_share(out, at + 1, _units(weights[component]) + error * (component == heaviest))
    out[at] = _CLOSE_LIST
    return at + 1


@step
def _close_item(out: Array, at: int, is_last: bool) -> int:
    out[at], out[at + 1] = _CLOSE, _COMMA
    return at + 2 - is_last


@kernel
def _write_summary(out: Array, at: int, names: Names, document: int, js: Array, weights: Weights) -> int:
    at = write_bytes(out, at, _JS)
    for domain in range(js.shape[1]):
        out[at] = _COMMA
        at = _write_name(out, at + (domain > 0), names, domain)
        out[at] = _COLON
        at = _write_share(out, at + 1, _units(js[document, domain]))
    at = _write_name(out, at, names, js.shape[1] + 1)
    at = _write_weights(out, write_bytes(out, at, _WEIGHTS), weights.documents[document])
    at = write_bytes(out, at, _HYBRID)
    last = weights.group_offsets[document + 1]
    for group in range(weights.group_offsets[document], last):
        at = _write_name(out, write_bytes(out, at, _COMPONENT), names, weights.group_components[group])
        at = _write_weights(out, write_bytes(out, at, _WEIGHTS), weights.groups[group])
        at = _close_item(out, at, group + 1 == last)
    out[at] = _CLOSE_LIST
    return at + 1


class _Batch(NamedTuple):
    domains: Array
    confidences: Array
    js: Array
    has_spans: Array
    document_offsets: Array
    point_offsets: Array
    sentence_domains: Array


@kernel
def _write_documents(out: Array, ends: Array, names: Names, batch: _Batch, weights: Weights) -> None:
    at = 0
    for document in range(len(batch.domains)):
        at = _write_name(out, write_bytes(out, at, _DOMAIN), names, batch.domains[document])
        at = _write_share(out, write_bytes(out, at, _CONFIDENCE), _units(batch.confidences[document]))
        at = write_bytes(out, _write_summary(out, at, names, document, batch.js, weights), _SENTENCES)
        first, last = batch.document_offsets[document], batch.document_offsets[document + 1]
        for sentence in range(first, last):
            at = _write_weights(out, write_bytes(out, at, _SENTENCE), weights.sentences[sentence])
            at = write_integer(out, write_bytes(out, at, _GROUP), weights.sentence_groups[sentence])
            at = _write_name(out, write_bytes(out, at, _DOMAIN), names, batch.sentence_domains[sentence])
            if batch.has_spans[document]:
                origin = batch.point_offsets[first]
                at = write_integer(out, write_bytes(out, at, _START), batch.point_offsets[sentence] - origin)
                at = write_integer(out, write_bytes(out, at, _END), batch.point_offsets[sentence + 1] - origin)
            at = _close_item(out, at, sentence + 1 == last)
        at = ends[document + 1] = write_bytes(out, at, _LAST)


def encode_scores(names: Names, assessment: Assessment, confidences: Array, has_spans: Array) -> list[memoryview]:
    """For each document, the rest of its decision from `,"domain":` to the closing brace."""
    text, weights = assessment.text, assessment.scores.weights
    components = weights.documents.shape[1]
    per_vector = 100 + (_PLACES + 3) * components + int(np.diff(names.offsets[:-1]).max())
    vectors = len(weights.sentences) + len(weights.groups) + 2 * len(confidences)
    out = np.empty(per_vector * vectors + 2 * len(names.text) * len(confidences), np.uint8)
    ends = np.zeros(len(confidences) + 1, np.int64)
    batch = _Batch(
        assessment.domains,
        confidences,
        np.ascontiguousarray(assessment.scores.js),
        has_spans,
        text.document_offsets,
        text.point_offsets,
        assessment.sentence_domains,
    )
    _write_documents(out, ends, names, batch, weights)
    view, bounds = out.data, ends.tolist()
    return [view[bounds[index] : bounds[index + 1]] for index in range(len(confidences))]
