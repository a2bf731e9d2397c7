"""Takes decisions to their engines' connectors, and lets them wait or divert when an engine is down."""

import asyncio
import time
from collections.abc import Callable, Collection, Sequence, Set
from datetime import UTC, datetime
from functools import partial

from mt_router.config.settings import Settings
from mt_router.messages.rejection import Cause, Rejection, each_of
from mt_router.messages.result import Error, Failure
from mt_router.routing.encoding import Answer, EncodedDecision
from mt_router.routing.router import Router
from mt_router.runtime import logs
from mt_router.runtime.metrics import Metrics
from mt_router.translation.assignments import Assignment, Fields, joined, rejected_result
from mt_router.translation.connectors import connect
from mt_router.translation.connectors.protocol import Connector, Job, Losses
from mt_router.translation.content import by_size, translate_content
from mt_router.translation.dispatcher import Dispatcher, Down
from mt_router.translation.diverting import divert
from mt_router.translation.rechecking import check_rules

_LOOK_AGAIN_S = 10  # for another engine, which may itself have come back


class _Diverted(Exception):
    def __init__(self, decision: EncodedDecision) -> None:
        self.decision = decision


class Translator:
    """The connectors of one process. All but `prepare` runs in one event loop."""

    def __init__(self, router: Router, metrics: Metrics, patience_s: float, only: Collection[str] = ()) -> None:
        """Connect the engines, or `only` some. Documents wait for one until it has failed for `patience_s`."""
        self.router, self._metrics, self.patience_s, self._only = router, metrics, patience_s, only
        self.adds_times = False  # Without them, the same documents give the same results.
        self.dispatchers: dict[str, Dispatcher] = {}
        self._retiring: set[asyncio.Task[None]] = set()
        self._prepared: dict[str, Connector] = {}
        self.prepare(router)
        self.adopt(router)

    def names(self, settings: Settings) -> list[str]:
        """List the engines that this process calls."""
        return [name for name in settings.connected if not self._only or name in self._only]

    def _is_current(self, name: str, router: Router) -> bool:
        """Tell whether an engine's connector would be the same under this router."""
        if not (dispatcher := self.dispatchers.get(name)):
            return False
        own = dispatcher.connector
        return own.config == router.settings.engines[name].connector and own.bundle_hash in (None, router.bundle.hash)

    def prepare(self, router: Router) -> None:
        """Make the connectors that are new or changed, for `adopt`. Raises `RouterError`."""
        changed = (name for name in self.names(router.settings) if not self._is_current(name, router))
        self._prepared = {name: connect(router.settings, name, router.bundle) for name in changed}

    def adopt(self, router: Router) -> None:
        """Use another router from now on. Requests under way finish on their old connectors."""
        before, engines = self.dispatchers, router.settings.engines
        self.dispatchers = {
            name: before[name]
            if self._is_current(name, router)
            else Dispatcher(name, self._prepared.pop(name), self._metrics.of_engine(name))
            for name in self.names(router.settings)
        }
        self.router = router
        for name, dispatcher in self.dispatchers.items():
            dispatcher.cost_of = engines[name].cost_of
        for name, old in before.items():
            if self.dispatchers.get(name) is not old:
                self._metrics.engine_down.labels(name).set(0)
                self._retiring.add(task := asyncio.create_task(old.retire()))
                task.add_done_callback(self._retiring.discard)

    async def close(self) -> None:
        """Drop all requests, and disconnect."""
        await asyncio.gather(*(dispatcher.close() for dispatcher in self.dispatchers.values()))

    def _down(self) -> set[str]:
        return {name for name, dispatcher in self.dispatchers.items() if dispatcher.outage}

    async def _divert_if_wanted(self, assignment: Assignment, closed: Callable[[], Set[str]]) -> None:
        router = self.router
        if (engine := router.settings.engines.get(assignment.engine)) and engine.when_stalled == "divert":
            unusable = self._down() | closed()
            if "split_part" in assignment.fields:  # Nobody would join it.
                unusable |= router.settings.engines.keys() - router.settings.connected
            size = len(assignment.document.raw)
            if decision := await by_size(size, partial(divert, router, assignment, unusable)):
                raise _Diverted(decision)

    async def _send(
        self, assignment: Assignment, closed: Callable[[], Set[str]], sent: list[str], texts: list[str]
    ) -> list[str]:
        name, job, checked_by, earlier = assignment.engine, None, None, sent.copy()
        sent += texts
        while dispatcher := self.dispatchers.get(name):
            if self.router.settings.rules and checked_by is not self.router:
                checked_by = self.router
                await by_size(len(assignment.document.raw), partial(check_rules, checked_by, assignment))
                continue  # A reload may have come meanwhile.
            job = job or Job(texts, assignment.pair(self.router.settings.engines[name]), earlier)
            try:
                return await dispatcher.translate(job)
            except Down as down:
                cause = down.cause
            except Failure as failure:
                raise Failure(failure.error, f"engine {name}: {failure.message}") from None
            await self._divert_if_wanted(assignment, closed)
            if (left_s := dispatcher.left_s(self.patience_s)) <= 0:
                raise Failure(cause.error, f"engine {name}: {cause.message}")
            await dispatcher.changed(min(left_s, _LOOK_AGAIN_S))
        await self._divert_if_wanted(assignment, closed)
        raise Failure(Error.NO_CONNECTOR, f"engine {name} has no connector; add [engines.{name}.connector]")

    async def translate(self, assignment: Assignment, closed: Callable[[], Set[str]]) -> Fields | EncodedDecision:
        """Return a decision's result, or else a decision that diverts it to an engine that is not `closed`."""
        document, send = assignment.document, partial(self._send, assignment, closed, [])
        losses = dispatcher.connector.losses if (dispatcher := self.dispatchers.get(assignment.engine)) else Losses()
        try:
            return assignment.result(
                await translate_content(document.content, document.format, document.source_lang, send, losses)
            )
        except _Diverted as diverted:
            return diverted.decision
        except Failure as failure:
            return assignment.result(failure)
        except Exception as error:
            logs.unexpected("translation_failed", error, engine=assignment.engine)
            message = f"translating failed with {type(error).__name__}; see the log"
            return assignment.result(Failure(Cause.INTERNAL_ERROR, message))

    def _without_connector(self) -> Set[str]:
        return self.router.settings.engines.keys() - self.dispatchers.keys()

    async def _follow(self, outcome: Fields | EncodedDecision) -> Fields:
        while isinstance(outcome, EncodedDecision):
            assignment = await by_size(len(outcome.payload), partial(Assignment.read, outcome.payload))
            outcome = await self.translate(assignment, self._without_connector)
        return outcome

    async def results(self, record: bytes | None, answer: Answer) -> list[Fields]:
        """Translate what the router made of a record, here and now. Returns a result for each target."""
        started = time.monotonic()
        work = [
            self._follow(rejected_result(record, one) if isinstance(one, Rejection) else one) for one in each_of(answer)
        ]
        parts: Sequence[Fields] = [await work[0]] if len(work) == 1 else await asyncio.gather(*work)
        results = []
        while parts:
            count = parts[0]["split_part"]["count"] if "split_part" in parts[0] else 1
            results.append(joined(parts[:count]))
            parts = parts[count:]
        for result in results:
            self._metrics.count_result(result["engine"], result.get("error"))
            if self.adds_times and "mt_router" in result:
                now, seconds = datetime.now(UTC).isoformat(timespec="seconds"), round(time.monotonic() - started, 4)
                result["mt_router"] |= {"time": now, "seconds": seconds}
        return results
