"""The API's OpenAPI description, made from the types of its messages."""

from functools import cache
from importlib.metadata import version
from typing import Any, NotRequired, TypedDict

from pydantic import TypeAdapter

from mt_router.messages.decision import Decision
from mt_router.messages.document import DocumentFields
from mt_router.messages.rejection import RejectionFields
from mt_router.messages.result import Result


class Problem(TypedDict):
    """Why a request was refused."""

    error: str
    message: str


class LibreRequest(TypedDict):
    """LibreTranslate's parameters. `source` may be `auto`, and only JSON may have a list in `q`."""

    q: str | list[str]
    source: str
    target: str
    format: NotRequired[str]
    api_key: NotRequired[str]


class DetectedLanguage(TypedDict):
    """A text's language, and its probability in percent."""

    confidence: float
    language: str


class LibreAnswer(TypedDict):
    """Each field is a list if `q` was."""

    translatedText: str | list[str]
    detectedLanguage: NotRequired[DetectedLanguage | list[DetectedLanguage]]


class LibreError(TypedDict):
    """A refusal, as LibreTranslate words it."""

    error: str


class Language(TypedDict):
    """A language, and those that it can be translated into."""

    code: str
    name: str
    targets: list[str]


_JSON, _FORM = "application/json", "application/x-www-form-urlencoded"
_ERRORS = {
    "400": "The document is invalid, or no engine takes it.",
    "401": "The key is lacking or wrong.",
    "403": "The caller or its tenant is not allowed.",
    "408": "The body came too slowly.",
    "413": "The document is past a limit.",
    "500": "A fault in the router.",
    "502": "The engine failed.",
    "503": "Too many requests are in progress.",
    "504": "The request took longer than api.timeout_s.",
}
_TYPES: dict[str, Any] = {
    "document": DocumentFields,
    "decisions": Decision | list[Decision | RejectionFields],
    "results": Result | list[Result],
    "failure": Result | Problem,
    "problem": Problem,
    "request": LibreRequest,
    "answer": LibreAnswer,
    "error": LibreError,
    "languages": list[Language],
}


@cache
def description() -> dict[str, Any]:
    """Return the OpenAPI document."""
    found, definitions = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(own)) for name, own in _TYPES.items()],
        ref_template="#/components/schemas/{model}",
    )

    def content(name: str, *media_types: str) -> dict[str, Any]:
        return {"content": {one: {"schema": found[name, "validation"]} for one in media_types or [_JSON]}}

    def post(name: str, summary: str, body: dict[str, Any], answer: str, error: str) -> dict[str, Any]:
        responses = {"200": {"description": "The answer.", **content(answer)}}
        responses |= {status: {"description": meaning, **content(error)} for status, meaning in _ERRORS.items()}
        body = {"required": True, **body}
        return {"post": {"operationId": name, "summary": summary, "requestBody": body, "responses": responses}}

    document, each = content("document"), " A list in target_lang gives an array."
    listing = {"200": {"description": "The languages.", **content("languages")}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "mt-router", "version": version("mt-router")},
        "security": [{"key": []}, {}],
        "paths": {
            "/v1/route": post("route", f"Choose a document's engine.{each}", document, "decisions", "problem"),
            "/v1/translate": post("translate", f"Translate a document.{each}", document, "results", "failure"),
            "/translate": post(
                "libreTranslate",
                "Translate as LibreTranslate does.",
                content("request", _JSON, _FORM),
                "answer",
                "error",
            ),
            "/languages": {"get": {"operationId": "languages", "summary": "List the languages.", "responses": listing}},
        },
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }
