"""Translates a stream of documents, many at once and in bounded memory, and hands their results on in order."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from mt_router.routing.encoding import Answer
from mt_router.translation.assignments import Fields
from mt_router.translation.background import event_loop
from mt_router.translation.translator import Translator

_MOST_BYTES, _LEAST_BYTES = 8 << 20, 2000  # of documents that await their turn to be handed on, and for each


class _Window[Origin]:
    """The documents under way, oldest first."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.changed, self.size, self.is_closed = threading.Condition(), 0, False
        self.entries: deque[tuple[Origin, int, Future[list[Fields]]]] = deque()
        self.failure: BaseException | None = None

    def drain(self, deliver: Callable[[Origin, list[Fields], bool], None]) -> None:
        try:
            while True:
                with self.changed:
                    self.changed.wait_for(lambda: self.entries or self.is_closed)
                    if not self.entries:
                        return
                    origin, size, future = self.entries.popleft()
                results = future.result()
                deliver(origin, results, not (self.entries and self.entries[0][2].done()))
                with self.changed:
                    self.size -= size
                    if self.size <= self.most_bytes * 3 // 4:  # The reader then adds many at once.
                        self.changed.notify_all()
        except BaseException as error:
            with self.changed:
                self.failure = error
                self.changed.notify_all()


def translate_in_order[Origin](
    translator: Translator,
    routed: Iterable[tuple[Origin, bytes, Answer]],
    deliver: Callable[[Origin, list[Fields], bool], None],
    most_bytes: int = _MOST_BYTES,
) -> None:
    """Translate routed records. Another thread calls `deliver` for each, and says whether a pause follows it."""
    window = _Window[Origin](most_bytes)
    (writer := threading.Thread(target=window.drain, args=(deliver,), daemon=True)).start()
    with event_loop(translator.close) as loop:
        try:
            for origin, record, answer in routed:
                size = max(len(record), _LEAST_BYTES) * (len(answer) if isinstance(answer, list) else 1)
                with window.changed:
                    window.changed.wait_for(lambda: window.size < most_bytes or window.failure)
                    if window.failure:
                        break
                    future = asyncio.run_coroutine_threadsafe(translator.results(record, answer), loop)
                    window.entries.append((origin, size, future))
                    window.size += size
                    window.changed.notify_all()
        except Exception:  # A later file that cannot be read must not cost what was already sent.
            _finish(window, writer)
            raise
        _finish(window, writer)
    if window.failure:
        raise window.failure


def _finish[Origin](window: _Window[Origin], writer: threading.Thread) -> None:
    with window.changed:
        window.is_closed = True
        window.changed.notify_all()
    writer.join()
