"""Keeps a long-running process lean. These choices are the whole process's, so the library makes none."""

import ctypes
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def shrink() -> None:
    """Keep out a large import, and tune the allocator. Call it before Numba loads a kernel or a thread starts."""
    # Numba imports this, and all of scipy.linalg with it, only to learn whether kernels could use BLAS.
    sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # Batches pass between threads, and each thread's arena would keep its own peak.
        mallopt(_M_ARENA_MAX, 1)
        # Left alone, both rise after a long document, whose freed arrays then add to the next one's peak.
        mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def allow_all_imports() -> None:
    """Let in what `shrink` kept out, for an engine that runs in this process and may need it."""
    if "scipy.linalg" in sys.modules and sys.modules["scipy.linalg"] is None:
        del sys.modules["scipy.linalg"]
