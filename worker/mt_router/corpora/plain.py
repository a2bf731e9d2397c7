"""Reads plain text, a segment a line, and the bitexts and tables that are saved under the same endings."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from mt_router.corpora.columns import Column, holds_text
from mt_router.corpora.opening import read_lines
from mt_router.corpora.tables import LINES_JUDGED, SEPARATORS, Layout, cells_by_column, find_layout, read_rows
from mt_router.corpora.units import Unit, unstated
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_BITEXT_SEPARATORS = ("\t", " ||| ")
_MOST_LINES = 0.6  # the share of a table's lines that have its separator; the rest are titles or lack a target


def _cuts_most(separator: str, lines: Sequence[str]) -> bool:
    filled = [line for line in lines if line.strip()]
    return sum(separator in line.strip() for line in filled) > _MOST_LINES * len(filled)


def _bitext_layout(path: Path, lines: Sequence[str], separator: str, wanted: str | None) -> Layout | None:
    """Detect each column's language. Returns None if the lines have one column of text, or one language."""
    rows = [line.split(separator) for line in lines if separator in line]
    columns = cells_by_column(rows, max(mode(map(len, rows)), 1))
    texts = {at: visible(cells) for at, cells in enumerate(columns) if any(map(str.strip, cells)) and holds_text(cells)}
    # A column of list marks, such as `(a)`, or of a few repeated labels, is no side of a bitext.
    sides = {at: cells for at, cells in texts.items() if max(map(len, cells)) > 5 and 5 * len(set(cells)) > len(cells)}
    tags = {at: detection.language_of_lines(cells) for at, cells in sides.items()} if len(sides) > 1 else {}
    if not tags or (len(set(tags.values())) == 1 and all(tags.values())):
        return None
    if not all(tags.values()) and not any(languages.related(wanted or tag, [tag]) for tag in tags.values() if tag):
        raise CorpusError(
            f"{path}, line 1: its lines have {len(sides)} columns of text, parted by {separator!r}, whose languages "
            "are not clear; if it is a bitext, add a first line that names them"
        )
    return Layout(0, separator, [""] * len(columns), [Column(at, tag or unstated(at)) for at, tag in tags.items()])


def layout_of(path: Path, lines: Sequence[str], wanted: str | None) -> Layout | None:
    """Find the columns that a text's first lines have, if they hold several languages or have a header."""
    separators = "".join(separator for separator in SEPARATORS if _cuts_most(separator, lines))
    layout = find_layout(lines, separators, wanted)
    if layout and (layout.separator == "\t" or (len(layout.columns) > 1 and layout.header_line == 1)):
        return layout
    separator = next((separator for separator in _BITEXT_SEPARATORS if _cuts_most(separator, lines)), None)
    return _bitext_layout(path, lines, separator, wanted) if separator else None


def read_plain(path: Path, wanted: str | None) -> Iterator[Unit]:
    """Yield a unit for each line."""
    lines = read_lines(path)
    first = list(islice(lines, LINES_JUDGED))
    if layout := layout_of(path, first, wanted):
        return read_rows(path, layout)
    return (Unit([(None, line.removesuffix("\n"))]) for line in chain(first, lines))
