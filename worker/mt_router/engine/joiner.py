"""Puts the translated parts of split documents back in order."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from mt_router.engine.holds import Hold, hold, if_call_fails

Translation = str | list[str]  # like the document: text or segments


class Joined(NamedTuple):
    """A whole document's id and translation."""

    id: Any
    translation: Translation


class Overdue(NamedTuple):
    """A document that timed out, with the indexes of its missing parts."""

    id: Any
    missing: list[int]
    parts: int

    def __str__(self) -> str:
        return f"document {self.id!r} lacks part {', '.join(map(str, self.missing))} (of {self.parts}, counted from 0)"


@dataclass
class _Whole:
    id: Any
    count: int
    since: float
    parts: dict[int, Translation] = field(default_factory=dict)
    is_joined: bool = False
    is_reported: bool = False
    holds: list[Hold] = field(default_factory=list)


def _spaced_like(source: str, translation: str) -> str:
    """End the translation with the source's trailing space, which engines drop and which keeps parts apart."""
    ending = source[len(source.rstrip()) :]
    return translation if translation[-1:].isspace() else translation + ending


class Joiner:
    """Collects translated parts until their document is whole. Threads may share it.

    It holds parts in memory, so every part of a document must reach the same joiner. A part that is added within
    an `EngineClient`'s `work` is not committed until its document is joined or reported.
    """

    def __init__(
        self, timeout_s: float = 300, memory_s: float = 3600, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """Set the time-outs. For `memory_s` past `timeout_s`, repeats are ignored and a late part still counts."""
        self._timeout_s, self._memory_s, self._clock = timeout_s, memory_s, clock
        self._wholes: dict[str, _Whole] = {}
        self._lock = threading.Lock()

    def add(self, decision: Mapping[str, Any], translation: Translation) -> Joined | None:
        """Add a part, and return the whole translation if it was the last. An unsplit document is whole at once."""
        if (part := decision.get("split_part")) is None:
            return Joined(decision["id"], translation)
        with self._lock:
            return self._add_part(decision, part, translation)

    def _add_part(
        self, decision: Mapping[str, Any], part: Mapping[str, Any], translation: Translation
    ) -> Joined | None:
        self._forget()
        whole = self._wholes.setdefault(part["whole"], _Whole(decision["id"], part["count"], self._clock()))
        if whole.is_joined:
            return None
        if isinstance(translation, str):
            translation = _spaced_like(decision.get("text") or "", translation)
        whole.parts.setdefault(part["index"], translation)
        if len(whole.parts) < whole.count:
            if not whole.is_reported:
                whole.holds.append(hold())
            return None
        parts = [whole.parts[index] for index in range(whole.count)]
        self._settle(whole, parts={}, is_joined=True)
        if isinstance(translation, str):
            return Joined(whole.id, "".join(map(str, parts)))
        return Joined(whole.id, [segment for segments in parts for segment in segments])

    def overdue(self) -> list[Overdue]:
        """List the documents that have newly timed out. Call it regularly."""
        late, deadline = [], self._clock() - self._timeout_s
        with self._lock:
            for whole in takewhile(lambda whole: whole.since <= deadline, self._wholes.values()):
                if not (whole.is_joined or whole.is_reported):
                    self._settle(whole, is_reported=True)
                    late.append(Overdue(whole.id, sorted(set(range(whole.count)) - set(whole.parts)), whole.count))
        return late

    @staticmethod
    def _settle(whole: _Whole, **changes: object) -> None:
        """Change the document's state and let its parts be committed, unless the caller then fails to pass it on."""
        if_call_fails(partial(vars(whole).update, dict(vars(whole))))
        for part in whole.holds:
            part.release()
        vars(whole).update(changes, holds=[])

    def _forget(self) -> None:
        """Drop expired documents, oldest first, but never one whose loss has not been reported."""
        deadline = self._clock() - self._timeout_s - self._memory_s
        while self._wholes:
            key, whole = next(iter(self._wholes.items()))
            if whole.since > deadline or not (whole.is_joined or whole.is_reported):
                return
            del self._wholes[key]
