"""Finds the few words that may hold markup or an address. Patterns over all text would take as long as the scores."""

from collections.abc import Sequence

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import flat
from mt_router.text.characters import code_points

Stretch = tuple[int, int, int]  # start, end and hints
# Shorter identifiers, such as `H1N1`, `2004/17/EC` or `user_name`, say much about a domain.
SHORTEST_SERIAL, SHORTEST_NAME = 12, 16
_FEWEST_DIGITS = 4  # in a serial number
NAME, ADDRESS, MARKUP = 1, 2, 4  # what a character hints at
_SPACE, _AT, _BACKSLASH, _SLASH, _DOT, _COLON, _UNDERSCORE = map(ord, " @\\/.:_")
_LESS, _AMPERSAND, _PERCENT, _OPENING_BRACE, _CLOSING_BRACE = map(ord, "<&%{}")
_LOWER_A, _LOWER_Z, _UPPER_A, _UPPER_W, _UPPER_Z, _ZERO, _NINE = map(ord, "azAWZ09")

_LEAST_GAP = 24  # Closer stretches are joined, which bounds their number.
_PADDING = " " * 16  # so that the last characters have neighbours, and their hints fill a whole word


@inline
def _is_lower(point: int) -> bool:
    return (point >= _LOWER_A) & (point <= _LOWER_Z)


@inline
def _is_upper(point: int) -> bool:
    return (point >= _UPPER_A) & (point <= _UPPER_Z)


@inline
def _is_digit(point: int) -> bool:
    return (point >= _ZERO) & (point <= _NINE)


@inline
def _is_alphanumeric(point: int) -> bool:
    return _is_lower(point) | _is_upper(point) | _is_digit(point)


@inline
def _mark_hints(text: Array, hints: Array) -> None:
    """Set `hints[i]` for the code point `text[i + 1]`. It has no branch, so it runs on whole vectors.

    Requires `text` to be at least six longer than `hints`.
    """
    for at in range(len(hints)):
        before, own, second, third = text[at], text[at + 1], text[at + 2], text[at + 3]
        before_letter, is_joined = _is_lower(second) | _is_upper(second), second > _SPACE
        in_serial = _is_digit(second) & _is_digit(third) & _is_digit(text[at + 4]) & _is_digit(text[at + 5])
        name = (own == _UNDERSCORE) | (_is_lower(own) & _is_upper(second))
        name |= _is_digit(own) & (before_letter | in_serial)
        before_ending = _is_lower(second) | (before_letter & (before == _UPPER_W))  # `.org`, `.txt` or `WWW.`
        address = (own == _AT) | (own == _BACKSLASH)
        address |= (own == _SLASH) & is_joined & (second != _SLASH) & (not _is_alphanumeric(before))
        address |= (own == _DOT) & (before > _SPACE) & (before != _DOT) & _is_alphanumeric(third) & before_ending
        address |= (own == _COLON) & _is_lower(before) & (second > _SPACE)
        markup = is_joined & ((own == _LESS) | (own == _AMPERSAND) | ((own == _PERCENT) & (not _is_digit(before))))
        markup |= (own == _OPENING_BRACE) | (own == _CLOSING_BRACE)
        hints[at] = NAME * name | ADDRESS * address | MARKUP * markup


@kernel
def _list_stretches(points: Array, text: Array, hints: Array, lengths: Array, out: Array) -> int:
    """Write a row for each run without spaces that has a hint, and return their number.

    Requires `points` to have a space before each text of `lengths` and after the last, `text` to have a byte for
    each, `hints` to be a multiple of eight long, and `out` to have a row for each text and every `_LEAST_GAP` points.
    """
    for at in range(len(points)):  # Every hint is in ASCII, and a vector holds four bytes for each code point.
        text[at] = min(points[at], 255)
    _mark_hints(text, hints)
    words, count, end, owner, base = flat(hints.view(np.uint64)), 0, 0, 0, 1
    for word in range(len(hints) // 8):
        for at in range(8 * word, 8 * word + 8 if words[word] else 0):
            if hints[at] and at >= end:
                start, end, hint, digits = at + 1, at + 1, 0, 0
                while text[start - 1] > _SPACE:
                    start -= 1
                    digits += _is_digit(text[start])
                while text[end] > _SPACE:
                    hint |= hints[end - 1]
                    digits += _is_digit(text[end])
                    end += 1
                while base + lengths[owner] <= start:
                    base, owner = base + lengths[owner] + 1, owner + 1
                if hint == NAME and end - start < (SHORTEST_SERIAL if digits >= _FEWEST_DIGITS else SHORTEST_NAME):
                    continue
                if count == 0 or out[count - 1, 0] != owner or start - base - out[count - 1, 2] >= _LEAST_GAP:
                    out[count, 0], out[count, 1], out[count, 3] = owner, start - base, 0
                    count += 1
                out[count - 1, 2] = end - base
                out[count - 1, 3] |= hint
    return count


def suspects(texts: Sequence[str]) -> dict[int, list[Stretch]]:
    """List the stretches that have hints, by the index of their text."""
    points = code_points(" ".join(["", *texts, _PADDING]))
    text, hints = np.empty(len(points), np.uint8), np.empty((len(points) - 8) // 8 * 8, np.uint8)
    rows = np.empty((len(texts) + len(points) // _LEAST_GAP, 4), np.int32)
    found: dict[int, list[Stretch]] = {}
    if count := _list_stretches(points, text, hints, np.fromiter(map(len, texts), np.int64, len(texts)), rows):
        for index, start, end, hint in rows[:count].tolist():
            found.setdefault(index, []).append((start, end, hint))
    return found
