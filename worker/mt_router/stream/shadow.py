"""The shadow: has a candidate decide a share of the committed records too, and counts where the two disagree."""

import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from mt_router.config.settings import Settings
from mt_router.routing.encoding import Answer
from mt_router.routing.step import Unavailable
from mt_router.runtime import logs
from mt_router.runtime.candidate import Broken, Candidate, engines_of
from mt_router.runtime.metrics import Metrics
from mt_router.runtime.settling import Fingerprint, fingerprint
from mt_router.stream.backend import Record

_MOST_BYTES = 8 << 20  # of records that wait for the candidate. More are skipped, so the worker never waits.
_RETRY_S, _LONGEST_RETRY_S = 60, 3600  # for a broken candidate whose files have not changed
_LOG_S = 10  # between the disagreements whose place is logged
_SEVERAL = "(several)"


@dataclass
class Sample:
    """The records of one batch that the candidate is to decide, with the engines that they went to."""

    share: float
    unavailable: Unavailable  # The candidate must divert as the worker did, or every diversion would disagree.
    records: list[Record] = field(default_factory=list)
    engines: list[list[str]] = field(default_factory=list)
    size: int = 0

    @classmethod
    def begin(cls, settings: Settings, unavailable: Unavailable) -> Sample | None:
        """Return an empty sample, if the settings have a shadow."""
        return cls(settings.shadow.share, unavailable) if settings.shadow else None

    def draw(self, record: Record, answer: Answer) -> None:
        """Add the record, by chance."""
        if record.value and random.random() < self.share:
            self.records.append(record._replace(key=None, headers=[]))
            self.engines.append(engines_of(answer))
            self.size += len(record.value) + 500  # with the objects that hold it


def _pairs(live: list[str], proposed: list[str]) -> list[tuple[str, str, bool]]:
    """Pair a record's decisions, and say whether each pair agrees. If their numbers differ, they make one pair."""
    if len(live) == len(proposed):
        return [(one, other, one == other) for one, other in zip(live, proposed, strict=True)]
    one, other = (own[0] if len(set(own)) == 1 else _SEVERAL for own in (live, proposed))
    return [(one, other, False)]


class Shadow:
    """The thread that feeds the candidate, and replaces it when its files or the live settings change."""

    def __init__(self, settings: Callable[[], Settings], metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        self._waiting, self._changed = deque[Sample](), threading.Condition()
        self._size, self._is_stopped, self._is_broken = 0, False, False
        self._candidate: Candidate | None = None
        self._made_from: Settings | None = None
        self._paths: list[Path] = []
        self._files: Fingerprint = frozenset()
        self._look_at = self._log_at = -inf
        self._retry_at, self._retry_s = inf, float(_RETRY_S)

    def offer(self, sample: Sample) -> None:
        """Hand over a committed batch's sample. It never waits for the candidate."""
        with self._changed:
            if self._is_broken or self._size >= _MOST_BYTES:
                self._skip(sample, "broken" if self._is_broken else "busy")
            elif sample.records:
                self._waiting.append(sample)
                self._size += sample.size
                self._changed.notify()

    def stop(self) -> None:
        """End `run`, and the candidate's process."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self._close()

    def run(self) -> None:
        """Compare samples until told to stop. No error leaves it."""
        while not self._is_stopped:
            try:
                self._keep_candidate()
                if sample := self._take():
                    self._compare(sample)
            except Exception as error:
                if not self._is_stopped:
                    self._give_up(error)
        self._close()

    def _skip(self, sample: Sample, cause: str) -> None:
        self._metrics.shadow_skipped.labels(cause).inc(len(sample.records))

    def _take(self) -> Sample | None:
        with self._changed:
            if not (self._waiting or self._is_stopped):
                self._changed.wait(self._settings().watch.interval_s)
            if not self._waiting:
                return None
            self._size -= self._waiting[0].size
            return self._waiting.popleft()

    def _close(self) -> None:
        if candidate := self._candidate:
            self._candidate = None
            candidate.close()

    def _export(self, state: str | None, bundle: str = "") -> None:
        self._is_broken = state == "broken"
        self._metrics.shadow_state.clear()
        if state:
            self._metrics.shadow_state.labels(state, bundle).set(1)

    def _give_up(self, error: Exception) -> None:
        self._close()
        self._export("broken")
        self._retry_at, self._retry_s = time.monotonic() + self._retry_s, min(2 * self._retry_s, _LONGEST_RETRY_S)
        if isinstance(error, Broken):
            logs.warning("shadow_broken", cause=str(error))
        else:
            logs.unexpected("shadow_broken", error, cause="an internal error")

    def _keep_candidate(self) -> None:
        settings, now = self._settings(), time.monotonic()
        if settings is self._made_from and now < self._look_at:
            return
        self._look_at = now + settings.watch.interval_s
        has_changed = settings != self._made_from or fingerprint(*self._paths) != self._files
        self._made_from = settings
        if has_changed or now >= self._retry_at:
            self._retry_at, self._retry_s = inf, _RETRY_S if has_changed else self._retry_s
            self._replace(settings)

    def _replace(self, settings: Settings) -> None:
        """Start the candidate anew. Its files are noted before they are read, so that a racing write is seen."""
        self._close()
        self._paths = [settings.shadow.candidate] if settings.shadow else []
        self._files = fingerprint(*self._paths)
        self._export("loading" if settings.shadow else None)
        if settings.shadow:
            self._candidate = candidate = Candidate()
            self._paths.append(bundle := candidate.read(settings, settings.shadow.candidate))
            self._files |= fingerprint(bundle)
            self._export("running", bundle_hash := candidate.load())
            logs.info("shadow_running", bundle=bundle_hash)

    def _compare(self, sample: Sample) -> None:
        if not (candidate := self._candidate):
            return self._skip(sample, "broken")
        try:
            proposed = candidate.decide([record.value or b"" for record in sample.records], sample.unavailable)
        except Broken:
            self._skip(sample, "broken")
            raise
        counts = Counter[tuple[str, str, bool]]()
        for record, live, own in zip(sample.records, sample.engines, proposed, strict=True):
            counts.update(_pairs(live, own))
            if live != own and time.monotonic() >= self._log_at:
                self._log_at, (_, number) = time.monotonic() + _LOG_S, record.partition
                logs.info("shadow_disagrees", partition=number, offset=record.offset, engines=live, candidate=own)
        for (engine, other, agrees), count in counts.items():
            self._metrics.shadowed.labels(engine, other, "agree" if agrees else "disagree").inc(count)
