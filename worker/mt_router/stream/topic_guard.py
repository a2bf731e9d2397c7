"""Notices that the topic being read was deleted, whose offsets would skip records in a new one of its name."""

from mt_router.runtime.clock import Clock
from mt_router.stream.backend import Admin, Unreachable

_BEFORE_COMMIT_S = 0.1  # Too short to delete a topic, make it again and fill it.
_WHILE_IDLE_S = 2.0


class TopicGuard:
    """Watches the topic's id, which Kafka has from 2.8 on. kafka-python itself fetches and commits by name."""

    def __init__(self, admin: Admin, topic: str, clock: Clock) -> None:
        self._admin, self._topic, self._clock = admin, topic, clock
        self._id, self._asked_at = "", 0.0

    def _ask(self) -> str:
        self._asked_at = self._clock.now()
        if (found := self._admin.topic_id(self._topic)) is None:
            raise Unreachable(f"the topic {self._topic} is missing or denied")
        return found

    def begin(self) -> None:
        """Remember the topic's id. Call it before a new consumer reads anything."""
        self._id = self._ask()

    def _confirm(self, within_s: float) -> None:
        if self._clock.now() - self._asked_at >= within_s and self._ask() != self._id:
            raise Unreachable(f"the topic {self._topic} was deleted and made again")

    def before_commit(self) -> None:
        """Raise if the topic is no longer the one that was read."""
        self._confirm(_BEFORE_COMMIT_S)

    def while_idle(self) -> None:
        """Make the same check, at intervals."""
        self._confirm(_WHILE_IDLE_S)
