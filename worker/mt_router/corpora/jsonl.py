"""Reads JSON Lines: objects keyed by language, or with text fields beside language fields."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from mt_router.corpora.columns import Column, text_columns
from mt_router.corpora.opening import read_lines
from mt_router.corpora.units import Unit, is_unstated
from mt_router.errors import CorpusError

_RECORDS_JUDGED = 200


def read_objects(path: Path, example: str) -> Iterator[dict[str, Any] | None]:
    """Yield each line's object, or None for a blank line."""
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            yield None
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise CorpusError(f"{path}, line {number}: truncated or malformed JSON: {error.msg}") from None
        if not isinstance(record, dict):
            raise CorpusError(f"{path}, line {number}: expected an object, such as {example}")
        yield record


def _records(path: Path) -> Iterator[dict[str, Any] | None]:
    for record in read_objects(path, '{"en": "…", "de": "…"}'):
        fields = (record or {}).items()
        yield next((value for key, value in fields if key.lower() == "translation" and isinstance(value, dict)), record)


def _strings(value: object) -> list[str]:
    return [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]


def read_jsonl(path: Path, wanted: str | None) -> Iterator[Unit]:
    """Yield a unit for each line."""
    records = _records(path)
    first = list(islice(records, _RECORDS_JUDGED))

    @lru_cache(maxsize=256)
    def columns_of(names: tuple[str, ...]) -> list[Column]:
        samples = [[text for record in first if record for text in _strings(record.get(name))] for name in names]
        columns = text_columns(names, samples, wanted)
        is_plain = len(columns) == 1 and is_unstated(
            columns[0].language
        )  # Like a plain text, it is what the user says.
        return [columns[0]._replace(language=None)] if is_plain else columns

    for record in chain(first, records):
        if record is None:
            yield Unit(())
            continue
        values, columns = list(record.values()), columns_of(tuple(record))
        row = [value if isinstance(value, str) else "" for value in values]
        texts = [(column.language_in(row), text) for column in columns for text in _strings(values[column.position])]
        source = next((column.language_in(row) for column in columns if column.is_source), None)
        yield Unit(texts, "" if texts else "no field names a language or is called text", source)
