"""Writes translated sentences into their text, so that nothing an engine says becomes markup."""

import html
import re
from collections.abc import Sequence
from functools import cached_property

from mt_router.messages.document import Format
from mt_router.text.characters import FILLER, OPENING_TAG, PLACEHOLDER
from mt_router.text.markup import markdown
from mt_router.text.markup.icu import CHOICE
from mt_router.text.markup.placeholders import mask_codes, mask_placeholders
from mt_router.translation.sentences import Sentence
from mt_router.translation.shapes import Shaped
from mt_router.translation.stand_ins import Placed

_REFERENCES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LONGEST_REFERENCE = 33
_TAG_START = "<(?=[a-zA-Z/!?]|$)"
_LIKE_HTML = rf"{_TAG_START}|&(?=#?\w+;)"
# What is always escaped. Markdown's other syntax is escaped only if it proves to change the structure.
_UNSAFE = {
    Format.TEXT: re.compile(_TAG_START),
    Format.HTML: re.compile("[<>&]"),
    Format.MARKDOWN: re.compile(rf"{_LIKE_HTML}|\||\\(?![\w ])|:(?=//)|(?<=\bwww)\."),
}
_ALL_MARKDOWN = re.compile(rf"{_UNSAFE[Format.MARKDOWN].pattern}|[\\`*_\[\]~#!{{}}]|^[-+>=]|(?<=\d)[.)](?= |$)")
_PERCENTAGE = re.compile(r"%(?=\d)")  # as Turkish writes it
_WIDE_ENDING = re.compile(r"[。！？｡]\W{0,3}$")
_BLOCK_MARKER = re.compile(r"[-+*#>=|~`<\d]")


def _has_placeholder(text: str) -> bool:
    if "{" not in text and "%" not in text and ">" not in text:
        return False
    return mask_placeholders(mask_codes(text := _PERCENTAGE.sub("", text))) != text


def _wrapped(pieces: list[str], sentence: Sentence, spacing: dict[int, str]) -> list[str]:
    """Put the source's line ends and other spacing at the spaces that lie as far into the translation."""
    first, *words = PLACEHOLDER.join(pieces).split(" ")
    scale = (len(words) + 1) / (sentence.text.count(" ") + 1)
    moved = {round((index + 1) * scale) - 1: spaces for index, spaces in spacing.items()}
    spaced = (
        (" " if scale != 1 and _BLOCK_MARKER.match(word) else moved.get(index, " ")) + word
        for index, word in enumerate(words)
    )
    return "".join([first, *spaced]).split(PLACEHOLDER)


class Writer:
    """Writes the translation of one text."""

    def __init__(self, shaped: Shaped, text_format: Format) -> None:
        self.shaped, self._format = shaped, text_format
        # Plain text is HTML to its reader only if it came with tags.
        has_tags = "<" in shaped.source and (OPENING_TAG in shaped.masked or FILLER in shaped.masked)
        self._unsafe = _UNSAFE[text_format] if text_format is not Format.TEXT or has_tags else None
        self._is_icu = "{" in shaped.source and bool(CHOICE.search(shaped.source))
        self._may_be_template = text_format is not Format.TEXT or self._is_icu or _has_placeholder(shaped.source)

    def adds_placeholder(self, sentence: Sentence, placed: Placed) -> bool:
        """Tell whether a translation has a placeholder of its own making, which no escape could make harmless."""
        if not self._may_be_template:
            return False
        if self._is_icu and any(
            brace in piece and brace not in sentence.text for brace in "{}" for piece in placed.pieces
        ):
            return True
        return any(map(_has_placeholder, placed.pieces)) and not _has_placeholder(sentence.text)

    @cached_property
    def _structure(self) -> dict[str, int]:
        return markdown.structure(self.shaped.source)

    def _escaped(self, piece: str, sentence: Sentence, unsafe: re.Pattern[str] | None) -> str:
        spellings = sentence.spellings or {}

        def escape(found: re.Match[str]) -> str:
            character, following = found[0], found.string[found.start() : found.end() + _LONGEST_REFERENCE]
            if character in spellings:
                return spellings[character]
            is_harmless = character in ">|" or (character in "<&" and following[1:2] == " ")
            is_harmless |= character == "&" and " " in following and html.unescape(following) == following
            if is_harmless and character in sentence.text and unsafe is not _ALL_MARKDOWN:
                return character
            if self._format is Format.MARKDOWN and character not in "<&":  # An HTML block knows no backslash.
                return f"&#{ord(character)};" if "Start HtmlBlock" in self._structure else f"\\{character}"
            return _REFERENCES[character]

        if spellings:
            unsafe = re.compile("|".join([*map(re.escape, spellings), *([unsafe.pattern] if unsafe else [])]))
        return unsafe.sub(escape, piece) if unsafe else piece

    def _sentence(self, sentence: Sentence, placed: Placed, is_strict: bool) -> str:
        unsafe, pieces = _ALL_MARKDOWN if is_strict else self._unsafe, placed.pieces
        if unsafe or sentence.spellings:
            pieces = [self._escaped(piece, sentence, unsafe) for piece in pieces]
        if self._is_icu:  # There, an apostrophe would quote the argument or the end of the branch after it.
            pieces = [piece[:-1] + "’" if piece.endswith("'") else piece for piece in pieces]
        if sentence.spacing and not is_strict:
            pieces = _wrapped(pieces, sentence, sentence.spacing)
        if not placed.spans:
            return pieces[0]
        markup = [self.shaped.source[start:end] for start, end in placed.spans]
        return "".join(map(str.__add__, pieces, [*markup, ""], strict=True))

    def _parted(self, before: str, start: int, end: int) -> str:
        """Return what lies between two sentences. After Chinese or Japanese, other languages need a space there."""
        source, gap = self.shaped.source, self.shaped.shape[start:end]
        had_none = _WIDE_ENDING.search(source, max(0, start - 4), start) and not gap.strip(OPENING_TAG + FILLER)
        if not had_none or _WIDE_ENDING.search(before[-4:]):
            return source[start:end]
        cut = start + len(gap.partition(OPENING_TAG)[0])
        return f"{source[start:cut]} {source[cut:end]}"

    def _text(self, sentences: Sequence[Sentence], placed: Sequence[Placed | None], is_strict: bool) -> str:
        source, written, position = self.shaped.source, list[str](), 0
        for sentence, own in zip(sentences, placed, strict=True):
            if own:
                between = source[position : sentence.start]
                if written and " " not in between:
                    between = self._parted(written[-1], position, sentence.start)
                written += between, self._sentence(sentence, own, is_strict)
                position = sentence.end
        return "".join([*written, source[position:]])

    def write(self, sentences: Sequence[Sentence], placed: Sequence[Placed | None]) -> str | None:
        """Replace each sentence that has a translation. Returns None if that changes Markdown's structure."""
        for is_strict in (False, True):
            text = self._text(sentences, placed, is_strict)
            if self._format is not Format.MARKDOWN or markdown.structure(text) == self._structure:
                return text
        return None
