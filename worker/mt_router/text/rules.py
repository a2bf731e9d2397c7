"""Each language's rules for sentences and tokens. They are data, in rules.toml, and a bundle stores those it used."""

import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from mt_router.messages import languages


class TextRules(NamedTuple):
    """The rules of one language. A list is one string, with spaces between its entries."""

    abbreviations: str = ""  # A full stop after these ends no sentence.
    before_numbers: str = ""  # Nor after these, if a number follows.
    answers: str = ""  # Those of `before_numbers` that are ordinary words when in lower case, and ...
    before_answers: str = ""  # ... after one of these.
    has_ordinals: bool = False  # whether a number with a full stop is an ordinal, unless the words around it deny it
    before_ordinals: str = ""  # Words that show a number to be an ordinal, from before it ...
    after_ordinals: str = ""  # ... and from after it.
    numbered: str = ""  # Words such as `page`, whose number is no ordinal.
    openers: str = ""  # With a capital, these start a sentence even after an initial or a number.
    terminals: str = ""  # characters that end a sentence, beside Unicode's own
    unpunctuated_length: int = 0  # if set, the code points from which a space between unspaced letters ends one
    ignores_blanks: bool = False  # whether a sentence with no token is left out of its document's scores
    folds: str = ""  # pairs of characters, the first read as the second, unless it is a symbol between spaces
    joins_clusters: bool = False  # whether an unspaced letter is one token with its marks and vowel signs
    split_clitics: bool = True  # of Arabic words
    term_order: int = 2  # the most tokens in one of the classifier's terms
    weighs_style: bool = False  # whether a domain's probability also rests on sentence length and perplexity


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("rules.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=256)
def rules_for(language: str | None = None, split_clitics: bool = True) -> TextRules:
    """Join the default rules with those of the language's script, its macrolanguage and itself. Lists add up."""
    names = (
        [languages.script(language), languages.macrolanguage(language), languages.primary(language)] if language else []
    )
    rules: dict[str, Any] = {}
    for name in dict.fromkeys(["default", *names]):
        for key, value in _tables().get(name, {}).items():
            rules[key] = " ".join(f"{rules.get(key, '')} {value}".split()) if isinstance(value, str) else value
    rules["split_clitics"] &= split_clitics
    return TextRules(**rules)
