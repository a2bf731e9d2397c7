"""Mends the characters and references that tools write into XML although it forbids them."""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5

ENTITY = "\ufdd4"  # a noncharacter, which stands for an entity that is never expanded
_LONGEST_WAIT = 1 << 20  # bytes without a `>`, after which a block is mended as it is
_SUSPECT = re.compile(
    rb"&(?!(?:amp|lt|gt|quot|apos);)(?:#x0*([0-9a-fA-F]{1,8});|#0*([0-9]{1,8});|([a-zA-Z_][\w.:-]{0,63});)?"
    rb"|<!\[CDATA\[|\]\]>|\xef\xbf[\xbe\xbf]"
)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_CONTROLS_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))


def _is_allowed(point: int) -> bool:
    return point in b"\t\n\r" if point < 32 else point < 0xD800 or 0xE000 <= point < 0xFFFE or 0xFFFF < point < 0x110000


def _reference(match: re.Match[bytes]) -> bytes:
    hexadecimal, decimal, name = match.groups()
    if name:
        return "".join(f"&#{ord(character)};" for character in html5.get(f"{name.decode()};", ENTITY)).encode()
    if hexadecimal or decimal:
        return match[0] if _is_allowed(int(hexadecimal, 16) if hexadecimal else int(decimal)) else b" "
    return b"&amp;"


def repaired(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Turn control characters into spaces, HTML's entities into their characters, and any other into `ENTITY`.

    Requires an encoding that extends ASCII. Lines keep their numbers.
    """
    in_cdata, rest = False, b""

    def mend(match: re.Match[bytes]) -> bytes:
        nonlocal in_cdata
        if match[0].startswith(b"&"):
            return match[0] if in_cdata else _reference(match)
        if match[0].isascii():
            in_cdata = match[0] != b"]]>"
            return match[0]
        return b" "

    for block in blocks:
        rest += block.translate(_CONTROLS_TO_SPACES)
        cut = len(rest) if len(rest) > _LONGEST_WAIT else rest.rfind(b">") + 1  # No match reaches past a `>`.
        yield _SUSPECT.sub(mend, rest[:cut])
        rest = rest[cut:]
    yield rest
