"""Takes the first words of texts, as samples of their language."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mt_router.compiled.jit import Array, kernel, ragged_sum
from mt_router.compiled.memory import flat, pick, signed
from mt_router.messages.document import Content
from mt_router.text import characters as ch
from mt_router.text.rules import TextRules
from mt_router.text.tokens import WORD, tokenise_texts

SAMPLE = 200  # characters
_PREFIX = 200_000  # characters searched for words, where markup or numbers come first
_FEWEST_WORDS, _FEWEST_BYTES = 4, 18  # set by hand; they lean towards declining, which costs only a fallback
_SPACE, _UNDERSCORE = map(ord, " _")


@kernel
def _take_words(points: Array, table: Array, ends: Array, out: Array) -> None:
    """Copy the first words that have a letter, with single spaces, and move each text's end to that of its sample.

    Requires each text to end in a space, and `out` to be as long as `points`.
    """
    start = count = 0
    for text in range(len(ends)):
        first, word, has_letter = count, count, False
        for position in range(start, start + ends[text]):
            point = flat(points)[position]
            entry = signed(flat(table)[point])
            kind, is_mark = (entry >> ch.KIND_SHIFT) & ch.KIND_MASK, entry & ch.NEEDS_NFKC != 0
            is_letter = (kind < ch.SYMBOL) & (kind != ch.DIGIT) & (point != _UNDERSCORE) & ~is_mark
            is_space = kind == ch.SPACE
            flat(out)[count] = pick(is_space, _SPACE, point)
            count = pick(is_space & ~has_letter, word, count + (kind != ch.INVISIBLE))
            has_letter = (has_letter | is_letter) & ~is_space
            word = pick(is_space, count, word)
            if word > first + SAMPLE:
                break
        start, count = start + ends[text], min(max(word - 1, first), first + SAMPLE)
        ends[text] = count


def _first_words(texts: Sequence[str]) -> list[str]:
    points, ends = ch.code_points(" ".join([*texts, ""])), np.array([len(text) + 1 for text in texts], np.int64)
    _take_words(points, ch.character_table("", "", False), ends, out := np.empty(len(points), np.uint32))
    words = ch.text_of(out[: ends.max(initial=0)])
    return [words[start:end] for start, end in pairwise([0, *ends.tolist()])]


def _count_words(samples: Sequence[str]) -> list[int]:
    """Count the words between spaces, or else the tokens that are words, since a script may have no spaces."""
    counts = [words.count(" ") + 1 for words in samples]
    if few := [index for index, count in enumerate(counts) if count < _FEWEST_WORDS]:
        tokens = tokenise_texts([samples[index] for index in few], TextRules(split_clitics=False))
        for index, count in zip(few, ragged_sum(tokens.kinds == WORD, tokens.sentence_offsets).tolist(), strict=True):
            counts[index] = count
    return counts


def samples_of(contents: Sequence[Content]) -> list[str | None]:
    """Take the first words of each masked content. It has None if they are too few to tell a language by."""
    texts = [content if isinstance(content, str) else " ".join(content[:_PREFIX]) for content in contents]
    found = _first_words([unicodedata.normalize("NFKC", text[: 2 * SAMPLE]) for text in texts])
    for index, text in enumerate(texts):
        if len(text) > 2 * SAMPLE and 2 * len(found[index]) <= SAMPLE:
            (found[index],) = _first_words([ch.compose(text[:_PREFIX])])
    return [
        words if count >= _FEWEST_WORDS and len(words.encode()) >= _FEWEST_BYTES else None
        for words, count in zip(found, _count_words(found), strict=True)
    ]
