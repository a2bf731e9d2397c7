"""Masks documents and corpus segments alike, so that building and serving see the same text."""

import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

from mt_router.messages.document import Format
from mt_router.text.characters import FILLER, OPENING_TAG, PLACEHOLDER
from mt_router.text.markup.addresses import mask_addresses
from mt_router.text.markup.embedded import mask_embedded
from mt_router.text.markup.html import mask_html
from mt_router.text.markup.markdown import mask_markdown
from mt_router.text.markup.placeholders import mask_choices, mask_codes, mask_placeholders
from mt_router.text.markup.suspects import MARKUP, suspects

Mask = Callable[[Sequence[str], Mapping[int, Format]], list[str]]
ALL_PLAIN: Mapping[int, Format] = MappingProxyType({})
_BLANKS = re.compile(f"[\x00-\x1f\x7f-\x9f{PLACEHOLDER}]")
_PARSERS = {Format.TEXT: mask_embedded, Format.HTML: mask_html, Format.MARKDOWN: mask_markdown}


def mask(texts: Sequence[str], formats: Mapping[int, Format] = ALL_PLAIN) -> list[str]:
    """Replace each text's markup, placeholders and addresses with stand-ins of the same length.

    `formats` has the format of each text that is not plain, by its index.
    """
    plain = ["" if index in formats else text for index, text in enumerate(texts)] if formats else texts
    masked, found = list(texts), suspects(plain)
    if not (found or formats):
        return masked
    changed = []
    for index in {*formats, *(index for index, own in found.items() if any(hints & MARKUP for _, _, hints in own))}:
        parse = _PARSERS[formats.get(index, Format.TEXT)]
        masked[index] = mask_placeholders(mask_choices(parse(mask_codes(texts[index]))))
        changed += [index] if index in formats or masked[index] != texts[index] else []
    if changed:  # Markup hid some of the suspects, and references may have spelt others.
        again = suspects([masked[index] for index in changed])
        found |= {index: again.get(place, []) for place, index in enumerate(changed)}
    for index, stretches in found.items():
        masked[index] = mask_addresses(masked[index], stretches)
    return masked


def visible(texts: Sequence[str], formats: Mapping[int, Format] = ALL_PLAIN) -> list[str]:
    """Return only the visible text of each segment, with single spaces."""
    unmasked = (text.replace(OPENING_TAG, "").replace(FILLER, "") for text in mask(texts, formats))
    return [" ".join((text if text.isprintable() else _BLANKS.sub(" ", text)).split()) for text in unmasked]
