import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mt_router import languages, split_sentences, tokenise
from reference import plain_tokens

ANY_TEXT = st.text(st.characters() | st.sampled_from(' .\n"”。<>{}%\u0301\u200b\u064eaZ1ا'), max_size=60)
ARABIC = st.text(st.sampled_from("والفبكهمنتسأة \u0640\u064e\u0654"), max_size=30)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't STOP, Größe 3.5!", "don ' t stop , größe 3 . 5 !"),
        ("a <s> b </s> <unk>\x00c", "a < s > b < / s > < unk > c"),
        ("Ｆｕｌｌ ﬁne Cafe\u0301 İz ΟΔΟΣ", "full fine café iz οδοσ"),
        ("请关门OK。これ", "请 关 门 ok 。 こ れ"),
        ("وللمدرسة بالكتاب كتابهم", "و+ ل+ ال+ مدرسه ب+ ال+ كتاب كتاب +هم"),
        ("أَغْلِقِ البــاب ٣", "اغلق ال+ باب 3"),
        ("Hi {name}, %1$s of %d at 50% {{a.b}} ${c}", "hi , of at 50 %"),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


@settings(max_examples=2000)
@given(ANY_TEXT | ARABIC)
@example("ｶﾞ 각 ㎒ ½")
def test_compiled_tokeniser_equals_the_plain_one(text):
    text = text.replace("{", "").replace("%", "")
    assert tokenise(text) == plain_tokens(text)


@given(ANY_TEXT)
def test_decomposed_text_gives_the_same_tokens(text):
    text = text.replace("{", "").replace("%", "")
    assert tokenise(unicodedata.normalize("NFD", text)) == tokenise(text)


@pytest.mark.parametrize(
    "marked",
    [
        "Open the valve. |Press ☝ or 😀 to go on. |Close it.",
        "افتح الصمام، ثم أغلق الباب. |هل انتهيت؟ |نعم.",
        "Cut approx. 3.5 m, see Fig. 2. |Then stop.",
        "Er kam am 3. Oktober an, z. B. Herr Dr. Braun. |Gut.",
        "Dr. J. Smith left, e.g. Today. |It is 3 m. |Store at 25 °C. |Done.",
        "The pump must be checked by the\nEuropean agency before it is\r\nused.\n|It is heavy.",
        "A heading\n\n|The text follows.",
        "Safety\n|Always wear gloves and goggles when you open the valve.",
        "You need:\n|- a spanner\n|- a level",
        "1. Open it. |2. Close it.",
        "“请关门。”|她说。|“好。”",
        '"Why?" he asked. |"No." |She left...  |See example.com now.',
        "« Fermez la porte. » |Elle part.",
        "Hello {user.Name}. |{count, number. Of} files cost %.2f now.",
        "Stop.\u200b\u00a0|Go\u00ad on.",
    ],
)
def test_sentences(marked):
    assert split_sentences(marked.replace("|", "")) == marked.split("|")


@pytest.mark.parametrize(
    "marked",
    [
        '<p title="One. Two > Three">Hi <b>there.</b> |<i>Go</i>&nbsp;on.</p>|<p>Next</p>',
        "<ul><li>One</li>|<li>Two<!-- A. B --></li></ul><script>a. B</script>",
    ],
)
def test_html_is_never_cut_inside_a_tag(marked):
    assert split_sentences(marked.replace("|", ""), is_html=True) == marked.split("|")


@settings(max_examples=1000)
@given(ANY_TEXT, st.booleans())
def test_sentences_tile_any_text(text, is_html):
    sentences = split_sentences(text, is_html)
    assert "".join(sentences) == text
    assert all(sentences)


@pytest.mark.parametrize(
    ("served", "tag", "expected"),
    [
        ("pt", "PT_br", True),
        ("pt-BR", "pt-PT", False),
        ("pt-br", "pt", False),
        ("zh-hant", "ZH-Hant-TW", True),
        ("fi", "fil", False),
    ],
)
def test_language_ranges(served, tag, expected):
    assert languages.covers(languages.canonical(served), languages.canonical(tag)) is expected
