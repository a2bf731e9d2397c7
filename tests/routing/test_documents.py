"""Documents as they really come, through `route` and the API."""

import unicodedata

import pytest

from helpers.shared_data import corpus, runs_of
from helpers.texts import MANUALS, NEWS, document, scores_of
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


@pytest.mark.parametrize(
    ("text_format", "text"),
    [
        (
            "text/html; charset=utf-8",
            "<p>\n  " + MANUALS.replace(" the ", "  \n\n  the ") + "</p><pre>The Council. A</pre>",
        ),
        ("Markdown", f"---\ntitle: The Council\n---\n> {MANUALS.replace('pump', '[*pump*](/a)')}\n\n```\nA. B\n```"),
        ("text/plain", MANUALS.replace("pump", "{1>pump<1}").replace("cover", "<b>cover</b>")),
        ("text", MANUALS.replace(". ", ". https://example.org/the-council?shall=report ")),
    ],
)
def test_each_format_is_decided_on_its_visible_words(router, text_format, text):
    assert scores_of(router.route(document(text, format=text_format))) == scores_of(router.route(document()))


def test_a_segment_with_no_visible_text_changes_no_choice(router):
    line = "Open the bleed valve slowly until no more air comes out."
    alone, padded = (router.route(document(segments)) for segments in ([line], [line, "", "help@example.org"]))
    assert (padded["reason"], len(padded["sentences"])) == (alone["reason"], 3) == ("matched", 3)
    assert padded["js"] == alone["js"]


@pytest.mark.parametrize("language", [None, "auto", "AUTO"])
def test_a_link_at_the_start_does_not_decide_the_language(router, language):
    link = "https://example.org/" + "-".join(NEWS.lower().replace(".", "").replace(",", "").split()) * 2
    decision = router.route(document(f"{link} Schließen Sie das Ventil, bevor Sie beginnen.", source_lang=language))
    assert decision["detected_lang"] == "de"


@pytest.mark.parametrize("as_text", [False, True])
def test_an_address_on_each_line_sends_no_more_documents_to_the_fallback(real_project, as_text):
    router, runs = Router.from_config(real_project("en")), runs_of(corpus("opus-de-en", "medical", "test", "en"), 5)

    def fallbacks(ending):
        documents = ([line + ending for line in run] for run in runs)
        decisions = router.route_many(document("\n".join(lines) if as_text else lines) for lines in documents)
        return sum(one["engine"] == "general" for one in decisions)

    for address in ("https://example.org/a/b?c=1", "help.desk@example.org", "/srv/files/17.pdf", "REF-2026-00412345"):
        assert fallbacks(f" {address}") <= fallbacks("") + 2 < 10
