"""Cuts sentences into tokens: lower-case words, each symbol or unspaced cluster alone, and Arabic clitics apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, offsets_of
from mt_router.compiled.table import HASH_SEED, extend_hash
from mt_router.text import arabic
from mt_router.text import characters as ch
from mt_router.text.rules import TextRules

WORD, NUMBER, PUNCTUATION = range(3)
_PLUS, _ALEF, _LAM = map(ord, "+ال")


class Tokens(NamedTuple):
    """The tokens of many sentences, as flat arrays."""

    letters: Array  # every token's folded code points, end to end
    letter_offsets: Array  # token -> letters
    hashes: Array
    kinds: Array
    sentence_offsets: Array  # sentence -> tokens

    def spell(self, chosen: Array | None = None) -> list[str]:
        """Return the tokens, or those with the chosen indexes, as strings."""
        text, offsets = ch.text_of(self.letters), self.letter_offsets
        starts, ends = (offsets[:-1], offsets[1:]) if chosen is None else (offsets[chosen], offsets[chosen + 1])
        return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def sentences(self) -> list[list[str]]:
        """Return each sentence's tokens as strings."""
        words, offsets = self.spell(), self.sentence_offsets.tolist()
        return [words[offsets[index] : offsets[index + 1]] for index in range(len(offsets) - 1)]


@inline
def _close_token(out: Tokens, count: int, end: int, state: int, kind: int) -> int:
    out.letter_offsets[count + 1] = end
    out.hashes[count] = state
    out.kinds[count] = kind
    return count + 1


@kernel
def _copy_token(out: Tokens, count: int, source: int, length: int, before: bool, after: bool) -> int:
    """Write a token from letters further on in the buffer, with the `+` that marks a clitic.

    Returns the new count of tokens. Requires `source` to lie past where the token starts.
    """
    start = out.letter_offsets[count]
    end, state = start + before + length + after, HASH_SEED
    for position in range(start, end):
        is_plus = (before and position == start) or (after and position == end - 1)
        out.letters[position] = _PLUS if is_plus else out.letters[source + position - start - before]
        state = extend_hash(state, out.letters[position])
    return _close_token(out, count, end, state, WORD)


@kernel
def _close_arabic_word(out: Tokens, count: int, end: int) -> int:
    """Replace the word that ends at `end` with its clitics and stem, and return the new count of tokens.

    Requires four free elements in `out.letters` after it.
    """
    start = out.letter_offsets[count]
    conjunction, preposition, article, pronoun = arabic.find_clitics(out.letters[start:end])
    room = 4  # for up to three marks and the article's lost alef
    for position in range(end - 1, start - 1, -1):
        out.letters[position + room] = out.letters[position]
    source, end = start + room, end + room
    for length in (conjunction, preposition):
        if length:
            count = _copy_token(out, count, source, length, False, True)
            source += length
    if article:
        source += article
        out.letters[source - 2], out.letters[source - 1] = _ALEF, _LAM
        count = _copy_token(out, count, source - 2, 2, False, True)
    count = _copy_token(out, count, source, end - pronoun - source, False, False)
    return _copy_token(out, count, end - pronoun, pronoun, True, False) if pronoun else count


@inline
def _stands_alone(text: Array, table: Array, position: int) -> bool:
    after_space = position == 0 or ch.kind_of(table, text[position - 1]) == ch.SPACE
    return after_space and (position + 1 == len(text) or ch.kind_of(table, text[position + 1]) == ch.SPACE)


@inline
def _tokenise_sentence(text: Array, table: Array, split_clitics: bool, out: Tokens, count: int) -> int:
    position, end = 0, out.letter_offsets[count]
    while position < len(text):
        entry = table[text[position]]
        kind = (entry >> ch.KIND_SHIFT) & ch.KIND_MASK
        position += 1
        if kind >= ch.SPACE:
            continue
        first = entry & ch.FOLDED
        if kind == ch.SYMBOL and entry & ch.VARIANT and _stands_alone(text, table, position - 1):
            first = text[position - 1]  # Text that is already tokenised keeps its tokens, as it does in lmplz.
        out.letters[end] = first
        end += 1
        state = extend_hash(HASH_SEED, first)
        if kind == ch.SYMBOL:
            count = _close_token(out, count, end, state, PUNCTUATION)
            continue
        if kind > ch.DIGIT:
            while position < len(text):
                following = ch.kind_of(table, text[position])
                if following != ch.INVISIBLE:
                    if not (following == ch.TRAILING or (kind == ch.LEADING and ch.is_unspaced(following))):
                        break
                    kind, out.letters[end] = following, table[text[position]] & ch.FOLDED
                    state = extend_hash(state, out.letters[end])
                    end += 1
                position += 1
            count = _close_token(out, count, end, state, WORD)
            continue
        only_digits = kind
        while position < len(text):
            entry = table[text[position]]
            kind = (entry >> ch.KIND_SHIFT) & ch.KIND_MASK
            if kind <= ch.DIGIT:
                out.letters[end] = entry & ch.FOLDED
                end += 1
                state = extend_hash(state, entry & ch.FOLDED)
                only_digits &= kind
            elif kind != ch.INVISIBLE:
                position += kind == ch.SPACE
                break
            position += 1
        if split_clitics and arabic.FIRST_LETTER <= first <= arabic.LAST_LETTER:
            count = _close_arabic_word(out, count, end)
            end = out.letter_offsets[count]
        else:
            count = _close_token(out, count, end, state, NUMBER if only_digits else WORD)
    return count


@kernel
def _tokenise_all(
    points: Array, offsets: Array, composed: Array, composed_offsets: Array, table: Array, clitics: bool, out: Tokens
) -> None:
    """Fill `out` with the tokens of each sentence, from `composed` where that has the sentence.

    Requires `composed` to have each sentence that `_flag_uncomposed` asks for, in NFKC and followed by a space, and
    `out` to have room for a token and two letters for each code point.
    """
    count = out.letter_offsets[0] = out.sentence_offsets[0] = 0
    for sentence in range(len(offsets) - 1):
        start, end = composed_offsets[sentence], composed_offsets[sentence + 1]
        text = composed[start:end] if start < end else points[offsets[sentence] : offsets[sentence + 1]]
        count = _tokenise_sentence(text, table, clitics, out, count)
        out.sentence_offsets[sentence + 1] = count


@kernel
def _flag_uncomposed(points: Array, offsets: Array, table: Array, flagged: Array) -> None:
    """Set `flagged[sentence]` if it has a code point that only NFKC can fold. Requires a `character_table`."""
    for sentence in range(len(flagged)):
        text, seen, highest = points[offsets[sentence] : offsets[sentence + 1]], 0, np.uint32(0)
        for position in range(len(text)):
            highest = max(highest, text[position])
        if highest > 127:
            for position in range(len(text)):
                seen |= table[text[position]]
        flagged[sentence] = seen & ch.NEEDS_NFKC != 0


def tokenise_points(points: Array, offsets: Array, rules: TextRules) -> Tokens:
    """Tokenise the masked sentences that `offsets` marks in `points`."""
    table = ch.character_table(rules.folds, rules.terminals, rules.joins_clusters)
    flagged, lengths = np.empty(len(offsets) - 1, bool), np.zeros(len(offsets) - 1, np.int64)
    _flag_uncomposed(points, offsets, table, flagged)
    spans = zip(offsets[:-1][flagged].tolist(), offsets[1:][flagged].tolist(), strict=True)
    sentences = [ch.compose(ch.text_of(points[start:end]), rules.folds) + " " for start, end in spans]
    lengths[flagged] = list(map(len, sentences))
    composed = ch.code_points("".join(sentences))
    most = len(points) + len(composed)
    out = Tokens(
        np.empty(2 * most + 8, np.uint32),
        np.empty(most + 1, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.uint8),
        np.empty(len(offsets), np.int64),
    )
    _tokenise_all(points, offsets, composed, offsets_of(lengths), table, rules.split_clitics, out)
    count = out.sentence_offsets[-1]
    letters = out.letters[: out.letter_offsets[count]]
    return Tokens(letters, out.letter_offsets[: count + 1], out.hashes[:count], out.kinds[:count], out.sentence_offsets)


def tokenise_texts(sentences: Sequence[str], rules: TextRules) -> Tokens:
    """Tokenise sentences that are masked already, or that hold only visible text."""
    return tokenise_points(ch.code_points("".join(sentences)), offsets_of(list(map(len, sentences))), rules)
