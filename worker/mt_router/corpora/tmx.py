"""Reads TMX 1.1 to 1.4."""

from collections.abc import Iterator
from pathlib import Path

from mt_router.corpora import xml
from mt_router.corpora.units import Unit, language_of


def read_tmx(path: Path) -> Iterator[Unit]:
    """Yield a unit for each `tu` element."""
    for unit in xml.stream(path, "tmx", ["tu"]):
        if xml.has_entity(unit):
            yield Unit((), xml.HAS_ENTITY)
            continue
        yield Unit(
            [
                (language_of(variant.get(xml.XML_LANG) or variant.get("lang")) or "und", xml.visible_text(segment))
                for variant in xml.children(unit, "tuv")
                for segment in xml.children(variant, "seg")
            ]
        )
