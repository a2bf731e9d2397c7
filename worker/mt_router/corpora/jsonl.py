"""Reads JSON Lines: objects keyed by language, or with text fields beside language fields."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from mt_router.corpora.opening import read_lines
from mt_router.corpora.tables import column_language
from mt_router.corpora.units import Unit, language_of
from mt_router.errors import CorpusError

_LANGUAGE_FIELDS = {
    "text": ("lang", "language", "source_lang"),
    "segments": ("lang", "language", "source_lang"),
    "source": ("source_lang",),
    "target": ("target_lang",),
}


def _texts(record: dict[str, Any], wanted: str | None) -> Iterator[tuple[str | None, str]]:
    for key, value in record.items():
        if key in _LANGUAGE_FIELDS:
            stated = [record[name] for name in _LANGUAGE_FIELDS[key] if isinstance(record.get(name), str)]
            if not stated and key in ("source", "target"):
                continue  # Either might be the wanted language, or a note on where the text came from.
            tag = language_of(stated[0]) if stated else None
        elif (tag := column_language(key, wanted)) is None:
            continue
        yield from ((tag, text) for text in (value if isinstance(value, list) else [value]) if isinstance(text, str))


def read_jsonl(path: Path, wanted: str | None) -> Iterator[Unit]:
    """Yield a unit for each line."""
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            yield Unit(())
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise CorpusError(f"{path}, line {number}: truncated or malformed JSON: {error.msg}") from None
        if not isinstance(record, dict):
            raise CorpusError(f'{path}, line {number}: expected an object, such as {{"en": "…", "de": "…"}}')
        record = {key.lower(): value for key, value in record.items()}
        nested = record.get("translation")
        texts = list(_texts(nested if isinstance(nested, dict) else record, wanted))
        yield Unit(texts, "" if texts else "no field names a language or is called text")
