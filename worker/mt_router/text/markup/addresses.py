"""Masks web and e-mail addresses, paths and long identifiers."""

from collections.abc import Iterable, Iterator
from functools import cache

import regex

from mt_router.text.characters import FILLER, PLACEHOLDER, UNSPACED_SCRIPTS
from mt_router.text.markup.spans import HIDDEN_WORD, Span, cover
from mt_router.text.markup.suspects import ADDRESS, MARKUP, SHORTEST_NAME, SHORTEST_SERIAL, Stretch

_LONGEST_SPACED_PATH = 260  # Windows' own limit

_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED_SCRIPTS}]]"  # No space ends an address in these scripts.
_PART = rf"[{_WORD}\-.~+%@=*${PLACEHOLDER}]"
_REST = rf"(?:[{_PART}/:?#&;,!|'{FILLER}]|\({_PART}{{0,100}}+\)|\[[{_PART}:]{{0,100}}+\])*"
_LAST = rf"(?<=[{_WORD}/\\=)*{PLACEHOLDER}-])"  # Punctuation after an address belongs to the sentence.
# Only the commonest endings, and none that is a common word too: `stop.It` or `hier.de` may lack a space.
_TOP_LEVEL = "com|org|net|edu|gov|int|info|biz|io|dev|app|eu|uk|de|fr|ch|nl|pl|cz|ru|jp|cn|kr|tw|th|br|ca|au|tr"
_NAME = "[a-zA-Z0-9_-]"
_ADDRESSES = {
    "link": rf"""(?:[a-zA-Z][a-zA-Z0-9+]{{1,20}}+://|(?i:www)\d?\.(?={_WORD})|(?:mailto|tel|urn|data|doi):(?={_WORD}))
        {_REST}{_LAST}""",
    "e-mail": rf"[{_WORD}.+%-]{{1,64}}+@[{_WORD}-]{{1,63}}+(?:\.[{_WORD}-]{{1,63}}+){{1,8}}",
    "host": rf"""(?:[a-zA-Z0-9-]{{1,63}}+\.){{1,8}}(?:(?:{_TOP_LEVEL})(?!\.?{_WORD})|[a-z]{{2,6}}+(?=/{_WORD}))
        (?:[:/?]{_REST}{_LAST})?""",
    "Windows path": rf"""(?:[a-zA-Z]:|\\|%{_WORD}{{1,30}}+%|\.\.?|{_WORD}{{2,60}}+(?=\\{_PART}{{2,60}}+\\))\\
        (?:{_PART}{{1,100}}+(?:\ [{_PART}()]{{1,40}}+){{0,3}}\\)*+{_PART}*{_LAST}""",
    "rooted path": rf"""(?<![/.)\]%])
        (?:(?:~|\.\.?|\$[A-Z_]{{2,30}}+|[A-Z]:)/|/(?=[\p{{L}}._]{_PART}{{0,100}}[/.]{_PART}))
        {_PART}[{_PART}/]*{_LAST}""",
    "file in a folder": rf"""(?:{_PART}{{1,60}}+/){{1,12}}+[{_WORD}-]{{1,60}}+
        (?:\.[a-z][a-z0-9]{{1,4}}+){{1,3}}(?!{_WORD})""",
}
_IDENTIFIERS = {
    "serial number, hash or UUID": rf"""(?={_NAME}{{{SHORTEST_SERIAL}}})
        (?={_NAME}{{0,60}}?(?:[0-9]{{6}}|(?:[0-9]++[a-zA-Z]{{1,4}}+-?){{3}}[0-9]|\p{{AHex}}{{8}}(?:-\p{{AHex}}{{4}}){{3}}))
        {_NAME}++={{0,2}}""",
    # `Kund_innenbetreuung` is a German word.
    "name in a program": rf"(?=[a-zA-Z0-9_.]{{{SHORTEST_NAME}}})"
    r"""(?:(?![A-Z][a-z]++_in)[a-zA-Z0-9]{0,60}+_++[a-zA-Z0-9][a-zA-Z0-9_]*+|[a-z]{2,30}+(?:[A-Z][a-z0-9]{1,30}+){2}[a-zA-Z0-9]*+
          |[a-z]{2,30}+(?=(?:\.[a-zA-Z][a-zA-Z0-9_]{1,30}+){2}))(?:\.[a-zA-Z][a-zA-Z0-9_]*+)*+""",
}


@cache
def _pattern(has_addresses: bool) -> regex.Pattern[str]:
    """Compile a pattern on first use, since that takes as long as routing hundreds of documents."""
    kinds = _ADDRESSES | _IDENTIFIERS if has_addresses else _IDENTIFIERS
    return regex.compile(rf"(?xV1)(?<![{_WORD}])(?:{'|'.join(kinds.values())})")


def _address_spans(text: str, stretches: Iterable[Stretch]) -> Iterator[Span]:
    covered = 0
    for start, end, hints in stretches:
        if hints == MARKUP:
            continue
        # A Windows path may have spaces in it, so a match can reach past the stretch in which it starts.
        reach = end + _LONGEST_SPACED_PATH if text.find("\\", start, end) >= 0 else end
        for match in _pattern(hints & ADDRESS > 0).finditer(text, max(start, covered), reach):
            if match.start() >= end:
                break
            covered = match.end()
            yield match.start(), covered, HIDDEN_WORD


def mask_addresses(text: str, stretches: Iterable[Stretch]) -> str:
    """Mask the addresses that start in the text's suspect stretches."""
    return cover(text, _address_spans(text, stretches))
