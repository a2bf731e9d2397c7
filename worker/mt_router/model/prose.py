"""Finds the sentences that say nothing more about a document's domain: rows of figures, and repeats."""

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, ragged_sum
from mt_router.compiled.table import find_all, make_table
from mt_router.model.evidence import FIGURES, WORDS
from mt_router.model.scorer import Measures

_DILUTED = 0.2  # of a document's tokens; held-out text has a smaller share often enough for the norms to allow for it


def _is_last_of_its_kind(sentences: Measures, documents: Array) -> Array:
    """Mark the sentences that their document does not repeat later. Those with equal likelihoods count as the same."""
    keys = np.ascontiguousarray(sentences.log_likelihoods[:, -2:]).view(np.int64).ravel()
    keys = keys + np.repeat(np.arange(len(documents) - 1), lengths_of(documents))
    last = np.empty(len(keys), np.int64)
    find_all(make_table(keys), keys, last)
    return last == np.arange(len(keys))  # type: ignore[no-any-return]


def diluted_documents(sentences: Measures, documents: Array) -> dict[int, list[bool]]:
    """Find the documents that have prose and a great share of other sentences, and mark each one's prose."""
    if lengths_of(documents).max(initial=0) < 2:
        return {}
    counts = sentences.word_counts
    is_prose = (counts[:, WORDS] > counts[:, FIGURES]) & _is_last_of_its_kind(sentences, documents)
    tokens = sentences.tokens - 1  # without the end marker, so that blank sentences dilute nothing
    prose, whole = ragged_sum(np.column_stack([tokens * is_prose, tokens]), documents).T
    rows = np.flatnonzero((prose > 0) & (prose < (1 - _DILUTED) * whole)).tolist()
    return {row: is_prose[documents[row] : documents[row + 1]].tolist() for row in rows}
