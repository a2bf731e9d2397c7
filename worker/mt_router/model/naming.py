"""Names each array in a nest of named tuples by its path, as in `ngrams.slots`, which is also its file's name."""

from collections.abc import Iterator, Mapping
from typing import Any, get_type_hints

from mt_router.compiled.jit import Array
from mt_router.errors import BundleError


def by_name(nest: Any, name: str = "") -> Iterator[tuple[str, Array]]:
    """Yield every array with its name."""
    if isinstance(nest, tuple):
        for field, inner in nest._asdict().items():  # type: ignore[attr-defined]
            yield from by_name(inner, f"{name}.{field}".lstrip("."))
    else:
        yield name, nest


def assembled(kind: Any, arrays: Mapping[str, Array], name: str = "") -> Any:
    """Put the arrays that `by_name` gave together again. Raises `BundleError` if one is missing."""
    if name in arrays:
        return arrays[name]
    if not hasattr(kind, "_make"):
        raise BundleError(f"the bundle lacks the table {name}; run `mt-router build`")
    fields = get_type_hints(kind).items()
    return kind._make(assembled(inner, arrays, f"{name}.{field}".lstrip(".")) for field, inner in fields)
