"""Numba's disk cache, keyed on all that a kernel is made from and not on its own file alone.

The key is part of each file's name. Under a shared name, Numba would unpickle an old index before checking
it, and would write a new index before replacing the old code that it points to.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numpy.typing import NDArray

from mt_router.compiled.sources import fingerprint


@cache
def _key(module: str) -> str | None:
    sources, versions = fingerprint(module), f"{np.__version__} {llvmlite.__version__}"  # Numba checks its own.
    return sha256(sources + versions.encode()).hexdigest()[:16] if sources else None


@cache
def _remove_others(folder: str, module: str, python: str) -> None:
    for path in Path(folder).glob(f"{module.rpartition('.')[2]}.*.{python}.*nb[ic]"):
        if f"-{_key(module)}-" not in path.name:
            with suppress(OSError):
                path.unlink()


class _KeyedFiles(CompileResultCacheImpl):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self.module = function.__module__
        super().__init__(function)
        _remove_others(self.locator.get_cache_path(), self.module, self.filename_base.rpartition(".")[2])

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return str(super().get_filename_base(f"{fullname}-{_key(self.module)}", abiflags))


class _KeyedCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _KeyedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load as Numba does, but without first importing all of its compiler, of which our kernels call nothing."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _CacheOnDemand:
    """Opens a kernel's cache when it is first needed. To open them all would slow every start."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._open = cache(lambda: _KeyedCache(function) if _key(function.__module__) else NullCache())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._open(), name)


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Cache the function's machine code as `cache=True` does, provided that its sources are known."""
    dispatcher._cache = _CacheOnDemand(function)


def kept_array(make: Callable[[], NDArray[Any]], *versions: str) -> NDArray[Any]:
    """Return the read-only array that `make` gives under these versions of what it reads, by way of the same cache.

    It is mapped, so a process holds only the pages that it reads, and shares them with others.
    """
    if _key(make.__module__):
        with suppress(OSError, RuntimeError):  # Numba raises the second if no folder can be written to.
            folder, name = Path(_KeyedFiles(make).locator.get_cache_path()), f"{make.__module__}.{make.__name__}"
            path = folder / f"{name}.{sha256(repr((_key(make.__module__), versions)).encode()).hexdigest()[:16]}.npy"
            with suppress(FileNotFoundError, ValueError, EOFError):
                return np.asarray(np.load(path, mmap_mode="r"))
            for old in folder.glob(f"{name}.*"):
                old.unlink(missing_ok=True)
            with open(draft := path.with_suffix(f".{uuid4().hex}"), "wb") as file:
                np.save(file, make())
                file.flush()
                os.fsync(file.fileno())
            return np.asarray(np.load(draft.replace(path), mmap_mode="r"))
    array = make()
    array.setflags(write=False)
    return array
