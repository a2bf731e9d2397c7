"""The API's paths, and what every request passes through: the limits, the wording of errors, and the metrics."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from importlib.resources import files

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mt_router.api import libretranslate, native, openapi
from mt_router.api.answers import Refusal, json_answer
from mt_router.api.service import SERVICE, Service
from mt_router.messages.rejection import Cause
from mt_router.runtime import logs
from mt_router.runtime.health import Health

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_PROBES = ("/healthz", "/readyz")


async def _within_limits(request: web.Request, handler: Handler) -> web.StreamResponse:
    service = request.app[SERVICE]
    api = service.translator.router.settings.api
    service.access.check_origin(request)
    if request.method != "POST":
        return await handler(request)
    try:
        with service.admitted(request):
            async with asyncio.timeout(api.timeout_s):
                return await handler(request)
    except TimeoutError:
        raise Refusal(504, "timeout", f"it took longer than api.timeout_s = {api.timeout_s:g}") from None


def _refusal_for(request: web.Request, error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        most = request.app[SERVICE].translator.router.settings.limits.max_bytes
        return Refusal(413, Cause.TOO_LARGE, f"larger than limits.max_bytes = {most}; send it in parts")
    if isinstance(error, web.HTTPException):
        return Refusal(error.status, "invalid_request", f"{error.reason}; /openapi.json lists the paths and methods")
    logs.unexpected("request_failed", error)
    return Refusal(500, Cause.INTERNAL_ERROR, f"the request failed with {type(error).__name__}; see the log")


@web.middleware
async def _every_request(request: web.Request, handler: Handler) -> web.StreamResponse:
    started, resource = time.monotonic(), request.match_info.route.resource
    path = resource.canonical if resource else "other"
    try:
        response = await _within_limits(request, handler)
    except Exception as error:
        refusal = _refusal_for(request, error)
        body = {"error": refusal.error, "message": refusal.message}
        response = json_answer({"error": refusal.message} if path == "/translate" else body, refusal.status)
        response.headers.update(_ADVICE.get(refusal.status, {}))
        if isinstance(error, web.HTTPMethodNotAllowed):
            response.headers["Allow"] = error.headers["Allow"]
    response.headers.update(_HEADERS)
    if path not in _PROBES:
        request.app[SERVICE].metrics.api_seconds.labels(path, response.status).observe(time.monotonic() - started)
    return response


def new_app(service: Service, health: Health) -> web.Application:
    """Make the application."""

    async def page(request: web.Request) -> web.Response:
        name, content_type = _PAGE[request.path]
        return web.Response(
            text=files(__package__).joinpath("page", name).read_text("utf-8"), content_type=content_type
        )

    async def describe(request: web.Request) -> web.Response:
        return json_answer(openapi.description())

    async def probe(request: web.Request) -> web.Response:
        is_well = health.is_alive() if request.path == "/healthz" else health.is_ready()
        return web.Response(text="ok\n" if is_well else "failing\n", status=200 if is_well else 503)

    async def metrics(request: web.Request) -> web.Response:
        service.access.caller(request)
        return web.Response(
            body=generate_latest(service.metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    app = web.Application(middlewares=[_every_request])
    app[SERVICE] = service
    app.add_routes(
        [
            web.post("/v1/route", native.route),
            web.post("/v1/translate", native.translate),
            web.post("/translate", libretranslate.translate),
            web.get("/languages", libretranslate.list_languages),
            web.get("/openapi.json", describe),
            web.get("/metrics", metrics),
            *(web.get(path, probe) for path in _PROBES),
            *(web.get(path, page) for path in _PAGE),
        ]
    )
    return app
