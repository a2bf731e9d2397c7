"""Checks a record's bytes, and reads the fields that routing needs."""

import json
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any

import orjson

from mt_router.config.settings import Limits
from mt_router.messages import languages
from mt_router.messages.decision import RESERVED
from mt_router.messages.document import Content, Document
from mt_router.messages.rejection import Cause, Rejection
from mt_router.text.batch import visible

_JSON_SPACE = b" \t\r\n"
_LARGE = 1 << 20  # bytes; a smaller record is cheap to tokenise, however it unfolds
_CONTAINERS = frozenset({dict, list})


def _invalid(message: str) -> Rejection:
    return Rejection(Cause.INVALID_DOCUMENT, message)


def _too_deep(limits: Limits) -> Rejection:
    return Rejection(Cause.TOO_DEEP, f"the JSON nests deeper than limits.max_nesting = {limits.max_nesting}")


def size_rejection(limits: Limits, sentences: int, tokens: int = 0) -> Rejection | None:
    """Return the rejection of a document of this size, or None if it is within the limits."""
    if tokens > (most := limits.token_limit):
        return Rejection(Cause.TOO_LARGE, f"more tokens than limits.max_tokens = {most}; send it in parts")
    if sentences <= limits.max_sentences:
        return None
    message = f"more sentences or segments than limits.max_sentences = {limits.max_sentences}; send it in parts"
    return Rejection(Cause.TOO_MANY_SENTENCES, message)


def _parse(raw: bytes, limits: Limits) -> dict[str, Any]:
    try:
        fields = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise _too_deep(limits) from None
        try:
            raw.decode()
        except UnicodeDecodeError as undecoded:
            raise Rejection(Cause.INVALID_JSON, f"not UTF-8 at byte {undecoded.start}") from None
        raise Rejection(Cause.INVALID_JSON, f"not JSON at character {error.pos}: {error.msg}") from None
    if type(fields) is not dict:
        raise _invalid("a document is a JSON object with id and text or segments")
    if not _CONTAINERS.isdisjoint(map(type, fields.values())):
        _check_depth(fields, limits)
    return fields


def _check_depth(fields: dict[str, Any], limits: Limits) -> None:
    level, depth = [value for value in fields.values() if type(value) in _CONTAINERS], 1
    while level:
        if (depth := depth + 1) > limits.max_nesting:
            raise _too_deep(limits)
        members = (container.values() if type(container) is dict else container for container in level)
        level = [value for values in members for value in values if type(value) in _CONTAINERS]


def _content(fields: dict[str, Any], limits: Limits) -> Content:
    text, segments = fields.get("text"), fields.get("segments")
    if (text is None) == (segments is None):
        raise _invalid("a document needs exactly one of text and segments")
    if segments is None:
        if type(text) is not str:
            raise _invalid("text must be a string")
        return text
    if type(segments) is not list or not set(map(type, segments)) <= {str}:
        raise _invalid("segments must be a list of strings")
    if rejection := size_rejection(limits, len(segments)):
        raise rejection
    return segments


def _fewest_tokens(content: Content) -> int:
    """Return a lower bound on the content's tokens, without tokenising it.

    U+FDFA unfolds to 18 characters, three of them spaces. To tokenise millions of it would take a gigabyte.
    """
    return 3 * (content if isinstance(content, str) else "".join(content)).count("\ufdfa")


def _string(fields: dict[str, Any], name: str) -> str | None:
    """Read an optional field. An empty string counts as absent."""
    value = fields.get(name)
    if value is None or type(value) is str:
        return value or None
    raise _invalid(f"{name} must be a string")


def _language(fields: dict[str, Any], name: str) -> str | None:
    if type(written := fields.get(name)) is str and (tag := languages.canonical(written)):
        return None if tag == "und" else tag
    if _string(fields, name):
        raise _invalid(f"{name} must be a BCP 47 tag, such as en or pt-BR")
    return None


def _is_html(fields: dict[str, Any]) -> bool:
    text_format = (_string(fields, "format") or "text").lower()
    if text_format not in ("text", "html"):
        raise _invalid("format must be text or html")
    return text_format == "html"


def _document(raw: bytes | None, limits: Limits) -> Document:
    if raw is None:
        raise Rejection(Cause.INVALID_JSON, "the record has no value")
    if len(raw) > limits.max_bytes:
        raise Rejection(Cause.TOO_LARGE, f"larger than limits.max_bytes = {limits.max_bytes}; send it in parts")
    raw = raw.removeprefix(BOM_UTF8).strip(_JSON_SPACE)
    fields = _parse(raw, limits)
    if not RESERVED.isdisjoint(fields):
        names = ", ".join(sorted(RESERVED.intersection(fields)))
        raise Rejection(Cause.RESERVED_FIELD, f"{names}: reserved for the decision; rename it or move it into metadata")
    if type(fields.get("id")) not in (str, int, float):
        raise _invalid("id is required, as a string or a number")
    is_html = "format" in fields and _is_html(fields)
    content = visible(_content(fields, limits), is_html)
    if len(raw) > _LARGE and (rejection := size_rejection(limits, 0, _fewest_tokens(content))):
        raise rejection
    return Document(
        raw,
        content,
        is_html,
        _language(fields, "source_lang"),
        _language(fields, "target_lang"),
        _string(fields, "tenant") if "tenant" in fields else None,
        _string(fields, "pin_engine") if "pin_engine" in fields else None,
    )


def decode(record: bytes | None, limits: Limits) -> Document | Rejection:
    """Read a record of JSON as a document."""
    try:
        return _document(record, limits)
    except Rejection as rejection:
        return rejection.detached()


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError
    return dict(value)


# orjson would refuse huge integers, and write NaN as null.
SHORTEST_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_dict)


def decode_fields(fields: Mapping[str, Any], limits: Limits) -> Document | Rejection:
    """Read a dictionary as a document, exactly as if its shortest JSON had come in a record."""
    try:
        text = SHORTEST_JSON.encode(fields)
    except RecursionError:
        return _too_deep(limits)
    except (TypeError, ValueError):
        return _invalid("a document is a dict of strings, numbers, booleans, None, lists and dicts, with no cycle")
    return decode(text.encode(errors="backslashreplace"), limits)  # A lone surrogate becomes its JSON escape.
