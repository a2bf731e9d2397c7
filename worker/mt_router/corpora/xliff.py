"""Reads XLIFF 1.x and 2.x."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mt_router.corpora import xml
from mt_router.corpora.copies import UNTRANSLATED
from mt_router.corpora.inline import segment_text
from mt_router.corpora.labels import language_of
from mt_router.corpora.units import Unit, is_unstated, unstated
from mt_router.messages import languages
from mt_router.text import detection

_LANGUAGE_ATTRIBUTES = {"source": ("source-language", "srcLang"), "target": ("target-language", "trgLang")}
_CONFIRMED = frozenset({"translated", "reviewed", "signed-off", "final"})
_UNTRANSLATED = frozenset({"new", "needs-translation", "initial"})
_Pair = tuple[xml.Element | None, xml.Element | None]


def _inherited(element: xml.Element, *attributes: str) -> str | None:
    values = (holder.get(name) for holder in (element, *element.iterancestors()) for name in attributes)
    return next(filter(None, values), None)


def _child(element: xml.Element, name: str) -> xml.Element | None:
    return next(iter(xml.children(element, name)), None)


def _language(element: xml.Element, side: str) -> str:
    own = next((child.get(xml.XML_LANG) for child in xml.children(element, side)), None)
    return language_of(own) or language_of(_inherited(element, *_LANGUAGE_ATTRIBUTES[side])) or unstated(side)


def _marked_segments(side: xml.Element | None) -> dict[str | None, xml.Element]:
    return {} if side is None else {mark.get("mid"): mark for mark in side.iter("{*}mrk") if mark.get("mtype") == "seg"}


def _pairs(element: xml.Element) -> list[_Pair]:
    """Pair source and target: by the segments that XLIFF 1.2 marks in a paragraph, or else whole."""
    target = _child(element, "target")
    sources, targets = _marked_segments(_child(element, "seg-source")), _marked_segments(target)
    if sources and targets.keys() <= sources.keys() and (targets or target is None or not segment_text(target)):
        return [(source, targets.get(number)) for number, source in sources.items()]
    return [(_child(element, "source"), target)]


def _is_stale_copy(target: str, tags: list[str]) -> bool:
    """Tell whether a target is in the source's language, as one is that was copied from an earlier source."""
    is_pair = not any(map(is_unstated, tags)) and languages.primary(tags[0]) != languages.primary(tags[1])
    return is_pair and (words := detection.sample(target)) is not None and detection.likeliest(words, tags) == tags[0]


def _units(element: xml.Element, data: Mapping[str | None, str]) -> Iterator[Unit]:
    if _inherited(element, "translate") == "no":
        yield Unit((), 'marked translate="no"')
        return
    tags = [_language(element, side) for side in _LANGUAGE_ATTRIBUTES]
    states = {holder.get("state") for holder in (element, *xml.children(element, "target"))}
    is_confirmed = bool(states & _CONFIRMED) or element.get("approved") == "yes"
    for pair in _pairs(element):
        texts = [(tag, segment_text(side, data)) for tag, side in zip(tags, pair, strict=True) if side is not None]
        if states & _UNTRANSLATED and len(texts) == 2 and _is_stale_copy(texts[1][1], tags):
            yield xml.unless_entity(Unit(texts[:1], UNTRANSLATED, tags[0]))
        else:
            yield xml.unless_entity(Unit(texts, source=tags[0], is_confirmed=is_confirmed))


def read_xliff(path: Path) -> Iterator[Unit]:
    """Yield a unit for each segment."""
    definitions: dict[str | None, str] = {}  # SDLXLIFF lists its native codes in each file's header.
    for element in xml.stream(path, "xliff", ["trans-unit", "unit", "tag"]):
        if (name := xml.name_of(element)) == "tag":
            definitions[element.get("id")] = element.findtext("{*}bpt") or ""
        elif name == "trans-unit":
            yield from _units(element, definitions)
        else:
            data = {code.get("id"): code.text or "" for code in element.iterfind("{*}originalData/{*}data")}
            for segment in xml.children(element, "segment"):
                yield from _units(segment, data)
