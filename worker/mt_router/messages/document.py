"""A document: what an ingest system sends."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NotRequired, TypedDict

Content = str | list[str]  # running text, or segments that are one sentence each


def characters_in(content: Content) -> int:
    """Count the source characters that an engine's price applies to, markup included."""
    return len(content) if isinstance(content, str) else sum(map(len, content))


class Format(StrEnum):
    """The markup that a document's content is written in."""

    TEXT = "text"
    HTML = "html"
    MARKDOWN = "markdown"


class DocumentFields(TypedDict):
    """A document has either `text` or `segments`. Other fields are passed on."""

    id: str | int | float
    text: NotRequired[str | None]
    segments: NotRequired[list[str] | None]
    source_lang: NotRequired[str | None]
    target_lang: NotRequired[str | list[str] | None]
    format: NotRequired[str | None]
    metadata: NotRequired[Any]
    tenant: NotRequired[str | None]
    pin_engine: NotRequired[str | None]


@dataclass(slots=True)
class Document:
    """A checked document, with the fields that routing reads."""

    raw: bytes  # The decision repeats these bytes, so no number is ever rounded.
    content: Content  # The router masks its markup before assessing it, which keeps its length.
    format: Format = Format.TEXT
    source_lang: str | None = None
    target_lang: str | None = None
    tenant: str | None = None
    pin_engine: str | None = None
    id: str | int | float = 0
    metadata: Any = None
    detected_lang: str | None = None  # the language of `source_lang`, if that was detected and not declared
    targets: Sequence[Document] = ()  # If `target_lang` is a list, a copy for each language, not yet masked.

    def fields(self) -> DocumentFields:
        """Return all the fields, as they were sent."""
        return json.loads(self.raw.decode())  # type: ignore[no-any-return]  # orjson would round huge integers.
