"""Picks the reader for a file and keeps count of what it kept and skipped."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mt_router.corpora.jsonl import read_jsonl
from mt_router.corpora.opening import plain_name, read_lines
from mt_router.corpora.po import read_po
from mt_router.corpora.tables import read_table
from mt_router.corpora.tmx import read_tmx
from mt_router.corpora.units import Unit, texts_in
from mt_router.corpora.xliff import read_xliff
from mt_router.errors import CorpusError

_FORMATS = {
    ending: name
    for name, endings in {
        "tmx": ".tmx",
        "xliff": ".xlf .xliff .sdlxliff .mqxliff .mxliff",
        "po": ".po .pot",
        "table": ".csv .tsv .tab",
        "jsonl": ".jsonl .ndjson",
        "unsupported": ".xml .json .xlsx .xls .ods .docx .doc .odt .pdf .rtf .zip .tar .bz2 .xz .mo .html .htm",
    }.items()
    for ending in endings.split()
}


@dataclass
class Tally:
    """How many units were kept, and how many were skipped for each reason."""

    kept: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.skipped.most_common())
        return f"{self.kept} units kept, {self.skipped.total()} skipped" + (f" ({reasons})" if reasons else "")


def format_of(path: Path) -> str:
    """Name a file's format by its ending."""
    return _FORMATS.get(plain_name(path).suffix.lower(), "text")


def read_units(path: Path, wanted: str | None = None, po_source: str = "en") -> Iterator[Unit]:
    """Read a file with the reader for its format."""
    match format_of(path):
        case "tmx":
            return read_tmx(path)
        case "xliff":
            return read_xliff(path)
        case "po":
            return read_po(path, po_source)
        case "table":
            return read_table(path, wanted)
        case "jsonl":
            return read_jsonl(path, wanted)
        case "text":
            return (Unit([(None, line)]) for line in read_lines(path))
    raise CorpusError(f"{path}: not a corpus format; export it as text, TMX, XLIFF, PO, CSV, TSV or JSON Lines")


def read_segments(path: Path, language: str, tally: Tally, po_source: str = "en") -> Iterator[tuple[int, str]]:
    """Yield each text in `language`, with the index of its unit in the file."""
    for index, unit in enumerate(read_units(path, language, po_source)):
        texts = texts_in(unit, language)
        if texts:
            tally.kept += 1
        else:
            has_text = any(text.strip() for _, text in unit.texts)
            tally.skipped[unit.skipped or (f"without {language} text" if has_text else "empty")] += 1
        for text in texts:
            yield index, text


def read_texts(paths: list[Path], language: str, tally: Tally, po_source: str = "en") -> list[str]:
    """Read all the files' texts in `language`. Raises `CorpusError` if there are none."""
    texts = [text for path in paths for _, text in read_segments(path, language, tally, po_source)]
    if not texts:
        raise CorpusError(f"{', '.join(map(str, paths))}: no {language} text: {tally}")
    return texts


def read_aligned(path: Path, language: str, po_source: str = "en") -> list[str]:
    """Read one text for each unit, empty where the unit has none, so that two files or languages line up."""
    if format_of(path) == "text":
        return [line.removesuffix("\n") for line in read_lines(path)]
    return [next(iter(texts_in(unit, language)), "") for unit in read_units(path, language, po_source)]


def document_names(path: Path) -> list[str]:
    """Read each line's document from `x.docs`, if that lies beside the plain text `x.en`."""
    beside = plain_name(path).with_suffix(".docs")
    if format_of(path) != "text" or not beside.is_file():
        return []
    return [line.strip() for line in read_lines(beside)]
