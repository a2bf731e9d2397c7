"""Time, as an object that a test can replace."""

import time


class Clock:
    def now(self) -> float:
        """Seconds that never go backwards, for intervals."""
        return time.monotonic()

    def wall(self) -> float:
        """Seconds since 1970, to compare with timestamps."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


SYSTEM_CLOCK = Clock()
