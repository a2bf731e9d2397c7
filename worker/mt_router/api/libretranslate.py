"""LibreTranslate's `/translate` and `/languages`, for the tools that speak its API."""

import asyncio
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import orjson
from aiohttp import web

from mt_router.api.answers import Refusal, json_answer, status_of
from mt_router.api.service import SERVICE
from mt_router.config.settings import Settings
from mt_router.messages import languages
from mt_router.messages.rejection import Rejection
from mt_router.routing.decoding import MOST_REPEATED_BYTES
from mt_router.routing.field_names import FieldNames
from mt_router.text import detection
from mt_router.translation.connectors.libretranslate import code_of

MOST_TEXTS = 1000
_OLD_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}
_WRONG_KEY = 403  # as LibreTranslate answers
Ranges = tuple[tuple[str, ...], tuple[str, ...]]  # an engine's sources and targets; none for any


def _invalid(message: str) -> Refusal:
    return Refusal(400, "invalid_request", f"Invalid request: {message}")


async def _fields(request: web.Request) -> Mapping[str, Any]:
    """Read the parameters from JSON, or else from a form and the query."""
    service = request.app[SERVICE]
    if request.content_type != "application/json":
        form = await service.received(service.sized(request).post())
        if len(form.getall("q", [])) > 1:
            raise _invalid("a form has one q; send a list as JSON")
        fields: Any = {**request.query, **form}
        if "\ufffd" in str(fields.get("q")):  # The parser puts it for each byte that it cannot decode.
            raise _invalid("q is not UTF-8")
        return dict(fields)
    try:
        fields = orjson.loads(await service.received(service.sized(request).read()))
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict):
        raise _invalid("the body is not a JSON object")
    return {**request.query, **fields}


def _document(fields: Mapping[str, Any], names: FieldNames | None) -> tuple[list[str], dict[str, object]]:
    """Return the texts, and the fields that their documents share."""
    for name in ("q", "source", "target"):
        if not fields.get(name):
            raise _invalid(f"missing {name} parameter")
    texts = fields["q"] if isinstance(fields["q"], list) else [fields["q"]]
    if not all(isinstance(value, str) for value in (*texts, fields["source"], fields["target"])):
        raise _invalid("q must be a string or a list of strings, and source and target strings")
    if len(texts) > MOST_TEXTS:
        raise _invalid(f"request ({len(texts)}) exceeds text limit ({MOST_TEXTS})")
    if not isinstance(text_format := fields.get("format") or "text", str):
        raise _invalid("format must be text, html or markdown")
    source, target = (_OLD_CODES.get(fields[name].lower(), fields[name]) for name in ("source", "target"))
    if max(map(len, (source, target, text_format))) > 80:
        raise _invalid("source, target or format is too long")
    # The protocol has no tenant or metadata, but a caller who adds one expects the rules to see it.
    ours = {name: value for name, value in fields.items() if names and names.bears_on_rules(name)}
    if not all(isinstance(value, str | int | float | list | dict | None) for value in ours.values()):
        raise _invalid("tenant and metadata cannot be files")
    if len(texts) * len(orjson.dumps(ours)) > MOST_REPEATED_BYTES:
        raise _invalid("tenant or metadata is too long to go with each text")
    return texts, {"id": 0, "source_lang": source, "target_lang": target, "format": text_format, **ours}


def _detected(text: str, result: Mapping[str, Any]) -> dict[str, object]:
    """Report the language as LibreTranslate does, which says English with no confidence when it cannot tell."""
    if not (language := result["source_lang"]) or language.lower() == "auto":
        return {"confidence": 0, "language": "en"}
    sample = detection.sample(text) or text[:200]
    code = code_of(detection.with_script(language, sample))
    return {"confidence": round(100 * detection.probabilities_of(sample, [language])[0]), "language": code}


async def translate(request: web.Request) -> web.Response:
    """Translate each text as a document of its own."""
    service, fields = request.app[SERVICE], await _fields(request)
    caller = service.access.caller(request, fields.get("api_key"), _WRONG_KEY)
    texts, shared = _document(fields, service.translator.router.field_names)
    records = [orjson.dumps(shared | {"text": text}) for text in texts]
    _, answers = await service.decide(request, records, caller)
    if rejection := next((answer for answer in answers if isinstance(answer, Rejection)), None):
        raise Refusal(status_of(rejection.cause), rejection.cause, rejection.message)
    results = [
        result for (result,) in await asyncio.gather(*map(service.translator.results, records, answers, strict=True))
    ]
    if failed := next((result for result in results if "error" in result), None):
        raise Refusal(status_of(failed["error"]), failed["error"], failed["message"])
    answer = {"translatedText": [result["translation"] for result in results]}
    if fields["source"].lower() == "auto":
        answer["detectedLanguage"] = list(map(_detected, texts, results, strict=True))
    return json_answer(answer if isinstance(fields["q"], list) else {name: own[0] for name, own in answer.items()})


@lru_cache(maxsize=64)
def _listing(engines: tuple[Ranges, ...]) -> bytes:
    named = {tag for ranges in engines for own in ranges for tag in own} - {"und"}
    common = {*map(code_of, languages.common_languages()), "zh-Hant", "pt-BR"}
    codes = sorted({"zh-Hans" if tag == "zh" else tag for tag in named} | common)
    targets: dict[str, set[str]] = {}
    for sources, served in (
        [[code for code in codes if not own or any(languages.covers(tag, code) for tag in own)] for own in ranges]
        for ranges in engines
    ):
        for code in (*sources, *served):
            targets.setdefault(code, set()).update(served if code in sources else ())
    return orjson.dumps(
        [
            {"code": code, "name": languages.english_name(code) or code, "targets": sorted(targets[code])}
            for code in sorted(targets)
        ]
    )


def _ranges(settings: Settings) -> tuple[Ranges, ...]:
    engines = (settings.engines[name] for name in settings.connected)
    return tuple((tuple(one.source_langs or ()), tuple(one.target_langs or ())) for one in engines)


async def list_languages(request: web.Request) -> web.Response:
    """List the languages that the connectors serve. Weblate asks without its key, so none is needed."""
    body = _listing(_ranges(request.app[SERVICE].translator.router.settings))
    return web.Response(body=body, content_type="application/json")
