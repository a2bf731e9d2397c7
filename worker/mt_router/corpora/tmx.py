"""Reads TMX 1.1 to 1.4."""

from collections.abc import Iterator
from pathlib import Path

from mt_router.corpora import xml
from mt_router.corpora.inline import segment_text
from mt_router.corpora.labels import language_of
from mt_router.corpora.units import Unit, unstated
from mt_router.messages import languages


def read_tmx(path: Path) -> Iterator[Unit]:
    """Yield a unit for each `tu` element."""
    usual_source = None
    for element in xml.stream(path, "tmx", ["header", "tu"]):
        source = language_of(element.get("srclang", usual_source))
        if xml.name_of(element) == "header":
            usual_source = source
            continue
        texts = [
            (language_of(variant.get(xml.XML_LANG) or variant.get("lang")) or unstated(index), segment_text(segment))
            for index, variant in enumerate(xml.children(element, "tuv"))
            for segment in xml.children(variant, "seg")
        ]
        yield xml.unless_entity(Unit(texts, source=source and languages.closest(source, [tag for tag, _ in texts])))
