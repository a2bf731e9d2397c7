"""Writes every file that follows from the code: python schemas/generate.py"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import get_origin

from pydantic import TypeAdapter

from mt_router.api import openapi
from mt_router.config.load import section_in
from mt_router.config.settings import Settings
from mt_router.messages.decision import RESERVED, Decision
from mt_router.messages.document import DocumentFields
from mt_router.messages.outcome import Correction, Measurement
from mt_router.messages.rejection import Cause, RejectionFields
from mt_router.messages.result import Result
from mt_router.runtime.metrics import Metrics
from mt_router.stream import dead_letters

ROOT = Path(__file__).resolve().parents[1]
MARK = "<!-- From here on, written by schemas/generate.py. -->\n"
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
ONE_CONTENT = {
    "oneOf": [
        {"required": [name], "properties": {name: {"type": kind}}}
        for name, kind in (("text", "string"), ("segments", "array"))
    ]
}
ONE_OUTCOME = {"oneOf": [{"required": ["translation"]}, {"required": ["error", "message"]}]}


def schemas():
    unreserved = {"propertyNames": {"not": {"enum": sorted(RESERVED)}}}
    return {
        "document": DIALECT | TypeAdapter(DocumentFields).json_schema() | ONE_CONTENT | unreserved,
        "decision": DIALECT | TypeAdapter(Decision).json_schema() | ONE_CONTENT,
        "outcome": DIALECT | TypeAdapter(Measurement | Correction).json_schema(),
        "rejection": DIALECT | TypeAdapter(RejectionFields).json_schema(),
        "result": DIALECT | TypeAdapter(Result).json_schema() | ONE_OUTCOME,
    }


def asyncapi():
    headers = {name: {"type": "string"} for name in dead_letters.HEADERS}
    headers[dead_letters.ERROR]["enum"] = list(Cause)
    messages = {
        "document": {"payload": {"$ref": "./document.schema.json"}},
        "decision": {
            "payload": {"$ref": "./decision.schema.json"},
            "description": "Keeps the document's key and headers.",
        },
        "result": {
            "payload": {"$ref": "./result.schema.json"},
            "description": "Keeps the document's key and headers.",
        },
        "deadLetter": {
            "contentType": "application/octet-stream",
            "description": "The record's own key, bytes and headers, followed by these headers.",
            "headers": {"type": "object", "properties": headers, "required": list(headers)[:-1]},
        },
    }
    kafka, committed = Settings().kafka, "Read with isolation.level=read_committed."
    channels = {
        "document": {"address": kafka.input_topic},
        "decision": {
            "address": "{topic}",
            "description": committed,
            "parameters": {"topic": {"description": "The engine's topic."}},
        },
        "result": {"address": kafka.result_topic, "description": committed},
        "deadLetter": {"address": kafka.dead_letter_topic, "description": committed},
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "mt-router", "version": version("mt-router")},
        "defaultContentType": "application/json",
        "channels": {
            name: own | {"messages": {name: {"$ref": f"#/components/messages/{name}"}}}
            for name, own in channels.items()
        },
        "operations": {
            name: {"action": "receive" if name == "document" else "send", "channel": {"$ref": f"#/channels/{name}"}}
            for name in channels
        },
        "components": {"messages": messages},
    }


def setting_rows(section=Settings, prefix=""):
    for name, field in section.model_fields.items():
        if inner := section_in(field.annotation):
            kind = {dict: ".NAME", list: "[]"}.get(get_origin(field.annotation), "")
            yield from setting_rows(inner, f"{prefix}{name}{kind}.")
            continue
        default = (
            "required"
            if field.is_required()
            else ""
            if field.default in (None, [], {})
            else f"`{json.dumps(field.default, default=str)}`"
        )
        yield f"| `{prefix}{name}` | {default} | {field.description} |\n"


def with_table(page, header, rows):
    return (
        (ROOT / page).read_text(encoding="utf-8").partition(MARK)[0]
        + f"{MARK}\n{header}\n|{'---|' * (header.count('|') - 1)}\n"
        + "".join(rows)
    )


def generated():
    files = {f"schemas/{name}.schema.json": schema for name, schema in schemas().items()} | {
        "schemas/asyncapi.json": asyncapi(),
        "schemas/openapi.json": openapi.description(),
    }
    metrics = (
        f"| `{one.name}` | {one.kind} | {', '.join(one.labels)} | {one.description} |\n" for one in Metrics().catalogue
    )
    return {name: json.dumps(content, indent=2) + "\n" for name, content in files.items()} | {
        "docs/configuration.md": with_table("docs/configuration.md", "| Key | Default | Meaning |", setting_rows()),
        "docs/runbook.md": with_table("docs/runbook.md", "| Metric | Type | Labels | Meaning |", metrics),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8")
