"""Reads a file of outcomes, and names the place of any that is malformed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mt_router.corpora.jsonl import read_objects
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.messages.outcome import Correction, Measurement

_MEASUREMENT, _CORRECTION = TypeAdapter(Measurement), TypeAdapter(Correction)
_EXAMPLE = '{"source_lang": "en", "target_lang": "de", "source": "…", "scores": {"general": 61, "law": 68}}'


def _checked(fields: dict[str, Any], place: str) -> Measurement | Correction:
    """Check an outcome. No message quotes a value, since that may be a document's text."""
    is_measurement = "translations" in fields or "scores" in fields
    if not is_measurement and "domain" not in fields:
        raise CorpusError(f"{place}: an outcome needs translations and a reference, or scores, or a domain")
    try:
        outcome: Any = (_MEASUREMENT if is_measurement else _CORRECTION).validate_python(fields)
    except ValidationError as failure:
        error = failure.errors()[0]
        problem = "is required" if error["type"] == "missing" else error["msg"].replace("Input should", "should")
        where = f"each value of {error['loc'][0]}" if error["loc"][0] in ("scores", "translations") else error["loc"][0]
        raise CorpusError(f"{place}: {where if error['loc'][1:] else error['loc'][0]} {problem}") from None
    for name in ("source_lang", "target_lang")[: 1 + is_measurement]:
        if (tag := languages.canonical(outcome[name])) is None:
            raise CorpusError(f"{place}: {name} is not a language tag; write one such as en or pt-BR")
        outcome[name] = tag
    return outcome  # type: ignore[no-any-return]


def read_outcomes(path: Path) -> Iterator[tuple[str, Measurement | Correction]]:
    """Yield each outcome with its place."""
    for number, record in enumerate(read_objects(path, _EXAMPLE), 1):
        if record is not None:
            fields, place = {name.lower(): value for name, value in record.items()}, f"{path}, line {number}"
            yield place, _checked(fields, place)
