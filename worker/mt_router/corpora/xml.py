"""Streams XML in flat memory. No DTD is fetched and no entity of its own expanded."""

import codecs
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lxml import etree

from mt_router.corpora.opening import marked_encoding, open_bytes
from mt_router.corpora.repairing import ENTITY, repaired
from mt_router.corpora.units import Unit
from mt_router.errors import CorpusError

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_BLOCK = 1 << 16
_UNMARKED = {b"<\0?\0": "utf-16-le", b"\0<\0?": "utf-16-be"}  # as in appendix F of the XML standard


def name_of(element: Element) -> str:
    """Return an element's name without its namespace."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def children(element: Element, name: str) -> list[Element]:
    """Find an element's children of this name, in any namespace."""
    return [child for child in element if name_of(child) == name]


def unless_entity(unit: Unit) -> Unit:
    """Skip the unit if its text uses an entity that was not expanded."""
    has_entity = any(ENTITY in text for _, text in unit.texts)
    return Unit((), "uses an XML entity, which is never expanded") if has_entity else unit


def _forget(element: Element) -> None:
    """Free an element and all that came before it."""
    element.clear()
    for finished in (element, *element.iterancestors()):
        while finished.getprevious() is not None and (parent := finished.getparent()) is not None:
            del parent[0]


def stream(path: Path, root: str, names: Collection[str]) -> Iterator[Element]:
    """Yield each complete element with one of `names`. Its ancestors keep their attributes."""
    with open_bytes(path) as file:
        first = file.read(_BLOCK)
        blocks: Iterator[bytes] = chain([first], iter(partial(file.read, _BLOCK), b""))
        if encoding := marked_encoding(first) or _UNMARKED.get(first[:4]):
            blocks = map(str.encode, codecs.iterdecode(blocks, encoding))
        parser: Any = etree.XMLPullParser(
            tag=[f"{{*}}{name}" for name in names],
            encoding=encoding and "utf-8",
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for block in repaired(blocks):
                parser.feed(block)
                for _, element in parser.read_events():
                    yield element
                    _forget(element)
            found = name_of(parser.close())
        except etree.XMLSyntaxError as error:
            raise CorpusError(f"{path}, line {error.lineno or 1}: truncated or malformed XML: {error.msg}") from None
        except UnicodeError:
            raise CorpusError(f"{path}, before byte {file.tell()}: truncated, or not {encoding} text") from None
        if found != root:
            raise CorpusError(f"{path}, line 1: the root element is <{found}>, not <{root}>; check the file ending")
