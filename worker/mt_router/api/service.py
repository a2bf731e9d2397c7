"""What the API's handlers share: the router and its connectors, the keys, and the limits."""

import asyncio
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager

from aiohttp import web

from mt_router.api.access import Access, Caller
from mt_router.api.answers import Refusal
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection, each_of
from mt_router.routing.encoding import Answer
from mt_router.runtime.metrics import Metrics, Tally
from mt_router.translation.content import by_size
from mt_router.translation.translator import Translator

_BODY_S = 30
_MOST_BYTES = 16 << 20  # of documents in progress, counted once for each target. They take many times that in memory.
_BYTES = web.RequestKey("bytes", int)


class Service:
    """The state of the API. A reload replaces `access`, and the translator's router."""

    def __init__(self, translator: Translator, access: Access, metrics: Metrics) -> None:
        self.translator, self.access, self.metrics = translator, access, metrics
        self._requests = self._bytes = 0

    @contextmanager
    def admitted(self, request: web.Request) -> Iterator[None]:
        """Hold a place for a request while the block runs. Raises `Refusal` if there is none."""
        if self._requests >= (most := self.translator.router.settings.api.max_requests):
            raise Refusal(503, "busy", f"api.max_requests = {most} requests are in progress; try again")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self._bytes -= request.get(_BYTES, 0)

    def _reserve(self, request: web.Request, size: int) -> None:
        """Raise a request's share of the bytes in progress. Small documents always pass, and so does one alone."""
        others = self._bytes - request.get(_BYTES, 0)
        if others and size > _MOST_BYTES // 100 and others + size > _MOST_BYTES:
            raise Refusal(503, "busy", f"more than {_MOST_BYTES} bytes of documents are in progress; try again")
        request[_BYTES], self._bytes = size, others + size

    def sized(self, request: web.Request) -> web.Request:
        """Return the request with the limit on its body. One that announces more is refused unread."""
        most = self.translator.router.settings.limits.max_bytes
        if (request.content_length or 0) > most:
            raise web.HTTPRequestEntityTooLarge(most, request.content_length or 0)
        return request.clone(client_max_size=most)

    @staticmethod
    async def received[Body](reading: Awaitable[Body]) -> Body:
        """Await a body, but not from a client that holds a place by sending slowly."""
        try:
            async with asyncio.timeout(_BODY_S):
                return await reading
        except TimeoutError:
            raise Refusal(408, "timeout", f"the body did not arrive within {_BODY_S} s") from None
        except ValueError, LookupError, web.RequestPayloadError:
            raise Refusal(400, "invalid_request", "the body is not encoded as its headers say") from None

    async def decide(
        self, request: web.Request, records: Sequence[bytes], caller: Caller, whole: bool = False
    ) -> tuple[list[Document | Rejection], list[Answer]]:
        """Read and route a caller's documents, and count the decisions. Raises `Refusal` for another's tenant."""
        router, tally = self.translator.router, Tally()

        def decode() -> list[Document | Rejection]:
            documents = list(router.decode(records))
            for document in documents:
                if isinstance(document, Document):
                    caller.confine(document)
            return documents

        self._reserve(request, size := sum(map(len, records)))
        documents = await by_size(size, decode)
        size = sum(len(one.raw) * (len(one.targets) or 1) for one in documents if isinstance(one, Document))
        self._reserve(request, size)
        answers = await by_size(size, lambda: list(router.decide_documents(documents, whole=whole)))
        for answer in answers:
            tally.add([one for one in each_of(answer) if not isinstance(one, Rejection)], degraded=False)
        self.metrics.committed(router, tally)
        return documents, answers


SERVICE = web.AppKey("service", Service)
