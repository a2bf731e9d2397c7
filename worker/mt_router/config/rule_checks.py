"""Holds the rules to the engines and domains, so that a mistake shows at load and not in dead letters."""

from collections.abc import Collection, Mapping, Sequence

from mt_router.config.engine import Engine
from mt_router.config.rules import RoutingRule, RuleIndex, When, place_of
from mt_router.messages import languages

_LIMITS = {"tenant": "tenants", "source_lang": "source_langs", "target_lang": "target_langs"}


def _admits(engine: Engine, key: str, value: str) -> bool:
    """Tell whether an engine takes at least some documents with this tenant, or in this range of languages."""
    if (own := getattr(engine, _LIMITS[key])) is None:
        return True
    if key == "tenant":
        return value in own
    return any(languages.covers(tag, value) or languages.covers(value, tag) for tag in own)


def _unserved(when: When, engines: Collection[Engine]) -> str | None:
    """Describe documents that `when` matches and that none of the engines takes."""
    limited = {key: sorted(values) for key, values in when.conditions.items() if key in _LIMITS}
    for key, values in limited.items():
        for value in values:
            wanted = limited | {key: [value]}
            if not any(
                all(any(_admits(engine, name, one) for one in own) for name, own in wanted.items())
                for engine in engines
            ):
                return " and ".join(f"{name} {' or '.join(own)}" for name, own in wanted.items())
    return None


def _check_names(rule: RoutingRule, engines: Collection[str], domains: Collection[str]) -> None:
    if unknown := [name for name in rule.engines or () if name not in engines]:
        raise ValueError(f"engines: there is no engine '{unknown[0]}'; use one of {', '.join(engines)}")
    if rule.domain and domains and rule.domain not in domains:
        raise ValueError(f"domain: there is no domain '{rule.domain}'; use one of {', '.join(domains)}")


def _check_leaves_an_engine(when: When, confining: Mapping[int, list[str]], engines: Mapping[str, Engine]) -> None:
    """`confining` has the engines of each rule that applies to all that `when` matches."""
    left = set(engines).intersection(*confining.values())
    if not left:
        raise ValueError(f"it leaves no engine: {place_of(confining)} all apply to its documents, and share none")
    if unserved := _unserved(when, [engines[name] for name in left]):
        allowed = f", since {place_of(confining)} allow(s) only {', '.join(sorted(left))}" if confining else ""
        raise ValueError(f"it leaves no engine for {unserved}{allowed}")


def check_rules(rules: Sequence[RoutingRule], engines: Mapping[str, Engine], domains: Collection[str]) -> None:
    """Raise `ValueError` for the first rule that names something unknown, or that leaves its documents no engine."""
    index, number = RuleIndex(rules), 0
    try:
        for number, rule in enumerate(rules, 1):  # noqa: B007
            _check_names(rule, engines, domains)
        for number, rule in enumerate(rules if engines else (), 1):  # noqa: B007
            facts = [(key, min(values)) for key, values in rule.when.conditions.items()]
            others = ((at, rules[at - 1]) for at in index.candidates(facts))
            confining = {at: one.engines for at, one in others if one.engines and one.when.includes(rule.when)}
            _check_leaves_an_engine(rule.when, confining, engines)
    except ValueError as error:
        raise ValueError(f"{place_of([number])}: {error}") from None
