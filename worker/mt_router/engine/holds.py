"""Lets work that outlasts its call keep its record from being committed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


class Hold:
    """Keeps a record from being committed, so that a crash brings it again."""

    def __init__(self) -> None:
        self.is_released = False

    def release(self) -> None:
        """Let the record be committed. Any thread may call this.

        Within one of the client's calls, it takes effect only if that call returns.
        """
        if call := _present_call():
            call.released.append(self)
        else:
            self.is_released = True


@dataclass
class _Call:
    holds: list[Hold]
    released: list[Hold] = field(default_factory=list)
    undoings: list[Callable[[], object]] = field(default_factory=list)
    thread: threading.Thread | None = field(default_factory=threading.current_thread)


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


def _present_call() -> _Call | None:
    """Return the client's call that this thread is in. A task or thread may inherit the context, and outlive it."""
    call = _call.get()
    return call if call and call.thread is threading.current_thread() else None


def hold() -> Hold:
    """Keep the record that `work` is handling from being committed. Outside `work`, the hold has no effect."""
    taken = Hold()
    if call := _present_call():
        call.holds.append(taken)
    return taken


def if_call_fails(undo: Callable[[], object]) -> None:
    """Have `undo` called if the client's present call of the user's code raises."""
    if call := _present_call():
        call.undoings.append(undo)


@contextmanager
def calling(holds: list[Hold]) -> Iterator[None]:
    """Wrap a call of the user's code. The holds that it takes are added to `holds`."""
    token = _call.set(call := _Call(holds))
    try:
        yield
    except BaseException:
        for undo in call.undoings:
            undo()
        raise
    else:
        for released in call.released:
            released.is_released = True
    finally:
        call.thread = None
        _call.reset(token)
