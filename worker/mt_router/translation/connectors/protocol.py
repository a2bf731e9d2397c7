"""What a connector is: it makes one request, and says what kind of failure it met."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mt_router.config import connector
from mt_router.messages.result import Failure


class Setup(NamedTuple):
    """What a connector is made from."""

    config: connector.Connector
    table: str  # where router.toml has it, for messages
    folder: Path  # of router.toml


class Pair(NamedTuple):
    """A request's languages, as BCP 47 tags."""

    source: str | None
    target: str


class Malformed(Failure):
    """A `bad_answer` that is not in the API's form at all, as a proxy's own page is not."""


class Connector(ABC):
    """Speaks one engine's protocol. It may be made in any thread, and is then used in one event loop."""

    most_texts = 1  # in a request
    most_bytes = 30_000  # of UTF-8 in a request's texts; with JSON's escapes, that is under DeepL's 128 KiB
    counts_texts_as_requests = False  # against its rate

    def __init__(self, setup: Setup) -> None:
        self.config = setup.config

    @abstractmethod
    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        """Return the engine's answer for each text, unchecked. Raises `Failure`.

        For an answer of another shape, it may also raise `LookupError` or `TypeError`.
        """

    @abstractmethod
    async def close(self) -> None:
        """Give up connections and threads."""
