"""Reads a text, HTML or Markdown file as one document, and encodes its translation as the file was."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from mt_router.corpora.opening import marked_encoding
from mt_router.errors import ConfigError
from mt_router.messages.document import Format

_FORMATS = {
    ".txt": Format.TEXT,
    **dict.fromkeys((".html", ".htm", ".xhtml"), Format.HTML),
    **dict.fromkeys((".md", ".markdown"), Format.MARKDOWN),
}
_OTHER_CHARSET = re.compile(r"""(?i)<meta\s[^<>]{0,200}charset\s*=\s*["']?+(?!utf-?(?:8|16))""")


def format_of(path: Path) -> Format | None:
    """Return the format that a file's name shows, or None for JSON Lines."""
    return _FORMATS.get(path.suffix.lower())


class SourceFile(NamedTuple):
    """A file's text, with its line ends as they are."""

    text: str
    format: Format
    encoding: str

    def encode(self, translation: str) -> bytes:
        """Encode a translation as the source was. A page that declares another charset gets references."""
        is_narrow = self.format is Format.HTML and self.encoding == "utf-8" and self.text.isascii()
        is_narrow = is_narrow and bool(_OTHER_CHARSET.search(self.text))
        return translation.encode("ascii" if is_narrow else self.encoding, "xmlcharrefreplace")


def read_file(path: Path, text_format: Format, max_bytes: int) -> SourceFile:
    """Read a file in UTF-8, or in the encoding of its byte-order mark. Raises `ConfigError`."""
    with open(path, "rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ConfigError(f"{path}: larger than limits.max_bytes = {max_bytes}; translate it in parts")
    encoding = marked_encoding(data) or "utf-8"
    try:
        text = codecs.decode(data, encoding)
        if "\0" in text:
            raise UnicodeDecodeError(encoding, data, data.index(0), len(data), "")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: not {encoding.upper()} text; save the file as UTF-8") from None
    return SourceFile(text, text_format, encoding)
