"""Tracks what the topics that we write to will take now, by their descriptions and by what they have refused."""

import threading
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import zstandard

from mt_router.runtime import logs
from mt_router.runtime.clock import Clock
from mt_router.stream.backend import CLEANUP, COMPRESSION, MAX_BYTES, Codec, Outage, Outgoing, Refused, TopicInfo

# How long documents wait for a topic before they go elsewhere. An election takes longer than a stale description.
_GRACE_S = {Outage.MISSING: 5, Outage.DENIED: 5, Outage.OFFLINE: 20}
_RETRY_S = 15  # Until a topic that refused a write is tried again,
_REMEMBER_S = 300  # unless its description agrees, or the refusal was of a size.
_DEFAULT_MAX_BYTES, _LARGEST_BATCH = 1 << 20, 1 << 20
_COMPRESSORS: dict[Codec, Callable[[bytes], bytes]] = {"gzip": zlib.compress, "zstd": zstandard.compress}


class Output(NamedTuple):
    """What one topic will take now."""

    max_bytes: int
    codecs: tuple[Codec, ...]  # those that the broker stores as they come
    needs_key: bool
    outage: Outage | None = None
    is_given_up: bool = False  # The outage has outlasted its grace.

    def fit(self, record: Outgoing) -> Outgoing | None:
        """Return the record, compressed if only that makes it fit, or None if nothing does."""
        if (size := record.size()) <= self.max_bytes:
            return record
        value = record.value or b""
        for codec in self.codecs:
            if size - len(value) + 1.05 * len(_COMPRESSORS[codec](value)) <= self.max_bytes:
                return record._replace(codec=codec)
        return None

    @property
    def batch_bytes(self) -> int:
        """The size of our batches, with room for a broker that compresses them again and makes them larger."""
        return min(_LARGEST_BATCH, self.max_bytes * 3 // 4)


@dataclass
class _Topic:
    info: TopicInfo
    outage_since: float
    refused_at: float = -inf
    is_denial_confirmed: bool = False
    refused_size: int = 0
    size_refused_at: float = -inf

    def update(self, info: TopicInfo, now: float) -> None:
        info = info if info.config else info._replace(config=self.info.config)
        if not self.info.outage:
            self.outage_since = now
        if info.config != self.info.config:
            self.refused_at = self.size_refused_at = -inf
        if self.is_denial_confirmed and info.may_write:
            self.refused_at = -inf
        self.info, self.is_denial_confirmed = info, not info.may_write

    def output(self, now: float) -> Output:
        config, outage = self.info.config, self.info.outage
        max_bytes, compression = int(config.get(MAX_BYTES, _DEFAULT_MAX_BYTES)), config.get(COMPRESSION, "producer")
        codecs = tuple(codec for codec in _COMPRESSORS if compression in ("producer", codec))
        if now - self.size_refused_at < _REMEMBER_S:
            max_bytes, codecs = min(max_bytes, self.refused_size - 1), ()
        is_given_up = outage is not None and now - self.outage_since >= _GRACE_S[outage]
        if now - self.refused_at < (_REMEMBER_S if self.is_denial_confirmed else _RETRY_S):
            outage, is_given_up = outage or (Outage.DENIED if self.is_denial_confirmed else Outage.REFUSING), True
        return Output(max_bytes, codecs, "compact" in config.get(CLEANUP, ""), outage, is_given_up)


class Outputs:
    """The state of every output topic. The loop and the watcher share it."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._topics: dict[str, _Topic] = {}
        self._logged: dict[str, Outage | None] = {}

    def update(self, infos: Mapping[str, TopicInfo]) -> None:
        """Take in fresh descriptions of topics."""
        with self._lock:
            now = self._clock.now()
            for name, info in infos.items():
                self._topics.setdefault(name, _Topic(info, now)).update(info, now)

    def learn(self, refusal: Refused) -> None:
        """Take in what a refused write shows about its topics."""
        with self._lock:
            for topic in (self._topics[name] for name in refusal.topics if name in self._topics):
                if refusal.size is None:
                    topic.refused_at = self._clock.now()
                else:
                    topic.refused_size, topic.size_refused_at = refusal.size, self._clock.now()

    def now(self) -> dict[str, Output]:
        """Return each topic's present state, and log the outages that have begun or ended since the last call."""
        with self._lock:
            outputs = {name: topic.output(self._clock.now()) for name, topic in self._topics.items()}
            for name, output in outputs.items():
                if output.outage and output.outage != self._logged.get(name):
                    logs.warning("topic_unavailable", topic=name, cause=output.outage.value)
                elif self._logged.get(name) and not output.outage:
                    logs.info("topic_available", topic=name)
                self._logged[name] = output.outage
        return outputs
