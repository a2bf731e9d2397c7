"""Packs what was fitted into the bundle's tables, so that their size goes with the text and not with the domains.

A feature's row is dense only if enough domains have the feature. Each of those takes at least one token of the corpora.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mt_router.compiled.jit import Array, kernel, offsets_of
from mt_router.compiled.rows import Rows
from mt_router.compiled.simd import LANES, WIDE
from mt_router.compiled.table import ABSENT, Table
from mt_router.model.lookup import ModelTables, with_places
from mt_router.model.markers import END, UNKNOWN
from mt_router.training.kneser_ney import Model
from mt_router.training.ngrams import NgramIndex

_SPARE_ENTRIES = 3  # Beside a rare feature's own domains, its row keeps so many that it speaks most against or for.
_LARGEST = np.iinfo(np.int16).max


def _places(is_dense: Array, lengths: Array) -> Array:
    """Return the rows' places, where the sparse ones have so many entries each, and follow each other."""
    sparse_places = np.where(lengths > 0, ABSENT - 1 - offsets_of(lengths)[:-1], ABSENT)
    return np.where(is_dense, np.cumsum(is_dense) - 1, sparse_places).astype(np.int32)


def _marked(lanes: Array, lengths: Array) -> Array:
    """Return the lanes as they are stored, with the last of each row marked."""
    lanes = lanes.astype(np.int16)
    lanes[np.cumsum(lengths)[lengths > 0] - 1] ^= -1
    return lanes


def _is_widespread(lengths: Array, width: int) -> Array:
    """Mark the rows that are quicker to read as vectors than by their entries. Those of the markers always are."""
    return (lengths >= 2 + width // LANES) | (np.arange(len(lengths)) <= END)


def pack_shares(shares: sparse.csr_matrix, width: int) -> Rows:
    """Pack `[word, domain]` frequencies."""
    shares = sparse.csr_matrix(shares, shape=(shares.shape[0], width), dtype=np.float32)
    if width <= WIDE:
        return Rows.all_dense(shares.toarray())
    is_dense = _is_widespread(np.diff(shares.indptr), width)
    lengths, rest = np.diff(shares.indptr) * ~is_dense, shares[~is_dense]
    return Rows.all_dense(shares[is_dense].toarray())._replace(
        places=_places(is_dense, lengths), lanes=_marked(rest.indices, lengths), values=rest.data
    )


def _back_off_dense(index: NgramIndex, places: Array, probabilities: Array, backoffs: Array) -> None:
    """Fill in the dense rows' probabilities for the components that have not seen their n-grams."""
    for order in range(1, len(index.rows) + 1):
        rows = index.span(order).start + np.flatnonzero(places[index.span(order)] >= 0)
        shorter, own = probabilities[UNKNOWN], probabilities[places[rows]]
        if order > 1:
            shorter = backoffs[places[index.contexts[rows]]] * probabilities[places[index.suffixes[rows]]]
        probabilities[places[rows]] = np.where(own > 0, own, shorter)


def pack_models(index: NgramIndex, models: Sequence[Model], tables: Sequence[Table], width: int) -> ModelTables:
    """Pack the components' n-gram models. `tables` give the rows of the words and of the longer n-grams."""
    lengths, contexts = np.zeros(len(index.words), np.int32), index.order_offsets[-2]
    for model in models:
        lengths[model.rows] += 1
    is_dense, sizes = _is_widespread(lengths, width), np.full(len(lengths), 2, np.int8)
    sizes[:contexts], lengths[is_dense] = 3, 0
    places, cursors = _places(is_dense, lengths * sizes), offsets_of(lengths * sizes)
    dense = np.zeros((is_dense.sum(), width), np.float32), np.ones((is_dense[:contexts].sum(), width), np.float32)
    entries = np.empty(cursors[-1], np.float32)
    for lane, model in enumerate(models):
        for table, values in zip(dense, (model.probabilities, model.backoffs), strict=True):
            rows = model.rows[: len(values)]
            table[places[rows[is_dense[rows]]], lane] = values[is_dense[rows]]
        is_sparse = ~is_dense[model.rows]
        rows, backoffs = model.rows[is_sparse], model.backoffs[is_sparse[: len(model.backoffs)]]
        at = cursors[rows]
        entries[at], entries[at + 1], entries[at[: len(backoffs)] + 2] = lane, model.ratios[is_sparse], backoffs
        cursors[rows] += sizes[rows]
    lasts = (cursors[:-1] - sizes)[lengths > 0]
    entries[lasts] = -1 - entries[lasts]
    _back_off_dense(index, places, *dense)
    vocabulary, ngrams = (with_places(table, places) for table in tables)
    return ModelTables(vocabulary, ngrams, *dense, entries)


@kernel
def _thin_out(values: Array, kept: Array, domains: int, is_left: Array) -> None:
    """In each row with `kept` entries, keep the domains that lie farthest from the others' mean, less that mean.

    The others become 0, and the lane after next gets their mean.
    """
    for row in range(len(values)):
        for section in range(values.shape[1] if kept[row] else 0):
            own, mass, left = values[row, section], 0.0, domains
            for domain in range(domains):
                is_left[domain] = True
                mass += own[domain]
            for _ in range(kept[row]):
                mean, farthest, distance = np.float32(mass / left), 0, np.float32(0)
                for domain in range(domains):
                    if abs(own[domain] - mean) * is_left[domain] > distance:
                        farthest, distance = domain, abs(own[domain] - mean)
                if distance == 0:
                    break
                is_left[farthest], mass, left = False, mass - own[farthest], left - 1
            own[domains + 1] = mass / left
            for domain in range(domains):
                own[domain] = 0 if is_left[domain] else own[domain] - own[domains + 1]


class FeatureValues(NamedTuple):
    """What each feature adds to some sections of the measures."""

    values: Array  # [feature, section, lane], as float32
    spreads: Array  # [feature]: the number of domains that have it

    def beside(self, other: FeatureValues) -> FeatureValues:
        """Put the sections of another table of the same features after these."""
        return FeatureValues(np.hstack([self.values, other.values]), np.maximum(self.spreads, other.spreads))


def pack_features(features: FeatureValues, domains: int) -> Rows:
    """Pack the values as int16. This uses them up."""
    values, spreads = features
    kept, is_all_dense = spreads + _SPARE_ENTRIES, values.shape[2] <= WIDE
    is_dense = is_all_dense | ((LANES * kept >= values.shape[2]) & (spreads > 0))
    _thin_out(values, kept * ~is_dense, domains, np.empty(domains, bool))
    values = values.reshape(len(values), -1)
    scales = np.maximum(np.maximum(values.max(axis=0), -values.min(axis=0)), 1e-20) / _LARGEST
    values /= scales
    whole = np.rint(values, out=values).astype(np.int16)
    if is_all_dense:
        return Rows.all_dense(whole)._replace(values=np.empty(0, np.int16), scales=scales)
    dense = np.pad(whole[is_dense], ((1, 0), (0, 0)))  # Other rows are read as the first.
    whole[is_dense] = 0
    rest = sparse.csr_matrix(whole)
    lengths = np.diff(rest.indptr)
    return Rows(_places(is_dense, lengths) + is_dense, dense, _marked(rest.indices, lengths), rest.data, scales)
