"""Sends one engine its requests, repeats those that fail, and tells a bad document from an engine that is down."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from math import inf

from mt_router.messages.rejection import Cause
from mt_router.messages.result import Error, Failure
from mt_router.runtime import logs
from mt_router.runtime.metrics import EngineMeters
from mt_router.translation.answers import checked
from mt_router.translation.batching import Attempt, Batcher, Request
from mt_router.translation.connectors.protocol import Connector, Job, Malformed, Pair
from mt_router.translation.pacing import LONGEST_PAUSE_S, Pacer, back_off_s

# Failures by whose they are. Any other is the text's. For those that may be either's, a probe tells which.
_THE_ENGINES = frozenset({Error.ENGINE_BUSY, Error.ENGINE_DOWN, Error.QUOTA_SPENT})
_EITHER = frozenset({Error.ENGINE_FAILED, Error.KEY_REFUSED, Error.WRONG_ENDPOINT})
_THE_LANGUAGES = frozenset({Error.LANGUAGE_NEEDED, Error.LANGUAGE_REFUSED, Cause.INTERNAL_ERROR})
_LASTING = frozenset({Error.KEY_REFUSED, Error.QUOTA_SPENT, Error.WRONG_ENDPOINT})  # until someone acts
_PROBE = "Good morning."
_PAIRS_KEPT = 8


def _may_be_either(failure: Failure) -> bool:
    return failure.error in _EITHER or isinstance(failure, Malformed)


def _may_be_the_engines(failure: Failure) -> bool:
    return failure.error in _THE_ENGINES or _may_be_either(failure)


def _is_lasting(failure: Failure) -> bool:
    return failure.error in _LASTING or isinstance(failure, Malformed)


class Down(Exception):
    """The engine is down. The document is not at fault, and may wait or go elsewhere."""

    def __init__(self, cause: Failure) -> None:
        super().__init__()
        self.cause = cause


class Dispatcher:
    """All requests to one engine from this process. It holds no document while the engine is down."""

    def __init__(self, name: str, connector: Connector, meters: EngineMeters) -> None:
        self.name, self.connector, self._meters, self._config = name, connector, meters, connector.config
        self._batcher, self._pacer = (
            Batcher(connector.most_texts, connector.most_bytes),
            Pacer(self._config.requests_per_s),
        )
        self._attempts, self._tasks, self._senders = set[Attempt](), set[asyncio.Task[None]](), 0
        self._changed, self._is_retired = asyncio.Event(), False
        self.outage: Failure | None = None
        self._is_in_doubt = False  # Then a probe goes before the next request.
        # An engine may fail for one pair alone. So a probe uses one that has worked, and in an outage each in turn.
        self._good_pair: Pair | None = None
        self._pairs: deque[Pair] = deque(maxlen=_PAIRS_KEPT)
        self.sentences = 0  # translated so far
        self.cost_of: Callable[[int], float] = lambda _characters: 0  # A reload may change the price.

    async def translate(self, job: Job) -> list[str]:
        """Return the translation of each of the job's texts. Raises `Failure`, or `Down`."""
        if job.pair not in self._pairs:
            self._pairs.appendleft(job.pair)
        if self.outage:
            raise Down(self.outage)
        if unsent := deque(index for index in range(len(job.texts)) if index not in job.answers):
            self._attempts.add(attempt := Attempt(job, unsent, asyncio.get_running_loop().create_future()))
            self._batcher.add(attempt)
            self._add_sender()
            try:
                await attempt.done
            finally:
                self._attempts.discard(attempt)
        return [job.answers[index] for index in range(len(job.texts))]

    def left_s(self, patience_s: float) -> float:
        """Return how much longer a caller with this patience should wait for the engine to come back."""
        if patience_s == inf:
            return inf
        return 0 if self.outage and _is_lasting(self.outage) else self._pacer.left_s(patience_s)

    async def changed(self, within_s: float) -> None:
        """Wait until the engine is up or replaced, or for this long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                await self._changed.wait()

    async def retire(self) -> None:
        """Finish the documents under way, and close. Those that wait for the engine are woken."""
        self._is_retired = True
        self._changed.set()
        while self._attempts:
            await asyncio.wait([attempt.done for attempt in self._attempts])
            await asyncio.sleep(0)
        await self.close()

    async def close(self) -> None:
        """Drop all requests, and disconnect."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.connector.close()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _add_sender(self) -> None:
        if self._batcher and self._senders < self._config.most_at_once:
            self._senders += 1
            self._start(self._send_all())

    async def _send_all(self) -> None:
        try:
            while self._batcher:
                await self._pacer.wait()
                if request := self._batcher.take():
                    self._add_sender()
                    await self._send(request)
        finally:
            self._senders -= 1

    async def _call(self, jobs: list[Job], texts: list[str], pair: Pair) -> list[str] | Failure:
        started_at = self._pacer.started(len(texts) if self.connector.counts_texts_as_requests else 1)
        self._meters.in_flight.inc()
        try:
            async with asyncio.timeout(self._config.timeout_s):
                answers = checked(texts, await self.connector.translate_from(jobs, texts, pair))
        except Failure as error:
            failure = type(error)(error.error, error.message, error.retry_after_s)  # without the frames and text
        except TimeoutError:
            self._is_in_doubt = True  # Each repeat would take as long.
            failure = Failure(Error.ENGINE_FAILED, f"it did not answer within timeout_s = {self._config.timeout_s:g}")
        except LookupError, TypeError, AttributeError:
            failure = Malformed(Error.BAD_ANSWER, f"its answer is not in the form of kind = '{self._config.kind}'")
        except Exception as error:
            logs.unexpected("internal_error", error, engine=self.name)
            failure = Failure(Cause.INTERNAL_ERROR, f"the request failed with {type(error).__name__}; see the log")
        else:
            self._meters.characters.inc(characters := sum(map(len, texts)))
            self._meters.spend.inc(self.cost_of(characters))
            return answers
        finally:
            self._meters.in_flight.dec()
            self._meters.seconds.observe(time.monotonic() - started_at)
        self._meters.errors(failure.error).inc()
        if _may_be_the_engines(failure):
            self._pacer.failed(started_at)
        return failure

    async def _send(self, request: Request) -> None:
        # Text is blamed only for a failure straight after a probe has shown the engine to be up.
        is_last_try = request.failures >= max(self._config.retries, 1)
        if (is_last_try or self._is_in_doubt) and not await self._is_up(request.pair):
            return
        if not (texts := request.still_wanted()):
            return
        if not isinstance(answer := await self._call(request.jobs, texts, request.pair), Failure):
            self._pacer.succeeded()
            self._batcher.grow()
            self._good_pair = request.pair
            self.sentences += len(answer)
            request.answer(answer)
        elif answer.error in _THE_ENGINES:
            self._wait_out(answer, request)
        elif answer.error in _THE_LANGUAGES:
            request.fail(answer)
        elif _may_be_either(answer):
            self._repeat(answer, request, is_last_try)
        else:
            self._narrow_down(answer, request)

    async def _is_up(self, pair: Pair) -> bool:
        if failure := await self._probe(self._good_pair or pair):
            self._go_down(failure)
        else:
            await self._pacer.wait()
        return failure is None

    async def _probe(self, pair: Pair) -> Failure | None:
        """Ask for a text of our own. Any answer in the API's form shows that the engine runs, even a refusal."""
        answer = await self._call([Job([_PROBE], pair)], [_PROBE], pair)
        self._is_in_doubt = False
        if isinstance(answer, Failure) and _may_be_the_engines(answer):
            return answer
        self._good_pair = pair
        return None

    def _wait_out(self, failure: Failure, request: Request) -> None:
        """Pause for a failure that is the engine's own, or take the engine to be down."""
        requests = [request]
        if failure.error is Error.ENGINE_BUSY and self.connector.counts_texts_as_requests and self._pacer.failures > 1:
            self._batcher.shrink(len(request.items) // 2)  # It may be more than its limit ever allows.
            requests = list(request.halves()) if len(request.items) > 1 else requests
        is_long = (failure.retry_after_s or 0) > 3 * LONGEST_PAUSE_S
        if _is_lasting(failure) or is_long or self._pacer.failures > self._config.retries:
            self._go_down(failure)
        else:
            self._pacer.pause(failure.retry_after_s)
            self._batcher.again.extendleft(reversed(requests))

    def _narrow_down(self, failure: Failure, request: Request) -> None:
        """Halve a request that was refused or badly answered, until one sentence is to blame."""
        if len(request.items) > 1:
            self._batcher.again.extendleft(reversed(list(request.halves())))
        elif failure.error is Error.DOCUMENT_REFUSED or request.failures or not self._config.retries:
            request.fail(failure)
        else:
            self._start(self._send_later([request], 1))

    def _repeat(self, failure: Failure, request: Request, was_last_try: bool) -> None:
        """Try again, with each document alone, after a failure that may be the engine's or the text's."""
        is_lasting = _is_lasting(failure)  # A firewall may answer so for one text.
        self._is_in_doubt |= is_lasting or self._pacer.failures > self._config.retries
        if self._pacer.failures > 1 and not is_lasting:
            self._pacer.pause(None)
        if len(request.attempts) > 1:
            self._start(self._send_later(list(request.each_document()), 1))
        elif was_last_try:
            self._pacer.succeeded()
            refusal = Failure(Error.DOCUMENT_REFUSED, "it took other text, but not this")
            request.fail(refusal if failure.error in _LASTING else failure)
        else:  # Halves may fit the time-out.
            halves = list(request.halves()) if len(request.items) > 1 else [request]
            self._start(self._send_later(halves, request.failures + 1))

    async def _send_later(self, requests: list[Request], failures: int) -> None:
        await asyncio.sleep(back_off_s(failures))
        for request in requests:
            request.failures = failures
        self._batcher.again.extend(requests)
        self._add_sender()

    def _go_down(self, failure: Failure) -> None:
        if not (self.outage or self._is_retired):
            logs.warning("engine_down", engine=self.name, error=failure.error.value, cause=failure.message)
            self._meters.down.set(1)
            self._changed = asyncio.Event()
            self._start(self._recover(failure))
        self.outage = failure
        for attempt in self._attempts:
            if not attempt.done.done():
                attempt.done.set_exception(Down(failure))

    async def _recover(self, failure: Failure | None) -> None:
        while failure:
            self.outage = failure
            self._pacer.pause(failure.retry_after_s)
            await self._pacer.wait()
            pair = self._pairs[0]
            self._pairs.rotate(-1)
            failure = await self._probe(pair)
        logs.info("engine_up", engine=self.name)
        self.outage = None
        self._meters.down.set(0)
        self._changed.set()
