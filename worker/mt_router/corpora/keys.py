"""Leaves out sources that are a program's keys, such as `cart.empty.notice`, and no text."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from mt_router.corpora.units import Unit
from mt_router.messages import languages

_UNITS_JUDGED = 500
_FEWEST_KEYS = 3  # One or two may be names, such as `iPhone`.
# `Ex_tension` is no key, but a label with its keyboard shortcut marked.
_SURE_KEY = re.compile(
    r"[\w-]{2,}+(?:(?:\.|::?)[\w-]{2,}+)+|(?![A-Z][a-zA-Z]*+_[a-z]++$)[^\W_]++(?:_++[^\W_]++)+", re.ASCII
)
_LIKELY_KEY = re.compile(r"[!-~]*?(?:\w[.:/]\w|[a-z][A-Z]|[a-z]-[a-z]+-[a-z])[!-~]*+|[!-~]*?\d++", re.ASCII)
_NO_SPACES = re.compile("[!-~]{1,200}")


def looks_like_key(text: str) -> bool:
    """Tell whether a text is a dotted or underscored name."""
    return _SURE_KEY.fullmatch(text) is not None


def _may_be_key(source: str, targets: list[str]) -> bool:
    """Judge a source by its shape, or as a lone word in lower case beside a whole phrase."""
    is_spelt_out = source.islower() and any(len(text.split()) > 2 and not text.islower() for text in targets)
    return bool(
        _NO_SPACES.fullmatch(source) and (is_spelt_out or looks_like_key(source) or _LIKELY_KEY.fullmatch(source))
    )


def _is_keyed(units: list[Unit]) -> bool:
    """Tell whether most of a file's sources are keys."""
    filled = [[text for _, text in unit.texts] for unit in units if unit.texts]
    keys = {source for source, *targets in filled if _may_be_key(source, targets)}
    return 2 * len(keys) > len(filled) and (len(keys) >= _FEWEST_KEYS or any(map(looks_like_key, keys)))


def _is_key(unit: Unit, in_keyed_file: bool) -> bool:
    (language, source), *others = unit.texts
    if language != unit.source or not _NO_SPACES.fullmatch(source):
        return False
    # A catalogue for the source's own language gives each key its text.
    is_spelt_out = any(tag and language and languages.same(tag, language) and " " in text for tag, text in others)
    return in_keyed_file or is_spelt_out or looks_like_key(source)


def without_keys(units: Iterator[Unit]) -> Iterator[Unit]:
    """Drop the sources that are keys. Requires each unit's source to be its first text."""
    first = list(islice(units, _UNITS_JUDGED))
    is_keyed = _is_keyed(first)
    for unit in chain(first, units):
        if unit.texts and _is_key(unit, is_keyed):
            texts = [(tag, text) for tag, text in unit.texts[1:] if tag != unit.source or not looks_like_key(text)]
            unit = Unit([pair for pair in texts if pair[1] != unit.texts[0][1]], "with a key for its source")
        yield unit
