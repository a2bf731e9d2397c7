"""Our own endpoints. Each takes one document, and answers with an array only if its `target_lang` is one."""

import orjson
from aiohttp import web

from mt_router.api.answers import Refusal, json_answer, status_of
from mt_router.api.service import SERVICE
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection, each_of
from mt_router.routing.encoding import Answer


async def _decided(request: web.Request, whole: bool) -> tuple[bytes, Answer, bool]:
    """Return the request's document, the router's answer, and whether it is for a list of targets."""
    service = request.app[SERVICE]
    caller = service.access.caller(request)
    if (names := service.translator.router.field_names) and any(map(names.bears_on_rules, request.query)):
        raise Refusal(400, "invalid_request", "tenant and metadata belong in the document, and not in the query")
    record = await service.received(service.sized(request).read())
    (document,), (answer,) = await service.decide(request, [record], caller, whole)
    return (
        record,
        answer,
        isinstance(document, Document) and bool(document.targets) and not isinstance(answer, Rejection),
    )


async def route(request: web.Request) -> web.Response:
    """Answer with the document's decision, taken whole."""
    _, answer, is_list = await _decided(request, whole=True)
    own = each_of(answer)
    bodies = [one.fields(1) if isinstance(one, Rejection) else orjson.Fragment(one.payload) for one in own]
    status = status_of(own[0].cause if isinstance(own[0], Rejection) else None)
    return json_answer(bodies) if is_list else json_answer(bodies[0], status)


async def translate(request: web.Request) -> web.Response:
    """Answer with the document's result."""
    record, answer, is_list = await _decided(request, whole=False)
    results = await request.app[SERVICE].translator.results(record, answer)
    return json_answer(results) if is_list else json_answer(results[0], status_of(results[0].get("error")))
