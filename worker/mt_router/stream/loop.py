"""The loop of any group member: connect, poll, process. A failure drops the clients and starts again from Kafka."""

from typing import Protocol

from mt_router.errors import InternalError, RouterError
from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.runtime.faults import ErrorRun
from mt_router.stream.backend import Backend, Batch, Bounds, Consumer, Unreachable

_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _GLANCE_S = 0.1, 2.0, 0.05
_MOST_INTERNAL_ERRORS = 5
_UNRELATED_AFTER_S = 600  # Errors this far apart are no run, even with no record between them.


class Job(Protocol):
    """What a `Loop` does with its records. Any method may raise to ask for new clients."""

    def prepare(self) -> Bounds:
        """Begin a turn, connected or not, and say how much its poll may bring."""

    def connect(self) -> None:
        """Make the job's own clients. The new consumer will read from the committed offsets."""

    def process(self, batch: Batch, consumer: Consumer) -> None:
        """Handle a poll's result, which may be empty, and commit what is done."""

    def disconnect(self, consumer: Consumer | None) -> None:
        """Close the job's clients. It gets the consumer, for a last commit, only when the loop stops in good order."""


class Loop:
    """Polls one topic as a member of a group, and hands each batch to a `Job`."""

    def __init__(self, backend: Backend, topic: str, group: str, job: Job, clock: Clock) -> None:
        self._backend, self._topic, self._group, self._job, self._clock = backend, topic, group, job, clock
        self._consumer: Consumer | None = None
        self._pause_s, self._errors, self._last_error_at = _FIRST_PAUSE_S, ErrorRun(), 0.0
        self._has_joined = False
        self.stopping = False  # A plain flag, which a signal handler may set.

    def run(self) -> None:
        """Turn until `stopping` is set. Raises for what is wrong from the start, and for a run of internal errors."""
        try:
            while not self.stopping:
                self.turn()
        except BaseException:
            self._disconnect()
            raise
        self._disconnect(is_orderly=True)

    def turn(self) -> None:
        """Poll once and process the batch, or handle one failure and pause after it."""
        try:
            bounds = self._job.prepare()
            consumer = self._consumer or self._connect()
            batch = consumer.poll(bounds)
            self._has_joined |= batch.membership is not None
            self._job.process(batch, consumer)
        except Exception as error:
            self._judge(error)
            self._disconnect()
            self._pause()
        else:
            if batch.records:
                self._pause_s = _FIRST_PAUSE_S
                self._errors.end()

    def _connect(self) -> Consumer:
        self._job.connect()
        self._consumer = self._backend.consumer(self._group)
        self._consumer.subscribe(self._topic)
        return self._consumer

    def _disconnect(self, is_orderly: bool = False) -> None:
        consumer, self._consumer = self._consumer, None
        try:
            self._job.disconnect(consumer if is_orderly else None)
        finally:
            if consumer:
                consumer.close()

    def _judge(self, error: Exception) -> None:
        """Log a failure that is worth another try, and raise any other."""
        if isinstance(error, InternalError):
            raise error
        if not isinstance(error, RouterError):
            if self._clock.now() - self._last_error_at > _UNRELATED_AFTER_S:
                self._errors.end()
            self._last_error_at = self._clock.now()
            self._errors.add("internal_error", error, _MOST_INTERNAL_ERRORS)
        elif self._has_joined or isinstance(error, Unreachable):
            logs.warning("reconnecting", cause=str(error), pause_s=self._pause_s)
        else:
            raise error

    def _pause(self) -> None:
        resume = self._clock.now() + self._pause_s
        while not self.stopping and self._clock.now() < resume:
            self._clock.sleep(_GLANCE_S)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
