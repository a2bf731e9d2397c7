"""Which of our source files a module depends on, and what is in them."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_FILES = {
    ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in _PACKAGE.rglob("*.py")
    if path.is_file()
}
_AT_START = {module: path.read_bytes() for module, path in _FILES.items()}
# Parsing would slow every start. A test holds this to the real import graph.
_IMPORT = re.compile(rb"(?:from|import) (mt_router[\w.]*)(?: import (\([^)]*|.*))?")


def _imports(module: str) -> Iterator[str]:
    for origin, names in _IMPORT.findall(_AT_START[module]):
        for name in re.findall(rb"(\w+)(?: as \w+)?", names) or [b""]:
            inner = (origin + b"." + name).decode()
            yield inner if inner in _FILES else origin.decode()


def sources_of(module: str) -> list[str]:
    """List the module, and all of ours that it imports, directly or not."""
    found = [module]
    for one in found:
        found += sorted(_FILES.keys() & set(_imports(one)) - set(found))
    return found


def fingerprint(module: str) -> bytes | None:
    """Hash the module's sources. Returns None if they changed under this process, which may hold either version."""
    if module not in _FILES:
        return None
    sources = sources_of(module)
    if any(not _FILES[one].is_file() or _FILES[one].read_bytes() != _AT_START[one] for one in sources):
        return None
    return sha256(b"\0".join(_AT_START[one] for one in sources)).digest()
