"""A loopback server that speaks each engine's protocol, and does what a test tells it to."""

import asyncio
import json
import shutil
import threading
import time
from typing import NamedTuple

from aiohttp import web

KINDS = ("libretranslate", "openai", "deepl", "apertium")
KEY = "secret-key-1234"


class Call(NamedTuple):
    kind: str
    texts: list
    fields: dict
    headers: dict
    size: int
    at: float


def failing(status, body="", **headers):
    return web.Response(status=status, text=body, headers={k.replace("_", "-"): v for k, v in headers.items()})


def body_of(kind, answers, finish_reason="stop"):
    if kind == "libretranslate":
        return {"translatedText": answers}
    if kind == "deepl":
        return {
            "translations": [{"text": one, "detected_source_language": "EN", "billed_characters": 1} for one in answers]
        }
    if kind == "apertium":
        return {"responseData": {"translatedText": answers[0]}, "responseDetails": None, "responseStatus": 200}
    choice = {"index": 0, "message": {"role": "assistant", "content": answers[0]}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}


class Engine:
    """`script` sees each call, and may return a response to give instead of the translation."""

    def __init__(self, translate=str.upper, delay_s=0, key=None, keeps_calls=True):
        self.translate, self.delay_s, self.key, self.script = translate, delay_s, key, lambda call: None
        self.calls, self.in_flight, self.most_in_flight, self._keeps_calls = [], 0, 0, keeps_calls
        self.busy_s, self.answered = 0.0, 0
        app = web.Application(client_max_size=16 << 20)
        app.add_routes(
            [web.post(path, self._handle) for path in ("/translate", "/v2/translate", "/v1/chat/completions")]
        )
        app.add_routes([web.get("/busy", self._report)])
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(app, shutdown_timeout=0.01)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._runner.setup())
        self.port = 0
        self.start()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def start(self):
        self._site = web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024)
        self._run(self._site.start())
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"

    def close(self):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def connector(self, kind="libretranslate", **settings):
        return {"kind": kind, "url": self.url, **({"model": "m"} if kind == "openai" else {}), **settings}

    @property
    def texts(self):
        return [text for call in self.calls for text in call.texts]

    async def _report(self, request):
        return web.json_response({"busy_s": self.busy_s, "answered": self.answered, "now": time.monotonic()})

    async def _call(self, request):
        body = await request.read()
        fields = json.loads(body) if request.content_type == "application/json" else dict(await request.post())
        if "messages" in fields:
            kind, texts = "openai", [fields["messages"][-1]["content"]]
        elif "text" in fields:
            kind, texts = "deepl", fields["text"]
        else:
            kind, texts = "apertium" if "langpair" in fields else "libretranslate", fields["q"]
        texts = [texts] if isinstance(texts, str) else texts
        return Call(kind, texts, fields, dict(request.headers), len(body), time.monotonic())

    def _refusal(self, call):
        given = {
            "openai": call.headers.get("Authorization", "").removeprefix("Bearer "),
            "deepl": call.headers.get("Authorization", "").removeprefix("DeepL-Auth-Key "),
            "libretranslate": call.fields.get("api_key"),
            "apertium": call.fields.get("key"),
        }
        if self.key and given[call.kind] != self.key:
            return failing(401 if call.kind == "openai" else 403, '{"error": "Invalid API key"}')
        if call.kind == "deepl" and (len(call.texts) > 50 or call.size > 128 << 10):
            return failing(413)
        return self.script(call)

    async def _handle(self, request):
        call = await self._call(request)
        if self._keeps_calls:
            self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if delay_s := self.delay_s(call) if callable(self.delay_s) else self.delay_s:
                await asyncio.sleep(delay_s)
            if (response := self._refusal(call)) is not None:
                return response
            body = body_of(call.kind, list(map(self.translate, call.texts)))
            if isinstance(call.fields.get("q"), str) and call.kind == "libretranslate":
                body["translatedText"] = body["translatedText"][0]
            return web.json_response(body)
        finally:
            self.in_flight -= 1
            self.busy_s, self.answered = self.busy_s + time.monotonic() - call.at, self.answered + 1


def inline_table(fields):
    return "{" + ", ".join(f"{name} = {json.dumps(value)}" for name, value in fields.items()) + "}"


def connect(config, **connectors):
    """Give engines in a router.toml their connectors."""
    text = config.read_text()
    for name, connector in connectors.items():
        assert f"[engines.{name}]\n" in text
        text = text.replace(f"[engines.{name}]\n", f"[engines.{name}]\nconnector = {inline_table(connector)}\n")
    config.write_text(text)
    return config


def connected_copy(sample, folder, extra="", **connectors):
    config = shutil.copytree(sample.parent, folder / "project") / "router.toml"
    config.write_text(f"{config.read_text()}{extra}\n")
    return connect(config, **connectors)


if __name__ == "__main__":
    import sys

    print(Engine(str.upper, float(sys.argv[1]), keeps_calls=False).url, flush=True)
    sys.stdin.read()
