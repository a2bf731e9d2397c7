"""Turns a batch of documents' texts into sentences and tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, offsets_of
from mt_router.messages.document import Content
from mt_router.text.characters import code_points
from mt_router.text.rules import TextRules
from mt_router.text.sentences import split_spans
from mt_router.text.tokens import Tokens, tokenise_points


class TextBatch(NamedTuple):
    """The sentences and tokens of many documents, as flat arrays."""

    tokens: Tokens
    document_offsets: Array  # document -> sentences
    point_offsets: Array  # sentence -> code points, counted from the start of the batch
    is_running_text: Array  # document -> whether it came as one string, and not as segments


def analyse(contents: Sequence[Content], rules: TextRules) -> TextBatch:
    """Split and tokenise masked contents."""
    pieces: list[str] = []
    firsts = []
    for content in contents:
        firsts.append(len(pieces))
        if isinstance(content, str):
            pieces.append(content)
        else:
            pieces += content
    piece_offsets = np.array([*firsts, len(pieces)])
    is_running_text = np.array([isinstance(content, str) for content in contents], bool)
    splittable = np.repeat(is_running_text, lengths_of(piece_offsets))
    points = code_points("".join(pieces))
    point_offsets, first_sentences = split_spans(points, offsets_of(list(map(len, pieces))), splittable, rules)
    tokens = tokenise_points(points, point_offsets, rules)
    return TextBatch(tokens, first_sentences[piece_offsets], point_offsets, is_running_text)
