"""Time, as an object that a test can replace."""

import time


class Clock:
    """The system's time."""

    def now(self) -> float:
        """Return seconds that never go backwards, for intervals."""
        return time.monotonic()

    def wall(self) -> float:
        """Return the seconds since 1970, to compare with timestamps."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        """Wait for this long."""
        time.sleep(seconds)


SYSTEM_CLOCK = Clock()
