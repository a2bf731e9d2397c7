"""Streams XML in flat memory. No DTD is fetched and no entity expanded."""

from collections.abc import Collection, Iterator
from pathlib import Path

from lxml import etree

from mt_router.corpora.opening import open_bytes
from mt_router.errors import CorpusError

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
HAS_ENTITY = "uses an XML entity, which is never expanded"
_PAIRED_CODES = frozenset({"bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec", "sm", "em"})
_STANDALONE_CODES = frozenset({"ph", "x"})


def name_of(element: Element) -> str:
    """Return an element's name without its namespace."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def children(element: Element, name: str) -> list[Element]:
    """Find an element's children of this name, in any namespace."""
    return [child for child in element if name_of(child) == name]


def has_entity(element: Element) -> bool:
    """Tell whether the element uses an entity that was not expanded."""
    return next(element.iter(etree.Entity), None) is not None


def visible_text(element: Element) -> str:
    """Return a segment's words, without the native codes that inline elements hold."""
    parts = [element.text or ""]
    for child in element:
        name = name_of(child)
        if name in _STANDALONE_CODES or name == "cp":
            parts.append(" ")
        elif name not in _PAIRED_CODES:
            parts.append(visible_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def stream(path: Path, root: str, names: Collection[str]) -> Iterator[Element]:
    """Yield each complete element with one of `names`. Its ancestors keep their attributes."""
    with open_bytes(path) as file:
        parser = etree.iterparse(
            file,
            tag=[f"{{*}}{name}" for name in names],
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for _, element in parser:
                yield element
                element.clear(keep_tail=True)
                for finished in (element, *element.iterancestors()):
                    while finished.getprevious() is not None and (parent := finished.getparent()) is not None:
                        del parent[0]
        except etree.XMLSyntaxError as error:
            raise CorpusError(f"{path}, line {error.lineno or 1}: truncated or malformed XML: {error.msg}") from None
        if (found := name_of(parser.root)) != root:
            raise CorpusError(f"{path}, line 1: the root element is <{found}>, not <{root}>; check the file ending")
