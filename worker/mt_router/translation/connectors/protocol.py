"""What a connector is: it makes one request, and says what kind of failure it met."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mt_router.config import connector
from mt_router.config.engine import Engine
from mt_router.config.settings import Settings
from mt_router.messages.result import Failure
from mt_router.model.bundle import Bundle


class Setup(NamedTuple):
    """What a connector is made from."""

    config: connector.Connector
    table: str  # where router.toml has it, for messages
    settings: Settings
    engine: Engine
    bundle: Bundle | None = None  # the one that routes, if it is loaded


class Pair(NamedTuple):
    """A request's languages, as BCP 47 tags."""

    source: str | None
    target: str


@dataclass(eq=False)
class Job:
    """A document's sentences for one engine. It keeps its answers, so that after an outage only the rest is sent."""

    texts: list[str]
    pair: Pair
    earlier: Sequence[str] = ()  # the document's sentences, where `texts` are pieces of them that must go again
    answers: dict[int, str] = field(default_factory=dict)


class Losses(NamedTuple):
    """What an engine would drop without a sign, and must therefore not be sent."""

    lacks: Callable[[str], bool] | None = None  # tells the characters that it cannot carry
    later_sentences: bool = False  # of a segment that has several


class Malformed(Failure):
    """A `bad_answer` that is not in the API's form at all, as a proxy's own page is not."""


class Connector(ABC):
    """Speaks one engine's protocol. It may be made in any thread, and is then used in one event loop."""

    most_texts = 1  # in a request
    most_bytes = 30_000  # of UTF-8 in a request's texts; with JSON's escapes, that is under DeepL's 128 KiB
    counts_texts_as_requests = False  # against its rate
    bundle_hash: str | None = None  # of the bundle that it translates with, if any
    losses = Losses()

    def __init__(self, setup: Setup) -> None:
        self.config = setup.config

    @abstractmethod
    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        """Return the engine's answer for each text, unchecked. Raises `Failure`.

        For an answer of another shape, it may also raise `LookupError` or `TypeError`.
        """

    async def translate_from(self, jobs: Sequence[Job], texts: list[str], pair: Pair) -> Sequence[object]:
        """Do as `translate` does, knowing each text's job. Most engines have no use for that."""
        return await self.translate(texts, pair)

    @abstractmethod
    async def close(self) -> None:
        """Give up connections and threads."""
