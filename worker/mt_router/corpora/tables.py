"""Reads CSV and TSV files whose header names each column's language."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mt_router.corpora.opening import LONGEST_LINE, read_lines
from mt_router.corpora.units import Unit
from mt_router.errors import CorpusError
from mt_router.messages import languages

_SEPARATORS = "\t,;|"
_ROWS_ABOVE_HEADER = 20
_NOT_LANGUAGES = frozenset({"id", "no", "nr", "key", "src", "tgt", "trg", "ref", "url", "tag", "doc", "row", "sep"})
_LABEL = re.compile(r"(?:text|source|target|segment)[ _.-]+(.+)|.*\((.+)\)|(.+?)[ _.-]+(?:text|source|target)|(.+)")


def column_language(label: str, wanted: str | None) -> str | None:
    """Read the language from a label such as `EN-us`, `text_en` or `English (en)`."""
    match = _LABEL.fullmatch(label.strip().lower()) if len(label) < 80 else None
    tag = languages.canonical(match[match.lastindex or 0]) if match else None
    if tag is None or (wanted and languages.primary(tag) == languages.primary(wanted)):
        return tag
    return None if languages.primary(tag) in _NOT_LANGUAGES else tag


def _find_header(path: Path, wanted: str | None) -> tuple[int, str, list[str | None]]:
    """Find the header's line, the separator and the columns' languages: the first reading that names the most."""
    readings = [
        (number, separator, [column_language(cell.strip(" \"'\n"), wanted) for cell in line.split(separator)])
        for number, line in enumerate(islice(read_lines(path), _ROWS_ABOVE_HEADER), 1)
        for separator in (",;\t|" if ".csv" in path.name.lower() else _SEPARATORS)
    ]
    for fits in (
        lambda tags: wanted and languages.related(wanted, tags),
        lambda tags: sum(len(languages.primary(tag)) == 2 for tag in tags) >= (2 if wanted else 1),
    ):
        if fitting := [reading for reading in readings if fits(list(filter(None, reading[2])))]:
            return min(fitting, key=lambda reading: (reading[0], reading[2].count(None) - len(reading[2])))
    raise CorpusError(f"{path}, line 1: no header names the columns' languages; add one, such as `en,de`")


def _rows(path: Path, header: int, separator: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    lines = islice(read_lines(path), header, None)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    start = header + 1
    try:
        for row in reader:
            yield start, row
            start = header + reader.line_num + 1
    except csv.Error as error:
        raise CorpusError(f"{path}, line {start}: truncated or badly quoted row: {error}") from None


def _tabs_are_quoted(path: Path, header: int) -> bool:
    """Tell whether a TSV file quotes its cells. Spreadsheets do; MT tools do not, and their text has stray quotes."""
    try:
        return not any("\n" in cell and "\t" in cell for _, row in _rows(path, header, "\t", True) for cell in row)
    except CorpusError:
        return False


def read_table(path: Path, wanted: str | None) -> Iterator[Unit]:
    """Yield a unit for each row below the header."""
    csv.field_size_limit(LONGEST_LINE)
    header, separator, columns = _find_header(path, wanted)
    for number, row in _rows(path, header, separator, separator != "\t" or _tabs_are_quoted(path, header)):
        if any(cell.strip() for cell in row[len(columns) :]):
            cause = f"{len(row)} cells under a header of {len(columns)}"
            raise CorpusError(f"{path}, line {number}: {cause}; quote cells that hold {separator!r}")
        cells = [(tag, cell) for tag, cell in zip(columns, row, strict=False) if tag]
        if cells and all(column_language(cell, wanted) == tag for tag, cell in cells):
            yield Unit((), "repeated header")
        else:
            yield Unit(cells if any(cell.strip() for cell in row) else ())
