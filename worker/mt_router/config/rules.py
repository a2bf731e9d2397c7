"""The `[[rules]]` tables: which documents each one matches, and what it says of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mt_router.config.fields import DomainName, Language, Name, OneOrMore, Section
from mt_router.messages import languages
from mt_router.messages.document import Format

MOST_RULES = 10_000
METADATA = "metadata."
LANGUAGE_KEYS = ("source_lang", "target_lang")
Fact = tuple[str, str]  # a key of `when`, and one of its values
Conditions = Mapping[str, frozenset[str]]


def as_text(value: object) -> str | None:
    """Spell a tenant or a value of `metadata` as rules compare it, or return None if it is no scalar.

    So 42 matches "42", and a slip of letter case or a stray space takes no document out of its rules.
    """
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip().casefold() if isinstance(value, str | int | float) else None


def _texts(written: Any) -> list[str]:
    texts = [as_text(value) for value in (written if isinstance(written, list) else [written])]
    if None in texts:
        raise ValueError("should be a string, a number, true or false, or a list of them")
    if any(text and "*" in text for text in texts):
        raise ValueError("there are no wildcards; list the values, or leave the key out to match all documents")
    return [text for text in texts if text is not None]


def _some(values: list[str]) -> list[str]:
    if not values:
        raise ValueError("an empty list can never match; list a value, or remove the key")
    return values


def _stated(value: str) -> str:
    if not value:
        raise ValueError("an empty value counts as absent in a document, so it can never match")
    return value


def _determined(tag: str) -> str:
    if tag == "und":
        raise ValueError("'und' counts as absent in a document, so it can never match")
    if not languages.is_registered(tag):
        raise ValueError(f"'{tag}' is no language's tag; write one such as 'ja' or 'pt-BR'")
    return tag


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `metadata.kind` as a table within a table, unless it is in quotes."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


_Some = AfterValidator(_some)
_Languages = Annotated[list[Annotated[Language, AfterValidator(_determined)]], OneOrMore, _Some]
_Format = Annotated[Format, BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)]


class When(Section):
    """A rule's `when`. A document must match every key, and any one of a key's values."""

    tenant: Annotated[list[Annotated[str, AfterValidator(_stated)]], BeforeValidator(_texts), _Some] | None = Field(
        None, description="A tenant, or a list of them, in any letter case."
    )
    source_lang: _Languages | None = Field(None, description="BCP 47 ranges of the stated or detected source.")
    target_lang: _Languages | None = Field(None, description="BCP 47 ranges of the target.")
    format: Annotated[list[_Format], OneOrMore, _Some] | None = Field(None, description="`text`, `html` or `markdown`.")
    metadata: dict[str, Annotated[list[str], BeforeValidator(_texts), _Some]] = Field(
        {}, description='Values of the document\'s `metadata`, each under a key such as `"metadata.kind"`.'
    )

    @model_validator(mode="before")
    @classmethod
    def _gather_metadata(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        values: dict[str, Any] = {"metadata": {}}
        for key, value in _flattened(written):
            if key.startswith(METADATA) and all(key.split(".")):
                if (path := key.removeprefix(METADATA)) in values["metadata"]:
                    raise ValueError(f"{key} is written twice; give it one list of values")
                values["metadata"][path] = value
            elif key.rstrip(".") != "metadata":
                values[key] = value
            else:
                raise ValueError('name a key of the metadata, as in "metadata.kind" = "ui"')
        return values

    @cached_property
    def conditions(self) -> dict[str, frozenset[str]]:
        """Each key and its values."""
        own = {"tenant": self.tenant} | {METADATA + path: values for path, values in self.metadata.items()}
        others = {"target_lang": self.target_lang, "source_lang": self.source_lang, "format": self.format}
        return {key: frozenset(values) for key, values in (own | others).items() if values}

    def includes(self, theirs: Conditions) -> bool:
        """Tell whether this matches every document that meets those conditions."""

        def has(key: str, value: str) -> bool:
            own = self.conditions[key]
            return any(languages.covers(tag, value) for tag in own) if key in LANGUAGE_KEYS else value in own

        return all(key in theirs and all(has(key, value) for value in theirs[key]) for key in self.conditions)


class RoutingRule(Section):
    """A `[[rules]]` table."""

    when: When = When()
    engines: Annotated[list[Name], OneOrMore] | None = Field(
        None, description="The only engines that a matching document may reach."
    )
    domain: DomainName | None = Field(None, description="Taken as a matching document's domain, whatever its scores.")

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        if self.engines is None and self.domain is None:
            raise ValueError("it does nothing; give it engines, a domain or both")
        if self.engines == []:
            raise ValueError("engines: an empty list leaves no engine; name at least one")
        return self


def place_of(numbers: Iterable[int]) -> str:
    """Say where rules stand in router.toml. They are numbered from 1."""
    *others, last = map(str, numbers)
    return f"rules {', '.join(others)} and {last} of [[rules]]" if others else f"rule {last} of [[rules]]"


class RuleIndex:
    """Finds rules by their rarest condition, so that a document is not held against every tenant's."""

    def __init__(self, rules: Sequence[RoutingRule]) -> None:
        choices: list[list[Sequence[Fact | None]]] = [
            [[(key, one) for one in values] for key, values in rule.when.conditions.items() if key not in LANGUAGE_KEYS]
            for rule in rules
        ]
        uses = Counter(fact for own in choices for facts in own for fact in facts)
        self._by_fact: dict[Fact | None, list[int]] = {}
        for number, own in enumerate(choices, 1):
            for fact in min(own, key=lambda facts: max(map(uses.__getitem__, facts)), default=[None]):
                self._by_fact.setdefault(fact, []).append(number)

    def candidates(self, facts: Iterable[Fact]) -> list[int]:
        """List, in order, the numbers of the rules that may match a document of which these facts hold."""
        return sorted({number for fact in (None, *facts) for number in self._by_fact.get(fact, ())})
