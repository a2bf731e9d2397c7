import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.sentence_breaks import SOURCES, break_scores, icu_sentences, paragraphs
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
        "<p>Take two\n\n  <a href='#'>\r\n\tTablets\n  </a>\n  - With water.</p>\n\n|<p>Then rest</p>",
        "<p>Run it<pre>One. Two.\n\nThree.</pre>|Then wait.",
    ],
)
def test_html_is_never_cut_inside_a_tag(marked):
    assert split_sentences(marked.replace("|", ""), is_html=True) == marked.split("|")


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("de", "Es war sein 7. Tor der Saison. |Dann war Schluss."),
        ("de", "Beethovens 9. Sinfonie gefiel Ludwig II. Sehr sogar. |Es waren 12. |Danach kam keiner."),
        ("de", "Siehe Seite 3. |Kinder zahlen nach Abs. 2. |Hunde siegten 3:2. |Katzen nicht."),
        ("de", "Stellen Sie ihn auf 3. |Warten Sie bis 10. |Drücken Sie Start."),
        ("th", "ดร. สมชายเกิดปี พ.ศ. 2500 ที่ภูเก็ต"),
        ("de", "Das war 1998. |Heute ist der 3. 10. 2020."),
        ("cs", "Narodil se 28. 10. 1918 v Praze. |Bylo jich 12. |Potom jel na 2. Mezinárodní festival."),
        ("tr", "Bu 2. Dünya Savaşı idi. |II. Mehmet geldi. |Sayı 5. |Sonra gitti."),
        ("el", "Τι κάνεις; |Είμαι καλά\u037e |Ο κ. Νίκος ήρθε."),
        ("en", "He came; Then he left."),
        ("en", "I said no. |5 people left."),
        ("en", 'She wrote "no." |5 people left.'),
        ("en", "See No. 5 and room no. 6 first."),
        ("en", "It came 12. |Sieg is German."),
        ("en", "Take vitamin C. |The dose is up to J. A. Smith."),
        ("en", "Buy the gem. |Sell it."),
        ("de", "Das gilt gem. Artikel 5."),
        ("sw", "Dr. Juma alifika. |Aliondoka."),
        ("th", "วันนี้ ฝนตกหนักมากจนรถติดยาวหลายกิโลเมตรตั้งแต่เช้าจนถึงตอนเย็น |พรุ่งนี้ อากาศจะดี"),
        ("en", "Read it. |https://example.org/a.B Then stop. help@example.org"),
    ],
)
def test_each_language_has_its_own_rules(language, marked):
    assert split_sentences(marked.replace("|", ""), language=language) == marked.split("|")


def test_without_a_language_it_is_detected():
    assert len(split_sentences("Für die Mannschaft war das schon ihr 12. Sieg in dieser Saison.")) == 1


@pytest.mark.parametrize("language", SOURCES)
def test_real_text_is_split_as_well_as_by_icu(shared, language):
    texts = paragraphs(language)
    ours, theirs = (break_scores(split, texts, language)[2] for split in (split_sentences, icu_sentences))
    assert ours >= theirs


@settings(max_examples=1000)
@given(ANY_TEXT, st.booleans(), st.sampled_from(["en", "de", "th", "el"]))
def test_sentences_tile_any_text(text, is_html, language):
    sentences = split_sentences(text, is_html, language)
    assert "".join(sentences) == text
    assert all(sentences)
