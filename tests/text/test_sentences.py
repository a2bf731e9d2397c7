import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.texts import ANY_TEXT
from mt_router import split_sentences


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
