"""Bad documents are refused by name, and every other field passes through."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.routing import with_settings
from helpers.texts import document
from mt_router import Rejection

GOOD = json.dumps(document()).encode()
NESTED = json.dumps(document("Close valve. Remove filter.", metadata=[[]])).encode()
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
    assert rejection.cause == cause
    assert before == after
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


@pytest.mark.parametrize(
    ("limit", "size", "cause"),
    [
        ("max_bytes", len(NESTED), "too_large"),
        ("max_nesting", 3, "too_deep"),
        ("max_sentences", 2, "too_many_sentences"),
        ("max_tokens", 6, "too_large"),
    ],
)
def test_a_document_at_a_limit_passes_and_one_past_it_does_not(router, limit, size, cause):
    within, past = (next(with_settings(router, limits={limit: most}).decide([NESTED])) for most in (size, size - 1))
    assert json.loads(within[0].payload)["domain"] == "manuals"
    assert past.cause == cause
    assert f"limits.{limit} = {size - 1}" in past.message


def test_limits_apply_to_each_document_and_not_to_their_sum(router):
    answers = with_settings(router, limits={"max_sentences": 2, "max_tokens": 6}).decide([NESTED] * 3)
    assert [answer[0].best.domain for answer in answers] == ["manuals"] * 3


@pytest.mark.parametrize("field", ["source_lang", "target_lang", "format", "tenant", "pin_engine"])
def test_an_optional_field_is_a_string_and_an_empty_one_is_absent(router, field):
    assert router.route(document(**{field: ""}))["reason"] == "matched"
    with pytest.raises(Rejection, match=f"{field} must be a string"):
        router.route(document(**{field: 0}))


def test_an_undetermined_language_is_detected(router):
    assert router.route(document(source_lang="und"))["detected_lang"] == "en"


def test_a_rejection_keeps_no_document_in_memory(router):
    (rejection,) = router.decide([b'{"secret'])
    assert (rejection.__traceback__, rejection.__context__) == (None, None)
