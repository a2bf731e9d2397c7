"""The connector for a function in this process."""

import asyncio
import inspect
import sys
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Thread
from typing import Any

from mt_router.errors import ConfigError
from mt_router.messages.result import Error, Failure
from mt_router.runtime import logs
from mt_router.translation.connectors.protocol import Connector, Pair, Setup


class Python(Connector):
    """Calls `function(texts, source_lang, target_lang)`: in threads, unless it is a coroutine function."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.most_texts, self._table = self.config.batch_size, setup.table
        if str(setup.settings.folder) not in sys.path:
            sys.path.append(str(setup.settings.folder))
        place = f"{setup.table}.callable: {self.config.callable}"
        try:
            self._function = resolve_name(self.config.callable or "")
        except Exception as error:
            raise ConfigError(f"{place}: {type(error).__name__}: {error}; put its module beside router.toml") from None
        try:
            with suppress(ValueError):  # Some built-in functions have no signature.
                inspect.signature(self._function).bind([], None, "")
        except TypeError:
            raise ConfigError(f"{place} must be a function of (texts, source_lang, target_lang)") from None
        self._calls: SimpleQueue[tuple[Future[Any], list[str], Pair] | None] = SimpleQueue()
        self._threads = 0

    def _work(self) -> None:
        while call := self._calls.get():
            future, texts, pair = call
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._function(texts, *pair))
                except BaseException as error:
                    future.set_exception(error if isinstance(error, Exception) else RuntimeError())

    def _in_thread(self, texts: list[str], pair: Pair) -> asyncio.Future[Any]:
        # The standard pool would keep the process from ending while a call hangs.
        if self._threads < self.config.most_at_once:
            Thread(target=self._work, daemon=True).start()
            self._threads += 1
        self._calls.put((future := Future[Any](), texts, pair))
        return asyncio.wrap_future(future)

    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        is_async = inspect.iscoroutinefunction(self._function)
        try:
            answer = await (self._function(list(texts), *pair) if is_async else self._in_thread(list(texts), pair))
        except ValueError as error:
            raise Failure(Error.DOCUMENT_REFUSED, f"it refused the text ({type(error).__name__})") from None
        except Exception as error:
            logs.unexpected("callable_failed", error, table=self._table)
            raise Failure(Error.ENGINE_FAILED, f"it raised {type(error).__name__}") from None
        return answer  # type: ignore[no-any-return]

    async def close(self) -> None:
        for _ in range(self._threads):
            self._calls.put(None)
