"""Reads a linear model of a text's words, as outcomes teach it. Words are hashed into buckets, so it holds no text.

A table has a row for each bucket: what the term adds to each output, and then its squared weight. A sentence is its
TF-IDF vector at unit length, and a document is the mean of its sentences by length. The scheme is part of the
bundle's format.
"""

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, ragged_sum
from mt_router.model.evidence import add_rows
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


def sentence_weights(text: TextBatch, squared_norms: Array) -> Array:
    """Return what multiplies each sentence's sum of terms, in its document's sum.

    One sentence says little about its source, so a fit to single sentences is shrunk for noise that a document
    averages out. The effect therefore grows with the number of sentences, up to twofold.
    """
    tokens, documents = lengths_of(text.tokens.sentence_offsets), text.document_offsets
    totals, squares = ragged_sum(tokens, documents), ragged_sum(tokens.astype(float) ** 2, documents)
    growth = 2 * totals / np.maximum(totals**2 + squares, 1)  # 2n / (n + 1) over the tokens, for n equal sentences
    return tokens * np.repeat(growth, lengths_of(documents)) / np.sqrt(np.maximum(squared_norms, 1e-9))  # type: ignore[no-any-return]


def effects(table: Array, text: TextBatch, rules: TextRules, outputs: int) -> Array:
    """Return the model's outputs for each document, as `[document, output]`."""
    sentences = np.arange(len(text.tokens.sentence_offsets) - 1)
    sums = np.zeros((len(sentences), table.shape[1]), np.float32)
    for rows in term_buckets(text.tokens, rules, len(table)):
        add_rows(table, rows, text.tokens.sentence_offsets, sentences, sums)
    return ragged_sum(sums[:, :outputs] * sentence_weights(text, sums[:, outputs])[:, None], text.document_offsets)
