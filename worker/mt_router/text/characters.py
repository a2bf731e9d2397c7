"""What each code point means to the sentence splitter and the tokeniser, as one look-up table."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import regex

from mt_router.compiled.cache import kept_array
from mt_router.compiled.jit import Array, inline

# An entry holds the folded code point in its low bits, then a kind, then flags.
FOLDED = (1 << 21) - 1
KIND_SHIFT, KIND_MASK = 21, 7
# LEADING and TRAILING are unspaced letters that form a cluster with the next one, and with the one before.
LETTER, DIGIT, UNSPACED, LEADING, TRAILING, SYMBOL, SPACE, INVISIBLE = range(8)
UPPER, LOWER, TERMINAL, WIDE_TERMINAL, CLOSER, LINE_END, NEEDS_NFKC, VARIANT = (1 << bit for bit in range(24, 32))

# Unicode noncharacters stand in for markup, so that masking moves no offset.
OPENING_TAG, FILLER, PLACEHOLDER = "\ufdd0", "\ufdd1", "\ufdd2"
PARAGRAPH = "\u2029"

_FORMAT = r"\p{Cf}\p{Default_Ignorable_Code_Point}\ufdd0\ufdd1"
_ARABIC_DECORATION = r"\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"
_SPACE = r"[\p{Z}\p{Cc}\p{Cs}\ufdd2]"
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_UNSPACED = rf"[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{M}}\p{{Nl}}]]"
_LEADING = r"\p{Logical_Order_Exception}"  # vowels that are written before their consonant
_TRAILING = r"[\p{M}ะาำๅະາຳ]"
_SPELLING_VARIANTS = dict(zip("İςأإآٱىة٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "iσاااايه01234567890123456789", strict=True))
_CASED_PLANES, _BLOCK = 0x20000, 32
_CLUSTERED = range(0x0E00, 0x1800)  # from Thai to Khmer
_PLACEHOLDER = ord(PLACEHOLDER)

_format_characters = regex.compile(f"[{_FORMAT}]+")
# CPython sorts a run of marks in quadratic time. Unicode's stream-safe format allows 30.
_endless_marks = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")


@inline
def kind_of(table: Array, point: int) -> int:
    """Return a code point's kind."""
    return (table[point] >> KIND_SHIFT) & KIND_MASK  # type: ignore[no-any-return]


@inline
def is_unspaced(kind: int) -> bool:
    """Tell whether a kind is a letter of a script that has no spaces between words."""
    return UNSPACED <= kind <= TRAILING


@inline
def in_gap(table: Array, point: int) -> bool:
    """Tell whether a code point is a space, an invisible character or a masked tag."""
    return kind_of(table, point) >= SPACE and point != _PLACEHOLDER


def code_points(text: str) -> Array:
    """Return the text as a read-only array of code points."""
    points = np.array([text]).view(np.uint32)[: len(text)]  # Past Latin-1, this is three times as fast as encoding.
    points.setflags(write=False)  # Numba would compile a second kernel for a writable array.
    return points


def text_of(points: Array) -> str:
    """Return the text that an array of code points spells."""
    return points.tobytes().decode("utf-32-le", "surrogatepass")


@lru_cache(maxsize=32)
def _folds_before_nfkc(folds: str) -> list[tuple[str, str]]:
    """List the pairs of `folds` whose first character NFKC would take apart, as it does `´`."""
    return [(pair[0], pair[1]) for pair in folds.split() if not unicodedata.is_normalized("NFKC", pair[0])]


def compose(text: str, folds: str = "") -> str:
    """Apply NFKC, for the few sentences that the table cannot fold one code point at a time."""
    for written, read in _folds_before_nfkc(folds):
        text = text.replace(written, read)
    return unicodedata.normalize("NFKC", _endless_marks.sub(r"\1", _format_characters.sub("", text)))


def _changing_points(everything: str) -> Iterator[int]:
    """Yield the code points that may fold to others. Most blocks have none, and are passed whole."""
    for first in (*range(0, _CASED_PLANES, _BLOCK), *range(0x2F800, 0x2FA20, _BLOCK)):
        block = everything[first : first + _BLOCK]
        if unicodedata.normalize("NFKC", block).lower() != block or not _SPELLING_VARIANTS.keys().isdisjoint(block):
            yield from range(first, first + _BLOCK)


def _unicode_table() -> Array:
    points = np.arange(0x110000, dtype=np.uint32)
    everything = text_of(points[:0x40000])
    kinds = np.full(len(points), SYMBOL, np.uint32)
    flags = np.zeros(len(points), np.uint32)

    def matching(characters: str) -> Array:
        found = np.zeros(len(points), bool)
        for run in regex.finditer(f"(?V1){characters}+", everything):
            found[run.start() : run.end()] = True
        return found

    kinds[matching(r"[\p{L}\p{M}_]")] = LETTER
    kinds[matching(r"\p{N}")] = DIGIT
    kinds[matching(_UNSPACED)] = UNSPACED
    kinds[matching(_SPACE)] = SPACE
    kinds[matching(f"[{_FORMAT}{_ARABIC_DECORATION}]")] = INVISIBLE
    kinds[0xE0000:0xE1000] = INVISIBLE

    folded, compatible = points.copy(), points.copy()
    expands = np.zeros(len(points), bool)
    for point in _changing_points(everything):
        plain = unicodedata.normalize("NFKC", everything[point])
        if len(plain) > 1:
            expands[point] = True
        elif (simple := _SPELLING_VARIANTS.get(plain) or plain.lower()) != everything[point]:
            compatible[point], folded[point] = ord(plain), ord(simple)

    composes = matching(rf"[[\p{{M}}\u1161-\u11ff]--[{_FORMAT}\u064b-\u0652]]")
    flags[expands | composes[compatible]] |= NEEDS_NFKC
    for flag, characters in (
        (UPPER, r"[\p{Lu}\p{Lt}]"),
        (LOWER, r"\p{Ll}"),
        (TERMINAL, r"[\p{Sentence_Terminal}…]"),
        (WIDE_TERMINAL, "[。！？｡]"),
        (CLOSER, r"""[\p{Pe}\p{Pf}\p{Pi}"']"""),
        (LINE_END, r"[\n\r\x0b\x0c\x85\u2028\u2029]"),
    ):
        flags[matching(characters)] |= flag
    return folded | (kinds[compatible] << KIND_SHIFT) | flags


@lru_cache(maxsize=32)
def character_table(folds: str, terminals: str, joins_clusters: bool) -> Array:
    """Return the table under these fields of a language's `TextRules`, with an entry for every code point."""
    base = kept_array(_unicode_table, unicodedata.unidata_version, regex.__version__)
    table, letter = np.array(base), FOLDED | KIND_MASK << KIND_SHIFT
    for written, read in map(code_points, folds.split()):
        table[written] = base[written] & ~np.uint32(letter) | base[read] & letter | np.uint32(VARIANT)
    table[code_points(terminals.replace(" ", ""))] |= TERMINAL
    if joins_clusters:
        unspaced = regex.findall(f"(?V1){_UNSPACED}", "".join(map(chr, _CLUSTERED)))
        for kind, characters in ((TRAILING, _TRAILING), (LEADING, _LEADING)):
            points = code_points("".join(regex.findall(characters, "".join(unspaced))))
            table[points] = table[points] & ~np.uint32(KIND_MASK << KIND_SHIFT) | kind << KIND_SHIFT
    return table
