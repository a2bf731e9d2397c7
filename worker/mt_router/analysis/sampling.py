"""Draws a trial's sample from bilingual files, plain text and documents. The same files always give the same one."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from mt_router.analysis.labelled import Labelled, reference_file, references
from mt_router.corpora.finding import named_language
from mt_router.corpora.jsonl import read_objects
from mt_router.corpora.reading import document_names, format_of, is_one_language, read_aligned, read_units
from mt_router.corpora.tables import layout_of
from mt_router.corpora.units import is_unstated, texts_in
from mt_router.errors import CorpusError
from mt_router.messages import languages
from mt_router.messages.outcome import Text
from mt_router.messages.rejection import Rejection
from mt_router.routing.field_names import FieldNames
from mt_router.routing.router import Router

_RUN = 10  # consecutive texts that are drawn together, since neighbours help to tell gain from noise
_UNITS_JUDGED = 200
_EXAMPLE = '{"id": 1, "text": "…", "reference": "…"}'


class Candidate(NamedTuple):
    """A text that a trial may send, as a document with one target."""

    fields: dict[str, Any]
    reference: Text | None
    document: str | None
    place: str

    @property
    def source(self) -> Text:
        """The text, or its segments."""
        return self.fields.get("segments") or self.fields.get("text") or ""


class Defaults(NamedTuple):
    """What the command line says about text that does not say it itself."""

    source_lang: str | None = None
    target_lang: str | None = None
    tenant: str | None = None


def _holds_documents(path: Path) -> bool:
    first = next(filter(None, read_objects(path, _EXAMPLE)), {}) if format_of(path) == "jsonl" else {}
    return "id" in first and ("text" in first or "segments" in first)


def _documents(path: Path, defaults: Defaults, router: Router) -> Iterator[Candidate]:
    for number, fields in enumerate(read_objects(path, _EXAMPLE), 1):
        if fields is None:
            continue
        (document,) = router.decode([orjson.dumps(fields)])
        if isinstance(document, Rejection):
            raise CorpusError(f"{path}, line {number}: {document.message}")
        reference = fields.get("reference") if len(document.targets) < 2 else None
        if not all(isinstance(one, str) for one in (reference if isinstance(reference, list) else [reference or ""])):
            raise CorpusError(f"{path}, line {number}: reference should be a string, or a list of them")
        for one in document.targets or [document]:
            own = {name: getattr(one, name) or default for name, default in defaults._asdict().items()}
            if lacking := [name for name in ("source_lang", "target_lang") if not own[name]]:
                raise CorpusError(f"{path}, line {number}: no {lacking[0]}; add it, or give --from and --to")
            own["format"] = one.format.value  # A document may spell it as a media type.
            yield Candidate({**one.fields(), **own}, reference, f"{path.name}/{fields['id']}", f"{path}, line {number}")


def _languages_of(path: Path, defaults: Defaults, po_source: str) -> tuple[str, str]:
    """Take the languages from the command line, or else from the file, if it has just two."""
    units = list(islice(read_units(path, defaults.source_lang, po_source), _UNITS_JUDGED))
    tags = list(dict.fromkeys(tag for unit in units for tag, _ in unit.texts if tag and not is_unstated(tag)))
    tags = [tag for tag in tags if not languages.related(defaults.target_lang or "und", [tag])]
    stated = next((unit.source for unit in units if unit.source in tags), None)
    source = defaults.source_lang or stated or next(iter(tags), None) or named_language(path)
    others = [tag for tag in tags if not (source and languages.related(source, [tag]))]
    target = defaults.target_lang or (others[0] if len(others) == 1 else None)
    if not (source and target):
        raise CorpusError(f"{path}: name its languages, as in --from en --to de")
    return source, target


def _segments(path: Path, defaults: Defaults, po_source: str) -> Iterator[Candidate]:
    source, target = _languages_of(path, defaults, po_source)
    pairs: Iterable[Sequence[str]]
    if is_one_language(path, source):
        labelled = Labelled(path.name, path, read_aligned(path, source))
        truths = references(labelled, target) if reference_file(labelled, target) else [""] * len(labelled.lines)
        pairs = zip(labelled.lines, truths, strict=True)
    else:
        units = read_units(path, source, po_source)
        pairs = ([next(iter(texts_in(unit, tag)), "") for tag in (source, target)] for unit in units)
    names, is_empty = document_names(path), True
    for index, (text, reference) in enumerate(pairs):
        if text.strip():
            fields = {"id": index, "source_lang": source, "target_lang": target, "tenant": defaults.tenant}
            name = f"{path.name}/{names[index]}" if index < len(names) else None
            yield Candidate(
                fields | {"text": text.strip()}, reference.strip() or None, name, f"{path}, segment {index + 1}"
            )
            is_empty = False
    if is_empty:
        raise CorpusError(f"{path}: no {source} text")


def _refuse_owners(path: Path, source: str | None, names: FieldNames) -> None:
    """Refuse a bilingual file that says whose each text is. Only documents are read for that, so no rule would hold."""
    labels: Iterable[str] = ()
    if format_of(path) == "jsonl":
        labels = (name for fields in read_objects(path, _EXAMPLE) for name in fields or ())
    elif format_of(path) == "table":
        labels = layout_of(path, source).labels
    if label := next(filter(names.bears_on_rules, labels), None):
        remedy = f"write it as documents, such as {_EXAMPLE}, or as a file for each tenant to give with --tenant"
        raise CorpusError(f"{path}: the engines are chosen by its '{label}', which only documents can state; {remedy}")


def _candidates(paths: Sequence[Path], defaults: Defaults, router: Router) -> Iterator[Candidate]:
    """Read every file. Of `x.en` and `x.de`, the second is the reference of the first."""
    named = list(dict.fromkeys(filter(None, map(named_language, paths))))
    others = [tag for tag in named if not languages.related(defaults.source_lang or named[0], [tag])]
    if len(others) == 1 and not defaults.target_lang:
        defaults = defaults._replace(target_lang=others[0])
    for path in dict.fromkeys(paths):
        if _holds_documents(path):
            yield from _documents(path, defaults, router)
        elif not ((tag := named_language(path)) and languages.related(defaults.target_lang or "und", [tag])):
            if router.field_names:
                _refuse_owners(path, defaults.source_lang, router.field_names)
            yield from _segments(path, defaults, router.settings.profiles.po_source_lang)


def draw(paths: Sequence[Path], defaults: Defaults, router: Router, size: int) -> tuple[list[Candidate], int]:
    """Draw up to `size` texts, in runs, and in the files' order. Also returns how many there were to draw from.

    Where only some texts have a reference, those come first. A larger sample includes a smaller one.
    """
    total = 0

    def runs() -> Iterator[tuple[bool, bytes, int, list[Candidate]]]:
        nonlocal total
        for lacks_reference, own in groupby(_candidates(paths, defaults, router), lambda one: not one.reference):
            while run := list(islice(own, _RUN)):
                yield lacks_reference, hashlib.blake2b(orjson.dumps(run[0].source)).digest(), total, run
                total += len(run)

    drawn = ((start + at, one) for *_, start, run in heapq.nsmallest(size, runs()) for at, one in enumerate(run))
    sample = [one for _, one in sorted(islice(drawn, size), key=lambda pair: pair[0])]
    return sample, total
