"""The API's answers: JSON, and the status that goes with each error."""

import orjson
from aiohttp import web

from mt_router.messages.rejection import Cause
from mt_router.messages.result import Error

# An engine's trouble is 502. Weblate would turn us off for half an hour after a 403, 429 or 503.
_STATUSES: dict[str, int] = {
    **dict.fromkeys(Error, 502),
    **dict.fromkeys(Cause, 400),
    **dict.fromkeys((Cause.TOO_LARGE, Cause.TOO_MANY_SENTENCES), 413),
    **dict.fromkeys((Error.LANGUAGE_NEEDED, Error.LANGUAGE_REFUSED, Error.DOCUMENT_REFUSED), 400),
    Cause.INTERNAL_ERROR: 500,
}


class Refusal(Exception):
    """A request that gets no result. The message never quotes it."""

    def __init__(self, status: int, error: str, message: str) -> None:
        super().__init__(status, error, message)
        self.status, self.error, self.message = status, error, message


def status_of(error: str | None) -> int:
    """Return the status for a result or a rejection with this `error`."""
    return 200 if error is None else _STATUSES[error]


def json_answer(value: object, status: int = 200) -> web.Response:
    """Answer with JSON."""
    return web.Response(body=orjson.dumps(value), status=status, content_type="application/json")
