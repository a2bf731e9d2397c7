"""Masks documents and corpus segments alike, so that building and serving see the same text."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

from mt_router.messages.document import Format
from mt_router.text.characters import FILLER, OPENING_TAG, PLACEHOLDER
from mt_router.text.markup.addresses import mask_addresses
from mt_router.text.markup.embedded import mask_embedded
from mt_router.text.markup.html import mask_html
from mt_router.text.markup.markdown import mask_markdown
from mt_router.text.markup.placeholders import mask_choices, mask_codes, mask_placeholders

Mask = Callable[[Sequence[str], Iterable[Format]], list[str]]
_PARSERS = {Format.TEXT: mask_embedded, Format.HTML: mask_html, Format.MARKDOWN: mask_markdown}


def _mask_markup(text: str, text_format: Format) -> str:
    if text_format is Format.TEXT and not ("<" in text or "&" in text or "{" in text or "}" in text):
        return mask_placeholders(text) if "%" in text else text
    return mask_placeholders(mask_choices(_PARSERS[text_format](mask_codes(text))))


def mask(texts: Sequence[str], formats: Iterable[Format] = repeat(Format.TEXT)) -> list[str]:
    """Replace each text's markup, placeholders and addresses with stand-ins of the same length."""
    return mask_addresses(list(map(_mask_markup, texts, formats)))


def visible(texts: Sequence[str]) -> list[str]:
    """Return only the visible text of plain segments, with single spaces."""
    unmasked = (text.replace(OPENING_TAG, "").replace(FILLER, "").replace(PLACEHOLDER, " ") for text in mask(texts))
    return [" ".join(text.split()) for text in unmasked]
