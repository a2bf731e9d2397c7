"""Numba's disk cache, keyed on all that a kernel is made from and not on its own file alone.

The key is part of each file's name. Under a shared name, Numba would unpickle an old index before checking
it, and would write a new index before replacing the old code that it points to.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache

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


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Cache the function's machine code as `cache=True` does, provided that its sources are known."""
    if _key(function.__module__):
        dispatcher._cache = _KeyedCache(function)
