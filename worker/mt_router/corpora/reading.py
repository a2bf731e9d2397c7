"""Picks the reader for a file and keeps count of what it kept and skipped."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from mt_router.corpora.copies import without_copies
from mt_router.corpora.jsonl import read_jsonl
from mt_router.corpora.keys import without_keys
from mt_router.corpora.language_check import LanguageCheck
from mt_router.corpora.opening import plain_name, read_lines
from mt_router.corpora.plain import layout_of, read_plain
from mt_router.corpora.po import read_po
from mt_router.corpora.sides import with_detected_languages
from mt_router.corpora.tables import LINES_JUDGED, read_table
from mt_router.corpora.tmx import read_tmx
from mt_router.corpora.units import Unit, texts_in
from mt_router.corpora.xliff import read_xliff
from mt_router.errors import CorpusError
from mt_router.text.markup.masking import visible

_UNITS_AT_ONCE = 500
_LANGUAGES_NAMED = 12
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
    other_languages: set[str] = field(default_factory=set)  # those that the skipped units have
    warnings: list[str] | None = None  # Give it a list to have each file's language checked.

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.skipped.most_common())
        return f"{self.kept} units kept, {self.skipped.total()} skipped" + (f" ({reasons})" if reasons else "")

    def explained(self) -> str:
        """Add the languages that were found, for a corpus that lacks the wanted one."""
        found = ", ".join(sorted(self.other_languages)[:_LANGUAGES_NAMED])
        return f"{self}; there is text in {found}" if found else str(self)


def format_of(path: Path) -> str:
    """Name a file's format by its ending."""
    return _FORMATS.get(plain_name(path).suffix.lower(), "text")


def _read_format(path: Path, wanted: str | None, po_source: str) -> Iterator[Unit]:
    match format_of(path):
        case "tmx":
            return read_tmx(path)
        case "xliff":
            return without_keys(read_xliff(path))
        case "po":
            return without_keys(read_po(path, po_source))
        case "table":
            return read_table(path, wanted)
        case "jsonl":
            return read_jsonl(path, wanted)
        case "text":
            return read_plain(path, wanted)
    raise CorpusError(f"{path}: not a corpus format; export it as text, TMX, XLIFF, PO, CSV, TSV or JSON Lines")


def read_units(path: Path, wanted: str | None = None, po_source: str = "en") -> Iterator[Unit]:
    """Read a file with the reader for its format, and keep each text only under its own language."""
    return without_copies(with_detected_languages(_read_format(path, wanted, po_source)))


def is_one_language(path: Path, language: str) -> bool:
    """Tell whether a file is plain text, whose translation must be in another file."""
    return format_of(path) == "text" and not layout_of(path, list(islice(read_lines(path), LINES_JUDGED)), language)


def _why_skipped(unit: Unit, language: str, own: list[str]) -> str:
    if own:
        return "with only markup, placeholders or addresses"
    return unit.skipped or (f"without {language} text" if any(text.strip() for _, text in unit.texts) else "empty")


def read_segments(path: Path, language: str, tally: Tally, po_source: str = "en") -> Iterator[tuple[int, str]]:
    """Yield the visible text of each segment in `language`, with the index of its unit in the file."""
    units, check = enumerate(read_units(path, language, po_source)), LanguageCheck()
    while batch := [(index, unit, texts_in(unit, language)) for index, unit in islice(units, _UNITS_AT_ONCE)]:
        shown = iter(visible([text for _, _, own in batch for text in own]))
        for index, unit, own in batch:
            if texts := [text for text in islice(shown, len(own)) if text]:
                tally.kept += 1
                check.add(texts[0])
                yield from ((index, text) for text in texts)
            else:
                tally.skipped[_why_skipped(unit, language, own)] += 1
                tally.other_languages.update(tag for tag, text in unit.texts if tag and text and not own)
    if tally.warnings is not None and (warning := check.warning(path, language)):
        tally.warnings.append(warning)


def read_texts(paths: list[Path], language: str, tally: Tally, po_source: str = "en") -> Iterator[str]:
    """Yield all the files' visible texts in `language`. Raises `CorpusError` if there are none."""
    kept = tally.kept
    yield from (text for path in paths for _, text in read_segments(path, language, tally, po_source))
    if tally.kept == kept:
        raise CorpusError(f"{', '.join(map(str, paths))}: no {language} text: {tally.explained()}")


def read_aligned(path: Path, language: str, po_source: str = "en") -> list[str]:
    """Read one text for each unit, empty where the unit has none, so that two files or languages line up.

    The texts keep their placeholders and addresses, as documents and translations have them.
    """
    texts = (next(iter(texts_in(unit, language)), "") for unit in read_units(path, language, po_source))
    return [text.replace("\n", " ").replace("\r", " ") for text in texts]


def document_names(path: Path) -> list[str]:
    """Read each line's document from `x.docs`, if that lies beside the plain text `x.en`."""
    beside = plain_name(path).with_suffix(".docs")
    if format_of(path) != "text" or not beside.is_file():
        return []
    return [line.strip() for line in read_lines(beside)]
