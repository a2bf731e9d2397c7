"""Decides when an engine may next be asked: by its rate, its `Retry-After`, and how long it has been failing."""

import asyncio
import random
import time

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.2, 10.0
_FORGOTTEN_S = 120  # Failures this far apart are no run.
_LONGEST_HONOURED_S = 120  # A caller who cannot wait for ever still sits out a `Retry-After` up to this.


def back_off_s(failures: int) -> float:
    """Return the pause after this many failures in a row. It varies, so that processes do not return together."""
    return min(FIRST_PAUSE_S * 2.0 ** min(failures - 1, 20), LONGEST_PAUSE_S) * random.uniform(0.75, 1)


class Pacer:
    """One engine's pauses, and its run of failures."""

    def __init__(self, requests_per_s: float | None) -> None:
        self._interval_s = 1 / requests_per_s if requests_per_s else 0.0
        self._resume_at = self._failing_since = self._failed_at = self._asked_s = 0.0
        self.failures = 0  # in a row. Requests that were under way together count as one.

    async def wait(self) -> None:
        """Wait until a request may start. Call `started` before any other await."""
        while (pause_s := self._resume_at - time.monotonic()) > 0:
            await asyncio.sleep(pause_s)

    def started(self, requests: int = 1) -> float:
        """Count requests against the rate, and return the time."""
        now = time.monotonic()
        self._resume_at = max(self._resume_at, now + requests * self._interval_s)
        return now

    def succeeded(self) -> None:
        """End the run of failures."""
        self.failures, self._asked_s = 0, 0

    def failed(self, started_at: float) -> None:
        """Count the failure of a request that started at this time."""
        now = time.monotonic()
        if not self.failures or started_at - self._failed_at > _FORGOTTEN_S + self._asked_s:
            self.failures, self._failing_since, self._failed_at = 1, now, now
        elif started_at >= self._failed_at:
            self.failures, self._failed_at = self.failures + 1, now

    def pause(self, retry_after_s: float | None) -> None:
        """Start no request for as long as the engine asks, and at least for the back-off."""
        self._asked_s = retry_after_s or 0
        self._resume_at = max(self._resume_at, time.monotonic() + max(self._asked_s, back_off_s(self.failures)))

    def left_s(self, patience_s: float) -> float:
        """Return how much longer to wait for the engine, for a caller who allows it to fail for `patience_s`."""
        asked_s = self._asked_s if self._asked_s <= _LONGEST_HONOURED_S else -patience_s
        return self._failing_since + patience_s + asked_s - time.monotonic()
