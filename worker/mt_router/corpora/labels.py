"""Reads a language as files write it: a tag, a POSIX locale, a name, or a column's label."""

import re
import unicodedata
from functools import lru_cache

from mt_router.messages import languages

_LONGEST = 80
_MODIFIERS = {"latin": "Latn", "latn": "Latn", "cyrillic": "Cyrl", "cyrl": "Cyrl", "devanagari": "Deva"}
_LOCALE = re.compile(
    r"(?P<language>[a-z]{2,3})(?P<rest>[-_][\w-]*)?(?:\.[\w-]+)?(?:@(?P<modifier>\w+))?", re.IGNORECASE
)
_ROLE = "(?:text|source|target|segment|translation|value|string|src|tgt|trg)"
_ROLES = re.compile(rf"^(?:{_ROLE}[ _.:-]+)+|(?:[ _.:-]+{_ROLE})+$|\s*[(\[]{_ROLE}[)\]]$", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*?)\s*[(\[](.+)[)\]]")
# A column with one of these words in its label is about the text, in whatever language.
_REMARK = re.compile(
    r"comment|context|remark|instruction|status|length|count\b|author|review|previous"
    r"|\b(?:notes?|hints?|state|keys?|old|back|draft)\b",
    re.IGNORECASE,
)
_NOT_LANGUAGES = frozenset({"key", "src", "cat", "per"})  # also codes of languages, in ISO 639-2 or -3


@lru_cache(maxsize=1024)
def language_of(written: str | None) -> str | None:
    """Read a stated language, such as `EN-us`, `sr_RS.UTF-8@latin` or `German`. Returns None if it is none."""
    if not written or len(written) > _LONGEST:
        return None
    if not (locale := _LOCALE.fullmatch(written.strip())):
        return languages.named(written)
    modifier = (locale["modifier"] or "").lower()
    script = next((f"-{code}" for name, code in _MODIFIERS.items() if modifier.endswith(name)), "")
    tag = languages.canonical(locale["language"] + script + (locale["rest"] or ""))
    return tag if tag and languages.primary(tag) != "und" else None


def _labelled_language(written: str, wanted: str | None) -> str | None:
    """Read a language where any other word might stand, so that only a real and likely one counts."""
    if not (tag := language_of(written)) or not languages.is_registered(tag) or tag in _NOT_LANGUAGES:
        return None
    is_wanted = wanted is not None and languages.primary(tag) == languages.primary(wanted)
    return tag if is_wanted or languages.is_common(tag) or len(tag.partition("-")[0]) == 2 else None


def column_language(label: str, wanted: str | None) -> str | None:
    """Read the language from a label such as `EN-us`, `text_en`, `English (en)` or `Deutsch`."""
    if len(label) > _LONGEST or _REMARK.search(label.replace("_", " ")):
        return None
    label = _ROLES.sub("", unicodedata.normalize("NFKC", label).strip())
    if tag := _labelled_language(label, wanted):
        return tag
    bracketed = _BRACKETED.fullmatch(label)
    return bracketed and _labelled_language(bracketed[2], wanted)
