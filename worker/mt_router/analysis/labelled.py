"""The user's labelled text, with references and engines' translations where there are some."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from mt_router.config.settings import Settings
from mt_router.corpora.finding import files_under, find_files, named_language
from mt_router.corpora.opening import plain_name
from mt_router.corpora.reading import Tally, format_of, is_one_language, read_aligned, read_segments
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.text.markup.masking import visible


class Labelled(NamedTuple):
    """A file of text whose domain is known."""

    domain: str
    path: Path
    lines: list[str]  # one per unit of the file, so some may be blank

    def unseen_lines(self, seen: Collection[str]) -> list[str]:
        """List the lines that are not blank, and whose visible text is not in `seen`."""
        return [
            line
            for line, text in zip(self.lines, visible(self.lines), strict=True)
            if line.strip() and text not in seen
        ]


def _files_in(folder: Path, language: str, split: str) -> list[tuple[str, Path]]:
    files = [
        path
        for path in files_under(folder)
        if format_of(path) != "unsupported" and languages.related(language, [named_language(path) or language])
    ]
    of_split = [path for path in files if f".{split}." in path.name.lower()]
    unmarked = [path for path in files if not {"train", "dev", "test"} & set(path.name.lower().split(".")[1:])]
    if not (chosen := of_split or unmarked):
        raise CorpusError(f"{folder}: no file is named like law.{split}.{language}; name files as DOMAIN=FILE")
    return [
        (path.name.partition(".")[0] if path.parent == folder else path.relative_to(folder).parts[0], path)
        for path in chosen
    ]


def find_labelled(sources: Sequence[str], language: str, split: str = "test", po_source: str = "en") -> list[Labelled]:
    """Read each source: `DOMAIN=FILE`, a file whose name starts with its domain, or a folder of those."""
    found: list[tuple[str, Path]] = []
    for source in sources:
        domain, _, pattern = source.partition("=")
        if Path(source).is_dir():
            found += _files_in(Path(source), language, split)
        elif pattern and not Path(source).exists():
            found += [(domain, path) for path in find_files([pattern], Path(), language, Tally())]
        else:
            found.append((Path(source).name.partition(".")[0], Path(source)))
    sets = [Labelled(domain, path, read_aligned(path, language, po_source)) for domain, path in found]
    for labelled in sets:
        if not any(map(str.strip, labelled.lines)):
            raise CorpusError(f"{labelled.path}: no {language} text")
    return sets


def training_lines(settings: Settings, language: str) -> set[str]:
    """Read every line that the configured corpora have in this language."""
    return {
        text
        for domain in settings.domains.values()
        for path in find_files(domain.corpora_in(language), settings.folder, language, Tally())
        for _, text in read_segments(path, language, Tally(), settings.profiles.po_source_lang)
    }


def _stem(path: Path) -> str:
    name = Path(plain_name(path).name.removesuffix(".txt"))
    return name.stem if named_language(path) or format_of(path) != "text" else name.name


def _translated_file(labelled: Labelled, folder: Path, language: str) -> Path | None:
    stems, endings = (_stem(labelled.path), labelled.domain), ("", ".txt", ".gz")
    paths = (folder / f"{stem}.{language}{ending}" for stem in stems for ending in endings)
    return next((path for path in paths if path.is_file()), None)


def reference_file(labelled: Labelled, language: str) -> Path | None:
    """Find the reference translation that lies beside a plain text."""
    return _translated_file(labelled, labelled.path.parent, language)


def _aligned_with(labelled: Labelled, folder: Path, language: str, what: str) -> list[str]:
    if (path := _translated_file(labelled, folder, language)) is None:
        wanted = folder / f"{_stem(labelled.path)}.{language}"
        raise CorpusError(f"{wanted}: not found; it should hold {what} of {labelled.path}")
    if len(lines := read_aligned(path, language)) != len(labelled.lines):
        raise CorpusError(
            f"{path} has {len(lines)} lines and {labelled.path} has {len(labelled.lines)}; they must align"
        )
    return lines


def references(labelled: Labelled, language: str) -> list[str]:
    """Read the reference translation: from the same file if it is bilingual, else from the one beside it."""
    if not is_one_language(labelled.path, language):
        return read_aligned(labelled.path, language)
    return _aligned_with(labelled, labelled.path.parent, language, "the reference translation")


def translations(labelled: Labelled, folder: Path, engine: str, language: str) -> list[str]:
    """Read an engine's translation of the labelled text from its subfolder of `folder`."""
    return _aligned_with(labelled, folder / engine, language, f"the {engine} engine's translation")
