"""Expands the files, folders and globs that name a corpus."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from mt_router.corpora.opening import plain_name
from mt_router.corpora.reading import Tally, format_of
from mt_router.errors import CorpusError
from mt_router.messages import languages

_CLUTTER = re.compile(r"\..*|~\$.*|.*~|__macosx|thumbs\.db|desktop\.ini|router\.toml|.*\.docs", re.IGNORECASE)
_LANGUAGE_ENDING = re.compile(r".+\.(?!md$|txt$)([a-z]{2,3}(?:[-_][a-z0-9]{2,4})*)(?:\.txt)?", re.IGNORECASE)


def named_language(path: Path) -> str | None:
    """Read the language from a plain-text file's name, as in `manuals.de` or `manuals.de.txt`."""
    match = _LANGUAGE_ENDING.fullmatch(plain_name(path).name)
    tag = languages.canonical(match[1]) if match and format_of(path) == "text" else None
    return tag if tag and (len(tag.partition("-")[0]) == 2 or languages.is_common(tag)) else None


def files_under(folder: Path) -> list[Path]:
    """List every file below `folder`, in order, without hidden files and what editors and systems leave."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(map(_CLUTTER.fullmatch, path.relative_to(folder).parts)))


def _matches(pattern: str, folder: Path) -> list[Path]:
    any_case = re.sub(r"(?<=\.)\w+$", lambda ending: "".join(f"[{c.lower()}{c.upper()}]" for c in ending[0]), pattern)
    found = [folder / name for name in sorted(glob.glob(any_case, root_dir=folder, recursive=True))]
    return [path for path in found if not _CLUTTER.fullmatch(path.name)]


def _named(written: str) -> str:
    return str(Path(written.replace("\\", "/")).expanduser())


def expand(written: str, folder: Path) -> list[Path]:
    """List the files that a file's name, a folder or a glob stands for."""
    named = folder / _named(written)
    matches = [named] if named.exists() else _matches(_named(written), folder)
    return [file for match in matches for file in (files_under(match) if match.is_dir() else [match])]


def find_files(patterns: Iterable[str], folder: Path, language: str, tally: Tally) -> list[Path]:
    """Expand files, folders and globs. The last two leave out other languages' plain text."""
    files: list[Path] = []
    for written in patterns:
        named = folder / _named(written)
        if named.exists() and not named.is_dir():
            files.append(named)
            continue
        if not (found := expand(written, folder)):
            raise CorpusError(f"{named}: no file matches; check the path")
        for file in found:
            tag = named_language(file)
            if format_of(file) == "unsupported":
                tally.skipped[f"{plain_name(file).suffix} file, which is no corpus format"] += 1
            elif tag and not languages.related(language, [tag]):
                tally.skipped[f"file named as {tag} text"] += 1
            else:
                files.append(file)
    return list(dict.fromkeys(files))
