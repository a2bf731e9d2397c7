"""Tells files that have settled from files that are still being written."""

import signal
import sys
from contextlib import suppress
from pathlib import Path

Fingerprint = frozenset[tuple[Path, int, int, int]]
# A network file system may call every file busy, so an open file delays a change and never bars it.
_LONGEST_WRITE_S = 60


def fingerprint(*paths: Path) -> Fingerprint:
    """Return a value that changes whenever one of the files does, or a file within two levels of a folder."""
    marks = set()
    for path in paths:
        with suppress(OSError):  # A file that vanishes meanwhile is a change too.
            for file in (path, *path.glob("*"), *path.glob("*/*")):
                status = file.stat()
                marks.add((file, status.st_ino, status.st_size, status.st_mtime_ns))
    return frozenset(marks)


def _is_open_for_writing(path: Path) -> bool:
    """Tell whether a process is writing the file. Only Linux says so, to root and the owner, by refusing a lease."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), open(path, "rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # A writer's arrival would otherwise kill us by SIGIO.
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False


def has_settled(path: Path, unchanged_s: float, settle_s: float) -> bool:
    """Tell whether a file that has not changed for `unchanged_s` can be taken for complete."""
    return unchanged_s >= settle_s and (unchanged_s >= _LONGEST_WRITE_S or not _is_open_for_writing(path))
