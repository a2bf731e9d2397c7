"""Reads a sender's own names for our fields, and rejects a document whose look-alike would be routed past."""

import re
from functools import lru_cache
from typing import Any

from mt_router.config.settings import OWN_FIELD, Settings
from mt_router.messages import languages
from mt_router.messages.document import DocumentFields
from mt_router.messages.rejection import Cause, Rejection

_OURS = frozenset(DocumentFields.__annotations__)
_LANGUAGE = "(?:lang|lng|language|locale|culture)s?(?:code|id|tag)?s?"
# Each is matched against a name in lower case, with only its letters.
_LOOK_ALIKES = {
    "source_lang": re.compile(f"(?:source|src|from|input|original|orig){_LANGUAGE}|{_LANGUAGE}(?:source|src|from)"),
    "target_lang": re.compile(
        f"(?:target|tgt|trg|to|output|dest|destination){_LANGUAGE}|{_LANGUAGE}(?:target|tgt|to|pair)"
    ),
    "tenant": re.compile("x?tenants?(?:id|name|key|code|slug)?"),
    "metadata": re.compile("meta|metadata.*"),
}
# These have other uses too, so they count only when their value is a language.
_LOOK_ALIKES_BY_VALUE = {
    "source_lang": re.compile(f"source|src|from|sl|{_LANGUAGE}"),
    "target_lang": re.compile("targets?|tgt|to|tl"),
}
_OF_THE_OWNER = {"tenant", "metadata"}
_LONGEST_NAME = 40


@lru_cache(maxsize=1024)
def _resembles(name: str) -> tuple[str, bool] | None:
    """Return the field of ours that a name looks like, and whether its value must be a language for that."""
    letters = re.sub("[ _.-]", "", name.lower())
    for needs_language, patterns in enumerate((_LOOK_ALIKES, _LOOK_ALIKES_BY_VALUE)):
        for ours, pattern in patterns.items():
            if pattern.fullmatch(letters):
                return ours, bool(needs_language)
    return None


def _is_language(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and _is_language(value[0])
    if not isinstance(value, str) or len(value) > _LONGEST_NAME:
        return False
    tag = languages.canonical(value) or languages.named(value)
    return tag is not None and len(tag.partition("-")[0]) == 2 and languages.is_registered(tag)


def _is_blank(value: object) -> bool:
    return value is None or value == "" or value == []


class FieldNames:
    """The `[fields]` table, and the fields that the engines and the rules go by."""

    def __init__(self, settings: Settings) -> None:
        self._mapped: dict[str, str] = {theirs: ours for theirs, ours in settings.fields.items() if ours != OWN_FIELD}
        self._known = _OURS | set(settings.fields)
        limits = {"source_lang": "source_langs", "target_lang": "target_langs", "tenant": "tenants"}
        engines = settings.engines.values()
        self._routed_by = {
            ours for ours, limit in limits.items() if any(getattr(one, limit) is not None for one in engines)
        }
        ruled_by = {key.partition(".")[0] for rule in settings.rules for key in rule.when.conditions}
        self._routed_by |= ruled_by & _LOOK_ALIKES.keys()

    def __bool__(self) -> bool:
        """Tell whether any document needs looking at."""
        return bool(self._mapped or self._routed_by)

    def bears_on_rules(self, name: str) -> bool:
        """Tell whether a field of this name would say whose text it is, to engines or rules that go by that."""
        resemblance = None if name in self._known or len(name) > _LONGEST_NAME else _resembles(name)
        return self._mapped.get(name, resemblance[0] if resemblance else name) in self._routed_by & _OF_THE_OWNER

    def missing(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Return our fields that a document has only under mapped names. Raises `Rejection` for any other name."""
        found: dict[str, Any] = {}
        for theirs, ours in self._mapped.items():
            if _is_blank(fields.get(ours)) and not _is_blank(fields.get(theirs)):
                found.setdefault(ours, fields[theirs])
        for name in sorted(fields.keys() - self._known):
            if len(name) > _LONGEST_NAME or not (resemblance := _resembles(name)):
                continue
            ours, needs_language = resemblance
            is_lacking = ours in self._routed_by and ours not in found and _is_blank(fields.get(ours))
            if is_lacking and (_is_language(fields[name]) if needs_language else not _is_blank(fields[name])):
                raise Rejection(
                    Cause.MISNAMED_FIELD,
                    f'{name}: the engines are chosen by {ours}; rename it, or add "{name}" = "{ours}" under [fields]',
                )
        return found
