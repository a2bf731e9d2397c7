"""Masks the markup of a batch of documents, between decoding and assessing them."""

from collections.abc import Iterable
from itertools import islice

from mt_router.messages.document import Document, Format
from mt_router.messages.rejection import Rejection
from mt_router.text.markup.masking import Mask


def mask_documents(batch: Iterable[Document | Rejection], mask: Mask) -> None:
    """Replace each document's content with its masked form."""
    documents = [one for one in batch if isinstance(one, Document)]
    texts, formats = list[str](), list[Format]()
    for document in documents:
        if isinstance(document.content, str):
            texts.append(document.content)
            formats.append(document.format)
        else:
            texts += document.content
            formats += [document.format] * len(document.content)
    masked = iter(mask(texts, formats))
    for document in documents:
        content = document.content
        document.content = next(masked) if isinstance(content, str) else list(islice(masked, len(content)))
