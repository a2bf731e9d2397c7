"""What the API's handlers share: the router and its connectors, the keys, and the limits."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from aiohttp import web

from mt_router.api.access import Access, Caller
from mt_router.api.answers import Refusal
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection
from mt_router.routing.encoding import Answer
from mt_router.runtime.metrics import Metrics, Tally
from mt_router.translation.content import by_size
from mt_router.translation.translator import Translator

_Body = TypeVar("_Body")
_BODY_S = 30


class Service:
    """The state of the API. A reload replaces `access`, and the translator's router."""

    def __init__(self, translator: Translator, access: Access, metrics: Metrics) -> None:
        self.translator, self.access, self.metrics = translator, access, metrics
        self.in_progress = 0

    def sized(self, request: web.Request) -> web.Request:
        """Return the request with the limit on its body. One that announces more is refused unread."""
        most = self.translator.router.settings.limits.max_bytes
        if (request.content_length or 0) > most:
            raise web.HTTPRequestEntityTooLarge(most, request.content_length or 0)
        return request.clone(client_max_size=most)

    @staticmethod
    async def received(reading: Awaitable[_Body]) -> _Body:
        """Await a body, but not from a client that holds a place by sending slowly."""
        try:
            async with asyncio.timeout(_BODY_S):
                return await reading
        except TimeoutError:
            raise Refusal(408, "timeout", f"the body did not arrive within {_BODY_S} s") from None
        except (ValueError, LookupError, web.RequestPayloadError):
            raise Refusal(400, "invalid_request", "the body is not encoded as its headers say") from None

    async def decide(self, records: Sequence[bytes], caller: Caller, whole: bool = False) -> list[Answer]:
        """Route documents for a caller, and count the decisions. Raises `Refusal` if one claims another's tenant."""
        router, tally = self.translator.router, Tally()

        def work() -> list[Answer]:
            documents = list(router.decode(records))
            for document in documents:
                if isinstance(document, Document):
                    caller.confine(document)
            return list(router.decide_documents(documents, whole=whole))

        answers = await by_size(sum(map(len, records)), work)
        for answer in answers:
            tally.add(
                [] if isinstance(answer, Rejection) else [a for a in answer if not isinstance(a, Rejection)], False
            )
        self.metrics.committed(router, tally)
        return answers


SERVICE = web.AppKey("service", Service)
