"""`init`: works out the domains and languages in a folder of memories."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mt_router.config.fields import BACKGROUND
from mt_router.corpora.finding import files_under, named_language
from mt_router.corpora.reading import format_of, read_units
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.model.manifest import MANIFEST
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_UNITS_READ = 5000
_NOT_TRAINING = re.compile(r"(readme|licen[cs]e|copying)(\..*)?|.*\.(test|dev)\..*|.*\.pyc?", re.IGNORECASE)


class Survey(NamedTuple):
    """The corpora found in a folder, and why each other file was skipped."""

    corpora: dict[str, dict[str, list[str]]]  # domain -> language -> files
    skipped: list[str]


def _domain_name(relative: Path) -> str:
    """Name a file's domain after its top folder, or failing one, after its own name up to the first dot."""
    written = relative.parts[0] if len(relative.parts) > 1 else relative.name.partition(".")[0]
    name = re.sub(r"[^\w-]+", "-", written.lower()).strip("-")[:64] or "domain"
    return f"{name}-text" if name == BACKGROUND else name


def _languages_in(path: Path) -> set[tuple[str, str]]:
    """Find the language and script of each side of a file."""
    texts = [(tag, text) for unit in islice(read_units(path), _UNITS_READ) for tag, text in unit.texts if text.strip()]
    tags = {tag for tag, _ in texts}
    if unlabelled := [text for tag, text in texts if tag is None]:
        tags.add(named_language(path) or detection.language_of_lines(visible(unlabelled)))
    return {(languages.primary(tag), languages.script(tag)) for tag in tags if tag}


def _tag(language: str, script: str, everything: set[tuple[str, str]]) -> str:
    """Name a language alone, unless it comes in several scripts, which each get a profile."""
    return f"{language}-{script}" if sum(other == language for other, _ in everything) > 1 else language


def survey(folder: Path) -> Survey:
    """Sort a folder's files by domain and language."""
    if not folder.is_dir():
        raise CorpusError(f"{folder}: not a folder")
    found, languages_of = Survey({}, []), dict[Path, set[tuple[str, str]]]()
    bundles = [manifest.parent for manifest in folder.glob(f"*/{MANIFEST}") if any(manifest.parent.glob("*/*.arpa"))]
    for path in files_under(folder):
        if any(map(path.is_relative_to, bundles)):
            continue
        try:
            if _NOT_TRAINING.fullmatch(path.name) or format_of(path) == "unsupported":
                raise CorpusError(f"{path}: not training text in a corpus format")
            if not (tags := _languages_in(path)):
                raise CorpusError(f"{path}: no text of a known language; name it like manuals.en.txt")
        except CorpusError as error:
            found.skipped.append(str(error))
            continue
        languages_of[path.relative_to(folder)] = tags
    everything = set[tuple[str, str]]().union(*languages_of.values())
    for relative, tags in languages_of.items():
        for tag in sorted(_tag(*pair, everything) for pair in tags):
            found.corpora.setdefault(_domain_name(relative), {}).setdefault(tag, []).append(relative.as_posix())
    if not found.corpora:
        raise CorpusError(f"{folder}: no corpus found" + "".join(f"; {reason}" for reason in found.skipped[:3]))
    return found
