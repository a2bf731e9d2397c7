"""Finds the `[[rules]]` that match a document, and what they come to together."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import orjson

from mt_router.config.rules import LANGUAGE_KEYS, METADATA, Fact, RuleIndex, as_text
from mt_router.config.settings import Settings
from mt_router.messages import languages
from mt_router.messages.document import Document


class Ruling(NamedTuple):
    """What the rules say of a document. Rules are numbered from 1, in the file's order."""

    numbers: tuple[int, ...] = ()  # of all that apply
    confining: tuple[int, ...] = ()  # of those among them that list engines
    engines: tuple[str, ...] | None = None  # those that they all list, in the first one's order
    domain: str | None = None
    domain_rule: int = 0

    def allows(self, engine: str) -> bool:
        """Tell whether the rules let the document reach an engine."""
        return self.engines is None or engine in self.engines


NO_RULING = Ruling()


def _values_at(metadata: object, path: str) -> Iterator[object]:
    """Yield what lies under a dotted path, whether its dots divide keys or belong to one. A list yields its items."""
    if type(metadata) is list:
        for item in metadata:
            yield from _values_at(item, path)
    elif not path:
        yield metadata
    elif type(metadata) is str and metadata.lstrip().startswith("{"):  # Forms and some producers send JSON as a string.
        with suppress(orjson.JSONDecodeError, RecursionError):
            yield from _values_at(orjson.loads(metadata), path)
    elif type(metadata) is dict:
        end = -1
        while end < len(path):
            end = f"{path}.".index(".", end + 1)
            if path[:end] in metadata:
                yield from _values_at(metadata[path[:end]], path[end + 1 :])


def _matching(
    settings: Settings, index: RuleIndex, facts: frozenset[Fact], source: str | None, target: str | None
) -> list[int]:
    tags = dict(zip(LANGUAGE_KEYS, (source, target), strict=True))

    def holds(key: str, value: str) -> bool:
        return languages.covers(value, tags[key] or "und") if key in tags else (key, value) in facts

    conditions = ((number, settings.rules[number - 1].when.conditions) for number in index.candidates(facts))
    return [
        number
        for number, own in conditions
        if all(any(holds(key, value) for value in values) for key, values in own.items())
    ]


def _ruling(
    settings: Settings, index: RuleIndex, facts: frozenset[Fact], source: str | None, target: str | None
) -> Ruling:
    rules = {number: settings.rules[number - 1] for number in _matching(settings, index, facts, source, target)}
    listed = {number: rule.engines for number, rule in rules.items() if rule.engines}
    first = dict.fromkeys(next(iter(listed.values()), settings.engines))
    engines = [name for name in first if all(name in own for own in listed.values())]
    confining = set(listed)
    for name in list(engines) if target is None else ():
        # An engine with one target would translate into that, so it is held to that language's rules.
        if len(served := settings.engines[name].target_langs or []) == 1:
            own = _matching(settings, index, facts, source, served[0])
            if barring := [number for number in own if name not in (settings.rules[number - 1].engines or [name])]:
                engines.remove(name)
                confining.update(barring)
    domain, domain_rule = next(((rule.domain, number) for number, rule in rules.items() if rule.domain), (None, 0))
    numbers, left = tuple(sorted(confining | set(rules))), tuple(engines) if confining else None
    return Ruling(numbers, tuple(sorted(confining)), left, domain, domain_rule)


class Rulebook:
    """The rules of one router.toml."""

    def __init__(self, settings: Settings) -> None:
        self._has_rules, conditions = bool(settings.rules), (rule.when.conditions.items() for rule in settings.rules)
        self._named = {(key, value) for own in conditions for key, values in own for value in values}
        self._paths = {key: key.removeprefix(METADATA) for key, _ in self._named if key.startswith(METADATA)}
        self._rulings = lru_cache(maxsize=1 << 14)(partial(_ruling, settings, RuleIndex(settings.rules)))

    def ruling_for(self, document: Document) -> Ruling:
        """Apply the rules to a document with one target or none, whose language is stated or already detected."""
        if not self._has_rules:
            return NO_RULING
        facts = [("tenant", as_text(document.tenant)), ("format", document.format)]
        if (metadata := document.metadata) is not None:
            for key, path in self._paths.items():
                facts += [(key, as_text(value)) for value in _values_at(metadata, path)]
        return self._rulings(frozenset(self._named.intersection(facts)), document.source_lang, document.target_lang)
