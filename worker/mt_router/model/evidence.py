"""Sums the classifier's weights and the words' keyness over each sentence, and counts its kinds of words."""

from collections.abc import Iterator

import numpy as np

from mt_router.compiled.jit import Array, kernel
from mt_router.compiled.simd import LANES, load, prefetch, splat, store
from mt_router.model.divergence import count_distinct
from mt_router.model.markers import UNKNOWN, Sentences
from mt_router.model.spelling import character_grams
from mt_router.text.tokens import NUMBER, WORD, Tokens

WORDS, KNOWN, COMMON, STOPS = range(4)  # all words; those in a corpus; the commonest; full stops
FIGURES, UNFINISHED = 4, 5  # numbers; the tokens of a sentence that has no full stop
_LOOK_AHEAD = 16  # elements; set by hand, so that a prefetch has about a memory access's time to arrive
_TOKENS_AT_ONCE = 1 << 17  # An unknown word's n-grams take some 200 bytes.
_WINDOW = 400  # tokens in which repeats are counted: those of the longest calibrated documents


@kernel
def add_rows(table: Array, rows: Array, offsets: Array, owners: Array, out: Array) -> None:
    """Add each run of `rows` to its owner's sums. A negative row counts as row 0.

    Requires `table` and `out` to be float32, and equally wide, in whole vectors.
    """
    width = table.shape[1]
    for run in range(len(owners)):
        for lane in range(0, width, LANES):
            sums = load(out, owners[run] * width + lane)
            for index in range(offsets[run], offsets[run + 1]):
                prefetch(table, max(rows[min(index + _LOOK_AHEAD, len(rows) - 1)], 0) * width + lane)
                sums += load(table, max(rows[index], 0) * width + lane)
            store(out, owners[run] * width + lane, sums)


def sum_terms(terms: Array, marked: Sentences, rows: Array) -> Array:
    """Sum the rows of `terms` that end at each position, as `[sentence, lane]`. `rows` is `[n - 1, position]`."""
    sentences = np.arange(len(marked.offsets) - 1)
    out = np.zeros((len(sentences), terms.shape[1]), np.float32)
    for level in rows:
        add_rows(terms, level, marked.offsets, sentences, out)
    return out


def spell_out(tokens: Tokens, chosen: Array, buckets: int) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Hash the character n-grams of the tokens in the mask `chosen`, some at a time.

    Yields the buckets, and for each token its offset among them, its sentence and its kind.
    """
    for first in range(0, len(chosen), _TOKENS_AT_ONCE):
        own = first + np.flatnonzero(chosen[first : first + _TOKENS_AT_ONCE])
        grams = character_grams(tokens.letters, tokens.letter_offsets[own], tokens.letter_offsets[own + 1], buckets)
        yield *grams, np.searchsorted(tokens.sentence_offsets, own, "right") - 1, tokens.kinds[own]


@kernel
def _sum_repeats(terms: Array, ids: Array, offsets: Array, counts: Array, distinct: Array, out: Array) -> None:
    """Add to `out[document]` the sum of (n - 1 - ln n) * terms[word], over the words that a window has n times.

    Requires `counts` to start as zeros, `distinct` to hold a window and one more, and float32 rows in whole vectors.
    """
    width = terms.shape[1]
    for document in range(len(out)):
        for first in range(offsets[document], offsets[document + 1], _WINDOW):
            window = ids[first : min(first + _WINDOW, offsets[document + 1])]
            for word in distinct[: count_distinct(window, counts, distinct)]:
                if counts[word] > 1:
                    surplus = splat(counts[word] - 1 - np.log(np.float32(counts[word])))
                    for lane in range(0, width, LANES):
                        at = document * width + lane
                        store(out, at, load(out, at) + surplus * load(terms, word * width + lane))
                counts[word] = 0


def repeated_evidence(terms: Array, rows: Array, offsets: Array, vocabulary_size: int) -> Array:
    """Return what to subtract so that a term in `rows` said n times counts as 1 + ln n, as `[document, lane]`.

    A document repeats its own topic, which is no further evidence of its domain.
    """
    out = np.zeros((len(offsets) - 1, terms.shape[1]), np.float32)
    counts = np.zeros(len(terms) if len(rows) > 1 else vocabulary_size, np.int32)
    distinct = np.empty(_WINDOW + 1, np.int32)
    for level, own in enumerate(rows):
        _sum_repeats(terms, np.maximum(own, UNKNOWN) if level else own, offsets, counts, distinct, out)
    return out


@kernel
def _count_words(ids: Array, kinds: Array, offsets: Array, familiarity: Array, out: Array) -> None:
    """Fill `out[sentence]` with its counts. Requires `familiarity` to have an entry for every word id."""
    for sentence in range(len(out)):
        words = known = common = stops = figures = 0
        for token in range(offsets[sentence], offsets[sentence + 1]):
            is_word, level = kinds[token] == WORD, familiarity[max(ids[token], UNKNOWN)]
            words += is_word
            known += is_word & (level >= KNOWN)
            common += is_word & (level >= COMMON)
            stops += level == STOPS
            figures += kinds[token] == NUMBER
        out[sentence, WORDS], out[sentence, KNOWN], out[sentence, COMMON] = words, known, common
        out[sentence, STOPS], out[sentence, FIGURES] = max(stops, 1), figures
        out[sentence, UNFINISHED] = 0 if stops else offsets[sentence + 1] - offsets[sentence] + 1


def count_words(tokens: Tokens, ids: Array, familiarity: Array) -> Array:
    """Count each sentence's kinds of words, as `[sentence, WORDS | KNOWN | COMMON | STOPS | FIGURES | UNFINISHED]`.

    `familiarity` gives each word id one of the first four. Full stops and their like measure sentence length however
    the text was segmented.
    """
    out = np.empty((len(tokens.sentence_offsets) - 1, UNFINISHED + 1), np.int64)
    _count_words(ids, tokens.kinds, tokens.sentence_offsets, familiarity, out)
    return out
