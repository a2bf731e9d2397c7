"""Computes all the scores of a batch of tokenised documents against one language's tables."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, offsets_of, ragged_sum
from mt_router.compiled.table import find_all
from mt_router.model.divergence import jensen_shannon
from mt_router.model.evidence import WORDS, add_rows, count_words, repeated_evidence, spell_out, sum_terms
from mt_router.model.lookup import ModelTables, find_rows, log_likelihoods, token_probabilities
from mt_router.model.markers import UNKNOWN, Sentences, with_markers
from mt_router.model.mixture import Weights, mixture_weights
from mt_router.text.rules import TextRules
from mt_router.text.stop_words import counted
from mt_router.text.tokens import WORD, Tokens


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
    term_evidence: Array  # [n-gram row up to the term order, domain], then the term's squared norm
    gram_evidence: Array  # likewise, for character n-gram buckets
    word_keyness: Array  # [word, domain]; in the second half the sum for its n-grams, then their weight
    gram_keyness: Array  # [bucket, domain], times the weight that follows
    corrections: Array  # a table of `terms.py`: what owners' corrections add to each domain's probability


class Tables(NamedTuple):
    """A language's arrays, with the options that they were built under."""

    arrays: Arrays
    domains: int
    order: int
    drop_punctuation: bool
    rules: TextRules

    @property
    def term_order(self) -> int:
        """The most tokens in one of the classifier's terms."""
        return min(self.order, self.rules.term_order)

    @property
    def language_models(self) -> ModelTables:
        """The arrays of the n-gram models."""
        return ModelTables(self.arrays.ngrams, self.arrays.probabilities, self.arrays.backoffs)


class Measures(NamedTuple):
    """The scores that add up over tokens, and the mixture weights, with a row for each sentence or document."""

    tokens: Array  # end markers included
    log_likelihoods: Array  # [row, component]: the domains, then the background
    evidence: Array  # [row, domain], then the squared norm
    word_counts: Array  # [row, kind], as `count_words` has them
    keyness: Array  # [row, words | their n-grams, domain], then the weight of what was summed
    weights: Array  # [row, component]

    @property
    def domain_log_likelihoods(self) -> Array:
        """The log-likelihood under each domain's model, as `[row, domain]`."""
        return self.log_likelihoods[:, :-1]

    @property
    def background_log_likelihoods(self) -> Array:
        """The log-likelihood under the model of all domains together."""
        return self.log_likelihoods[:, -1]

    @property
    def margins(self) -> Array:
        """The SVM's unscaled margins, as `[row, domain]`."""
        return self.evidence[:, :-1]

    @property
    def squared_norms(self) -> Array:
        """The squared length of each row's feature vector."""
        return self.evidence[:, -1]

    @property
    def word_keyness(self) -> Array:
        """How much commoner the mean word is in each domain than elsewhere, in nats, as `[row, domain]`."""
        return self.keyness[:, 0, :-1] / np.maximum(self.keyness[:, 0, -1:], 1)

    @property
    def spelling_keyness(self) -> Array:
        """The same for the words' character n-grams, which unknown words have too."""
        return self.keyness[:, 1, :-1] / np.maximum(self.keyness[:, 1, -1:], 1)

    @property
    def domain_weights(self) -> Array:
        """The mixture weights without the background's, as `[row, domain]`."""
        return self.weights[:, :-1]


class Scores(NamedTuple):
    """All the scores of a batch."""

    documents: Measures
    sentences: Measures
    js: Array  # [document, domain]
    weights: Weights


def word_ids(tables: Tables, tokens: Tokens) -> Array:
    """Look up each token's word id, which is negative for an unknown word."""
    ids = np.empty(len(tokens.hashes), np.int64)
    find_all(tables.arrays.vocabulary, tokens.hashes, ids)
    return ids


def divergences(tables: Tables, tokens: Tokens, ids: Array, documents: Array, shares: Array) -> Array:
    """Return each document's JS against the word frequencies in `shares`, as `[document, domain]`."""
    offsets = ends = tokens.sentence_offsets[documents]
    if tables.drop_punctuation or len(tables.arrays.stop_words):
        ends = offsets_of(counted(tokens, tables.drop_punctuation, tables.arrays.stop_words))[offsets]
    # Words that are left out have no share in any domain, so only the documents' sizes change.
    return jensen_shannon(np.maximum(ids, UNKNOWN), offsets, lengths_of(ends), shares)[:, : tables.domains]


def _evidence_and_keyness(
    tables: Tables, tokens: Tokens, ids: Array, marked: Sentences, terms: Array
) -> tuple[Array, Array]:
    """Sum the two for each sentence. A known word's n-grams are in its rows, and the others' are hashed here."""
    arrays, components = tables.arrays, tables.domains + 1
    evidence = sum_terms(arrays.term_evidence, marked, terms)
    unknown = np.zeros((len(evidence) + 1, evidence.shape[1]), np.float32)  # The last row is for what is no word.
    has_keyness = len(arrays.word_keyness) > 0
    for buckets, offsets, sentences, kinds in spell_out(tokens, ids < 0, len(arrays.gram_evidence)):
        add_rows(arrays.gram_evidence, buckets, offsets, sentences, evidence)
        if has_keyness:
            add_rows(arrays.gram_keyness, buckets, offsets, np.where(kinds == WORD, sentences, len(evidence)), unknown)
    if not has_keyness:
        return evidence[:, :components], np.zeros((len(evidence), 2, components), np.float32)
    keyness = sum_terms(arrays.word_keyness, marked, terms[:1]).reshape(len(evidence), 2, evidence.shape[1])
    keyness[:, 1] += unknown[:-1]
    return evidence[:, :components], keyness[:, :, :components]


def score(tables: Tables, tokens: Tokens, documents: Array) -> Scores:
    """Score a batch of documents. `documents` gives each one's offset among the sentences.

    Where the rules ignore blanks, a sentence that has no token counts for its document only in the mixture weights.
    """
    arrays, components = tables.arrays, tables.domains + 1
    ids = word_ids(tables, tokens)
    marked = with_markers(ids, tokens.sentence_offsets)
    rows = find_rows(arrays.ngrams, marked.ids, tables.order)
    terms = rows[: tables.term_order]
    evidence, keyness = _evidence_and_keyness(tables, tokens, ids, marked, terms)
    word_counts = count_words(tokens, ids, arrays.familiarity)
    keyness[:, 0, -1] = word_counts[:, WORDS]
    js = divergences(tables, tokens, ids, documents, arrays.shares)
    probabilities = token_probabilities(tables.language_models, rows)
    # Where a word takes several tokens, it is the longer terms that a document repeats.
    worded = terms if tables.term_order > 2 else terms[:1]
    repeats = repeated_evidence(arrays.term_evidence, worded, marked.offsets[documents], len(arrays.shares))
    del ids, rows, terms, worded  # The weights take the most memory.
    weights = mixture_weights(probabilities, components, marked.offsets, documents)
    likelihoods = log_likelihoods(probabilities, marked)[:, :components]
    sums = [lengths_of(marked.offsets) - 1, likelihoods, evidence, word_counts, keyness]
    sentences = Measures._make([*sums, weights.sentences])
    if tables.rules.ignores_blanks and not (has_tokens := sentences.tokens > 1).all():
        sums = [(values.T * has_tokens).T for values in sums]
    whole = Measures._make([*(ragged_sum(values, documents) for values in sums), weights.documents])
    whole.margins[:] -= repeats[:, : tables.domains]
    return Scores(whole, sentences, js, weights)
