import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from helpers.texts import GOVERNMENT, MANUALS
from mt_router.text import detection, identifier
from mt_router.text.samples import samples_of

WORDS = f"{GOVERNMENT} {MANUALS} Schließen Sie das Ventil Затворите вентил 请关闭主阀门 أغلق الصمام STOP".split()


def in_columns(probabilities):
    row = np.zeros(len(identifier.languages()))
    for name, probability in probabilities.items():
        row[identifier.languages().index(identifier.VARIETIES.get(name, name))] += probability
    return row


@pytest.fixture
def identified(monkeypatch):
    """Makes the identifier give these probabilities."""
    return lambda **ranked: monkeypatch.setattr(identifier, "probabilities", lambda _: in_columns(ranked)[None])


@pytest.fixture(scope="module")
def library():
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@given(st.lists(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=30).map(" ".join), max_size=40))
def test_the_probabilities_are_py3langids(library, samples):
    expected = np.array([in_columns(dict(library.rank(one))) for one in samples])
    assert identifier.probabilities(samples).ravel() == pytest.approx(expected.ravel(), abs=1e-4)


@given(st.lists(st.lists(st.sampled_from([*WORDS, "12", "-", ""]), max_size=90).map(" ".join), max_size=4))
def test_a_sample_is_the_first_words_whatever_stands_beside_it(texts):
    for text, sample in zip(texts, samples_of(texts), strict=True):
        words = " ".join(filter(detection.LETTER.search, text[:400].split()))
        assert sample == detection.sample(text)
        assert sample == words[:200] or len(words) <= 100


@pytest.mark.parametrize(
    ("ranked", "language"),
    [
        ({"de": 0.3, "nl": 0.05}, "de"),
        ({"de": 0.29, "nl": 0.05}, None),
        ({"de": 0.75, "nl": 0.25}, "de"),
        ({"de": 0.74, "nl": 0.26}, None),
        ({"nb": 0.4, "nn": 0.4, "da": 0.2}, "no"),
        ({"zxx": 0.9, "en": 0.1}, None),
    ],
)
def test_a_language_is_detected_only_if_it_clearly_leads(identified, ranked, language):
    identified(**ranked)
    assert detection.detect(["words"]) == [language]


@pytest.mark.parametrize(
    ("ranked", "declared", "is_wrong"),
    [
        ({"de": 0.9, "en": 0.029}, "en-GB", True),
        ({"de": 0.9, "en": 0.031}, "en-GB", False),
        ({"de": 0.29, "en": 0.0}, "en", False),
        ({"zxx": 0.99, "en": 0.01}, "en", False),
        ({"yue": 0.99, "zh": 0.01}, "zh", False),
        ({"de": 0.9, "no": 0.0}, "nb", True),
        ({"de": 1.0}, "tlh", False),
        ({"de": 0.9, "tl": 0.0}, "fil", True),
        ({"de": 0.9, "en": 0.0}, "eng", True),
    ],
)
def test_the_declared_language_is_overruled_only_by_a_wide_margin(identified, ranked, declared, is_wrong):
    identified(**ranked)
    assert detection.contradict(["words"], declared) == [is_wrong]


@pytest.mark.parametrize(
    ("text", "sample"),
    [
        ("Close the main valve", "Close the main valve"),
        ("Disconnect the compressor 12 34", None),
        ("It is on it", None),
        ("请关闭主阀门", "请关闭主阀门"),
        ("1 " * 500 + "Close the main valve", "Close the main valve"),
    ],
)
def test_a_sample_needs_four_words_and_18_bytes(text, sample):
    assert detection.sample(text) == sample


@pytest.mark.parametrize(
    ("language", "words", "tag"),
    [
        ("zh", "请关闭这个阀门", "zh"),
        ("zh", "請關閉這個閥門", "zh-Hant"),
        ("sr", "Затворите вентил", "sr"),
        ("sr", "Zatvorite ventil", "sr-Latn"),
        ("de", "Ventil schließen", "de"),
    ],
)
def test_an_unusual_script_is_named(language, words, tag):
    assert detection.with_script(language, words) == tag
