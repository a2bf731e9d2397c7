"""Tells whether a full stop ends an abbreviation, an initial or an ordinal number, from the words around it.

Every kernel here requires masked `text`, positions inside it, `table` from `character_table`, and `roles` from
`role_table`.
"""

from functools import lru_cache

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.table import HASH_SEED, Table, extend_hash, find, make_table
from mt_router.text import characters as ch
from mt_router.text.characters import in_gap, kind_of
from mt_router.text.rules import TextRules
from mt_router.text.tokens import tokenise_texts

_LISTS = (
    "abbreviations",
    "before_numbers",
    "answers",
    "before_answers",
    "before_ordinals",
    "after_ordinals",
    "numbered",
    "openers",
)
_ABBREVIATION, _BEFORE_NUMBER, _ANSWER, _BEFORE_ANSWER, _BEFORE_ORDINAL, _AFTER_ORDINAL, _NUMBERED, _OPENER = (
    1 << bit for bit in range(len(_LISTS))
)
_DOT, _DEGREE, _SECTION, _ONE, _FIVE, _TEN = map(ord, ".°§IVX")
_LONGEST_WORD = 48  # code points; far more than any abbreviation has, and it keeps time linear


@lru_cache(maxsize=256)
def role_table(rules: TextRules) -> Table:
    """Return a hash table from a word's hash to its roles, which have a bit for each list that it is in."""
    roles: dict[int, int] = {}
    for bit, name in enumerate(_LISTS):
        for key in tokenise_texts([getattr(rules, name)], rules).hashes.tolist():
            roles[key] = roles.get(key, 0) | 1 << bit
    return make_table(np.array(list(roles), np.int64), np.array(list(roles.values()), np.int64))


@kernel
def _word_start(text: Array, table: Array, end: int) -> int:
    """Find the start of the word that ends at `end`."""
    start = end
    while start > 0 and end - start < _LONGEST_WORD:
        if ch.DIGIT < kind_of(table, text[start - 1]) < ch.INVISIBLE:
            break
        start -= 1
    return start


@kernel
def _read_word(text: Array, table: Array, roles: Table, start: int) -> tuple[int, int, int]:
    """Return the roles of the word at `start`, and how many letters and digits it has."""
    state, letters, digits = HASH_SEED, 0, 0
    for position in range(start, min(len(text), start + _LONGEST_WORD)):
        kind = kind_of(table, text[position])
        if kind <= ch.DIGIT:
            state = extend_hash(state, table[text[position]] & ch.FOLDED)
            letters += kind == ch.LETTER
            digits += kind == ch.DIGIT
        elif kind != ch.INVISIBLE:
            break
    return max(find(roles, state), 0), letters, digits


@inline
def _roles_before(text: Array, table: Array, roles: Table, start: int) -> int:
    """Return the roles of the word that stands a space before `start`."""
    if start == 0 or not in_gap(table, text[start - 1]):
        return 0
    return _read_word(text, table, roles, _word_start(text, table, start - 1))[0]


@inline
def _opens_sentence(text: Array, table: Array, roles: Table, start: int) -> bool:
    role, letters, _ = _read_word(text, table, roles, start)
    is_initial = letters == 1 and start + 1 < len(text) and text[start + 1] == _DOT
    return role & _OPENER != 0 and table[text[start]] & ch.UPPER != 0 and not is_initial


@inline
def _is_roman(text: Array, start: int, end: int) -> bool:
    numerals = 0
    for position in range(start, end):
        numerals += text[position] in (_ONE, _FIVE, _TEN)
    return numerals == end - start > 0


@kernel
def _is_ordinal(text: Array, table: Array, roles: Table, start: int, following: int) -> bool:
    """Judge the small number at `start`, in a language that writes its ordinals with a full stop."""
    before = text[start - 1] if start else _DOT
    before_that = text[start - 2] if start > 1 else _DOT
    if kind_of(table, text[following]) == ch.DIGIT:  # a date, as in `28. 10. 1918`
        after = following + _read_word(text, table, roles, following)[2]
        before_dot = after < len(text) and text[after] == _DOT
        return before_that == _DOT or before == _DOT or (after - following <= 2 and before_dot)
    if kind_of(table, before) == ch.SYMBOL and kind_of(table, before_that) == ch.DIGIT:  # `3:2.` or `4,5.`
        return False
    is_label = _roles_before(text, table, roles, start) & _NUMBERED != 0
    is_label |= before_that in (_DOT, _SECTION) and kind_of(table, text[start]) == ch.DIGIT  # `Abs. 3.` or `§ 3.`
    return not is_label and kind_of(table, text[following]) == ch.LETTER


@inline
def _is_initial(text: Array, table: Array, start: int) -> bool:
    """Judge one letter. It is no initial if it is a unit (`3.5 m.`, `25 °C.`, `km/h.`) or a clitic (`it's.`)."""
    if start == 0 or text[start - 1] == _DOT:
        return True
    if kind_of(table, text[start - 1]) == ch.SYMBOL:
        return text[start - 1] != _DEGREE and (start == 1 or in_gap(table, text[start - 2]))
    return not (start > 1 and kind_of(table, text[start - 2]) == ch.DIGIT)


@kernel
def goes_on(text: Array, table: Array, roles: Table, has_ordinals: bool, dot: int, following: int) -> bool:
    """Tell whether the sentence goes on past the full stop at `dot`, with the word at `following`."""
    start = _word_start(text, table, dot)
    role, letters, digits = _read_word(text, table, roles, start)
    if role & _ABBREVIATION:
        return True
    if role & _BEFORE_NUMBER and kind_of(table, text[following]) == ch.DIGIT:
        if not (role & _ANSWER and table[text[start]] & ch.LOWER):
            return True
        return not (_roles_before(text, table, roles, start) & _BEFORE_ANSWER or table[text[dot + 1]] & ch.CLOSER)
    is_number, is_letter = letters == 0 and 0 < digits <= 3, letters == 1 and digits == 0
    is_roman = has_ordinals and _is_roman(text, start, dot)
    if not (is_number or is_letter or is_roman) or _opens_sentence(text, table, roles, following):
        return False
    if is_letter:
        return _is_initial(text, table, start)
    if _roles_before(text, table, roles, start) & _BEFORE_ORDINAL:
        return True
    if digits <= 2 and _read_word(text, table, roles, following)[0] & _AFTER_ORDINAL:
        return True
    return has_ordinals and _is_ordinal(text, table, roles, start, following)
