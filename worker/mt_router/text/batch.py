"""Turns a batch of documents' texts into sentences and tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, offsets_of
from mt_router.text.characters import code_points
from mt_router.text.markup import mask
from mt_router.text.sentences import split_spans
from mt_router.text.tokens import Tokens, tokenise_points

Content = str | list[str]  # running text, or segments that are one sentence each


class TextBatch(NamedTuple):
    tokens: Tokens
    document_offsets: Array  # document -> sentences
    point_offsets: Array  # sentence -> code points, counted from the start of the batch


def visible(content: Content, is_html: bool) -> Content:
    if isinstance(content, str):
        return mask(content, is_html)
    return [mask(segment, is_html) for segment in content]


def analyse(contents: Sequence[Content], split_clitics: bool = True) -> TextBatch:
    """Split and tokenise contents that went through `visible`."""
    pieces: list[str] = []
    firsts = []
    for content in contents:
        firsts.append(len(pieces))
        if isinstance(content, str):
            pieces.append(content)
        else:
            pieces += content
    piece_offsets = np.array([*firsts, len(pieces)])
    splittable = np.repeat([isinstance(content, str) for content in contents], np.diff(piece_offsets))
    points = code_points("".join(pieces))
    point_offsets, first_sentences = split_spans(points, offsets_of(list(map(len, pieces))), splittable)
    tokens = tokenise_points(points, point_offsets, split_clitics)
    return TextBatch(tokens, first_sentences[piece_offsets], point_offsets)
