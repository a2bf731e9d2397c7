"""Reads CSV and TSV files whose header says which columns hold text, and in which language."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from mt_router.corpora.columns import Column, holds_text, text_columns
from mt_router.corpora.opening import LONGEST_LINE, read_lines
from mt_router.corpora.units import Unit, is_unstated
from mt_router.errors import CorpusError
from mt_router.text import detection
from mt_router.text.markup.masking import visible

LINES_JUDGED = 200
_ROWS_ABOVE_HEADER = 20


class Layout(NamedTuple):
    """Where a table's rows start, how they are cut, and which of their cells are text."""

    header_line: int  # 0 if there is no header
    separator: str
    labels: Sequence[str]
    columns: list[Column]


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def split_cells(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Cut each line into cells on its own, to judge a layout by."""
    if len(separator) > 1:
        return [line.removesuffix("\n").split(separator) for line in lines]
    csv.field_size_limit(LONGEST_LINE)
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]


def cells_by_column(rows: Sequence[Sequence[str]], width: int) -> list[Sequence[str]]:
    """Turn rows into `width` columns."""
    return [column[1:] for column in islice(zip_longest([""] * width, *rows, fillvalue=""), width)]


def _is_one_sides_text(columns: list[Column], samples: list[Sequence[str]]) -> bool:
    """Tell whether the one label that names a language, as `No` does beside `Nein`, is belied by the text below it."""
    if len(columns) != 1 or is_unstated(tag := columns[0].language or "") or sum(map(holds_text, samples)) < 2:
        return False
    return detection.other_language(visible(samples[columns[0].position]), tag) is not None


def _headers(lines: Sequence[str], separator: str, wanted: str | None) -> Iterator[tuple[bool, Layout]]:
    """Yield each row that could be the header, and whether it is narrower than the rows below it."""
    rows = split_cells(lines, separator)
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        labels, below = [cell.strip(" \"'\n") for cell in row], [one for one in rows[index + 1 :] if _filled(one)]
        if not text_columns(labels, [()] * len(labels), wanted):
            continue
        samples = cells_by_column(below, len(labels))
        columns = text_columns(labels, samples, wanted)
        if (index and not below) or _is_one_sides_text(columns, samples):
            continue
        # A title has fewer cells than a header. Below a full row, a cell such as `No` or `English` is only data.
        follows_full_row = _filled(row) > 1 and any(_filled(above) >= _filled(row) for above in rows[:index])
        if len({column.language for column in columns}) > follows_full_row:
            is_narrow = len(labels) < median_low(map(_filled, below or [row]))
            yield is_narrow, Layout(index + 1, separator, labels, columns)


def find_layout(lines: Sequence[str], separators: Sequence[str], wanted: str | None) -> Layout | None:
    """Find the header among a table's first lines: the first row that names text, cut so that it names the most."""
    headers = [header for separator in separators for header in _headers(lines, separator, wanted)]
    best = min(headers, key=lambda one: (one[0], one[1].header_line, -len(one[1].columns)), default=None)
    return best and best[1]


def _rows(path: Path, layout: Layout, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    lines, start = islice(read_lines(path), layout.header_line, None), layout.header_line + 1
    if len(layout.separator) > 1:
        yield from enumerate((line.removesuffix("\n").split(layout.separator) for line in lines), start)
        return
    reader = csv.reader(
        lines,
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    try:
        for row in reader:
            yield start, row
            start = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        raise CorpusError(f"{path}, line {start}: truncated or badly quoted row: {error}") from None


def _tabs_are_quoted(path: Path, layout: Layout) -> bool:
    """Tell whether a TSV file quotes its cells. Spreadsheets do; MT tools do not, and their text has stray quotes."""
    try:
        return not any("\n" in cell and "\t" in cell for _, row in _rows(path, layout, True) for cell in row)
    except CorpusError:
        return False


def read_rows(path: Path, layout: Layout) -> Iterator[Unit]:
    """Yield a unit for each row below the header."""
    labels, separator = [label.lower() for label in layout.labels], layout.separator
    for number, row in _rows(path, layout, separator != "\t" or _tabs_are_quoted(path, layout)):
        if _filled(row[len(labels) :]):
            cause = f"{len(row)} cells under {'a header' if layout.header_line else 'rows'} of {len(labels)}"
            raise CorpusError(f"{path}, line {number}: {cause}; quote cells that hold {separator!r}")
        columns = [column for column in layout.columns if column.position < len(row)]
        if not _filled(row):
            yield Unit(())
        elif len(row) == 1 and not layout.header_line:
            yield Unit((), "outside the columns")
        elif columns and layout.header_line and all(row[at].strip().lower() == labels[at] for at, *_ in columns):
            yield Unit((), "repeated header")
        else:
            source = next((column.language_in(row) for column in columns if column.is_source), None)
            yield Unit([(column.language_in(row), row[column.position]) for column in columns], source=source)


def layout_of(path: Path, wanted: str | None) -> Layout:
    """Find a table's header. Raises `CorpusError` if it has none."""
    separators = ",;\t|" if ".csv" in path.name.lower() else "\t,;|"
    if not (layout := find_layout(list(islice(read_lines(path), LINES_JUDGED)), separators, wanted)):
        raise CorpusError(f"{path}, line 1: no header names the columns' languages; add one, such as `en,de`")
    return layout


def read_table(path: Path, wanted: str | None) -> Iterator[Unit]:
    """Find a table's header, and read the rows below it."""
    return read_rows(path, layout_of(path, wanted))
