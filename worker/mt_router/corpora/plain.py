"""Reads plain text, a segment a line, and the bitexts and tables that are saved under the same endings."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from mt_router.corpora.columns import Column, holds_text
from mt_router.corpora.opening import read_lines
from mt_router.corpora.tables import (
    LINES_JUDGED,
    Layout,
    cells_by_column,
    find_layout,
    read_rows,
    split_cells,
)
from mt_router.corpora.units import Unit, unstated
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_RARE_IN_PROSE = ("\t", " ||| ")
_NEARLY_ALL = 0.95  # of the lines, which any other separator must cut into the same number of cells
_SHORTEST_SIDE = 6  # characters in its longest cell; list marks such as `(iv)` have fewer
_MOST_REPEATS = 5  # of a cell, on average; a column of speakers or tags has more, and no phrases


def _sides(lines: Sequence[str], separator: str) -> tuple[int, dict[int, list[str]]]:
    """Return the usual number of cells in a line, and the columns of text, by position."""
    rows = [row for row in split_cells(lines, separator) if len(row) > 1]
    width = mode(map(len, rows or [[]]))
    is_regular = sum(len(row) == width for row in rows) >= max(_NEARLY_ALL * sum(map(bool, map(str.strip, lines))), 3)
    if separator not in _RARE_IN_PROSE and not is_regular:
        return width, {}
    columns = {at: visible(cells) for at, cells in enumerate(cells_by_column(rows, width)) if holds_text(cells)}
    return width, {
        at: cells
        for at, cells in columns.items()
        if max(map(len, cells)) >= _SHORTEST_SIDE
        and (
            _MOST_REPEATS * len(set(cells)) > len(cells) or 2 * sum(cell.count(" ") > 2 for cell in cells) > len(cells)
        )
    }


def _bitext_layout(path: Path, lines: Sequence[str], separator: str, wanted: str | None) -> Layout | None:
    """Detect each column's language. Returns None if the lines have one column of text, or one language."""
    width, sides = _sides(lines, separator)
    tags = {at: detection.language_of_lines(cells) for at, cells in sides.items()} if len(sides) > 1 else {}
    clear = set(filter(None, tags.values()))
    if len(clear) < 2 and (separator not in _RARE_IN_PROSE or all(tags.values())):
        return None
    if not all(tags.values()) and not any(languages.related(wanted or tag, [tag]) for tag in clear):
        raise CorpusError(
            f"{path}, line 1: its lines have {len(sides)} columns of text, parted by {separator!r}, whose languages "
            "are not clear; if it is a bitext, add a first line that names them"
        )
    return Layout(0, separator, [""] * width, [Column(at, tag or unstated(at)) for at, tag in tags.items()])


def layout_of(path: Path, lines: Sequence[str], wanted: str | None) -> Layout | None:
    """Find the columns that a text's first lines have, if they hold several languages or have a header."""
    filled = [line for line in lines if line.strip()]
    separators = [
        one for one in (*_RARE_IN_PROSE, " = ", *";|,") if 2 * sum(one in line for line in filled) >= len(filled) > 0
    ]
    layout = find_layout(lines, separators, wanted)
    if layout and (layout.separator in _RARE_IN_PROSE or (len(layout.columns) > 1 and layout.header_line == 1)):
        return layout
    return next(filter(None, (_bitext_layout(path, lines, separator, wanted) for separator in separators)), None)


def read_plain(path: Path, wanted: str | None) -> Iterator[Unit]:
    """Yield a unit for each line."""
    lines = read_lines(path)
    first = list(islice(lines, LINES_JUDGED))
    if layout := layout_of(path, first, wanted):
        return read_rows(path, layout)
    return (Unit([(None, line.removesuffix("\n"))]) for line in chain(first, lines))
