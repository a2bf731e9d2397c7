"""Reads gettext's PO and POT files."""

import re
from collections.abc import Iterator
from pathlib import Path

import polib

from mt_router.corpora.opening import open_bytes, read_lines
from mt_router.corpora.units import Unit, language_of
from mt_router.errors import CorpusError

_CHARSET = re.compile(rb'"Content-Type:[^"]*charset=([\w.:-]+)', re.IGNORECASE)
_STRING_LINE = re.compile(r'(msg[a-z_]+(?:\[\d\])?\s+)?"(?:[^"\\]|\\.)*+"')
_OTHER_LINE_ENDS = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")  # polib would end a line at these.
_HEADER_BYTES = 1 << 16


def _declared_encoding(path: Path) -> str:
    with open_bytes(path) as file:
        found = _CHARSET.search(file.read(_HEADER_BYTES))
    encoding = found[1].decode() if found and found[1] != b"CHARSET" else "utf-8"
    try:
        b"msgid".decode(encoding, "ignore")
    except (LookupError, UnicodeError):
        raise CorpusError(f"{path}: the header names the unknown charset {encoding}; correct it") from None
    return encoding


def _checked_text(path: Path) -> str:
    """Read the file, and refuse one cut inside a string or before its last msgstr, which polib would accept."""
    lines = [_OTHER_LINE_ENDS.sub(" ", line).strip() for line in read_lines(path, _declared_encoding(path))]
    keyword = "msgstr"
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            if not (match := _STRING_LINE.fullmatch(line)):
                raise CorpusError(f"{path}, line {number}: truncated or malformed PO: expected a quoted string")
            keyword = match[1] or keyword
    if not keyword.startswith("msgstr"):
        raise CorpusError(f"{path}, line {len(lines)}: truncated PO: the last entry has no msgstr")
    return "\n".join(lines) + "\n"


def read_po(path: Path, source_language: str) -> Iterator[Unit]:
    """Yield a unit for each entry."""
    text = _checked_text(path)
    try:
        catalogue = polib.pofile(text)
    except (OSError, ValueError, IndexError) as error:
        raise CorpusError(f"{path}: malformed PO: {error}") from None
    headers = {name.lower(): value for name, value in catalogue.metadata.items()}
    target_language = language_of(headers.get("language"))
    for entry in catalogue:
        if entry.obsolete:
            yield Unit((), "obsolete")
            continue
        sources = [(source_language, text) for text in (entry.msgid, entry.msgid_plural) if text]
        if entry.fuzzy:
            yield Unit(sources, "fuzzy translation")
        else:
            yield Unit([*sources, *((target_language, text) for text in (entry.msgstr, *entry.msgstr_plural.values()))])
