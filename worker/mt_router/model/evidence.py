"""Sums the classifier's weights and the words' keyness over each sentence, and counts its kinds of words."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import flat, prefetch
from mt_router.compiled.rows import Rows, add_multiple, add_runs, locate, row_count
from mt_router.model.divergence import Tally, count_distinct
from mt_router.model.lookup import Ngrams
from mt_router.model.markers import UNKNOWN
from mt_router.model.measures import (
    COMMON,
    COUNTED,
    COUNTS,
    EVIDENCE,
    FIGURES,
    KNOWN,
    SPELLING_KEYNESS,
    STOPS,
    TOKENS,
    UNFINISHED,
    WORD_KEYNESS,
    WORDS,
)
from mt_router.model.spelling import MOST_GRAMS, hash_word
from mt_router.text.tokens import NUMBER, PUNCTUATION, WORD, Tokens

_GRAMS_AT_ONCE = 4096  # so that many of their rows are on their way from memory together
_WORDS_AHEAD = 8  # whose letters are fetched while one is spelt out
_WINDOW = 400  # tokens in which repeats are counted: those of the longest calibrated documents
_SURPLUS = np.arange(_WINDOW) - np.log(np.arange(1, _WINDOW + 1))  # [n - 1]: n - 1 - ln n


class Features(NamedTuple):
    """What each feature adds to a sentence's measures. A known word's character n-grams are in its own rows."""

    familiarity: Array  # [word]: 0, KNOWN, COMMON or STOPS
    terms: Rows  # for each n-gram up to the term order, its evidence
    words: Rows  # for each word, both sections of keyness; a bundle of format 1 has no rows
    grams: Rows  # for each bucket of character n-grams, keyness times weight, and evidence; format 1 has only that


@inline
def _count_words(familiarity: Array, ids: Array, kinds: Array, drops_punctuation: bool, out: Array) -> None:
    """Count a sentence's kinds of words. Full stops measure sentence length however the text was segmented."""
    words = known = common = stops = figures = marks = 0
    for token in range(len(kinds)):
        kind, level = flat(kinds)[token], flat(familiarity)[flat(ids)[token]]
        words += kind == WORD
        known += (kind == WORD) & (level >= KNOWN)
        common += (kind == WORD) & (level >= COMMON)
        stops += level == STOPS
        figures += kind == NUMBER
        marks += kind == PUNCTUATION
    out[WORDS], out[KNOWN], out[COMMON], out[STOPS], out[FIGURES] = words, known, common, max(stops, 1), figures
    out[TOKENS], out[COUNTED] = len(kinds) + 1, len(kinds) - drops_punctuation * marks
    out[UNFINISHED] = 0 if stops else len(kinds) + 1


@kernel
def _add_to(table: Rows, section: int, rows: Array, count: int, runs: Array, places: Array, out: Array) -> None:
    """Add `count` runs of rows to a section. `runs` has their offsets, their sentences, and room for as many."""
    if row_count(table):
        for run in range(count):
            runs[2, run] = (runs[1, run] * out.shape[1] + section) * out.shape[2]
        locate(table, rows[: runs[0, count]], places)
        add_runs(table, places[: runs[0, count]], runs[0], runs[2, :count], out)


@inline
def _list_unknown(ngrams: Ngrams, sentence: int, count: int, out: Array) -> int:
    """Append a sentence's unknown tokens to `out`, each with its sentence, and return the new count."""
    ids, tokens, sentences = flat(ngrams.rows[0]), flat(out[0]), flat(out[1])
    for position in range(ngrams.offsets[sentence] + 1, ngrams.offsets[sentence + 1] - 1):
        is_unknown = ids[position] == UNKNOWN
        tokens[count], sentences[count] = position - 2 * sentence - 1, sentence
        count += is_unknown
    return count


@kernel
def _spell_out(
    table: Rows, tokens: Tokens, unknown: Array, is_word: bool, runs: Array, grams: Array, out: Array
) -> None:
    """Add the character n-grams of the unknown tokens that are words, or else of those that are not."""
    section, count = EVIDENCE + 1 - table.dense.shape[1] // out.shape[2], 0
    runs[0, 0] = 0
    for index in range(unknown.shape[1]):
        token, last = unknown[0, index], unknown.shape[1] - 1
        prefetch(tokens.letter_offsets, unknown[0, min(index + 2 * _WORDS_AHEAD, last)])
        prefetch(tokens.letters, tokens.letter_offsets[unknown[0, min(index + _WORDS_AHEAD, last)]])
        if (tokens.kinds[token] == WORD) == is_word:
            start, end = tokens.letter_offsets[token], tokens.letter_offsets[token + 1]
            runs[0, count + 1] = hash_word(tokens.letters, start, end, row_count(table), grams, runs[0, count])
            runs[1, count] = unknown[1, index]
            count += 1
        if runs[0, count] >= _GRAMS_AT_ONCE or index == last:
            _add_to(table, section, grams, count, runs, grams, out)
            count = 0


@inline
def spread_common(section: Array, domains: int) -> None:
    """Add to every domain's lane what sparse rows have added for all alike, and clear that lane."""
    if len(section) > domains + 1:
        common, section[domains + 1] = section[domains + 1], 0
        for domain in range(domains):
            flat(section)[domain] += common


@kernel
def _sum_features(
    features: Features,
    tokens: Tokens,
    ngrams: Ngrams,
    options: tuple[int, int, bool],
    runs: Array,
    scratch: Array,
    out: Array,
) -> None:
    domains, term_order, drops_punctuation = options
    (rows, _, offsets), places, count = ngrams, scratch[2], 0
    for sentence in range(len(out)):
        first, last = tokens.sentence_offsets[sentence], tokens.sentence_offsets[sentence + 1]
        ids, counts = rows[0, offsets[sentence] + 1 :], out[sentence, COUNTS]
        _count_words(features.familiarity, ids, tokens.kinds[first:last], drops_punctuation, counts)
        count = _list_unknown(ngrams, sentence, count, scratch)
    _spell_out(features.grams, tokens, scratch[:2, :count], False, runs, places, out)
    out[:, SPELLING_KEYNESS] = 0  # Only words have keyness.
    _spell_out(features.grams, tokens, scratch[:2, :count], True, runs, places, out)
    for sentence in range(len(offsets)):
        runs[0, sentence], runs[1, sentence] = offsets[sentence], sentence
    for level in range(term_order):
        _add_to(features.terms, EVIDENCE, rows[level], len(out), runs, places, out)
    _add_to(features.words, WORD_KEYNESS, rows[0], len(out), runs, places, out)
    for sentence in range(len(out) if len(features.terms.places) else 0):
        for section in (EVIDENCE, WORD_KEYNESS, SPELLING_KEYNESS):
            spread_common(out[sentence, section], domains)


def sum_features(
    features: Features, tokens: Tokens, ngrams: Ngrams, options: tuple[int, int, bool], out: Array
) -> None:
    """Add each sentence's evidence and keyness to its measures in `out`, and fill in its counts.

    The options are the number of domains, the term order, and whether JS drops punctuation.
    """
    runs = np.empty((3, max(len(out), _GRAMS_AT_ONCE) + 1), np.int64)
    scratch = np.empty((3, max(ngrams.rows.shape[1], _GRAMS_AT_ONCE + MOST_GRAMS)), np.int32)
    _sum_features(features, tokens, ngrams, options, runs, scratch, out)


@kernel
def discount_repeats(table: Rows, terms: Array, tally: Tally, domains: int, evidence: Array) -> None:
    """Lower a text's evidence so that a term which a window has n times counts as 1 + ln n.

    A document repeats its own topic, which is no further evidence of its domain.
    """
    squared_norm = evidence[domains]
    for first in range(0, len(terms), _WINDOW):
        repeated, places = tally.distinct[: count_distinct(terms[first : first + _WINDOW], tally, 2)], tally.places[0]
        locate(table, repeated, places)
        for index in range(len(repeated)):
            add_multiple(table, places[index], -_SURPLUS[tally.counts[repeated[index]] - 1], flat(evidence))
    evidence[domains] = squared_norm
    spread_common(evidence, domains)
