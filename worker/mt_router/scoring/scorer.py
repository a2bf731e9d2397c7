"""All scores for a batch of tokenised documents against one language's tables."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, offsets_of, ragged_sum
from mt_router.compiled.table import find_all
from mt_router.scoring.divergence import jensen_shannon
from mt_router.scoring.evidence import count_words, repeated_evidence, sum_evidence
from mt_router.scoring.lookup import ModelTables, find_rows, log_likelihoods, token_probabilities
from mt_router.scoring.mixture import Weights, mixture_weights
from mt_router.scoring.ngrams import UNKNOWN, with_markers
from mt_router.text.stop_words import counted
from mt_router.text.tokens import Tokens


class Arrays(NamedTuple):
    """What a bundle stores for a language, one file each."""

    vocabulary: Array  # hash table: token hash -> word id
    familiarity: Array
    stop_words: Array
    shares: Array  # [word, domain]
    equal_shares: Array  # the same, from samples of equal size
    ngrams: Array
    probabilities: Array
    backoffs: Array
    term_evidence: Array  # [word or bigram row, domain], then the term's squared norm
    gram_evidence: Array  # likewise, for character n-gram buckets


class Tables(NamedTuple):
    arrays: Arrays
    domains: int
    order: int
    drop_punctuation: bool


class Measures(NamedTuple):
    """One row per sentence, or per document."""

    tokens: Array  # end markers included
    log_likelihoods: Array  # [row, component]
    evidence: Array  # [row, domain], then the squared norm
    word_counts: Array
    weights: Array


class Scores(NamedTuple):
    documents: Measures
    sentences: Measures
    js: Array  # [document, domain]
    weights: Weights
    document_offsets: Array


def word_ids(tables: Tables, tokens: Tokens) -> Array:
    ids = np.empty(len(tokens.hashes), np.int64)
    find_all(tables.arrays.vocabulary, tokens.hashes, ids)
    return ids


def divergences(tables: Tables, tokens: Tokens, ids: Array, documents: Array, shares: Array) -> Array:
    offsets = ends = tokens.sentence_offsets[documents]
    if tables.drop_punctuation or len(tables.arrays.stop_words):
        ends = offsets_of(counted(tokens, tables.drop_punctuation, tables.arrays.stop_words))[offsets]
    # Words that are left out have no share in any domain, so only the documents' sizes change.
    return jensen_shannon(np.maximum(ids, UNKNOWN), offsets, np.diff(ends), shares)[:, : tables.domains]


def score(tables: Tables, tokens: Tokens, documents: Array) -> Scores:
    """`documents` gives each document's offset among the sentences."""
    arrays, components = tables.arrays, tables.domains + 1
    ids = word_ids(tables, tokens)
    marked = with_markers(ids, tokens.sentence_offsets)
    rows = find_rows(arrays.ngrams, marked.ids, tables.order)
    evidence = sum_evidence(arrays.term_evidence, arrays.gram_evidence, tokens, ids, marked, rows)[:, :components]
    word_counts = count_words(tokens, ids, arrays.familiarity)
    js = divergences(tables, tokens, ids, documents, arrays.shares)
    probabilities = token_probabilities(ModelTables(arrays.ngrams, arrays.probabilities, arrays.backoffs), rows)
    del ids, rows  # The weights take the most memory.
    weights = mixture_weights(probabilities, components, marked.offsets, documents)
    likelihoods = log_likelihoods(probabilities, marked)[:, :components]
    sentences = Measures(np.diff(marked.offsets) - 1, likelihoods, evidence, word_counts, weights.sentences)
    sums = [ragged_sum(values, documents) for values in sentences[:-1]]
    whole = Measures._make([*sums, weights.documents])
    repeats = repeated_evidence(arrays.term_evidence, marked.ids, marked.offsets[documents], len(arrays.shares))
    whole.evidence[:, :-1] -= repeats[:, : tables.domains]
    return Scores(whole, sentences, js, weights, documents)
