"""Finds a sentence's stand-ins in its translation, and judges whether their markup can go where they stand."""

import re
from itertools import pairwise
from typing import NamedTuple

from mt_router.text.characters import FILLER, OPENING_TAG, PLACEHOLDER
from mt_router.text.detection import LETTER
from mt_router.translation.sentences import STAND_IN, Sentence
from mt_router.translation.shapes import Shaped

_WORD = re.compile(f"{PLACEHOLDER}+|{OPENING_TAG}{FILLER}*{PLACEHOLDER}+({FILLER}+)")
_OPENING, _CLOSING = re.compile(f"{OPENING_TAG}{FILLER}*"), re.compile(f"{FILLER}+")
_ONE_END = re.compile(r"</[^<>]*>|[*_~]+|\][^<]*")
_BY_POSITION = re.compile(r"%(?!\d+\$|\(|\d(?![\w.]))|\{[:!}]")  # `%s` and `{}` take their values in order.

Span = tuple[int, int]


class Placed(NamedTuple):
    """A translation, cut at its stand-ins."""

    pieces: list[str]
    spans: list[Span]  # of the source's markup that goes between them


def _is_word(shaped: Shaped, span: Span) -> bool:
    """Tell whether markup is whole in itself, as a placeholder is, also with one pair of tags around it."""
    found = _WORD.fullmatch(shaped.shape, *span)
    return bool(found and (not found[1] or _ONE_END.fullmatch(shaped.source, *found.span(1))))


def _is_pair(shaped: Shaped, opening: Span, closing: Span) -> bool:
    is_opened, is_closed = _OPENING.fullmatch(shaped.shape, *opening), _CLOSING.fullmatch(shaped.shape, *closing)
    return bool(is_opened and is_closed and _ONE_END.fullmatch(shaped.source, *closing))


def _is_safe_order(shaped: Shaped, spans: list[Span]) -> bool:
    """Allow words to move, and pairs of tags to change places with each other. Any other move could break the text."""
    by_position = [span for span in spans if PLACEHOLDER in shaped.shape[slice(*span)]]
    by_position = [span for span in by_position if _BY_POSITION.search(shaped.source, *span)]
    if by_position != sorted(by_position):
        return False
    tags = [span for span in spans if not _is_word(shaped, span)]
    if tags == (before := sorted(tags)):
        return True
    pairs = set(zip(before[::2], before[1::2], strict=False))
    is_paired = len(tags) % 2 == 0 and pairs == set(zip(tags[::2], tags[1::2], strict=False))
    return is_paired and all(_is_pair(shaped, *pair) for pair in pairs)


def _has_emptied_pair(shaped: Shaped, placed: Placed) -> bool:
    """Tell whether two tags have lost the words between them, as a link that could no longer be clicked."""
    return any(
        not piece.strip() and _is_pair(shaped, opening, closing) and LETTER.search(shaped.shape, opening[1], closing[0])
        for (opening, closing), piece in zip(pairwise(placed.spans), placed.pieces[1:], strict=False)
    )


def respace(shaped: Shaped, placed: Placed) -> None:
    """Move out of a pair of tags the spaces that an engine put inside it, and keep words off an address."""
    source, pieces = shaped.source, placed.pieces
    for index, (start, end) in enumerate(placed.spans):
        left, right = pieces[index : index + 2]
        had_left, had_right = source[start - 1 : start].isspace(), source[end : end + 1].isspace()
        if _is_word(shaped, (start, end)):
            left += " " * (had_left and left[-1:].isascii() and left[-1:].isalnum())
            right = " " * (had_right and right[:1].isascii() and right[:1].isalnum()) + right
        elif shaped.shape[start] == OPENING_TAG and not had_right:
            is_parted, right = right.startswith(" "), right.lstrip(" ")
            # Markdown takes no emphasis from a letter to punctuation, nor `_` beside a letter.
            is_stuck = source[start] == "_" or (source[start] in "*~" and not right[:1].isalnum())
            left += " " * ((is_parted or is_stuck) and left[-1:].isalnum())
        elif shaped.shape[start] == FILLER and not had_left:
            is_parted, left = left.endswith(" "), left.rstrip(" ")
            is_stuck = source[end - 1] == "_" or (source[end - 1] in "*~" and not left[-1:].isalnum())
            right = " " * ((is_parted or is_stuck) and right[:1].isalnum()) + right
        pieces[index : index + 2] = left, right


def place(shaped: Shaped, sentence: Sentence, translation: str) -> Placed | None:
    """Cut a translation at its stand-ins. Returns None if they are spoilt, or are all that there is."""
    if not (stand_ins := sentence.stand_ins):
        return Placed([translation], [])
    cut = STAND_IN.split(translation)
    placed = Placed(cut[::2], [stand_ins.get(int(number), (-1, -1)) for number in cut[1::2]])
    if placed.spans != (original := list(stand_ins.values())) and (
        sorted(placed.spans) != original or not _is_safe_order(shaped, placed.spans)
    ):
        return None
    if not any(map(str.strip, placed.pieces)) or _has_emptied_pair(shaped, placed):
        return None
    respace(shaped, placed)
    return placed
