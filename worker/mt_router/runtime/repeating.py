"""Calls a function at intervals, beside other work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(action: Callable[[], object], interval_s: float) -> Iterator[None]:
    """Call `action` in another thread after each interval, while the block runs."""
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(interval_s):
            action()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
