"""Parses gettext's PO syntax as `msgfmt` does. polib, Babel and rspolib each refuse or misread files that it takes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<obsolete>\#~(?!\|))
      | (?P<comment>\#.*)
      | (?P<keyword>msgctxt|msgid_plural|msgid|msgstr|domain)(?!\w)(?P<index>\s*+\[\s*+\d++\s*+\])?
      | "(?P<string>(?:[^"\\]|\\.)*+)"
      | (?P<stray>\S))""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]++)|(.))")
_ESCAPED = dict(zip("ntbrfva", "\n\t\b\r\f\v\a", strict=True))
_FUZZY = re.compile(r"#[,!](?:.*[\s,])?fuzzy(?![^\s,])")


class PoSyntaxError(ValueError):
    """A fault in a PO file. Its message starts with the line."""


@dataclass
class Entry:
    """One message of a catalogue. Each field has its pieces of string, with their escapes still in them."""

    line: int = 0
    fields: list[tuple[str, list[str]]] = field(default_factory=list)
    is_fuzzy: bool = False
    is_obsolete: bool = False

    def is_complete(self) -> bool:
        """Tell whether the entry has reached its translation."""
        return bool(self.fields and self.fields[-1][0] == "msgstr" and self.fields[-1][1])

    def strings(self, keyword: str, encoding: str) -> list[str]:
        """Return the strings of the fields whose keyword starts with `keyword`. Escaped bytes are in `encoding`."""
        try:
            return [_unescaped(pieces, encoding) for name, pieces in self.fields if name.startswith(keyword)]
        except UnicodeError:
            raise PoSyntaxError(f"line {self.line}: its escaped bytes are not {encoding} text") from None


def _escape_value(match: re.Match[str]) -> str:
    if match[3]:
        return _ESCAPED.get(match[3], match[3])
    return bytes([(int(match[1], 8) if match[1] else int(match[2][-2:], 16)) & 0xFF]).decode("ascii", "surrogateescape")


def _unescaped(pieces: list[str], encoding: str) -> str:
    text = "".join(_ESCAPE.sub(_escape_value, piece) if "\\" in piece else piece for piece in pieces)
    return text if text.isascii() else text.encode(encoding, "surrogateescape").decode(encoding)


def _joined(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. One that ends in a backslash is joined to the next."""
    parts, number = [], 0
    for number, line in enumerate(lines, 1):
        if line.endswith("\\\n") and not line.lstrip().startswith("#"):
            parts.append(line[:-2])
        else:
            yield number, "".join([*parts, line]).rstrip()
            parts = []
    yield number, "".join(parts)


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    """Yield the entries of a catalogue. Raises `PoSyntaxError`."""
    entry, number = Entry(), 0
    for number, line in _joined(lines):
        is_obsolete = False
        for token in _TOKEN.finditer(line):
            keyword, is_comment = token["keyword"], token["comment"] is not None
            if entry.is_complete() and (is_comment or keyword not in (None, "msgstr")):
                yield entry
                entry = Entry()
            if token["obsolete"]:
                is_obsolete = True
            elif is_comment:
                entry.is_fuzzy |= _FUZZY.match(token["comment"]) is not None
            elif keyword:
                _add_field(entry, keyword, number)
                entry.is_obsolete = is_obsolete
            elif token["string"] is not None and entry.fields:
                entry.fields[-1][1].append(token["string"])
            elif is_obsolete:
                break  # Nothing in such a line is read, so a fault in it harms nothing.
            else:
                raise PoSyntaxError(f"line {number}: truncated or malformed PO: expected a quoted string")
    if entry.is_complete():
        yield entry
    elif entry.fields and entry.fields[-1][0] != "domain" and not entry.is_obsolete:
        raise PoSyntaxError(f"line {number}: truncated PO: the last entry has no msgstr")


_MAY_FOLLOW = {
    "domain": (None, "domain"),
    "msgctxt": (None, "domain"),
    "msgid": (None, "domain", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid", "msgid_plural", "msgstr"),
}


def _add_field(entry: Entry, keyword: str, number: int) -> None:
    before, pieces = entry.fields[-1] if entry.fields else (None, [""])
    if before not in _MAY_FOLLOW[keyword] or not pieces:
        cause = f"{keyword} after {before or 'no msgid'}" if pieces else f"{before} has no string"
        raise PoSyntaxError(f"line {number}: malformed PO: {cause}")
    entry.line = entry.line or number
    entry.fields.append((keyword, []))
