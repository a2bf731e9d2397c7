"""Masks web and e-mail addresses, paths and long identifiers.

A pattern over all text would take as long as the scores do. So a kernel first finds the few words that could be one.
"""

from collections.abc import Iterator
from functools import cache
from itertools import groupby

import numpy as np
import regex

from mt_router.compiled.jit import Array, kernel, offsets_of
from mt_router.text.characters import FILLER, PLACEHOLDER, UNSPACED_SCRIPTS
from mt_router.text.markup.spans import HIDDEN_WORD, cover

_SHORTEST_IDENTIFIER = 12  # Shorter ones, such as `H1N1` or `2004/17/EC`, say much about a domain.
_LONGEST_SPACED_PATH = 260  # Windows' own limit

_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED_SCRIPTS}]]"  # No space ends an address in these scripts.
_PART = rf"[{_WORD}\-.~+%@=*${PLACEHOLDER}]"
_REST = rf"(?:[{_PART}/:?#&;,!|'{FILLER}\[\]]|\({_PART}{{0,100}}+\))*"
_LAST = rf"(?<=[{_WORD}/\\=)*{PLACEHOLDER}-])"  # Punctuation after an address belongs to the sentence.
# Only the commonest endings, and none that is a common word too: `stop.It` or `hier.de` may lack a space.
_TOP_LEVEL = "com|org|net|edu|gov|int|info|biz|io|dev|app|eu|uk|de|fr|ch|nl|pl|cz|ru|jp|cn|kr|tw|th|br|ca|au|tr"
_NAME = "[a-zA-Z0-9_-]"
_KINDS = {
    "link": rf"""(?:[a-zA-Z][a-zA-Z0-9+]{{1,20}}+://|(?i:www)\d?\.(?={_WORD})|(?:mailto|tel|urn|data|doi):(?={_WORD}))
        {_REST}{_LAST}""",
    "e-mail": rf"[{_WORD}.+%-]{{1,64}}+@[{_WORD}-]{{1,63}}+(?:\.[{_WORD}-]{{1,63}}+){{1,8}}",
    "host": rf"""(?:[a-zA-Z0-9-]{{1,63}}+\.){{1,8}}(?:(?:{_TOP_LEVEL})(?!\.?{_WORD})|[a-z]{{2,6}}+(?=/{_WORD}))
        (?:[:/?]{_REST}{_LAST})?""",
    "Windows path": rf"""(?:[a-zA-Z]:|\\|%{_WORD}{{1,30}}+%|\.\.?|{_WORD}{{2,60}}+(?=\\{_PART}{{2,60}}+\\))\\
        (?:{_PART}{{1,100}}+(?:\ [{_PART}()]{{1,40}}+){{0,3}}\\)*+{_PART}*{_LAST}""",
    "rooted path": rf"""(?<![/.)\]%])
        (?:(?:~|\.\.?|\$[A-Z_]{{2,30}}+|[A-Z]:)/|/(?=[\p{{L}}._]{_PART}{{0,100}}[/.]{_PART}))[{_PART}/]+{_LAST}""",
    "file in a folder": rf"""(?:{_PART}{{1,60}}+/){{1,12}}+[{_WORD}-]{{1,60}}+
        (?:\.[a-z][a-z0-9]{{1,4}}+){{1,3}}(?!{_WORD})""",
    "serial number, hash or UUID": rf"""(?={_NAME}{{{_SHORTEST_IDENTIFIER}}})
        (?={_NAME}{{0,60}}?(?:[0-9]{{6}}|(?:[0-9]++[a-zA-Z]{{1,4}}+-?){{3}}[0-9]|\p{{AHex}}{{8}}(?:-\p{{AHex}}{{4}}){{3}}))
        {_NAME}++={{0,2}}""",
    "name in a program": r"""(?=[a-zA-Z0-9_.]{16})
        (?:[a-zA-Z0-9]{0,60}+_++[a-zA-Z0-9][a-zA-Z0-9_]*+|[a-z]{2,30}+(?:[A-Z][a-z0-9]{1,30}+){2}[a-zA-Z0-9]*+
          |[a-z]{2,30}+(?=(?:\.[a-zA-Z][a-zA-Z0-9_]{1,30}+){2}))(?:\.[a-zA-Z][a-zA-Z0-9_]*+)*+""",
}
_ADDRESS = regex.compile(rf"(?xV1)(?<![{_WORD}])(?:{'|'.join(_KINDS.values())})")

# Classes of ASCII characters, as bits. Any other character is encoded as `?`.
_LOWER, _UPPER, _DIGIT, _JOINER, _DOT, _SLASH, _RARE, _SPACE = (1 << bit for bit in range(8))
_ALPHANUMERIC = _LOWER | _UPPER | _DIGIT


@cache
def _classes() -> Array:
    table = np.zeros(256, np.uint8)
    patterns = ("[a-z]", "[A-Z]", "[0-9_]", "-", r"\.", "/", r"[@\\]", r"\s")
    for bit, pattern in enumerate(patterns):
        table[[byte for byte in range(128) if regex.match(pattern, chr(byte))]] = 1 << bit
    return table


@kernel
def _find_suspects(text: Array, classes: Array, out: Array) -> int:
    """Write the start and end of each run without spaces that may hold an address, and return how many there are.

    Requires `text` to end in two spaces, and `out` to have a row for every two bytes.
    """
    count, position, previous, length, odd = 0, 0, _SPACE, 0, False
    while position < len(text) - 2:
        own = int(classes[text[position]])
        in_name = own & (_ALPHANUMERIC | _JOINER | _DOT) != 0
        length = (length + 1) * in_name
        odd = (odd | (own == _DIGIT) | (own + 256 * previous == _UPPER + 256 * _LOWER)) & in_name
        if (own >= _DOT) & (own != _SPACE) | (odd & (length >= _SHORTEST_IDENTIFIER)):
            second, third = classes[text[position + 1]], classes[text[position + 2]]
            if own == _DOT:
                is_suspect = previous != _SPACE and second & (_LOWER | _UPPER) != 0 and third & _ALPHANUMERIC != 0
            else:
                is_suspect = own != _SLASH or (previous & _ALPHANUMERIC == 0 and second != _SPACE)
            if is_suspect or (own == _DOT and odd and length > _SHORTEST_IDENTIFIER):
                start = position
                while start > 0 and classes[text[start - 1]] != _SPACE:
                    start -= 1
                while classes[text[position]] != _SPACE:
                    position += 1
                out[count, 0], out[count, 1] = start, position
                count, own, length, odd = count + 1, _SPACE, 0, False
        previous = own
        position += 1
    return count


def _addresses(text: str) -> Iterator[tuple[int, int]]:
    data = np.frombuffer(f"{text}  ".encode("ascii", "replace"), np.uint8)
    suspects, covered = np.empty((len(data) // 2, 2), np.int32), 0
    for start, end in suspects[: _find_suspects(data, _classes(), suspects)].tolist():
        if text.find("\\", start, end) >= 0:  # A Windows path may have spaces in it.
            end += _LONGEST_SPACED_PATH
        for match in _ADDRESS.finditer(text, max(start, covered), end):
            covered = match.end()
            yield match.span()


def mask_addresses(texts: list[str]) -> list[str]:
    """Mask the addresses in many texts at once."""
    if not (found := list(_addresses("\n".join(texts)))):
        return texts
    masked, offsets = texts.copy(), offsets_of([len(text) + 1 for text in texts])
    owners = (np.searchsorted(offsets, [start for start, _ in found], "right") - 1).tolist()
    for owner, own in groupby(zip(owners, found, strict=True), key=lambda pair: pair[0]):
        base = offsets.item(owner)
        masked[owner] = cover(texts[owner], ((start - base, end - base, HIDDEN_WORD) for _, (start, end) in own))
    return masked
