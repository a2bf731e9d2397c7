"""Reads gettext's PO and POT files."""

import re
from collections.abc import Iterator
from pathlib import Path

from mt_router.corpora.labels import language_of
from mt_router.corpora.opening import marked_encoding, open_bytes, read_lines
from mt_router.corpora.po_syntax import Entry, PoSyntaxError, entries
from mt_router.corpora.units import Unit, unstated
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_CHARSET = re.compile(rb'(?:"|\\n)Content-Type:[^"]*?charset=([\w.:-]+)', re.IGNORECASE)
_HEADER_BYTES = 1 << 16


def _encoding(path: Path) -> str:
    """Find the encoding of the file's escaped bytes, and of the rest unless it has a byte-order mark."""
    with open_bytes(path) as file:
        start = file.read(_HEADER_BYTES)
    found = None if marked_encoding(start) else _CHARSET.search(start)
    encoding = found[1].decode() if found and found[1] != b"CHARSET" else "utf-8"
    try:
        b"msgid".decode(encoding, "ignore")
    except LookupError, UnicodeError:
        raise CorpusError(f"{path}: the header names the unknown charset {encoding}; correct it") from None
    return encoding


def _is_header(entry: Entry) -> bool:
    return not entry.is_obsolete and not any(name != "domain" and any(pieces) for name, pieces in entry.fields[:-1])


def _units(catalogue: list[Entry], encoding: str, usual_source: str) -> Iterator[Unit]:
    lines = (
        line for entry in filter(_is_header, catalogue) for line in entry.strings("msgstr", encoding)[0].split("\n")
    )
    headers = {name.strip().lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    target = language_of(headers.get("language")) or language_of(headers.get("x-poedit-language")) or unstated("msgstr")
    source = language_of(headers.get("x-source-language"))
    messages = [entry for entry in catalogue if not _is_header(entry)]
    if not source and languages.primary(target) == languages.primary(usual_source):  # So msgid may well be another.
        msgids = [text for entry in messages for text in entry.strings("msgid", encoding)]
        source = detection.other_language(visible(msgids), usual_source)
    source = source or usual_source
    for entry in messages:
        if entry.is_obsolete:
            yield Unit((), "obsolete")
            continue
        texts = [(source, text) for text in entry.strings("msgid", encoding)]
        texts += [] if entry.is_fuzzy else [(target, text) for text in entry.strings("msgstr", encoding)]
        yield Unit(texts, "fuzzy translation" if entry.is_fuzzy else "", source)


def read_po(path: Path, usual_source: str) -> Iterator[Unit]:
    """Yield a unit for each entry. `usual_source` is the language of `msgid`, unless the header states one."""
    encoding = _encoding(path)
    try:
        yield from _units(list(entries(read_lines(path, encoding, comment="#"))), encoding, usual_source)
    except PoSyntaxError as error:
        raise CorpusError(f"{path}, {error}") from None
