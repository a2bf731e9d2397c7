"""Writes a batch's scores as JSON straight from the arrays, with no Python object for any number.

The output is `DecisionScores`, and a property test holds it to that type. Every `_write_` function takes the
buffer and the position to write at, and returns the position after what it wrote. None checks the buffer's size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from mt_router.compiled.jit import Array, first_highest, inline, kernel, offsets_of
from mt_router.compiled.memory import flat
from mt_router.compiled.writing import as_array, pieces_of, write_bytes, write_digits, write_integer
from mt_router.config.fields import BACKGROUND
from mt_router.model.measures import JS, WEIGHTS
from mt_router.model.mixture import Groups
from mt_router.routing.scoring import ScoredBatch
from mt_router.routing.verdicts import CONFIDENCE

_PLACES = 6  # about all that float32 scores hold
_ONE = 10**_PLACES
SENTENCES_FIELD = b',"sentences":['
_COMMA, _COLON, _POINT, _ZERO, _CLOSE, _OPEN_LIST, _CLOSE_LIST = map(ord, ",:.0}[]")
_DOMAIN, _CONFIDENCE, _JS = as_array(b',"domain":'), as_array(b',"confidence":'), as_array(b',"js":{')
_HYBRID, _COMPONENT, _WEIGHTS = as_array(b',"hybrid":['), as_array(b'{"component":'), as_array(b',"weights":')
_SENTENCES, _SENTENCE, _GROUP = as_array(SENTENCES_FIELD), as_array(b'{"weights":'), as_array(b',"group":')
_START, _END, _LAST = as_array(b',"start":'), as_array(b',"end":'), as_array(b"]}")
_ROOM_FOR_KEYS = 100  # bytes; a sentence has the most, 50 of keys and marks and three integers


class Names(NamedTuple):
    """The components' names as JSON strings, end to end, then the `components` field."""

    text: Array
    offsets: Array
    longest: int


class _Scores(NamedTuple):
    """What the decisions of a batch print."""

    domains: Array  # [document]
    confidences: Array  # [document]
    documents: Array  # their measures
    groups: Groups
    sentence_offsets: Array  # document -> sentences
    sentences: Array  # their measures
    sentence_domains: Array
    has_spans: Array  # [document]: whether it came as running text
    point_offsets: Array  # sentence -> code points, counted from the start of the batch


def encode_names(domains: Sequence[str]) -> Names:
    """Encode a profile's names once, for all its batches."""
    components = [*domains, BACKGROUND]
    pieces = [*map(orjson.dumps, components), b'},"components":' + orjson.dumps(components)]
    lengths = list(map(len, pieces))
    return Names(as_array(b"".join(pieces)), offsets_of(lengths), max(lengths[:-1]))


@inline
def _write_name(out: Array, at: int, names: Names, index: int) -> int:
    return write_bytes(out, at, names.text[names.offsets[index] : names.offsets[index + 1]])


@inline
def _millionths(share: float) -> int:
    return np.int32(share * _ONE + 0.5)  # type: ignore[return-value]


@inline
def _write_share(out: Array, at: int, millionths: int) -> int:
    flat(out)[at], flat(out)[at + 1], flat(out)[at + 2] = _ZERO + (millionths >= _ONE), _POINT, _ZERO
    return write_digits(out, at + 2, millionths, _PLACES) if 0 < millionths < _ONE else at + 3


@kernel
def write_weights(out: Array, at: int, weights: Array, components: int) -> int:
    """Write weights that sum to about 1 as a list that does so exactly. The heaviest takes the rounding error."""
    heaviest, error, start = first_highest(weights, components), _ONE, at
    for component in range(components):
        error -= _millionths(flat(weights)[component])
    for component in range(components):
        flat(out)[at] = _COMMA
        at = _write_share(out, at + 1, _millionths(flat(weights)[component]) + error * (component == heaviest))
    out[start], out[at] = _OPEN_LIST, _CLOSE_LIST
    return at + 1


@inline
def _write_weights(out: Array, at: int, names: Names, weights: Array) -> int:
    return write_weights(out, at, weights, len(names.offsets) - 2)


@inline
def _close_item(out: Array, at: int, is_last: bool) -> int:
    out[at], out[at + 1] = _CLOSE, _COMMA
    return at + 2 - is_last


@inline
def _write_js(out: Array, at: int, names: Names, js: Array) -> int:
    """Write the `js` field, and the `components` field that follows it."""
    at = write_bytes(out, at, _JS)
    for domain in range(len(js)):
        out[at] = _COMMA
        at = _write_name(out, at + (domain > 0), names, domain)
        out[at] = _COLON
        at = _write_share(out, at + 1, _millionths(js[domain]))
    return _write_name(out, at, names, len(js) + 1)


@inline
def _write_hybrid(out: Array, at: int, names: Names, scores: _Scores, document: int) -> int:
    at, last = write_bytes(out, at, _HYBRID), scores.groups.offsets[document + 1]
    for group in range(scores.groups.offsets[document], last):
        at = _write_name(out, write_bytes(out, at, _COMPONENT), names, scores.groups.components[group])
        at = _write_weights(out, write_bytes(out, at, _WEIGHTS), names, scores.groups.weights[group])
        at = _close_item(out, at, group + 1 == last)
    out[at] = _CLOSE_LIST
    return at + 1


@inline
def _write_sentences(out: Array, at: int, names: Names, scores: _Scores, document: int) -> int:
    """Write the `sentences` field, and the decision's closing brace."""
    at = write_bytes(out, at, _SENTENCES)
    first, last = scores.sentence_offsets[document], scores.sentence_offsets[document + 1]
    for sentence in range(first, last):
        at = _write_weights(out, write_bytes(out, at, _SENTENCE), names, scores.sentences[sentence, WEIGHTS])
        at = write_integer(out, write_bytes(out, at, _GROUP), scores.groups.of_sentences[sentence])
        at = _write_name(out, write_bytes(out, at, _DOMAIN), names, scores.sentence_domains[sentence])
        if scores.has_spans[document]:
            origin = scores.point_offsets[first]
            at = write_integer(out, write_bytes(out, at, _START), scores.point_offsets[sentence] - origin)
            at = write_integer(out, write_bytes(out, at, _END), scores.point_offsets[sentence + 1] - origin)
        at = _close_item(out, at, sentence + 1 == last)
    return write_bytes(out, at, _LAST)


@kernel
def _write_documents(out: Array, ends: Array, names: Names, scores: _Scores) -> None:
    """Write every document's scores, and set `ends[document + 1]` to where each one's end.

    Requires `out` to have the room that `write_scores` works out.
    """
    at = 0
    for document in range(len(scores.domains)):
        at = _write_name(out, write_bytes(out, at, _DOMAIN), names, scores.domains[document])
        at = _write_share(out, write_bytes(out, at, _CONFIDENCE), _millionths(scores.confidences[document]))
        at = _write_js(out, at, names, scores.documents[document, JS, : len(names.offsets) - 3])
        at = _write_weights(out, write_bytes(out, at, _WEIGHTS), names, scores.documents[document, WEIGHTS])
        at = _write_hybrid(out, at, names, scores, document)
        at = ends[document + 1] = _write_sentences(out, at, names, scores, document)


def write_scores(names: Names, batch: ScoredBatch) -> list[memoryview]:
    """Return, for each document, the end of its decision: from `,"domain":` to the closing brace."""
    text, documents = batch.text, len(batch.documents.values)
    scores = _Scores(
        batch.verdicts.domains,
        batch.verdicts.figures[CONFIDENCE],
        batch.documents.values,
        batch.groups,
        text.document_offsets,
        batch.sentences.values,
        batch.sentence_domains,
        text.is_running_text,
        text.point_offsets,
    )
    per_vector = _ROOM_FOR_KEYS + (_PLACES + len("0.,")) * len(names.offsets) + names.longest
    vectors = len(scores.sentences) + len(batch.groups.weights) + 2 * documents  # with `js` and `weights`
    out = np.empty(per_vector * vectors + 2 * len(names.text) * documents, np.uint8)
    ends = np.zeros(documents + 1, np.int64)
    _write_documents(out, ends, names, scores)
    return pieces_of(out, ends)
