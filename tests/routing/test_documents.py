"""Documents as they really come, through `route` and the API."""

import unicodedata

import pytest

from helpers.shared_data import corpus
from helpers.texts import MANUALS, document, scores_of
from mt_router import Router


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: "\ufeff" + text.replace(" ", " \u2009").replace("ve", "v\u00ad\u200de\u200e"),
        lambda text: text.replace(" the ", " the\r\n"),
        lambda text: text.replace("pump", "pump {name} %1$s"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_dressed_text_gets_the_clean_decision(router, dress):
    clean = MANUALS + "Wipe the café grille."
    decision = router.route(document(dress(clean)))
    assert decision["text"] == dress(clean)
    assert scores_of(decision) == scores_of(router.route(document(clean)))


def test_arabic_marks_and_tatweel_change_nothing(real_project):
    router, clean = (Router.from_config(real_project("ar")), " ".join(corpus("ar-en", "medical", "test", "ar")[:5]))
    marked = clean.replace("ل", "لـَ").replace("م", "مُّ")
    assert scores_of(router.route(document(marked, source_lang="ar"))) == scores_of(
        router.route(document(clean, source_lang="ar"))
    )


def test_html_is_decided_on_its_visible_words(router):
    html = (
        "<style>p {color: red}</style><p class='Committee shall'>"
        + MANUALS.replace("pump", "<b>pu</b>m&#112;")
        + "</p>"
    )
    assert scores_of(router.route(document(html, format="html"))) == scores_of(router.route(document()))


def test_spans_tile_the_text_in_code_points(router):
    sentences = router.route(document("Open the valve. Press ☝ or 😀 to go on. Close it."))["sentences"]
    assert [(one["start"], one["end"]) for one in sentences] == [(0, 16), (16, 39), (39, 48)]


@pytest.mark.parametrize("text", ["", " \n", [], [""], "12345", "OK"])
def test_too_little_text_falls_back(router, text):
    for fields in ({}, {"source_lang": None}):
        decision = router.route(document(text, **fields))
        assert (decision["engine"], decision["reason"]) == ("general", "too_short")
        assert "detected_lang" not in decision


def test_an_undeclared_language_is_detected_and_marked(router):
    assert "detected_lang" not in router.route(document())
    english, german = (
        router.route({"id": 1, "text": text}) for text in (MANUALS, "Schließen Sie das Ventil, bevor Sie beginnen.")
    )
    assert (english["detected_lang"], english["engine"]) == ("en", "manuals")
    assert (german["detected_lang"], german["reason"]) == ("de", "unsupported_language")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("." * 10**6, 1),
        ('"a “' * 250_000, 1),
        ("valve " * 170_000, 1),
        ("a" + "\u0301\u0323" * 250_000, 1),
        ("Open it. " * 110_000, 110_000),
    ],
    ids=["dots", "quotes", "unpunctuated", "marks", "sentences"],
)
def test_huge_documents_keep_all_detail(router, text, sentences):
    decision = router.route(document(text, format="html"))
    assert len(decision["sentences"]) == sentences
    assert decision["sentences"][-1]["end"] == len(text)
