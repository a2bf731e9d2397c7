"""Masks the placeholders of programs, and the codes that translation tools write into segments."""

import re

from mt_router.text.characters import FILLER, OPENING_TAG, PLACEHOLDER
from mt_router.text.markup.icu import choice_spans
from mt_router.text.markup.spans import cover

_BRACED = re.compile(r"\{\{[^{}]{0,200}\}\}|\{%[^{}]{0,200}%\}|[$%#]?\{[\w.\[\]-]{0,100}+(?:[:,!][^{}\n]{0,100})?\}")
# Not after a digit, so that `50%des` stays text.
_PRINTF = re.compile(
    r"%(?<!\d%)(?:(?:\d{1,2}\$|\(\w{1,100}\))?[-+#]?\d{0,3}(?:\.\d{1,2})?(?:ll?|h|z)?[sdifuxXgc@]|\d)(?![a-z\d])"
)
# Phrase writes `{1>…<1}` and `{b>…<b}`, memoQ `[1}…{2]`, and i18next `<1>…</1>`.
_PAIRED_CODE = re.compile(r"\{(?:\d{1,4}|[biu_^]{1,5})>|<(?:\d{1,4}|[biu_^]{1,5})\}|\[\d{1,4}\}|\{\d{1,4}\]")
_NUMBERED_TAG = re.compile(r"<(?=/?\d)(?:(\d{1,3})>(?=.{0,500}?</\1>)|/\d{1,3}>|\d{1,3}/>)")
_CODES_BETWEEN_BLOCKS = re.compile(r"<\d{1,4}\}(?=\{\d{1,4}>(?:\{[biu\d]{1,4}>)*+(\w))")


def as_one_word(match: re.Match[str]) -> str:
    """Return the stand-in that hides a match as one word."""
    return PLACEHOLDER * len(match[0])


def _hide_code(match: re.Match[str]) -> str:
    code = match[0]
    if code.endswith("/>"):
        return as_one_word(match)
    opens = code.startswith("[") or (code.endswith(">") and not code.startswith("</"))
    return (OPENING_TAG if opens else FILLER).ljust(len(code), FILLER)


def _part_blocks(match: re.Match[str]) -> str:
    """Put a space where one numbered pair closes and the next opens on a capital, as after a heading."""
    return " ".ljust(len(match[0]), FILLER) if match[1].isupper() else match[0]


def mask_codes(text: str) -> str:
    """Mask the paired codes of translation tools, which may lie inside a word."""
    if ("{" in text or "}" in text) and ("<" in text or ">" in text or "[" in text or "]" in text):
        text = _PAIRED_CODE.sub(_hide_code, _CODES_BETWEEN_BLOCKS.sub(_part_blocks, text))
    return _NUMBERED_TAG.sub(_hide_code, text) if ">" in text else text


def mask_choices(text: str) -> str:
    """Mask the syntax of ICU plural and select messages."""
    return cover(text, choice_spans(text)) if "{" in text else text


def mask_placeholders(text: str) -> str:
    """Mask placeholders such as `{name}`, `{{x}}` and `%1$s`."""
    if "{" in text:
        text = _BRACED.sub(as_one_word, text)
    if "%" in text:
        text = _PRINTF.sub(as_one_word, text)
    return text
