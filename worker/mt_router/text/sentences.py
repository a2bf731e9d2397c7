"""Cuts texts into sentences that tile them, in one pass over their code points.

A break can fall only in a gap: a run of spaces, invisible characters and masked tags. Every look
around a gap is bounded by a word or a line, so time is linear.

Every kernel here requires masked `text`, positions inside it, `table` from `character_table`, and `roles` from
`role_table`.
"""

from typing import Any

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.simd import WIDE, first_set, load, set_lanes
from mt_router.compiled.table import Table
from mt_router.text import characters as ch
from mt_router.text.characters import in_gap, is_unspaced, kind_of
from mt_router.text.full_stops import goes_on, role_table
from mt_router.text.rules import TextRules

_DOT, _QUOTE, _CR, _LF, _DASH, _STAR, _BULLET, _ELLIPSIS = map(ord, '."\r\n-*•…')
_CLOSING_GUILLEMET, _OPENING_QUOTE, _OPENING_SINGLE, _SPACE, _COMMA = map(ord, "»“‘ ,")
_LOWER_A, _LOWER_Z, _UPPER_A, _UPPER_Z = map(ord, "azAZ")
_OPENING_TAG, _PLACEHOLDER, _PARAGRAPH = map(ord, (ch.OPENING_TAG, ch.PLACEHOLDER, ch.PARAGRAPH))

RUNNING = -1
Options = tuple[bool, int, bool]  # has_ordinals, unpunctuated_length and ignores_blanks, as in `TextRules`


@kernel
def _ends_line_on_purpose(text: Array, table: Array, line_length: int, following: int) -> bool:
    """Tell whether a line end is a break: a list item follows, or the next word would easily have fitted."""
    first = text[following]
    if first == _BULLET:
        return True
    if first in (_DASH, _STAR):
        return following + 1 < len(text) and in_gap(table, text[following + 1])
    if table[first] & ch.LOWER:
        return False
    next_line, next_word, position = 0, 0, following
    while position < len(text) and not table[text[position]] & ch.LINE_END:
        kind = kind_of(table, text[position])
        if kind == ch.SPACE and next_word == 0:
            next_word = next_line
        next_line += kind != ch.INVISIBLE
        position += 1
    return next_word > 0 and 2 * (line_length + next_word) < next_line


@inline
def _read_gap(text: Array, table: Array, start: int) -> tuple[int, int, int, int]:
    """Return a gap's end, where to cut it (before any opening tag), and its counts of spaces and line ends."""
    end, cut, spaces, line_ends = start, -1, 0, 0
    while end < len(text) and in_gap(table, text[end]):
        point = text[end]
        if point == _OPENING_TAG and cut < 0:
            cut = end
        spaces += kind_of(table, point) == ch.SPACE
        if table[point] & ch.LINE_END and not (point == _LF and end > 0 and text[end - 1] == _CR):
            line_ends += 2 if point == _PARAGRAPH else 1
        end += 1
    return end, end if cut < 0 else cut, spaces, line_ends


@kernel
def _terminal_breaks(
    text: Array, table: Array, roles: Table, has_ordinals: bool, mark: int, following: int, gap: int
) -> bool:
    """Tell whether the sentence ends at `mark`. `gap` is 0 for no space, 1 for a space, 2 for a line end."""
    point, after = text[mark], text[following]
    if table[after] & ch.TERMINAL:
        return False
    if table[point] & ch.WIDE_TERMINAL:
        return True
    if gap == 0:
        return point != _DOT and point != _ELLIPSIS and is_unspaced(kind_of(table, after))
    if after == _CLOSING_GUILLEMET and (following + 1 == len(text) or in_gap(table, text[following + 1])):
        return False
    if gap == 1 and table[after] & ch.LOWER:
        return False
    return point != _DOT or not goes_on(text, table, roles, has_ordinals, mark, following)


@inline
def _closes(table: Array, point: int, mark: int, inside_quotes: bool) -> bool:
    """Tell whether `point` still belongs to the sentence that `mark` ends."""
    if not table[point] & ch.CLOSER:
        return False
    if not table[mark] & ch.WIDE_TERMINAL:
        return True
    # No space tells an opening quote from a closing one here.
    return inside_quotes if point == _QUOTE else point != _OPENING_QUOTE and point != _OPENING_SINGLE


@inline
def _between(points: Any, first: int, last: int) -> int:
    return set_lanes(points - (first - 1)) & set_lanes((last + 1) - points)  # type: ignore[no-any-return]


@inline
def _skip_words(text: Array, table: Array, position: int) -> int:
    """Pass the words, commas and plain spaces after a letter. They are most of a text, and no break falls in them."""
    while position + WIDE <= len(text):  # Those in ASCII are passed a vector at a time.
        points = load(text, position, WIDE)
        passed = _between(points, _LOWER_A, _LOWER_Z) | _between(points, _UPPER_A, _UPPER_Z)
        passed |= _between(points, _SPACE, _SPACE) | _between(points, _COMMA, _COMMA)
        if passed + 1 < 1 << WIDE:
            position += first_set(~passed)
            break
        position += WIDE
    for point in text[position:]:
        # As a product, this is one branch. Joined by `&`, it would be mispredicted at every space.
        if (kind_of(table, point) // ch.UNSPACED) * (int(point) - _SPACE) * (int(point) - _COMMA):
            break
        position += 1
    while text[position - 1] == _SPACE:  # These belong to the next gap.
        position -= 1
    return position


@kernel
def _split_text(text: Array, table: Array, roles: Table, options: Options, base: int, starts: Array, count: int) -> int:
    """Append to `starts` where each sentence after the first begins; return the new count."""
    has_ordinals, unpunctuated_length, ignores_blanks = options
    position, mark, sentence_start, line_start, hidden = 0, -1, 0, 0, 0
    has_words, is_blank, inside_quotes = False, False, False
    while position < len(text):
        gap_start = position
        position, cut, spaces, line_ends = _read_gap(text, table, position)
        if position == len(text):
            break
        point = text[position]
        hidden += position - gap_start - spaces
        closes = mark >= 0 and _closes(table, point, text[mark], inside_quotes)
        breaks = False
        if has_words and (line_ends or mark >= 0):
            if line_ends > 1:
                breaks = True
            elif mark < 0:
                breaks = _ends_line_on_purpose(text, table, gap_start - line_start - hidden, position)
            elif spaces or not closes:
                breaks = _terminal_breaks(text, table, roles, has_ordinals, mark, position, min(spaces, 1) + line_ends)
        if unpunctuated_length and spaces and has_words and gap_start - sentence_start >= unpunctuated_length:
            breaks |= is_unspaced(kind_of(table, text[gap_start - 1])) and is_unspaced(kind_of(table, point))
        if breaks:
            starts[count] = base + cut
            count += 1
            sentence_start, has_words, is_blank = position, False, True
        is_blank &= point == _PLACEHOLDER
        if line_ends:
            line_start, hidden = position, 0
        if table[point] & ch.TERMINAL:
            # Where spaces end sentences, a full stop after a letter only abbreviates.
            after_letter = has_words and is_unspaced(kind_of(table, text[position - 1]))
            mark = -1 if unpunctuated_length and point == _DOT and after_letter else position
        elif breaks or not closes:
            mark = -1
        inside_quotes ^= point == _QUOTE
        kind = kind_of(table, point)
        has_words |= kind == ch.LETTER or is_unspaced(kind)
        position += 1
        if kind == ch.LETTER:
            position = _skip_words(text, table, position)
    return count - (is_blank and ignores_blanks)  # An address at the end stays with the sentence before it.


@kernel
def _split_documents(
    points: Array,
    lengths: Array,
    table: Array,
    roles: Table,
    options: Options,
    starts: Array,
    firsts: Array,
    is_running: Array,
) -> None:
    """Fill `starts` with where each sentence begins, and the other two for each document.

    Requires `starts` to have room for a sentence every two code points, and for one more in each piece.
    """
    count = start = at = 0
    for document in range(len(is_running)):
        firsts[document], is_running[document] = count, lengths[at] == RUNNING
        pieces = 1 if is_running[document] else lengths[at]
        for length in lengths[at + 1 : at + 1 + pieces]:
            starts[count] = start
            count += length > 0 or not is_running[document]
            if is_running[document]:
                count = _split_text(points[start : start + length], table, roles, options, start, starts, count)
            start += length
        at += 1 + pieces
    firsts[len(is_running)], starts[count] = count, len(points)


def split_documents(points: Array, lengths: list[int], documents: int, rules: TextRules) -> tuple[Array, Array, Array]:
    """Return the offsets of the sentences in `points`, those of each document's first, and which are running text.

    For each document, `lengths` has `RUNNING` and its length, or else the number of its segments and their lengths.
    A segment is one sentence, even when empty.
    """
    starts = np.empty(len(points) // 2 + len(lengths) + 1, np.int64)
    firsts, is_running = np.empty(documents + 1, np.int64), np.empty(documents, bool)
    table = ch.character_table(rules.folds, rules.terminals, rules.joins_clusters)
    options = rules.has_ordinals, rules.unpunctuated_length, rules.ignores_blanks
    _split_documents(points, np.array(lengths, np.int64), table, role_table(rules), options, starts, firsts, is_running)
    return starts[: firsts[-1] + 1], firsts, is_running
