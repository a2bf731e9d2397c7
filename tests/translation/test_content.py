"""Documents come back whole, whatever the engine does. Other parsers than ours are the judges."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from helpers.texts import ANY_TEXT
from helpers.translating import sent_for, through
from mt_router.messages.result import Failure
from mt_router.translation.sentences import LONGEST

FORMATS = ("text", "html", "markdown")
WORDS = ["pump", "The", "valve", "is open", "Dr.", "now.", "Why?", "café", "閉じる。", "2", "[1]", "a < b", "AT&T", ","]
SPACES = [" ", " ", " ", "  ", "\n", "\r\n", "\n\n", "\t", "\xa0", ""]
MARKUP = [
    *("<b>", "</b>", "<p>", "</p>", "<br>", '<a href="x y">', "</a>", "<code>a. B</code>", "<!-- c -->", "<img alt=x>"),
    *("&amp;", "&eacute;", "&nbsp;", "&lt;b&gt;", "&#10;", "<script>a<b</script>", '<i translate="no">', "</i>"),
    *("{name}", "%s", "%1$d", "{{ x }}", "{n, plural, one {# cat} other {# cats}}", "https://a.org/b?c=d", "a@b.org"),
    *(
        "**",
        "*",
        "_",
        "`c`",
        "\n```\nx\n```\n",
        "\n# ",
        "\n- ",
        "\n> ",
        "[",
        "](u)",
        "\\*",
        "  \n",
        "|",
        "\ufdd1",
        "\0",
    ),
]
MIXED = st.lists(st.tuples(st.sampled_from(2 * WORDS + MARKUP), st.sampled_from(SPACES)).map("".join), max_size=25)
TEXTS = MIXED.map("".join) | ANY_TEXT


def cyrillic(text):
    """Changes every Latin letter, in a way that `latin` undoes."""
    return re.sub("[A-Za-z]", lambda letter: chr(ord(letter[0]) + 0x3D0), text)


def latin(text):
    return re.sub("[\u0411-\u044a]", lambda letter: chr(ord(letter[0]) - 0x3D0), text)


def tags_of(page):
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.append((tag, attributes))

        def handle_endtag(self, tag):
            found.append(tag)

        def handle_comment(self, data):
            found.append(f"<!--{data}")

    Parser().feed(page)
    return found


def rendered(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


@settings(max_examples=400)
@given(TEXTS | st.lists(TEXTS, max_size=3), st.sampled_from(FORMATS))
def test_an_engine_that_returns_its_input_returns_the_source(content, text_format):
    assert through(str, content, text_format) == content


@settings(max_examples=400)
@given(MIXED.map("".join), st.sampled_from(FORMATS))
def test_an_engine_that_changes_every_letter_changes_only_visible_letters(text, text_format):
    """The sentences are written anew here, so only the spelling of a character may differ."""
    translation = through(cyrillic, text, text_format)

    def unspelt(written):
        return re.sub(r"&amp;|&lt;|&gt;|&eacute;|&nbsp;|&#\d+;|[\\&<>é\xa0*_|\[\]`#!{}:.~]|\s", "", written)

    assert unspelt(latin(translation)) == unspelt(text)
    for kept in ("{name}", "%1$d", "{{ x }}", "{n, plural, one {# ", "} other {# "):
        assert text_format == "markdown" or translation.count(kept) == text.count(kept)


PAGE = """<!doctype html>
<html lang="en"><head><title>{Pump guide}</title><style>p { color: red }</style></head>
<body>
  <!-- keep this -->
  <p class="note" title="Open it"><b>{Close}</b> {the} <a href="/a?b=1&amp;c=d">{inlet valve}</a>,
     {then run} <code>pump --stop</code>.  {Write to} help@example.org {or see} https://example.org/faq.</p>
  <ul><li>{Fish} &amp; {chips}&nbsp;{cost} %1$s<br>{today}<li><span translate="no">Acme Pro</span> {is ready}</ul>
  <noscript><iframe src="a"></iframe><p>{R}&{D needs scripts}</p></noscript>
  <pre>leave me</pre><script>if (a < b) go("now");</script><img src="a.png" alt="A pump">
</body></html>
"""
README = """---
title: Keep me
---
# {The} **{small}** {pump}

{Close the} [{inlet valve}](http://a.org/x "Its title") {and run} `pump --stop`.
{This sentence is
wrapped here}, {with a} \\*{star}\\*.\x20\x20
{See} [manual] {and} ![Its picture](a.png)[^1].

> {A quoted
> line}.

1. [ ] *{First}* {step}
2. {Set} $PUMP_HOME {to} /opt/pump/bin

| {Part} | {Use} \\| {need} |
|---|---|
| _{Seal}_ | 3 |

```sh
pump --start
```

<div align="center">
{Raw} <b>{text}</b>
</div>

[manual]: http://a.org/manual
[^1]: {A note}.
"""
LETTER = "{Dear} %(name)s,\r\n\r\n{Order} ${{id}} {is\r\nready}.   {See} www.a.org/a\t{Thanks}!\r\n\r\n\r\n-- \r\n"


@pytest.mark.parametrize(("template", "text_format"), [(PAGE, "html"), (README, "markdown"), (LETTER, "text")])
def test_exactly_the_visible_text_is_translated(template, text_format):
    """The templates have their visible text in braces."""
    visible = re.compile(r"(?<!\{)\{([A-Za-z][^{}]*)\}")
    source, expected = (
        visible.sub(lambda found, change=change: change(found[1]), template).replace("{{id}}", "{id}")
        for change in (str, cyrillic)
    )
    assert through(cyrillic, source, text_format) == expected


@pytest.mark.parametrize(
    ("content", "text_format", "sent"),
    [
        ("Ask Dr. Lee about\nthe dose.  Then rest.", "text", ["Ask Dr. Lee about the dose.", "Then rest."]),
        (
            "<p>Press <b>Menu</b> and pick {x}.</p><p><i>All of it</i></p>",
            "html",
            ["Press [1]Menu[2] and pick [3].", "All of it"],
        ),
        ("- **Stop** the *pump*\n- 12", "markdown", ["[1]Stop[2] the [3]pump[4]"]),
        ("As [1] shows, {x} is caf&eacute;.", "html", ["As [1] shows, [2] is café."]),
        (["One. Two.", "", " 3 ", "One. Two."], "text", ["One. Two."]),
        ("You have {n, plural, one {# file} other {# files}}", "text", ["You have", "[1] file", "[1] files"]),
        ('<div translate="no"><div>A b</div>C d</div><p class="notranslate">E f<p>Go on', "html", ["Go on"]),
    ],
)
def test_whole_sentences_are_sent(content, text_format, sent):
    assert sent_for(content, text_format) == sent


@pytest.mark.parametrize("unit", ["word ", "語", "a<b>", "<i>a</i> {x}", "&eacute;"])
def test_a_sentence_without_end_is_sent_in_pieces(unit):
    text = "".join(f"{unit}{number}" for number in range(4000))
    assert 100 < max(map(len, sent_for([text], "html"))) <= LONGEST
    assert latin(through(cyrillic, text, "html")) == text


LINKS = 'Click <a href="1">here</a> or <a href="2">there</a>, {name}.'


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("[5]: [3]dort[4] oder [1]hier[2]", '{name}: <a href="2">dort</a> oder <a href="1">hier</a>'),
        (
            "Klick [ 1 ] hier [ 2 ] oder ［３］dort［４］, [٥].",
            'Klick <a href="1">hier</a> oder <a href="2">dort</a>, {name}.',
        ),
    ],
)
def test_markup_follows_its_words(answer, expected):
    assert through(lambda _: answer, LINKS, "html") == expected


@pytest.mark.parametrize(
    "spoilt",
    [
        "none",
        "[1]a[2] [3]b[4]",
        "[1]a[2] [3]b[4] [5] [5]",
        "[2]a[1] [3]b[4] [5]",
        "[1]a[3][2]b[4] [5]",
        "a[1][2][3][4][5][6]",
        "[1] [2][3][4][5]",
        "[1][2] a [3]b[4] [5]",
    ],
)
def test_a_sentence_whose_markup_is_spoilt_goes_again_in_pieces(spoilt):
    translation = through(lambda text: spoilt if "[" in text else text.upper(), LINKS, "html")
    assert translation == 'CLICK <a href="1">HERE</a> OR <a href="2">THERE</a>, {name}.'


def test_placeholders_that_count_on_their_order_keep_it():
    def swapping(text):
        return "[2] in [1]" if "[" in text else text.upper()

    assert through(swapping, "In %s find %d") == "IN %s FIND %d"
    assert through(swapping, "In %1$s find %2$d") == "%2$d in %1$s"


HOSTILE = [
    '<script>alert(1)</script><img src=x onerror="y"><!-- ',
    "</p></b></div> &lt; <",
    "# *a* __b__ `c` ~~d~~ [e](http://f.org) ![g](h) <http://i.org> | j",
    "a\n\n- b\n```\n",
    "1. \\",
    "> [x]: y",
    "---",
]


@pytest.mark.parametrize("added", HOSTILE)
@pytest.mark.parametrize("place", ["{added} {text}", "{text} {added}", "{added}"])
def test_an_engine_cannot_add_markup(added, place):
    def engine(text):
        return place.format(added=added, text=text)

    page = re.sub(r"\{([A-Za-z][^{}]*)\}", r"\1", PAGE)
    readme = re.sub(r"\{([A-Za-z][^{}]*)\}", r"\1", README).replace("[^1]: ", "")  # The judge has no footnotes.
    assert tags_of(through(engine, page, "html")) == tags_of(page)
    assert tags_of(through(engine, "Press <b>Menu</b>. Then wait.")) == tags_of("<b></b>")
    assert tags_of(rendered(through(engine, readme, "markdown"))) == tags_of(rendered(readme))


def test_an_engine_cannot_add_a_paragraph_or_a_placeholder():
    assert through(lambda text: f"{text}\n\n\x00x\u2029y", "One.\n\nTwo.") == "One. x y\n\nTwo. x y"
    for source, text_format in (("Hello {name}. Good day.", "text"), ("Good day.", "markdown")):
        with pytest.raises(Failure, match="placeholder"):
            through(lambda text: f"{text} {{{{ secret }}}}", source, text_format)


def test_plain_text_is_not_escaped():
    assert through(lambda _: "a < b & <c> *d* 5%", "Hello") == "a < b & <c> *d* 5%"


@pytest.mark.parametrize(
    ("answer", "expected"), [("[1]快。[2]停", "**快。** 停"), ("[1] Halt [2] jetzt", "**Halt** jetzt")]
)
def test_emphasis_survives_the_spacing_of_another_language(answer, expected):
    assert through(lambda _: answer, "**Stop** now", "markdown") == expected


def test_an_apostrophe_does_not_quote_an_argument_of_a_plural_message():
    source = "{n, plural, one {by {who}} other {by all}}"
    assert through(lambda text: "d'[1]" if "[" in text else "x", source) == "{n, plural, one {d’{who}} other {x}}"


@pytest.mark.parametrize(
    ("code", "text_format"),
    [
        *((code, "text") for code in ("%NAME%", "__name__", ":name", "@alice", "--force", "\\n", "[b]", "[url=a.b]")),
        *((code, "html") for code in ("<%= user.name %>", "<% if a && b %>", "&#91;&#49;]")),
        *((code, "markdown") for code in ("$x_i + y$", "$$\n\\frac{a}{b}\n$$", ":warning:", "::: note", "\\[2\\]")),
    ],
)
def test_code_in_prose_is_kept(code, text_format):
    assert through(str.upper, f"a {code} b", text_format) == f"A {code} B"
    assert sent_for(f"a {code} b", text_format) == ["a [1] b"]


def test_prose_that_resembles_code_is_translated():
    text = "From $5 to US$9, note:this and wait--then 5% more: it is [sic] so!!! yes"
    assert through(str.upper, text, "markdown") == text.upper()


def test_a_citation_is_as_safe_as_markup():
    assert through(lambda text: text.replace("[1]", "").upper(), "See [7] here") == "SEE [7] HERE"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Stop.", "<p><b>Stop.</b> <i>Stop.</i></p><p>Stop."), ("止。", "<p><b>止。</b><i>止。</i></p><p>止。")],
)
def test_sentences_without_a_space_between_them_get_one_where_it_is_needed(answer, expected):
    assert through(lambda _: answer, "<p><b>请关闭。</b><i>“打开！”</i></p><p>好。", "html", language="zh") == expected


def test_line_ends_stay_about_where_they_were():
    assert through(lambda _: "a b c d e f", "one two\nthree four") == "a b c\nd e f"
