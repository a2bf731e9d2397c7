"""The job that translates one engine's topic. Decisions finish in any order, and commit in their partition's."""

import asyncio
from collections import deque
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from mt_router.engine.runner.lane import Lane, Shared, fit_result
from mt_router.engine.runner.parts import KEY_HEADER
from mt_router.engine.runner.window import Entry, Window
from mt_router.errors import StreamError
from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Cause, Rejection
from mt_router.messages.result import Error, Failure
from mt_router.routing.encoding import EncodedDecision, marked_as_resent
from mt_router.stream.backend import Batch, Bounds, Consumer, Offsets, Outgoing, Record, largest_record
from mt_router.stream.outputs import Output
from mt_router.stream.scoring import flaw_rejection
from mt_router.translation.assignments import Assignment, Fields, rejected_result
from mt_router.translation.content import by_size
from mt_router.translation.translator import Translator

_MOST_BYTES = 32 << 20  # of decisions between their poll and their commit
_FEWEST_AHEAD, _MOST_AHEAD = 200, 2500  # unfinished decisions, below which more are read
_POLL_RECORDS, _POLL_BYTES = 500, 2 << 20
_STARTS_AT_ONCE = 10  # More would keep the event loop from its requests.
_COMMIT_S, _BACKLOG_COMMIT_S = 0.1, 1.0  # A transaction costs as much as some twenty documents.
_TURN_S = 0.5  # between polls, which keep the lane in its group
_PASS_S = 5  # between rounds of letting diverted documents pass those that must wait
_RELOAD_LAG_S = 120  # Kubernetes may give pods a changed file over a minute apart.
_DRAIN_S = 10  # for the documents under way, once told to stop


class EngineLane(Lane):
    """Reads decisions, has them translated in the event loop, and commits their results with their offsets."""

    def __init__(self, shared: Shared, name: str, translator: Translator, loop: asyncio.AbstractEventLoop) -> None:
        settings = translator.router.settings
        super().__init__(shared, settings.engines[name].topic, settings.group_of(name) or "")
        self._name, self._translator, self._event_loop, self._window = name, translator, loop, Window()
        self._last: Batch | None = None
        self._unstarted: deque[Entry] = deque()
        self._committed_at = self._passed_at = self._backlog_at = -inf

    # In the event loop

    def _closed(self) -> Set[str]:
        outputs, engines = self.shared.outputs.now(), self._translator.router.settings.engines
        return {name for name, one in engines.items() if one.topic not in outputs or outputs[one.topic].outage}

    async def _outcome(self, record: Record) -> Fields | EncodedDecision:
        try:
            if record.flaw:
                raise flaw_rejection(record.flaw)
            assignment = await by_size(len(record.value or b""), partial(Assignment.read, record.value))
        except Rejection as rejection:
            place = f"{record.partition.topic}/{record.partition.number}@{record.offset}"
            return rejected_result(record.value, Rejection(rejection.cause, f"{place}: {rejection.message}"))
        assignment.fields["engine"] = self._name  # It may have been renamed since.
        clock = self.shared.clock
        deadline = min(clock.wall(), record.timestamp_ms / 1000) + _RELOAD_LAG_S
        while True:
            router, outcome = self._translator.router, await self._translator.translate(assignment, self._closed)
            if not (isinstance(outcome, dict) and outcome.get("error") == Cause.NO_ENGINE):
                return outcome
            # The worker may already have looser rules, which have yet to reach this process.
            while self._translator.router is router:
                if clock.wall() >= deadline:
                    return outcome
                await asyncio.sleep(_TURN_S)

    async def _translate(self, entry: Entry) -> None:
        outcome = await self._outcome(entry.record)
        # If a reload took the connector away, the decision stays on the topic for whoever reads it next.
        if not (isinstance(outcome, dict) and outcome.get("error") == Error.NO_CONNECTOR):
            self._window.finish(entry, outcome)

    def _start_and_stop(self, started: list[Entry], stopped: list[Entry]) -> None:
        for entry in stopped:
            entry.is_stopped = True
            if entry.task:
                entry.task.cancel()
        for entry in started:
            entry.is_stopped = False
        was_idle = not self._unstarted
        self._unstarted += started
        if was_idle:
            self._start_some()

    def _start_some(self) -> None:
        for _ in range(min(_STARTS_AT_ONCE, len(self._unstarted))):
            if not (entry := self._unstarted.popleft()).is_stopped:
                entry.task = asyncio.create_task(self._translate(entry))
        if self._unstarted:
            self._event_loop.call_soon(self._start_some)

    # In the lane's thread

    def _enough(self) -> int:
        """Count the decisions that fill every request twice over, however short they are."""
        if not (dispatcher := self._translator.dispatchers.get(self._name)):
            return 0
        wanted = 2 * dispatcher.connector.config.most_at_once * dispatcher.connector.most_texts
        return min(max(wanted, _FEWEST_AHEAD), _MOST_AHEAD)

    def _has_room(self) -> bool:
        return self._window.size < _MOST_BYTES and self._window.unfinished < self._enough()

    def prepare(self) -> Bounds:
        self.health.turned()
        largest = largest_record(self._translator.router.settings.limits.max_bytes)
        return Bounds(_POLL_RECORDS, _POLL_BYTES, largest, is_brief=self.health.in_group and self._window.size > 0)

    def handle(self, batch: Batch, consumer: Consumer) -> None:
        self._last = batch
        if any(changes := self._window.add(batch, consumer.assignment())):
            self._event_loop.call_soon_threadsafe(self._start_and_stop, *changes)
        if batch.membership:  # A rebalance advances only within polls, so it allows no wait between them.
            self._commit_until(lambda: self._has_room() or self.loop.stopping, _TURN_S, batch, consumer)
            (consumer.resume if self._has_room() else consumer.pause)(consumer.assignment())

    def _commit_until(self, is_over: Callable[[], bool], most_s: float, batch: Batch, consumer: Consumer) -> None:
        clock, window = self.shared.clock, self._window
        deadline = clock.now() + most_s
        while True:
            self._backlog_at = clock.now() if window.unfinished >= self._enough() else self._backlog_at
            has_backlog = clock.now() - self._backlog_at < _BACKLOG_COMMIT_S and window.size < _MOST_BYTES
            if clock.now() - self._committed_at >= (_BACKLOG_COMMIT_S if has_backlog else _COMMIT_S):
                self._let_others_pass()
                self._commit_finished(batch, consumer)
            if is_over() or clock.now() >= deadline:
                return
            window.wait(self._enough() - 1, _COMMIT_S)

    def _let_others_pass(self) -> None:
        """While the engine is down, send the decisions that cannot divert to the back of its topic."""
        dispatcher, now = self._translator.dispatchers.get(self._name), self.shared.clock.now()
        engine = self._translator.router.settings.engines.get(self._name)
        if not (dispatcher and dispatcher.outage and engine and engine.when_stalled == "divert"):
            self._passed_at = now
        elif now - self._passed_at >= _PASS_S and self._name not in self._closed():
            self._passed_at, waiting = now, list(self._window.holding_up())
            for entry in waiting:
                self._window.finish(
                    entry, EncodedDecision(entry.record.value or b"", self._name, Reason.DIVERTED, None)
                )
            self._event_loop.call_soon_threadsafe(self._start_and_stop, [], waiting)

    def _passed_on(
        self, record: Record, decision: EncodedDecision, outputs: dict[str, Output]
    ) -> Outgoing | Fields | None:
        """Address a decision to its new engine. Returns a result if that topic could never take it."""
        engine = self._translator.router.settings.engines.get(decision.engine)
        if not engine or not (output := outputs.get(engine.topic)) or output.outage:
            return None
        decision = replace(decision, payload=marked_as_resent(decision.payload))
        outgoing = Outgoing(engine.topic, record.key, decision.payload, record.headers)
        fitting = output.fit(outgoing) or output.fit(outgoing._replace(value=decision.without_sentences()))
        if fitting and not (output.needs_key and record.key is None):
            return fitting
        failure = Failure(
            Error.ENGINE_DOWN, f"engine {self._name} is down, and {engine.topic} does not take the record"
        )
        return Assignment.read(record.value).result(failure)

    def _write_for(self, entry: Entry, outputs: dict[str, Output]) -> tuple[Outgoing, Fields | None] | None:
        """Return an entry's record with the result that it counts as, or None if it must wait."""
        outcome: Outgoing | Fields | EncodedDecision | None = entry.outcome
        record, kafka = entry.record, self.shared.kafka
        if isinstance(outcome, EncodedDecision) and not (outcome := self._passed_on(record, outcome, outputs)):
            self._window.reopen(entry)  # That engine's topic has closed since, so it is decided again.
            self._event_loop.call_soon_threadsafe(self._start_and_stop, [entry], [])
        if not isinstance(outcome, dict):
            return (outcome, None) if isinstance(outcome, Outgoing) else None
        topic = kafka.parts_topic if (part := outcome.get("split_part")) else kafka.result_topic
        if outputs[topic].outage:
            return None
        if not part:
            return fit_result(outcome, topic, record.key, record.headers, outputs[topic])
        headers = [*record.headers, (KEY_HEADER, record.key)]  # Its parts must meet, whatever their partitions.
        return fit_result(outcome, topic, part["whole"].encode(), headers, outputs[topic])[0], None

    def _commit_finished(self, batch: Batch, consumer: Consumer) -> None:
        outputs, done, writes = self.shared.outputs.now(), list[Entry](), []
        offsets: Offsets = dict(self._window.positions)
        for partition, entries in self._window.entries.items():
            for entry in entries:
                if not (write := self._write_for(entry, outputs) if entry.is_finished else None):
                    offsets[partition] = entry.record.offset
                    break
                done.append(entry)
                writes.append(write)
        self._committed_at = self.shared.clock.now() if writes else self._committed_at
        self.commit([record for record, _ in writes], offsets, batch, consumer)
        self._window.remove(done)
        for _, result in writes:
            if result:
                self.shared.metrics.count_result(self._name, result.get("error"))

    def _is_drained(self) -> bool:
        dispatcher = self._translator.dispatchers.get(self._name)
        return not (self._window.unfinished and dispatcher and not dispatcher.outage)

    def disconnect(self, consumer: Consumer | None) -> None:
        batch, self._last = self._last, None
        if consumer and batch and batch.membership:
            with suppress(StreamError):  # The work then comes again.
                self._commit_until(self._is_drained, _DRAIN_S, batch, consumer)
                self._commit_finished(batch, consumer)
        if self.loop.stopping:
            self._event_loop.call_soon_threadsafe(self._start_and_stop, [], self._window.all())
        super().disconnect(consumer)
