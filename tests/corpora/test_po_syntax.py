"""Our PO parser against GNU msgfmt: the same messages from what it accepts, and an error for what it refuses."""

import gettext
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.memories import po
from helpers.needs import program
from mt_router import RouterError
from mt_router.corpora.po import read_po

ACCEPTED = [
    '#msgid "old"\n#.note\n#:a.c:1\n#\n#=odd\n#| msgid "x"\nmsgid "a"\nmsgstr "b"',
    'msgid"a"msgstr"b" msgid "c" "d"\n  msgstr\n\n"e"\n"f" # why',
    r'msgid "a" msgstr "\303\226l \303" "\244 \x41\101 \1" "2 \"q\" \\n\t\a\v"',
    'msgid "a\\\nb"\nmsgstr "c # d"',
    'msgctxt "menu"\nmsgid "a"\nmsgid_plural "b"\nmsgstr [0] "c"\nmsgstr[ 1 ] "d"',
    '#,c-format,fuzzy\nmsgid "a"\nmsgstr "b"\n#, no-fuzzy-here\nmsgid "c"\nmsgstr "d"',
    '#, fuzzy\n#~| msgid "x"\n#~ msgid "a"\n#~ msgstr ""\n#~ "b"\nmsgid "c"\nmsgstr "d"',
    'msgctxt "empty"\nmsgid ""\nmsgstr "b"',
    'domain "messages"\nmsgid "a"\nmsgstr "b\u2028c\x85d"',
]
REFUSED = [
    'msgid "a"\nmsgstr "b',
    'msgid "a"\nmsgid "b"\nmsgstr "c"',
    'msgid "a"\nmsgstr "b"\nmsgctxt "c"\nmsgstr "d"',
    'msgid "a"\nmsgstr\nmsgid "b"\nmsgstr "c"',
    'msgid "a"\nmsgstr "b" stray',
    'msgid "a"',
]
GAP = st.sampled_from(["", " ", "\n", "\t", "\r\n", " \n\n "])
PARTS = ["a", "ä", "#", "'", " ", "msgid", r"a\nb", r"\"", r"\\", r"\303\244", r"\x7a_", r"\40_"]
PIECE = st.lists(st.sampled_from(PARTS), min_size=1, max_size=4)
STRING = st.lists(st.tuples(GAP, PIECE.map(lambda parts: f'"{"".join(parts)}"')).map("".join), min_size=1, max_size=3)


def by_msgfmt(path):
    """The translations that gettext finds, or None if msgfmt refuses the file."""
    compiled = path.with_suffix(".mo")
    if subprocess.run([program("msgfmt"), "-o", compiled, path], capture_output=True).returncode:
        return None
    with open(compiled, "rb") as file:
        return sorted(text for key, text in gettext.GNUTranslations(file)._catalog.items() if key != "" and text)


def by_us(path):
    return sorted(text for unit in read_po(path, "xx") for tag, text in unit.texts if tag != "xx" and text)


def written(folder, entries, encoding="UTF-8"):
    (folder / "a.po").write_bytes(po(entries + "\n", "Language: de").replace("UTF-8", encoding).encode(encoding))
    return folder / "a.po"


@pytest.mark.parametrize("entries", ACCEPTED)
def test_what_msgfmt_accepts_is_read_alike(tmp_path, entries):
    assert by_us(path := written(tmp_path, entries)) == by_msgfmt(path) != []


@pytest.mark.parametrize(("encoding", "text"), [("ISO-8859-1", r"Öl \344"), ("SHIFT_JIS", "ソ表")])
def test_escapes_and_text_are_in_the_declared_charset(tmp_path, encoding, text):
    path = written(tmp_path, f'msgid "a"\nmsgstr "{text}"', encoding)
    assert by_us(path) == by_msgfmt(path)


def test_a_comment_may_be_in_another_encoding(tmp_path):
    path = written(tmp_path, '# Jörg\nmsgid "a"\nmsgstr "ä"')
    path.write_bytes(path.read_bytes().replace("ö".encode(), b"\xf6"))
    assert by_us(path) == by_msgfmt(path) == ["ä"]


@pytest.mark.parametrize("entries", REFUSED)
def test_what_msgfmt_refuses_is_an_error_with_its_line(tmp_path, entries):
    path = written(tmp_path, entries)
    assert by_msgfmt(path) is None
    with pytest.raises(RouterError, match=r"a\.po, line \d"):
        by_us(path)


@settings(max_examples=40)
@given(st.lists(st.tuples(GAP, STRING.map("".join), GAP), min_size=1, max_size=4))
def test_any_layout_is_read_alike(tmp_path, entries):
    text = "".join(f'msgid{gap}"{number}"{gap}msgstr{string}{end}' for number, (gap, string, end) in enumerate(entries))
    assert by_us(path := written(tmp_path, text)) == by_msgfmt(path)


def test_a_published_catalogue_is_read_alike(shared, tmp_path):
    (path := tmp_path / "a.po").write_bytes((shared / "formats/po/libreoffice-sw.ar.po").read_bytes())
    assert by_us(path) == by_msgfmt(path)
