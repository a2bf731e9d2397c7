"""Keeps a long-running process small. These choices are the whole process's, so the library makes none."""

import ctypes
import platform
import sys

_M_ARENA_MAX = -8


def shrink() -> None:
    """Call it before Numba loads a kernel and before any thread starts."""
    # Numba imports this, and all of scipy.linalg with it, only to learn whether kernels could use BLAS.
    sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]
    if platform.libc_ver()[0] == "glibc":
        # Batches pass between threads, and each thread's arena would keep its own peak.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
