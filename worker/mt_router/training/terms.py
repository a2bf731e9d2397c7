"""Turns texts into vectors of hashed terms, and weights on those into the tables that `model/terms.py` reads."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mt_router.compiled.jit import Array, lengths_of
from mt_router.compiled.simd import padded
from mt_router.model.terms import sentence_weights, term_buckets
from mt_router.text.batch import TextBatch
from mt_router.text.rules import TextRules

_BUCKETS_PER_WORD, _MOST_BUCKETS = 16, 1 << 18  # Few unseen words then fall into a seen one's bucket.


class Terms(NamedTuple):
    """Documents as vectors."""

    matrix: sparse.csr_matrix  # [document, used bucket], as routing weighs them
    counts: sparse.csr_matrix  # [document, used bucket]
    used: Array  # the buckets that some document has
    importance: Array  # [bucket]

    def table(self, weights: Array) -> Array:
        """Make the bundle's table from `[used bucket, output]` weights."""
        outputs = weights.shape[1]
        table = np.zeros((len(self.importance), padded(outputs + 1)), np.float32)
        table[self.used, :outputs], table[:, outputs] = weights * self.importance[self.used, None], self.importance**2
        return table


def terms_of(text: TextBatch, rules: TextRules, by_rarity: bool = True) -> Terms:
    """Turn each document into its vector of terms. With `by_rarity` they weigh by inverse document frequency."""
    tokens, documents = text.tokens, text.document_offsets
    wanted = _BUCKETS_PER_WORD * len(np.unique(tokens.hashes)) * (rules.term_order - 1) ** 2
    buckets, sentences = min(1 << wanted.bit_length(), _MOST_BUCKETS), len(tokens.sentence_offsets) - 1
    owners, counts = (
        np.repeat(np.arange(sentences), lengths_of(tokens.sentence_offsets)),
        sparse.csr_matrix((sentences, buckets)),
    )
    for own in term_buckets(tokens, rules, buckets):
        counts += sparse.csr_matrix((np.ones(len(own)), (owners, own)), counts.shape)
    frequencies = np.bincount(counts.indices, minlength=buckets)
    importance, used = 1 + by_rarity * np.log((1 + sentences) / (1 + frequencies)), np.flatnonzero(frequencies)

    def summed(weights: Array) -> sparse.csr_matrix:
        summing = sparse.csr_matrix((weights, np.arange(sentences), documents), (len(documents) - 1, sentences))
        return (summing @ counts)[:, used]

    weights = sentence_weights(lengths_of(tokens.sentence_offsets), documents, counts @ importance**2)
    matrix = summed(weights) @ sparse.diags(importance[used])
    return Terms(matrix.tocsr(), summed(np.ones(sentences)), used, importance)
