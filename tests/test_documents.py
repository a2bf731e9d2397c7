"""Documents as they really come, through `route` and the API."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt_router import Rejection, Router
from mt_router.routing.records import split_lines
from pipeline import cli
from shared_data import corpus
from texts import MANUALS, document, scores_of

GOOD = json.dumps(document()).encode()
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=9)
    | st.sampled_from(["en", "html", "news"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)
FIELDS = ("id", "text", "segments", "source_lang", "target_lang", "format", "tenant", "pin_engine", "metadata")


def with_field(raw):
    return GOOD[:-1] + b"," + raw + b"}"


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
    assert (len(decision["sentences"]), decision["sentences"][-1]["end"]) == (sentences, len(text))


def test_own_fields_pass_exactly(router):
    raw = b'{"id":18446744073709551617,"text":"x","metadata":{"n":[18446744073709551617,1.10]},"ours":null}'
    assert next(router.decide([raw]))[0].payload.startswith(raw[:-1] + b",")


@pytest.mark.parametrize(
    ("raw", "cause", "named"),
    [
        (b"\xff secret", "invalid_json", "UTF-8"),
        (b'{"secret', "invalid_json", "not JSON"),
        (None, "invalid_json", "no value"),
        (b"[]", "invalid_document", "object"),
        (b'{"text":"secret"}', "invalid_document", "id"),
        (b'{"id":1,"segments":["secret",2]}', "invalid_document", "segments"),
        (with_field(b'"segments":[]'), "invalid_document", "exactly one"),
        (with_field(b'"target_lang":"secret words"'), "invalid_document", "target_lang"),
        (with_field(b'"format":"secret"'), "invalid_document", "format"),
        (with_field(b'"engine":"secret"'), "reserved_field", "engine"),
        (with_field(b'"error":1'), "reserved_field", "error"),
        (with_field(b'"pin_engine":"secret"'), "invalid_pin", "pin_engine"),
        (with_field(b'"x":"' + b"a" * (8 << 20) + b'"'), "too_large", "limits.max_bytes"),
        (with_field(b'"x":' + b"[" * 64 + b"]" * 64), "too_deep", "limits.max_nesting"),
        (with_field(b'"x":' + b"[" * 10**5 + b"]" * 10**5), "too_deep", "limits.max_nesting"),
        (json.dumps(document([""] * 500_001)).encode(), "too_many_sentences", "limits.max_sentences"),
        (json.dumps(document("(" * (2**22 + 1))).encode(), "too_large", "limits.max_tokens"),
        (json.dumps(document("Go! " * 500_001)).encode(), "too_many_sentences", "limits.max_sentences"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused_by_name_and_harms_no_other(router, raw, cause, named):
    before, rejection, after = router.decide([GOOD, raw, GOOD])
    assert (rejection.cause, before) == (cause, after)
    assert named in rejection.message
    assert "secret" not in rejection.message


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(FIELDS), JSON_VALUES, max_size=2))
def test_any_fields_end_in_a_decision_or_a_named_error(router, fields):
    sent = document() | fields
    try:
        assert router.route(sent).items() >= sent.items()
    except Rejection as rejection:
        assert rejection.message  # noqa: PT017


def test_route_goes_on_after_a_rejection_and_exits_1(sample):
    done = cli("route", "-c", sample, stdin=f"\ufeff{GOOD.decode()}\r\n\r\n[]\r\n{GOOD.decode()}")
    first, rejected, last = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, first["engine"], first) == (1, "manuals", last)
    assert (rejected["error"], rejected["line"], len(rejected)) == ("invalid_document", 3, 3)


@given(st.sampled_from(["utf-8", "utf-16"]), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(4, 30))
def test_lines_do_not_depend_on_how_bytes_arrive(encoding, ending, block):
    data = ending.join(["é1", "", "x" * 99, "\u2028"]).encode(encoding)
    batches = split_lines([data[first : first + block] for first in range(0, len(data), block)], 20)
    (one, first), (three, long), (four, last) = [pair for lines in batches for pair in zip(*lines, strict=True)]
    assert (one, three, four, first.decode(), last.decode()) == (1, 3, 4, "é1", "\u2028")
    assert 20 < len(long) < 99
