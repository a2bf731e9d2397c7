"""Finds the clitics of a normalised Arabic word by rule, without a lexicon."""

from mt_router.compiled.jit import Array, kernel

FIRST_LETTER, LAST_LETTER = 0x0621, 0x064A
_ALEF, _BEH, _FEH, _KAF, _LAM, _MEEM, _NOON, _HEH, _WAW = map(ord, "ابفكلمنهو")
_SHORTEST_STEM = 3  # Most Arabic roots have three letters.


@kernel
def find_clitics(word: Array) -> tuple[int, int, int, int]:
    """Return the lengths of the conjunction, preposition, article and pronoun, each 0 when absent.

    Only `و` is split from any word. The letters `ف ب ك ل` begin too many stems, so they are
    split only before the article. Requires the word's folded code points.
    """
    length = len(word)
    conjunction = 0
    if (length > _SHORTEST_STEM and word[0] == _WAW) or (
        length >= 6 and word[0] == _FEH and word[1] == _ALEF and word[2] == _LAM
    ):
        conjunction = 1
    at, preposition, article = conjunction, 0, 0
    rest = length - at
    if rest >= 2 + _SHORTEST_STEM and word[at] == _ALEF and word[at + 1] == _LAM:
        article = 2
    elif rest >= 2 + _SHORTEST_STEM and word[at] == _LAM and word[at + 1] == _LAM:
        preposition, article = 1, 1  # The article loses its alef after this preposition.
    elif rest >= 3 + _SHORTEST_STEM and word[at] in (_BEH, _KAF) and word[at + 1] == _ALEF and word[at + 2] == _LAM:
        preposition, article = 1, 2
    if article or rest < 2 + _SHORTEST_STEM:  # A definite word takes no pronoun.
        return conjunction, preposition, article, 0
    second_last, last = word[length - 2], word[length - 1]
    if rest >= 3 + _SHORTEST_STEM and word[length - 3] == _HEH and second_last == _MEEM and last == _ALEF:
        return conjunction, 0, 0, 3
    has_pronoun = (
        (second_last == _HEH and last in (_ALEF, _MEEM, _NOON))
        or (second_last == _KAF and last == _MEEM)
        or (second_last == _NOON and last == _ALEF)
    )
    return conjunction, 0, 0, 2 if has_pronoun else 0
