"""Reads XLIFF 1.x and 2.x."""

from collections.abc import Iterator
from pathlib import Path

from mt_router.corpora import xml
from mt_router.corpora.units import Unit, language_of

_LANGUAGE_ATTRIBUTES = {"source": ("source-language", "srcLang"), "target": ("target-language", "trgLang")}


def _inherited(element: xml.Element, *attributes: str) -> str | None:
    values = (holder.get(name) for holder in (element, *element.iterancestors()) for name in attributes)
    return next(filter(None, values), None)


def _unit(element: xml.Element) -> Unit:
    if _inherited(element, "translate") == "no":
        return Unit((), 'marked translate="no"')
    if xml.has_entity(element):
        return Unit((), xml.HAS_ENTITY)
    texts = [
        (language_of(side.get(xml.XML_LANG) or _inherited(side, *attributes)), xml.visible_text(side))
        for name, attributes in _LANGUAGE_ATTRIBUTES.items()
        for side in xml.children(element, name)
    ]
    states = {holder.get("state") for holder in (element, *xml.children(element, "target"))}
    if len(texts) == 2 and texts[0][1] == texts[1][1] and states & {"new", "needs-translation", "initial"}:
        return Unit(texts[:1], "not yet translated")
    return Unit(texts)


def read_xliff(path: Path) -> Iterator[Unit]:
    """Yield a unit for each `trans-unit` or `segment` element."""
    for element in xml.stream(path, "xliff", ["trans-unit", "unit"]):
        if xml.name_of(element) == "trans-unit":
            yield _unit(element)
        else:
            yield from map(_unit, xml.children(element, "segment"))
