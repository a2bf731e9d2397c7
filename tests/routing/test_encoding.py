"""The encoder against the `Decision` type and its schema."""

import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from helpers.routing import GENERAL, settings_with
from helpers.shared_data import ROOT
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from mt_router import Rejection, Router
from mt_router.messages.decision import Decision
from mt_router.model.bundle import Bundle
from mt_router.routing.score_writer import encode_names, write_scores, write_weights
from mt_router.routing.verdicts import CONFIDENCE

NAMES = ("Behörden", "m", "ニュース" * 16)  # the longest that router.toml allows
SENTENCES = st.lists(st.sampled_from([MANUALS, GOVERNMENT, NEWS, "OK. ", '"sentences":[']) | st.text(), max_size=5)
DOCUMENTS = st.builds(
    document,
    SENTENCES | SENTENCES.map("".join),
    id=st.integers() | st.text(max_size=3),
    source_lang=st.sampled_from(["en", "en", "en", None, "fr"]),
    pin_engine=st.sampled_from([None, None, None, "general", "absent"]),
    metadata=st.dictionaries(st.sampled_from(["sentences", "domain"]), st.lists(st.integers(), max_size=1)),
)
DECISION = TypeAdapter(Decision)


@pytest.fixture(scope="module")
def varied(router):
    """A router with awkward names of domains, that splits and diverts."""
    bundle = Bundle(
        router.bundle.hash, router.bundle.mask, {"en": replace(router.bundle.profiles["en"], domains=NAMES)}
    )
    engines = {f"e{index}": {"domains": name, "drained": index == 0} for index, name in enumerate(NAMES)}
    return Router(settings_with(engines | GENERAL, routing={"split": True}), bundle)


def encoded(router, documents):
    records = [json.dumps(one, ensure_ascii=False, separators=(",", ":")).encode() for one in documents]
    return [one for answer in router.decide(records) if not isinstance(answer, Rejection) for one in answer]


@settings(max_examples=200)
@given(st.lists(DOCUMENTS, max_size=4))
def test_the_encoder_writes_the_typed_decision(varied, documents):
    typed = [decision for decision in varied.route_many(documents) if "error" not in decision]
    for written, decision in zip(encoded(varied, documents), typed, strict=True):
        assert json.loads(written.payload) == decision
        assert DECISION.validate_json(written.payload, strict=True) == decision  # It would drop an undeclared field.
        assert (written.engine, written.reason) == (decision["engine"], decision["reason"])
        assert json.loads(written.without_sentences()) == decision | {"sentences": [], "sentences_omitted": True}


def test_every_field_of_the_type_is_written_and_fits_the_published_schema(varied):
    sent = [document(GOVERNMENT + MANUALS, source_lang=None, target_lang="de", format="text", tenant="t", metadata=1)]
    decisions = encoded(varied, [*sent, document(["Hi"], pin_engine="general")])
    written = [json.loads(payload) for one in decisions for payload in (one.payload, one.without_sentences())]
    assert set().union(*written) == set(Decision.__annotations__)
    schema = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/decision.schema.json").read_text()))
    assert [error.message for decision in written for error in schema.iter_errors(decision)] == []


def test_a_typed_decision_holds_only_plain_values(router):
    decision = router.route(document())
    assert repr(decision) == repr(json.loads(json.dumps(decision)))


def test_each_documents_spans_start_at_zero(router):
    spans = [json.loads(one.payload)["sentences"] for one in encoded(router, [document("Open it. Close it.")] * 2)]
    assert [[(one["start"], one["end"]) for one in own] for own in spans] == [[(0, 9), (9, 18)]] * 2


@pytest.mark.parametrize("millionths", [0, 1, 10, 123_456, 999_999, 10**6])
def test_a_share_is_written_exactly(router, millionths):
    (choices,) = router.choose_records([json.dumps(document()).encode()])
    (batch := choices[0].assessment.batch).verdicts.figures[CONFIDENCE] = millionths / 10**6
    (written,) = write_scores(encode_names(NAMES), batch)
    assert json.loads(b"{" + written[1:])["confidence"] == millionths / 10**6


def test_weights_round_to_the_nearest_and_the_heaviest_takes_the_error():
    weights = np.array([[1 / 6, 2 / 3, 1 / 6], [0.0000004, 0.0000006, 0.999999]], np.float32)
    out = np.empty(99, np.uint8)
    written = [bytes(out[: write_weights(out, 0, row, len(row))]) for row in weights]
    assert written == [b"[0.166667,0.666666,0.166667]", b"[0.0,0.000001,0.999999]"]


def test_a_python_caller_gets_its_own_fields_back_exactly(router):
    metadata = {"huge": 10**30, "schema": 1, "bundle": ',"schema":1,"bundle":"'}
    assert router.route(document(metadata=metadata))["metadata"] == metadata
