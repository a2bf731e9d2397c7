"""Checks a record's bytes, and reads the fields that routing needs."""

import json
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import orjson

from mt_router.config.settings import Limits
from mt_router.messages import languages
from mt_router.messages.decision import RESERVED
from mt_router.messages.document import Content, Document, Format
from mt_router.messages.rejection import Cause, Rejection
from mt_router.routing.field_names import FieldNames

_JSON_SPACE = b" \t\r\n"
_LARGE = 1 << 20  # bytes; a smaller record is cheap to tokenise, however it unfolds
# Each part or target repeats the document's other fields. These limits bound what that adds to a transaction.
MOST_TARGETS, MOST_REPEATED_BYTES = 200, 32 << 20
_CONTAINERS = frozenset({dict, list})
_FORMATS = {
    name: text_format
    for text_format, names in {
        Format.TEXT: "text text/plain",
        Format.HTML: "html text/html application/xhtml+xml",
        Format.MARKDOWN: "markdown text/markdown text/x-markdown",
    }.items()
    for name in names.split()
}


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
        nesting = (values for values in members if not _CONTAINERS.isdisjoint(map(type, values)))
        level = [value for values in nesting for value in values if type(value) in _CONTAINERS]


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
    if (written := fields.get(name)) is None:
        return None
    if type(written) is str and (tag := languages.canonical(written)):
        return None if tag == "und" else tag
    if (written := _string(fields, name)) and (name, written.strip().lower()) != ("source_lang", "auto"):
        raise _invalid(f"{name} must be a BCP 47 tag, such as en or pt-BR")
    return None


def format_named(name: str | None) -> Format:
    """Read a format's name, or its media type with any parameters. Raises `Rejection`."""
    if text_format := _FORMATS.get((name or "text").partition(";")[0].strip().lower()):
        return text_format
    raise _invalid("format must be text, html or markdown")


def fields_as_written(raw: bytes) -> dict[str, Any]:
    """Parse a checked document so that orjson writes its numbers back as they were."""
    return json.loads(raw, parse_int=orjson.Fragment, parse_float=orjson.Fragment)  # type: ignore[no-any-return]


def with_fields(raw: bytes, **fields: object) -> bytes:
    """Return a checked document's JSON with these fields set."""
    return orjson.dumps(fields_as_written(raw) | fields)


def _for_each_target(document: Document, written: list[Any]) -> Document:
    """Add a copy of the document for each language in a list."""
    if len(written) > MOST_TARGETS or (len(written) - 1) * len(document.raw) > MOST_REPEATED_BYTES:
        limit = f"{MOST_TARGETS} languages, or repeats more than {MOST_REPEATED_BYTES} bytes"
        raise Rejection(Cause.TOO_LARGE, f"target_lang lists more than {limit}; send it for fewer at a time")
    tags: dict[str, str] = {}
    for one in written:
        if (tag := _language({"target_lang": one}, "target_lang")) is None:
            raise _invalid("target_lang must list BCP 47 tags, such as en or pt-BR")
        tags.setdefault(tag, one)
    fields = fields_as_written(document.raw)
    document.targets = [
        replace(document, raw=orjson.dumps(fields | {"target_lang": one}), target_lang=tag) for tag, one in tags.items()
    ]
    return document


def _document(raw: bytes | None, limits: Limits, names: FieldNames | None) -> Document:
    if raw is None:
        raise Rejection(Cause.INVALID_JSON, "the record has no value")
    if len(raw) > limits.max_bytes:
        raise Rejection(Cause.TOO_LARGE, f"larger than limits.max_bytes = {limits.max_bytes}; send it in parts")
    raw = raw.removeprefix(BOM_UTF8).strip(_JSON_SPACE)
    fields = _parse(raw, limits)
    if not RESERVED.isdisjoint(fields):
        taken = ", ".join(sorted(RESERVED.intersection(fields)))
        raise Rejection(Cause.RESERVED_FIELD, f"{taken}: reserved for the decision; rename it or move it into metadata")
    if type(fields.get("id")) not in (str, int, float):
        raise _invalid("id is required, as a string or a number")
    if names and (missing := names.missing(fields)):
        fields |= missing
        raw = with_fields(raw, **missing)  # Engines read our names from the decision.
    return read_fields(raw, fields, limits)


def read_fields(raw: bytes, fields: dict[str, Any], limits: Limits) -> Document:
    """Read the fields that a document and its decision share. Raises `Rejection`."""
    text_format = format_named(_string(fields, "format")) if "format" in fields else _FORMATS["text"]
    content = _content(fields, limits)
    if len(raw) > _LARGE and (rejection := size_rejection(limits, 0, _fewest_tokens(content))):
        raise rejection
    is_list = type(fields.get("target_lang")) is list
    document = Document(
        raw,
        content,
        text_format,
        _language(fields, "source_lang"),
        None if is_list else _language(fields, "target_lang"),
        _string(fields, "tenant") if "tenant" in fields else None,
        _string(fields, "pin_engine") if "pin_engine" in fields else None,
        fields["id"],
        fields.get("metadata"),
    )
    return _for_each_target(document, fields["target_lang"]) if is_list else document


def decode(record: bytes | None, limits: Limits, names: FieldNames | None = None) -> Document | Rejection:
    """Read a record of JSON as a document."""
    try:
        return _document(record, limits, names)
    except Rejection as rejection:
        return rejection.detached()


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError
    return dict(value)


# orjson would refuse huge integers, and write NaN as null.
SHORTEST_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_dict)


def decode_fields(fields: Mapping[str, Any], limits: Limits, names: FieldNames | None = None) -> Document | Rejection:
    """Read a dictionary as a document, exactly as if its shortest JSON had come in a record."""
    try:
        text = SHORTEST_JSON.encode(fields)
    except RecursionError:
        return _too_deep(limits)
    except TypeError, ValueError:
        return _invalid("a document is a dict of strings, numbers, booleans, None, lists and dicts, with no cycle")
    return decode(text.encode(errors="backslashreplace"), limits, names)  # A lone surrogate becomes its JSON escape.
