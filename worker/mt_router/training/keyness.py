"""Measures the keyness of words and of their spelling: how much commoner each is in a domain than elsewhere.

Elsewhere is half the other domains and half the language at large, so a word is no mark of a domain merely because
the few other corpora lack it. Keyness is the logarithm of that ratio.
"""

from collections import Counter
from functools import cached_property

import numpy as np
from scipy import sparse

from mt_router.compiled.jit import Array, lengths_of
from mt_router.model.measures import width_for
from mt_router.model.spelling import character_grams
from mt_router.text.rules import TextRules
from mt_router.text.tokens import WORD, Tokens, tokenise_texts
from mt_router.text.word_lists import general_words
from mt_router.training.corpus import Corpus
from mt_router.training.packing import FeatureValues

# These were chosen by the reach on sources that were left out.
_WORD_SMOOTHING, _GRAM_SMOOTHING = 1e-5, 2e-6  # frequencies that are added to both sides of the ratio
_BOUNDS = (-1, 6)  # A word that the domain lacks says less than one that marks it.
_COMMON_GRAM = 1e-5  # An n-gram that is commoner than this weighs less, by the square root.


def _spellings(tokens: Tokens, buckets: int) -> sparse.csr_matrix:
    """Count the character n-grams of each token that is a word, as `[token, bucket]`."""
    grams, offsets = character_grams(tokens.letters, tokens.letter_offsets[:-1], tokens.letter_offsets[1:], buckets)
    is_word = np.repeat(tokens.kinds == WORD, lengths_of(offsets)).astype(np.float32)
    return sparse.csr_matrix((is_word, grams, offsets), (len(tokens.kinds), buckets))


def _log_ratios(counts: Array, general: Array | None, smoothing: float) -> Array:
    """Turn `[feature, domain]` counts into keyness. `general` has the features' frequencies at large."""
    own = np.divide(counts, np.maximum(counts.sum(axis=0), 1), dtype=np.float32)
    others = own.shape[1] - 1
    references = [(own.sum(axis=1, keepdims=True) - own) / others] if others else []
    references += [] if general is None else [general[:, None].astype(np.float32)]
    elsewhere = sum(references) / len(references) if references else own
    return np.log((own + smoothing) / (elsewhere + smoothing)).clip(*_BOUNDS)  # type: ignore[no-any-return]


def general_tokens(language: str | None, rules: TextRules) -> tuple[Tokens, Array]:
    """Cut a language's words at large into our tokens, and return those with each one's share of them all."""
    words = general_words(language)
    tokens = tokenise_texts(list(words), rules)
    shares = np.repeat(np.array(list(words.values())), lengths_of(tokens.sentence_offsets))
    return tokens, shares / shares.sum()


class KeynessFitter:
    """Fits the two tables of keyness to any counts of one corpus's words."""

    def __init__(self, corpus: Corpus, language: str | None, buckets: int) -> None:
        self._corpus, self._language, self._buckets = corpus, language, buckets

    @cached_property
    def _general(self) -> tuple[Array, Array] | tuple[None, None]:
        """The frequencies at large of the corpus's words, and of the n-gram buckets."""
        tokens, shares = general_tokens(self._language, self._corpus.rules)
        if not len(shares):
            return None, None
        by_word = Counter[str]()
        for word, share in zip(tokens.spell(), shares.tolist(), strict=True):
            by_word[word] += share
        grams = _spellings(tokens, self._buckets).T @ shares
        return np.array([by_word[word.casefold()] for word in self._corpus.words]), grams / grams.sum()

    def fit(self, counts: Array) -> tuple[FeatureValues, FeatureValues]:
        """Return the tables for words and for n-gram buckets, as `Features` has them, from `[word, domain]` counts."""
        domains, vocabulary = counts.shape[1], self._corpus.vocabulary
        spellings, (general_words, general_grams) = _spellings(vocabulary, self._buckets), self._general
        grams = np.zeros((self._buckets, width_for(domains)), np.float32)
        gram_counts = spellings.T @ counts.astype(np.float32)
        grams[:, :domains], grams[:, domains] = _log_ratios(gram_counts, general_grams, _GRAM_SMOOTHING), 1
        frequencies = gram_counts.sum(axis=1) / max(gram_counts.sum(), 1) if general_grams is None else general_grams
        grams *= np.sqrt(_COMMON_GRAM / np.maximum(frequencies, _COMMON_GRAM))[:, None]
        words = np.zeros((len(counts), 2, grams.shape[1]), np.float32)
        is_known_word = counts.any(axis=1) & (vocabulary.kinds == WORD)  # A held-out word is an unknown one.
        words[:, 0, :domains] = _log_ratios(counts, general_words, _WORD_SMOOTHING) * is_known_word[:, None]
        words[:, 1] = spellings @ grams
        word_spreads, gram_spreads = (np.count_nonzero(own, axis=1) for own in (counts, gram_counts))
        return FeatureValues(words, word_spreads), FeatureValues(grams[:, None], gram_spreads)
