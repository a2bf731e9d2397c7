"""Holds the rules to the engines and domains, so that a mistake shows at load and not in dead letters."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from mt_router.config.engine import Engine
from mt_router.config.rules import Conditions, RoutingRule, RuleIndex, as_text, place_of
from mt_router.messages import languages

_LIMITS = {"tenant": "tenants", "source_lang": "source_langs", "target_lang": "target_langs"}


def _admits(engine: Engine, key: str, value: str) -> bool:
    """Tell whether an engine takes at least some documents with this tenant, or in this range of languages."""
    if (own := getattr(engine, _LIMITS[key])) is None:
        return True
    if key == "tenant":
        return value in map(as_text, own)
    return any(languages.covers(tag, value) or languages.covers(value, tag) for tag in own)


def _cases(conditions: Conditions) -> Iterator[Conditions]:
    """Narrow the conditions to each of their values in turn, since every one must leave its documents an engine."""
    if all(len(values) == 1 for values in conditions.values()):
        yield conditions
    for key, values in conditions.items():
        yield from ({**conditions, key: frozenset([value])} for value in sorted(values) if len(values) > 1)


def _serves(engine: Engine, case: Conditions) -> bool:
    return all(any(_admits(engine, key, value) for value in case[key]) for key in _LIMITS if key in case)


def _check_names(rule: RoutingRule, engines: Collection[str], domains: Collection[str]) -> None:
    if unknown := [name for name in rule.engines or () if name not in engines]:
        raise ValueError(f"engines: there is no engine '{unknown[0]}'; use one of {', '.join(engines)}")
    if rule.domain and domains and rule.domain not in domains:
        raise ValueError(f"domain: there is no domain '{rule.domain}'; use one of {', '.join(domains)}")


def _check_case(case: Conditions, confining: Mapping[int, list[str]], engines: Mapping[str, Engine]) -> None:
    """`confining` has the engines of each rule that applies to all the documents of this case."""
    lists = list(confining.values()) or [list(engines)]
    left = [name for name in lists[0] if all(name in own for own in lists[1:])]
    if any(_serves(engines[name], case) for name in left):
        return
    described = " and ".join(f"{key} {' or '.join(sorted(values))}" for key, values in case.items()) or "any document"
    if not confining:
        raise ValueError(f"it leaves no engine for {described}, since none serves that")
    allowed = f"only {', '.join(left)}, which cannot serve that" if left else "none in common"
    raise ValueError(f"it leaves no engine for {described}: {place_of(confining)} allow(s) {allowed}")


def check_rules(rules: Sequence[RoutingRule], engines: Mapping[str, Engine], domains: Collection[str]) -> None:
    """Raise `ValueError` for a rule that names something unknown, or the last that leaves documents no engine."""
    index, number = RuleIndex(rules), 0
    try:
        for number, rule in enumerate(rules, 1):  # noqa: B007
            _check_names(rule, engines, domains)
        for number, rule in reversed(list(enumerate(rules if engines else (), 1))):  # noqa: B007
            for case in _cases(rule.when.conditions):
                others = ((at, rules[at - 1]) for at in index.candidates((key, min(own)) for key, own in case.items()))
                confining = {at: one.engines for at, one in others if one.engines and one.when.includes(case)}
                _check_case(case, confining, engines)
    except ValueError as error:
        raise ValueError(f"{place_of([number])}: {error}") from None
