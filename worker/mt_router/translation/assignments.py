"""Reads a decision as the work that it gives an engine, and writes the result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from mt_router.config.engine import Engine
from mt_router.config.settings import Limits
from mt_router.messages import languages
from mt_router.messages.decision import Marks
from mt_router.messages.document import Content, Document, characters_in
from mt_router.messages.rejection import Cause, Rejection
from mt_router.messages.result import Error, Failure
from mt_router.routing.decoding import fields_as_written, read_fields
from mt_router.translation.connectors.protocol import Pair

Fields = dict[str, Any]  # Numbers that parsing would round are `orjson.Fragment`s.
_ALWAYS, _IF_PRESENT = (
    ("id", "source_lang", "target_lang", "engine", "reason"),
    ("preferred_engine", "tenant", "metadata", "mt_router"),
)
_KEPT = (*_ALWAYS, *_IF_PRESENT, "detected_lang", "split_part")
_PLACE = ("index", "count", "start", "end")
_UNLIMITED = Limits(max_sentences=2**62)  # The router has checked the document, under the limits of its time.


def result_fields(fields: Mapping[str, Any], outcome: Content | Failure | Rejection) -> Fields:
    """Make the result of a decision, or of a document that got none."""
    result = {name: fields.get(name) for name in _ALWAYS}
    result["source_lang"] = fields.get("detected_lang") or result["source_lang"]
    result |= {name: fields[name] for name in _IF_PRESENT if name in fields}
    if isinstance(outcome, Failure | Rejection):
        error = outcome.error if isinstance(outcome, Failure) else outcome.cause
        return result | {"error": error.value, "message": outcome.message}
    return result | {"translation": outcome}


def rejected_result(record: bytes | None, rejection: Rejection) -> Fields:
    """Make the result of a rejected record, with such of its fields as can be read and fit a result."""
    fields: Fields = {}
    if rejection.cause not in (Cause.INVALID_JSON, Cause.TOO_DEEP):
        with suppress(ValueError, TypeError, RecursionError, AttributeError):
            written = fields_as_written(rejection.target.raw if rejection.target else record or b"")
            own = {name: written[name] for name in ("source_lang", "target_lang", "tenant") if name in written}
            found: Fields = {name: value for name, value in own.items() if isinstance(value, str)}
            found |= {"id": written["id"]} if isinstance(written.get("id"), str | orjson.Fragment) else {}
            found |= {"metadata": written["metadata"]} if "metadata" in written else {}
            orjson.dumps(found)
            fields = found
    return result_fields(fields, rejection)


def _account(decision: Fields, content: Content) -> Fields:
    """Make a result's `mt_router`, so that a report needs no decisions."""
    ours = decision["mt_router"] if type(decision.get("mt_router")) is dict else {}
    account: Fields = {"characters": characters_in(content)}
    if type(gains := ours.get("gains")) is dict and decision["engine"] in gains:
        account |= {"gain": gains[decision["engine"]], "bundle": decision.get("bundle")}
    return account | {name: ours[name] for name in ("over", *Marks.__annotations__) if name in ours}


@dataclass(slots=True)
class Assignment:
    """A decision, as its engine needs it."""

    document: Document  # Its `raw` is the whole decision, and its content is not masked.
    fields: Fields

    @classmethod
    def read(cls, payload: bytes | None) -> Assignment:
        """Parse a decision. Raises `Rejection` for a record that is none."""
        try:
            fields = orjson.loads(payload or b"")
        except orjson.JSONDecodeError:
            raise Rejection(Cause.INVALID_JSON, "the record is no decision, since it is not JSON") from None
        if not (type(fields) is dict and type(fields.get("engine")) is str and "id" in fields):
            raise Rejection(Cause.INVALID_DOCUMENT, "the record is no decision; send documents to the input topic")
        if "split_part" in fields and not is_part(fields):
            raise Rejection(Cause.INVALID_DOCUMENT, "split_part is not as the router writes it")
        document = read_fields(payload or b"", fields, _UNLIMITED)
        if type(detected := fields.get("detected_lang")) is str:
            document.source_lang = languages.canonical(detected)
        kept = {name: fields[name] for name in _KEPT if name in fields}  # The scores would only burden the collector.
        kept["mt_router"] = _account(fields, document.content)
        return cls(document, with_exact_numbers(kept, document.raw))

    @property
    def engine(self) -> str:
        """The engine that the router chose."""
        return str(self.fields["engine"])

    def pair(self, engine: Engine) -> Pair:
        """Return the languages. The engine's own stands in for one that is not stated, if it has just one."""
        source, target = (
            stated or (served[0] if served and len(served) == 1 else None)
            for stated, served in (
                (self.document.source_lang, engine.source_langs),
                (self.document.target_lang, engine.target_langs),
            )
        )
        if target is None:
            raise Failure(Error.LANGUAGE_NEEDED, "the document has no target_lang; add one")
        self.fields["target_lang"] = self.fields.get("target_lang") or target
        return Pair(source, target)

    def result(self, outcome: Content | Failure) -> Fields:
        """Make the result. That of a part keeps `split_part`, for `joined`."""
        result = result_fields(self.fields, outcome)
        return result | {"split_part": self.fields["split_part"]} if "split_part" in self.fields else result


def with_exact_numbers(fields: Fields, raw: bytes) -> Fields:
    """Restore the numbers in `id` and `metadata` that orjson may have rounded."""
    if type(fields.get("id")) is float or "metadata" in fields:
        written = fields_as_written(raw)
        fields |= {name: written[name] for name in ("id", "metadata") if name in written}
    return fields


def is_part(fields: object) -> bool:
    """Tell whether a decision or result has a `split_part` that can be joined by."""
    if not (isinstance(fields, dict) and type(part := fields.get("split_part")) is dict):
        return False
    is_placed = all(type(part.get(name)) is int and 0 <= part[name] < 2**31 for name in _PLACE)
    return is_placed and type(part.get("whole")) is str and part["index"] < part["count"]


def joined(parts: Sequence[Fields]) -> Fields:
    """Join the results of a document's parts, which are in order. It is the longest part's, or the first failure's."""
    if "split_part" not in parts[0]:
        return parts[0]
    places = [one["split_part"] for one in parts]
    listed = [
        {"engine": one["engine"], "reason": one["reason"], "start": place["start"], "end": place["end"]}
        | ({"mt_router": one["mt_router"]} if "mt_router" in one else {})
        for one, place in zip(parts, places, strict=True)
    ]
    if not (result := next((one for one in parts if "error" in one), None)):
        longest = max(parts, key=lambda one: characters_in(one["translation"]))
        pieces = [one["translation"] for one in parts]
        whole = "".join(pieces) if isinstance(pieces[0], str) else [segment for own in pieces for segment in own]
        result = longest | {"translation": whole}
    accounts = [one.get("mt_router", {}) for one in parts]
    account = {"characters": sum(one.get("characters", 0) for one in accounts)}
    account |= {name: one[name] for one in accounts for name in ("rules", "canary_for") if name in one}
    kept = {name: value for name, value in result.items() if name != "split_part"}
    return kept | {"mt_router": account, "parts": listed}
