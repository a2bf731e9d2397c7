"""Reads a linear model of a text's words, as outcomes teach it. Words are hashed into buckets, so it holds no text.

A table has a row for each bucket: what the term adds to each output, and then its squared weight. A sentence is its
TF-IDF vector at unit length, and a document is the mean of its sentences by length. The scheme is part of the
bundle's format.
"""

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, ragged_sum
from mt_router.compiled.rows import Rows, sum_runs
from mt_router.model.measures import Selection
from mt_router.text.batch import TextBatch
from mt_router.text.rules import TextRules
from mt_router.text.tokens import Tokens

NO_TABLE = np.zeros((0, 0), np.float32)
_MIXER = 0x2545F4914F6CDD1D  # odd, and otherwise arbitrary


def term_buckets(tokens: Tokens, rules: TextRules, buckets: int) -> list[Array]:
    """Return each token's bucket, and where a word takes several tokens, that of the pair which it ends.

    Requires `buckets` to be a power of two.
    """
    keys = [tokens.hashes]
    if rules.term_order > 2:
        before = np.append(0, tokens.hashes)
        before[tokens.sentence_offsets] = 0
        keys.append(before[:-1] * _MIXER + tokens.hashes + 1)
    return [((key * _MIXER >> 32) & (buckets - 1)).astype(np.int32) for key in keys]


def sentence_weights(tokens: Array, documents: Array, squared_norms: Array) -> Array:
    """Return what multiplies each sentence's sum of terms, in its document's sum, from the sentences' lengths.

    One sentence says little about its source, so a fit to single sentences is shrunk for noise that a document
    averages out. The effect therefore grows with the number of sentences, up to twofold.
    """
    totals, squares = ragged_sum(tokens, documents), ragged_sum(tokens.astype(float) ** 2, documents)
    growth = 2 * totals / np.maximum(totals**2 + squares, 1)  # 2n / (n + 1) over the tokens, for n equal sentences
    return tokens * np.repeat(growth, lengths_of(documents)) / np.sqrt(np.maximum(squared_norms, 1e-9))  # type: ignore[no-any-return]


def effects(table: Array, text: TextBatch, rules: TextRules, outputs: int, texts: Selection | None = None) -> Array:
    """Return the model's outputs for each document, or for each of `texts`, as `[text, output]`."""
    offsets, (chosen, bounds) = text.tokens.sentence_offsets, texts or Selection.of_runs(text.document_offsets)
    parts = [sum_runs(Rows.all_dense(table), rows, offsets) for rows in term_buckets(text.tokens, rules, len(table))]
    sums = np.sum(parts, axis=0)[chosen]
    weights = sentence_weights(lengths_of(offsets)[chosen], bounds, sums[:, outputs])
    return ragged_sum(sums[:, :outputs] * weights[:, None], bounds)
