"""Masks the markup of a batch of documents, between decoding and assessing them."""

from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate, chain, compress, count
from operator import is_not

from mt_router.messages.document import Document, Format
from mt_router.messages.rejection import Rejection
from mt_router.text.markup.masking import Mask

_PLAIN = Format.TEXT  # An enum is slow to look a member up in.


def mask_documents(batch: Iterable[Document | Rejection], mask: Mask) -> None:
    """Replace each document's content with its masked form."""
    documents = [one for one in batch if isinstance(one, Document)]
    pieces = [(one.content,) if type(one.content) is str else one.content for one in documents]
    texts, offsets = list(chain.from_iterable(pieces)), [0, *accumulate(map(len, pieces))]
    formats = {
        index: one.format
        for row, one in enumerate(documents)
        if one.format is not _PLAIN
        for index in range(offsets[row], offsets[row + 1])
    }
    masked = mask(texts, formats)
    for row in {bisect(offsets, index) - 1 for index in compress(count(), map(is_not, texts, masked, strict=True))}:
        own = masked[offsets[row] : offsets[row + 1]]
        documents[row].content = own[0] if isinstance(documents[row].content, str) else own
