"""Packs the sentences of waiting documents into requests."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter

from mt_router.translation.connectors.protocol import Job, Pair

_TURN = 100  # sentences; a longer document then lets the others go first
_FARTHEST = 200  # documents to look through for more of a request's languages


@dataclass(eq=False)
class Attempt:
    """A job while it is with the engine. Once `done` is, for any reason, no more of it is sent."""

    job: Job
    unsent: deque[int]
    done: asyncio.Future[None]
    taken: int = 0


@dataclass
class Request:
    """Sentences of one language pair, each as its attempt and its index in the job."""

    items: list[tuple[Attempt, int]]
    failures: int = 0

    @property
    def pair(self) -> Pair:
        """The languages."""
        return self.items[0][0].job.pair

    @property
    def attempts(self) -> list[Attempt]:
        """The documents that have sentences in it."""
        return list(dict.fromkeys(attempt for attempt, _ in self.items))

    @property
    def jobs(self) -> list[Job]:
        """Each sentence's job."""
        return [attempt.job for attempt, _ in self.items]

    def still_wanted(self) -> list[str]:
        """Drop the sentences that nobody waits for any more, and return the others."""
        self.items = [item for item in self.items if not item[0].done.done()]
        return [attempt.job.texts[index] for attempt, index in self.items]

    def halves(self) -> Iterator[Request]:
        """Cut it in two: between documents if it has several, so that a bad one is soon alone."""
        attempts = self.attempts
        middle = attempts[len(attempts) // 2]
        cut = [attempt for attempt, _ in self.items].index(middle) or len(self.items) // 2
        return (Request(items) for items in (self.items[:cut], self.items[cut:]))

    def each_document(self) -> Iterator[Request]:
        """Cut it into a request for each document."""
        return (Request(list(items)) for _, items in groupby(self.items, itemgetter(0)))

    def answer(self, answers: Sequence[str]) -> None:
        """Give each sentence its answer, and finish the documents that have all of theirs."""
        for (attempt, index), answer in zip(self.items, answers, strict=True):
            attempt.job.answers[index] = answer
        for attempt in self.attempts:
            if len(attempt.job.answers) == len(attempt.job.texts) and not attempt.done.done():
                attempt.done.set_result(None)

    def fail(self, error: Exception) -> None:
        """End its documents with this error."""
        for attempt in self.attempts:
            if not attempt.done.done():
                attempt.done.set_exception(error)


class Batcher:
    """The sentences that await a request. It never waits for more: a request takes what is there."""

    def __init__(self, most_texts: int, most_bytes: int) -> None:
        self._most_texts, self._most_bytes = most_texts, most_bytes
        self._texts = most_texts  # in the next request
        self._attempts: deque[Attempt] = deque()
        self.again: deque[Request] = deque()  # These go first, and as they are.

    def __bool__(self) -> bool:
        """Tell whether anything may be waiting."""
        return bool(self.again or self._attempts)

    def add(self, attempt: Attempt) -> None:
        """Queue a document."""
        self._attempts.append(attempt)

    def shrink(self, texts: int) -> None:
        """Make requests this small for now. They grow again by one text with each call of `grow`."""
        self._texts = max(1, texts)

    def grow(self) -> None:
        """Allow one more text in a request, up to the limit."""
        self._texts = min(self._texts + 1, self._most_texts)

    def take(self) -> Request | None:
        """Return the next request, if anything waits."""
        while self.again:
            if (request := self.again.popleft()).still_wanted():
                return request
        waiting = self._attempts
        while waiting and (waiting[0].done.done() or not waiting[0].unsent):
            waiting.popleft()
        if not waiting:
            return None
        request = self._filled(first := waiting[0])
        if first.taken >= _TURN:
            first.taken = 0
            waiting.rotate(-1)
        return request

    def _filled(self, first: Attempt) -> Request:
        items, room = list[tuple[Attempt, int]](), self._most_bytes
        for attempt in islice(self._attempts, _FARTHEST):
            while attempt.unsent and attempt.job.pair == first.job.pair and not attempt.done.done():
                room -= len(attempt.job.texts[attempt.unsent[0]].encode())
                if items and (room < 0 or len(items) >= self._texts):
                    return Request(items)
                items.append((attempt, attempt.unsent.popleft()))
                attempt.taken += 1
        return Request(items)
