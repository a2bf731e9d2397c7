"""Turns a batch of documents' texts into sentences and tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.messages.document import Content
from mt_router.text.characters import code_points
from mt_router.text.rules import TextRules
from mt_router.text.sentences import RUNNING, split_documents
from mt_router.text.tokens import Tokens, tokenise_points


class TextBatch(NamedTuple):
    """The sentences and tokens of many documents, as flat arrays."""

    tokens: Tokens
    document_offsets: Array  # document -> sentences
    point_offsets: Array  # sentence -> code points, counted from the start of the batch
    is_running_text: Array  # document -> whether it came as one string, and not as segments

    def spell(self, sentences: Array, contents: Sequence[Content]) -> list[str]:
        """Return some sentences of one document. `contents` are those that were analysed."""
        row = int(np.searchsorted(self.document_offsets, sentences[0], "right")) - 1
        content, first = contents[row], self.document_offsets[row]
        if not isinstance(content, str):
            return [content[sentence - first] for sentence in sentences]
        origin = self.point_offsets[first]
        return [content[slice(*self.point_offsets[sentence : sentence + 2] - origin)] for sentence in sentences]


def analyse(contents: Sequence[Content], rules: TextRules) -> TextBatch:
    """Split and tokenise masked contents."""
    pieces: list[str] = []
    lengths: list[int] = []
    for content in contents:
        if isinstance(content, str):
            pieces.append(content)
            lengths += RUNNING, len(content)
        else:
            pieces += content
            lengths += len(content), *map(len, content)
    points = code_points("".join(pieces))
    point_offsets, document_offsets, is_running_text = split_documents(points, lengths, len(contents), rules)
    return TextBatch(tokenise_points(points, point_offsets, rules), document_offsets, point_offsets, is_running_text)
