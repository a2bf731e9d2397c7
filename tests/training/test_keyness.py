"""Keyness sets a domain's words against the language at large."""

import numpy as np
import pytest

from mt_router.text.rules import rules_for
from mt_router.text.word_lists import general_words
from mt_router.training.corpus import encode
from mt_router.training.keyness import KeynessFitter


def word_keyness(text, language):
    corpus = encode([text], rules_for(language))
    words, _ = KeynessFitter(corpus, language, 4096).fit(np.bincount(corpus.sentences.ids)[:, None])
    return dict(zip(corpus.words, words.values[:, 0, 0].tolist(), strict=True))


def test_a_rare_word_marks_even_a_lone_domain_and_a_common_one_does_not():
    keyness = word_keyness("the gasket " + "and 12 " * 18, "en")
    assert (keyness["gasket"], keyness["12"]) == (6, 0)
    assert abs(keyness["the"]) < 1


def test_a_word_is_found_in_the_list_although_that_folds_its_letters():
    keyness = word_keyness("große grohse " + "und " * 5000, "de")
    assert keyness["große"] < 0 < 2 < keyness["grohse"]


@pytest.mark.parametrize(("language", "is_listed"), [("en-GB", True), ("zh-CN", True), ("zh-TW", False), ("th", False)])
def test_only_a_list_in_the_languages_own_script_is_used(language, is_listed):
    assert bool(general_words(language)) is is_listed
