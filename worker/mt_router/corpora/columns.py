"""Works out which columns of a table, or fields of a record, hold text, and in which language."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mt_router.corpora.keys import looks_like_key
from mt_router.corpora.labels import column_language, language_of
from mt_router.corpora.units import unstated
from mt_router.text.detection import LETTER

_ANY = ("lang", "language", "locale", "langcode", "languagecode")
_SOURCE = tuple(side + name for side in ("source", "src") for name in _ANY)
_TARGET = tuple(side + name for side in ("target", "tgt", "trg") for name in _ANY)
# The names of text fields, and of the fields beside them that may state their language.
_TEXTS = dict.fromkeys(("text", "segment", "segments", "sentence"), _ANY + _SOURCE)
_SOURCES = dict.fromkeys(("source", "sourcetext", "src", "original"), _SOURCE)
_TARGETS = dict.fromkeys(("target", "targettext", "tgt", "trg"), _TARGET) | {"translation": _TARGET + _ANY}
_LANGUAGE_FIELDS = _TEXTS | _SOURCES | _TARGETS | dict.fromkeys(("value", "content", "string", "message"), _ANY)
_TWO_WORDS = re.compile(r"[^\W\d_]\W*\s\W*[^\W\d_]")
_SERIAL = re.compile(r"[!-~]*\d[!-~]*")


class Column(NamedTuple):
    """A column of text."""

    position: int
    language: str | None  # as its label has it
    language_position: int | None = None  # the column that states it for each row, if there is one
    is_source: bool = False

    def language_in(self, row: Sequence[str]) -> str | None:
        """Return the language of this column's cell in a row."""
        if self.language_position is None or self.language_position >= len(row):
            return self.language
        return language_of(row[self.language_position]) or self.language


def holds_text(cells: Sequence[str]) -> bool:
    """Tell whether a sample of a column is text, and not nearly all numbers, keys or language tags."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    texts = [cell for cell in filled if LETTER.search(cell) and not (looks_like_key(cell) or _SERIAL.fullmatch(cell))]
    tags = sum(
        len(cell) <= len("zh-Hant-TW") and cell[2:3] in "-_" and bool(column_language(cell, None)) for cell in texts
    )
    return len(texts) - tags > len(filled) // 5 or not filled


def _labelled(labels: Sequence[str], samples: Sequence[Sequence[str]], wanted: str | None) -> Iterator[Column]:
    for position, (label, cells) in enumerate(zip(labels, samples, strict=True)):
        # `id` is far more often a key than Indonesian.
        is_key = label.strip().lower() == "id" and not any(map(_TWO_WORDS.search, cells))
        if not is_key and (tag := column_language(label, wanted)) and holds_text(cells):
            yield Column(position, tag, is_source="source" in label.lower())


def text_columns(labels: Sequence[str], samples: Sequence[Sequence[str]], wanted: str | None) -> list[Column]:
    """Find the columns of text, from their labels and a sample of each one's cells."""
    columns, names = list(_labelled(labels, samples, wanted)), [re.sub("[ _.-]", "", label.lower()) for label in labels]
    # Alone, `source` may say where a text came from.
    is_pair = not _TARGETS.keys().isdisjoint(names) and not (_SOURCES | _TEXTS).keys().isdisjoint(names)
    for position, name in enumerate(names):
        stated = next((names.index(field) for field in _LANGUAGE_FIELDS.get(name, ()) if field in names), None)
        is_text = stated is not None or name in _TEXTS or (is_pair and name in _SOURCES | _TARGETS)
        if is_text and holds_text(samples[position]):
            columns.append(Column(position, unstated(name), stated, name in _SOURCES))
    return columns
