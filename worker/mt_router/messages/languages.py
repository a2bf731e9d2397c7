"""BCP 47 tags and their matching, by CLDR's aliases and likely scripts. No other module compares tags."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import langcodes
from langcodes.data_dicts import MACROLANGUAGES
from langcodes.language_lists import CLDR_LANGUAGES
from langcodes.tag_parser import LanguageTagError

_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,8}")
_DOT_NET_SCRIPTS = {"zh-chs": "zh-Hans", "zh-cht": "zh-Hant"}
_SYNONYMS = {"no": "nb"}  # CLDR has one set of data for the two, but lists neither as an alias.
_NAMED_FOR_A_SCRIPT = {("zh", "Hans", "CN"), ("zh", "Hant", "TW")}  # `zh-TW` is how most tools write `zh-Hant`.
_COMMON = CLDR_LANGUAGES - {"und"}


class _Variety(NamedTuple):
    """What a tag means, once its aliases are resolved."""

    language: str
    script: str  # as stated, or else the likely one
    subtags: tuple[str, ...]  # the region, variants and extensions
    is_bare: bool  # The tag names the language and nothing else.


@lru_cache(maxsize=1024)
def _canonical(tag: str) -> str | None:
    tag = tag.strip().lower().replace("_", "-")
    if not _TAG.fullmatch(tag):
        return None
    language, *subtags = tag.split("-")
    cased = [part.upper() if len(part) == 2 else part.title() if len(part) == 4 else part for part in subtags]
    return "-".join([language, *cased])


def canonical(tag: str) -> str | None:
    """Normalise a tag's spelling, such as `EN_us` to `en-US`. Returns None for something that is no language tag."""
    return _canonical(tag) if len(tag) <= 80 else None


@lru_cache(maxsize=1024)
def _variety(tag: str) -> _Variety:
    try:
        parsed = langcodes.Language.get(_DOT_NET_SCRIPTS.get(tag, tag))
    except LanguageTagError:  # Subtags out of order still name a variety of their language.
        first, *others = tag.split("-")
        return _variety(first)._replace(subtags=tuple(others), is_bare=False)
    parsed = parsed.prefer_macrolanguage()
    language, script = parsed.language or "und", parsed.maximize().script or ""
    region = None if (language, script, parsed.territory) in _NAMED_FOR_A_SCRIPT else parsed.territory
    subtags = (region, *(parsed.variants or ()), *(parsed.extensions or ()), *(parsed.private or "").split("-"))
    is_bare = not (parsed.script or parsed.territory or any(subtags))
    return _Variety(_SYNONYMS.get(language, language), script, tuple(filter(None, subtags)), is_bare)


def primary(tag: str) -> str:
    """Return CLDR's code for the language alone: `en` for `eng-US`, and `he` for `iw`."""
    return _variety(tag).language


def script(tag: str) -> str:
    """Return the tag's script, or the likely one: `Hant` for `zh-TW`."""
    return _variety(tag).script


def region(tag: str) -> str | None:
    """Return the country or group of countries that a tag states: `BR` for `pt-BR`, and `419` for `es-419`."""
    return next((part for part in _variety(tag).subtags[:1] if len(part) == 2 or part.isdigit()), None)


def three_letter_code(tag: str) -> str:
    """Return the language's ISO 639-3 code."""
    try:
        return langcodes.Language.get(primary(tag)).to_alpha3()
    except LookupError:
        return primary(tag)


def english_name(tag: str) -> str | None:
    """Name a language with its script and region, in CLDR's words alone. Returns None for an unknown language."""
    if not langcodes.tag_is_valid(language := primary(tag)):
        return None
    own, place = script(tag), region(tag)
    is_worth_saying = language in ("zh", "sr") or own != script(language)
    parts = langcodes.Language.make(
        language=language,
        script=own if is_worth_saying and langcodes.tag_is_valid(f"und-{own}") else None,
        territory=place if place and langcodes.tag_is_valid(f"und-{place}") else None,
    )
    return parts.display_name()


def common_languages() -> list[str]:
    """List the languages that CLDR covers best."""
    return sorted(_COMMON)


def macrolanguage(tag: str) -> str:
    """Return the language that this one is a member of, as `ar` for Egyptian Arabic, or else itself."""
    return str(MACROLANGUAGES.get(primary(tag), primary(tag)))


def same(first: str, second: str) -> bool:
    """Tell whether two tags are spellings of one variety, as `zh-CN` and `zh-Hans` are."""
    return _variety(first) == _variety(second)


def is_registered(tag: str) -> bool:
    """Tell whether each subtag is a real one. `en-comment` has only the shape of a tag."""
    return langcodes.tag_is_valid(tag) or tag in _DOT_NET_SCRIPTS


def is_common(tag: str) -> bool:
    """Tell whether a language is among the 80 or so that CLDR covers best. Many short words name a rarer one."""
    return primary(tag) in _COMMON


def _code_named(kind: str, name: str) -> str | None:
    from language_data.names import name_to_code

    return name_to_code(kind, name)  # type: ignore[no-any-return]


def named(name: str) -> str | None:
    """Find a language by its name in any language, as in `German`, `Deutsch` or `Chinese (Traditional)`."""
    words = re.findall(r"[^\s()\[\],_-]+", name)
    tag = _code_named("language", " ".join(words)) if words else None
    if not tag or not (len(primary(tag)) == 2 or is_common(tag)):
        return None
    # The library also matches a name with more words after it, so find where the name ends.
    count = next(n for n in range(1, len(words) + 1) if _code_named("language", " ".join(words[:n])) == tag)
    if not (rest := " ".join(words[count:])):
        return canonical(tag)
    qualified = canonical(f"{tag}-{_code_named('script', rest) or _code_named('territory', rest) or rest}")
    return qualified if qualified and is_registered(qualified) else None


def _lies_in(variety: _Variety, region: str) -> bool:
    """Tell whether a variety belongs to a numbered group of countries, as `es-MX` does to `es-419`."""
    own = next(iter(variety.subtags), "")
    is_country_and_group = len(own) == 2 and own.isalpha() and region.isdigit() and len(region) == 3
    return (
        is_country_and_group
        and langcodes.tag_distance(f"{variety.language}-{own}", f"{variety.language}-{region}") <= 1
    )


@lru_cache(maxsize=4096)
def closeness(language_range: str, tag: str) -> int | None:
    """Measure how narrowly a range includes a tag, from 1 up. Returns None if it does not.

    `pt` includes `pt-BR`, but `pt-BR` does not include `pt`. A bare language includes all its scripts, and is closer
    to its usual one. Any other range includes only its own script.
    """
    wide, narrow = _variety(language_range), _variety(tag)
    if wide.language != narrow.language:
        return None
    if wide.is_bare:
        return 2 if wide.script == narrow.script else 1
    if wide.script != narrow.script:
        return None
    if narrow.subtags[: len(wide.subtags)] == wide.subtags:
        return 3 + 2 * len(wide.subtags)
    return 4 if len(wide.subtags) == 1 and _lies_in(narrow, wide.subtags[0]) else None


def covers(language_range: str, tag: str) -> bool:
    """Tell whether a range includes a tag."""
    return closeness(language_range, tag) is not None


def closest(tag: str, available: Collection[str]) -> str | None:
    """Find the available tag that covers `tag` most narrowly, or else another variety in the same script.

    A bare language states no script, so as a last resort it takes any.
    """
    if covering := [candidate for candidate in available if covers(candidate, tag)]:
        return max(covering, key=lambda candidate: (candidate == tag, closeness(candidate, tag)))
    siblings = sorted(candidate for candidate in available if primary(candidate) == primary(tag))
    in_script = [candidate for candidate in siblings if script(candidate) == script(tag)]
    return next(iter(in_script or (siblings if _variety(tag).is_bare else ())), None)


def closest_target(tag: str | None, available: Collection[str]) -> str | None:
    """Find the available target that covers `tag` or is a variety of it. An unstated target takes the only one."""
    if tag is None:
        return next(iter(available)) if len(available) == 1 else None
    return closest(tag, [one for one in available if covers(one, tag) or covers(tag, one)])


def related(wanted: str, found: Iterable[str]) -> list[str]:
    """List the tags whose text counts as `wanted`: its varieties, or failing those a broader tag in its script."""
    tags = list(found)
    varieties = [tag for tag in tags if covers(wanted, tag)]
    return varieties or [tag for tag in tags if covers(tag, wanted) and script(tag) == script(wanted)]
