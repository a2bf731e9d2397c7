"""The words of a language at large."""

import wordfreq

from mt_router.messages import languages

_WORD_LIST = "small"  # the words that occur at least once in a million


def general_words(language: str | None) -> dict[str, float]:
    """Return the frequencies of a language's words at large, by wordfreq, or none if it lacks the language."""
    listed = language and languages.closest(language, sorted(wordfreq.available_languages(_WORD_LIST)))
    if not language or not listed or languages.script(listed) != languages.script(language):
        return {}
    return wordfreq.get_frequency_dict(listed, _WORD_LIST)
