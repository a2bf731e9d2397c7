import hashlib
import json

import pytest

from helpers.routing import GENERAL, with_settings
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from mt_router.engine import Joiner
from mt_router.messages.document import Document
from mt_router.routing import splitting, verdicts
from mt_router.text import detection


@pytest.fixture
def parts(router):
    splitting = with_settings(router, routing={"split": True})
    return lambda sent: list(splitting.route_many([sent]))


@pytest.mark.parametrize("field", ["text", "segments"])
def test_parts_rejoin_to_the_exact_source_in_any_order(parts, field):
    source = [MANUALS, "\n" + GOVERNMENT, NEWS] if field == "segments" else f" {MANUALS}\r\n\r\n{GOVERNMENT}{NEWS}😀"
    found, joiner = parts(document(source, id=2**70)), Joiner()
    assert [(one["engine"], one["split_part"]["index"], one["split_part"]["count"]) for one in found] == [
        ("manuals", 0, 3), ("government", 1, 3), ("news", 2, 3),
    ]  # fmt: skip
    assert all(source[one["split_part"]["start"] : one["split_part"]["end"]] == one[field] for one in found)
    joined = [joiner.add(found[index], found[index][field]) for index in (2, 0, 2, 1, 1)]
    assert joined == [None, None, None, (2**70, source), None]


@pytest.mark.parametrize(
    "sent",
    [
        document(MANUALS * 2),
        document(MANUALS + NEWS, pin_engine="general"),
        document(MANUALS + NEWS, format="html"),
        document(MANUALS + NEWS, source_lang="fr"),
    ],
    ids=["one run", "pinned", "html", "unscored"],
)
def test_some_documents_stay_whole(parts, sent):
    assert ["split_part" in one for one in parts(sent)] == [False]


def test_a_document_in_the_wrong_language_stays_whole(parts, monkeypatch):
    monkeypatch.setattr(verdicts, "MIN_COMMON_SHARE", 1)
    monkeypatch.setattr(detection, "contradict", lambda samples, _: ["pump" in one for one in samples])
    monkeypatch.setattr(verdicts, "VOUCHED_SHARE", 2)  # Familiar text would not be checked.
    assert [one["reason"] for one in parts(document(MANUALS + NEWS))] == ["wrong_language"]


def test_route_never_splits(router):
    assert "split_part" not in with_settings(router, routing={"split": True}).route(document(MANUALS + NEWS))


def test_splitting_is_off_by_default(router):
    assert len(list(router.route_many([document(MANUALS + NEWS)]))) == 1


def test_runs_for_one_engine_are_one_part(router):
    engines = {"both": {"domains": ["manuals", "government"]}} | GENERAL
    found = with_settings(router, engines, routing={"split": True}).route_many([document(MANUALS + GOVERNMENT + NEWS)])
    assert [(one["engine"], one["text"]) for one in found] == [("both", MANUALS + GOVERNMENT), ("general", NEWS)]


def test_a_document_of_more_than_100_runs_stays_whole(parts):
    assert [len(parts(document((MANUALS + NEWS) * 50 + more))) for more in ("", MANUALS)] == [100, 1]


def test_each_document_of_a_batch_gets_its_own_parts(router, parts):
    sent = [document(MANUALS + NEWS, id=0), document(id=1), document(NEWS + GOVERNMENT + MANUALS, id=2)]
    together = with_settings(router, routing={"split": True}).route_many(sent)
    assert list(together) == [part for one in sent for part in parts(one)]


def test_parts_keep_the_language_that_was_detected_for_the_whole(parts):
    assert [one["detected_lang"] for one in parts(document(MANUALS + NEWS, source_lang=None))] == ["en", "en"]


def test_a_document_stays_whole_if_its_parts_would_repeat_too_much(parts):
    assert [len(parts(document((MANUALS + NEWS) * 20, metadata="x" * size))) for size in (1000, 1 << 20)] == [40, 1]


def test_a_run_without_a_specialist_joins_the_fallbacks_own_domain(router):
    engines = {"manuals": {"domains": "manuals"}, "general": {"domains": "news", "fallback": True}}
    found = with_settings(router, engines, routing={"split": True}).route_many([document(MANUALS + GOVERNMENT + NEWS)])
    assert [one["text"] for one in found] == [MANUALS, GOVERNMENT + NEWS]


def test_whole_is_a_hash_of_the_record(router):
    record = json.dumps(document(MANUALS + NEWS)).encode()
    (decisions,) = with_settings(router, routing={"split": True}).decide([record])
    wholes = [json.loads(one.payload)["split_part"]["whole"] for one in decisions]
    assert wholes == [hashlib.blake2b(record, digest_size=12).hexdigest()] * 2


def test_no_text_is_lost_if_one_part_is_past_a_limit(router, monkeypatch):
    cut, limited = splitting.cut, with_settings(router, routing={"split": True}, limits={"max_sentences": 9})
    monkeypatch.setattr(splitting, "cut", lambda *given: [*cut(*given), Document(b"", ["a"] * 10, source_lang="en")])
    assert [one["text"] for one in limited.route_many([document(MANUALS + NEWS)])] == [MANUALS + NEWS]


def test_markdown_and_icu_messages_stay_whole(parts):
    message = f"{{n, plural, one {{{MANUALS}}} other {{{NEWS}}}}}"
    assert [len(parts(one)) for one in (document(MANUALS + NEWS, format="markdown"), document(message))] == [1, 1]
