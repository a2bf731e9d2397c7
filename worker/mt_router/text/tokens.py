"""Cuts sentences into tokens: lower-case words, each symbol or unspaced cluster alone, and Arabic clitics apart."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, offsets_of
from mt_router.compiled.memory import flat, pick, signed
from mt_router.compiled.table import HASH_SEED, extend_hash
from mt_router.text import arabic
from mt_router.text import characters as ch
from mt_router.text.rules import TextRules

WORD, NUMBER, PUNCTUATION = range(3)
_PLUS, _ALEF, _LAM = map(ord, "+ال")
_SPACED, _UNSPACED = (ch.LETTER, ch.DIGIT), (ch.UNSPACED, ch.LEADING, ch.TRAILING)
_JOINED = {*product(_SPACED, _SPACED), *product(_UNSPACED, [ch.TRAILING]), *product([ch.LEADING], _UNSPACED)}
_JOINS = sum(1 << 8 * before + kind for before, kind in _JOINED)  # a bit for each two kinds that stay in one token
_TOKEN_KINDS = NUMBER << 2 * ch.DIGIT | PUNCTUATION << 2 * ch.SYMBOL  # two bits for each kind; any letter makes a WORD
_KEPT = ~(1 << ch.SPACE)  # a bit for each kind
_UNUSUAL, _ALL = ch.VARIANT | ch.FOLDED & ~0x3FF, -1  # the bits of an entry that call for a closer look
_NO_POINTS, _NO_OFFSETS = ch.code_points(""), np.empty(0, np.int64)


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
    """Append a sentence's tokens, and return the new count.

    Each character rewrites the token that it ends for now, and a space the unused one after. So no branch depends on
    where words end, which the processor cannot foresee.
    """
    letters, ends, hashes, kinds = flat(out.letters), flat(out.letter_offsets), flat(out.hashes), flat(out.kinds)
    end, state, before, token_kind, unusual = ends[count], HASH_SEED, ch.SPACE, WORD, _UNUSUAL
    for position in range(len(text)):
        entry = signed(flat(table)[flat(text)[position]])
        kind, folded = (entry >> ch.KIND_SHIFT) & ch.KIND_MASK, entry & ch.FOLDED
        joins = (_JOINS >> (8 * before + kind)) & 1
        if entry & unusual or kind == ch.INVISIBLE:
            if kind == ch.INVISIBLE:
                continue
            if unusual == _ALL and not joins:  # An Arabic word has ended.
                count = _close_arabic_word(out, count - 1, end)
                end, unusual = ends[count], _UNUSUAL
            if entry & ch.VARIANT and kind == ch.SYMBOL and _stands_alone(text, table, position):
                folded = text[position]  # Text that is already tokenised keeps its tokens, as it does in lmplz.
            if (
                split_clitics
                and not joins
                and kind == ch.LETTER
                and arabic.FIRST_LETTER <= folded <= arabic.LAST_LETTER
            ):
                unusual = _ALL
        state = extend_hash(pick(joins, state, HASH_SEED), folded)
        token_kind = (_TOKEN_KINDS >> 2 * kind) & (token_kind | (joins - 1)) & 3
        token, letters[end], is_kept = count - joins, folded, (_KEPT >> kind) & 1
        count, end, before = token + is_kept, end + is_kept, kind
        ends[token + 1], hashes[token], kinds[token] = end, state, token_kind
    return _close_arabic_word(out, count - 1, end) if unusual == _ALL else count


@kernel
def _tokenise_all(
    points: Array, offsets: Array, composed: Array, composed_offsets: Array, table: Array, clitics: bool, out: Tokens
) -> None:
    """Fill `out` with the tokens of each sentence, from `composed` where that has the sentence.

    Requires `composed` to have each sentence that `_list_uncomposed` asks for, in NFKC and followed by a space, and
    `out` to have room for a token and two letters for each code point, and a few more.
    """
    count = out.letter_offsets[0] = out.sentence_offsets[0] = 0
    for sentence in range(len(offsets) - 1):
        start, end = (composed_offsets[sentence], composed_offsets[sentence + 1]) if len(composed) else (0, 0)
        text = composed[start:end] if start < end else points[offsets[sentence] : offsets[sentence + 1]]
        count = _tokenise_sentence(text, table, clitics, out, count)
        out.sentence_offsets[sentence + 1] = count


@kernel
def _list_uncomposed(points: Array, offsets: Array, table: Array, flagged: Array) -> int:
    """List the sentences that have a code point which only NFKC can fold, and count them."""
    count = 0
    for sentence in range(len(offsets) - 1):
        text, seen, highest = points[offsets[sentence] : offsets[sentence + 1]], 0, np.uint32(0)
        for position in range(len(text)):
            highest = max(highest, text[position])
        if highest > 127:
            for position in range(len(text)):
                seen |= table[text[position]]
        flagged[count] = sentence
        count += seen & ch.NEEDS_NFKC != 0
    return count


def tokenise_points(points: Array, offsets: Array, rules: TextRules) -> Tokens:
    """Tokenise the masked sentences that `offsets` marks in `points`."""
    table = ch.character_table(rules.folds, rules.terminals, rules.joins_clusters)
    flagged, composed, composed_offsets = np.empty(len(offsets), np.int64), _NO_POINTS, _NO_OFFSETS
    if found := _list_uncomposed(points, offsets, table, flagged):
        flagged, lengths = flagged[:found], np.zeros(len(offsets) - 1, np.int64)
        spans = zip(offsets[flagged].tolist(), offsets[flagged + 1].tolist(), strict=True)
        sentences = [ch.compose(ch.text_of(points[start:end]), rules.folds) + " " for start, end in spans]
        lengths[flagged] = list(map(len, sentences))
        composed, composed_offsets = ch.code_points("".join(sentences)), offsets_of(lengths)
    most = len(points) + len(composed) + 1
    out = Tokens(
        np.empty(2 * most + 8, np.uint32),
        np.empty(most + 1, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.uint8),
        np.empty(len(offsets), np.int64),
    )
    _tokenise_all(points, offsets, composed, composed_offsets, table, rules.split_clitics, out)
    count = out.sentence_offsets[-1]
    letters = out.letters[: out.letter_offsets[count]]
    return Tokens(letters, out.letter_offsets[: count + 1], out.hashes[:count], out.kinds[:count], out.sentence_offsets)


def tokenise_texts(sentences: Sequence[str], rules: TextRules) -> Tokens:
    """Tokenise sentences that are masked already, or that hold only visible text."""
    return tokenise_points(ch.code_points("".join(sentences)), offsets_of(list(map(len, sentences))), rules)
