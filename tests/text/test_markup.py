"""What each format leaves visible. The texts are model-written."""

import re

import lxml.html
import pyromark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt_router.messages.document import Format
from mt_router.text.batch import analyse
from mt_router.text.characters import PLACEHOLDER, compose
from mt_router.text.markup import addresses
from mt_router.text.markup.masking import mask, visible
from mt_router.text.markup.suspects import ADDRESS
from mt_router.text.rules import rules_for

PIECES = """< > </ /> <b> </b> <pre> </pre> <script> </script> <!-- --> </> <a="x & &amp; &lt;b&gt; &#0; &not
    ; " { } {1> <1} {n,plural,one{ other{ # ' % %s * ** ` ``` [ ]( )
    ![ | - --- \\ é 😀 word A. a@b.org /a/b C:\\a www.a.de"""
MARKUP = st.lists(
    st.sampled_from([*PIECES.split(), " ", "    ", "\n", "\r\n", "\n\n", "\t", "\0", "\ufeff"]), max_size=25
)


def shown(text, text_format):
    return " ".join(compose(mask([text], {0: text_format})[0]).replace(PLACEHOLDER, " ").split())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<p class="a">Take <strong>t</strong>wo.</p><p>Rest&nbsp;&amp; wait</p>', "Take two. Rest & wait"),
        ("One<br>two<li>three", "One two three"),
        ("&lt;a href=&quot;a b&quot;&gt;Ask&lt;/a&gt; if 3 &lt; 4", "Ask if 3 < 4"),
        ("<Trans>Hi</Trans> <x1/>there<!-- note --><style>p {}</style>", "Hi there"),
        ("<color=#f00>Red</color> [url=http://a.org]shop", "Red [url= ]shop"),
        ("Click <0>here</0> now", "Click here now"),
        ("Press {b>St<b}art, {1>wait<1} and [2}stop{3].", "Press Start, wait and stop."),
        ("{1>Warnings<1}{2>Never open<2}{3>ed<3}", "Warnings Never opened"),
        ("{n, plural, offset:1 =0 {No file} other {# files of {who}}} in #1", "No file files of in #1"),
        ("{g, select, male {{n, plural, one {His #}}} other {Room #}}", "His Room #"),
        ("{n, selectordinal, one {It''s '{'first'}'} other {later}}", "It''s '{'first'}' later"),
    ],
)
def test_markup_in_plain_text_leaves_only_the_words(text, words):
    assert visible([text]) == [words]


@pytest.mark.parametrize(
    "text",
    [
        "Keep it at < 25 and > 5, as p<0.05 and a<b or c>d.",
        "Press <Enter>, type <title> or <file name>, and see <s> this </s>.",
        "Mitarbeiter_innenvertretung: R&D costs 50%, &copy=2 &nosuch; ends",
        "Give 5 mg/kg/day and/or see 2004/17/EC of 12/03/2020, i.e. A/RES/55/2.",
        "COVID-19-Pandemie-Massnahmen, 5-hydroxytryptamine, H1N1, 2019-nCoV-infected, 1990s-era-buildings",
        "It ends here.Then GlaxoSmithKline said yes/no @ noon, about 1,000,000.50 or so.",
    ],
)
def test_prose_stays(text):
    assert visible([text]) == [text]


@pytest.mark.parametrize(
    "address",
    [
        "https://example.org/a_(b)/Größe?x=1&y=%20d#top",
        "ftp://user@10.0.0.1:21/a",
        "WWW.EXAMPLE.ORG",
        "example.co.uk",
        "bit.ly/3abc",
        "mailto:help@example.org",
        "first.last+tag@mail.example.info",
        "/usr/local/bin",
        "~/notes",
        "../build",
        "src/main/app.py",
        r"C:\Program Files (x86)\Pump\setup.exe",
        r"\\server\share",
        "550e8400-e29b-41d4-a716-446655440000",
        "d41d8cd98f00b204e9800998ecf8427e",
        "ORD-2026-000123",
        "max_connection_count",
        "getUserAccountById",
        "com.example.app.Main",
    ],
)
def test_an_address_is_hidden_and_the_text_around_it_is_not(address):
    texts = [f"See {address}.", f"({address}), then", f"请看{address}了解", address]
    assert visible(texts) == ["See .", "( ), then", "请看 了解", ""]


@settings(max_examples=500)
@given(st.text("aZw19_-./:@ é", max_size=30) | st.text("aZ1_.", min_size=12, max_size=24))
def test_the_scan_for_suspects_misses_no_address(text):
    assert mask([text]) == [addresses.mask_addresses(text, [(0, len(text), ADDRESS)])]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<a title='a > b' href=x>Go</a><!-- <p>no --> on<![CDATA[no]]>", "Go on"),
        ("<script>if (a<b) '</p>'</script><style>p{}</style>Go<template><p>no</p></template>", "Go"),
        ("Run <code>rm <b>-rf</b></code> or<pre><code>ls</code></pre>wait", "Run or wait"),
        ("An <code>open element hides nothing", "An open element hides nothing"),
        ("<title>a &amp b</title><textarea><b></textarea>", "a & b <b>"),
        ("1 < 2 &lt;b&gt; </> and <a href='cut", "1 < 2 <b> and"),
        ("<ruby>漢<rt>かん</rt></ruby>字", "漢字"),
    ],
)
def test_html(text, words):
    assert shown(text, Format.HTML) == words


GUIDE = """\ufeff---
title: Hidden
---
# Größe {#anchor}

Take *two* \\* &amp; `code`, [the link](http://a.org "hidden") ![hidden](a.png) <b>bold</b> <http://a.org>
Once. **Then** stop

> - [ ] One
>   item
> - Two

<div>
In <code>hidden</code>
HTML
</div>

```python
hidden = 1
```

| A | B |
|---|---|
| C | D[^1] |

    hidden

[^1]: Note

[hidden]: http://a.org
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_markdown_has_its_words_and_a_sentence_for_each_block(line_end):
    text = GUIDE.replace("\n", line_end)
    batch = analyse(mask([text], {0: Format.MARKDOWN}), rules_for("en"))
    expected = "größe|take two * & , the link bold once .|then stop|one item|two|in html|a|b|c|d|note"
    assert "|".join(map(" ".join, batch.tokens.sentences())) == expected
    assert text[batch.point_offsets[2] :].startswith("**Then**")


def test_prose_between_two_rules_is_no_front_matter():
    assert shown("---\nClose it.\n\nWait.\n\n---\nDone.", Format.MARKDOWN) == "Close it. Wait. Done."


@given(st.lists(st.sampled_from(["word", "é", " ", "*", "**", "\n", "\n\n", "- ", "> ", "# ", "[", "](x)", "\\*"])))
def test_markdown_shows_the_letters_that_its_rendering_shows(pieces):
    text = "".join(pieces)
    rendered = lxml.html.fromstring(f"<div>{pyromark.html(text)}</div>").text_content()
    assert re.findall(r"\w", shown(text, Format.MARKDOWN)) == re.findall(r"\w", rendered)


@settings(max_examples=600)
@given(MARKUP.map("".join) | st.text(max_size=20), st.sampled_from(Format))
def test_masking_keeps_every_offset_and_ignores_the_other_texts(text, text_format):
    (masked,) = mask([text], {0: text_format})
    assert len(masked) == len(text)
    assert mask(["a@b.org <b>", text, "{x}"], {1: text_format})[1] == masked
