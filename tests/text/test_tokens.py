import tomllib
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers.reference import plain_tokens
from helpers.shared_data import ROOT
from helpers.texts import ANY_TEXT
from mt_router import tokenise
from mt_router.messages import languages
from mt_router.text.rules import TextRules, rules_for
from mt_router.text.tokens import tokenise_texts

ARABIC = st.text(st.sampled_from("والفبكهمنتسأة \u0640\u064e\u0654"), max_size=30)


def unmasked_tokens(text):
    return tokenise_texts([text], rules_for()).spell()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't STOP, Größe 3.5!", "don ' t stop , größe 3 . 5 !"),
        ("a <s> b </s> <unk>\x00c", "a < s > b < / s > < unk > c"),
        ("Ｆｕｌｌ ﬁne Cafe\u0301 İz ΟΔΟΣ", "full fine café iz οδοσ"),
        ("请关门OK。これ", "请 关 门 ok 。 こ れ"),
        ("وللمدرسة بالكتاب كتابهم", "و+ ل+ ال+ مدرسه ب+ ال+ كتاب كتاب +هم"),
        ("أَغْلِقِ البــاب ٣", "اغلق ال+ باب 3"),
        ("Hi {name}, %1$s of %d at 50% {{a.b}} ${c}", "hi , of at 50 %"),
        ("don’t don't donʼt l‘eau e‑mail", "don ' t don ' t don ' t l ' eau e - mail"),
        ("don´t", "don ' t"),
        ("people ’ s", "people ’ s"),
        ("เรียนภาษาไทยที่นี่", "เรี ย น ภา ษา ไท ย ที่ นี่"),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("tr", "IŞIK ışık İKİ iki ılık", "ışık ışık iki iki ılık"),
        ("aze", "QIZ qız", "qız qız"),
        (None, "IŞIK ışık", "işik işik"),
        ("fa", "وقتی تنها الکترونیک", "وقتي تنها الكترونيك"),
        ("ur", "والدین", "والدين"),
        ("ps", "ولایت", "ولایت"),
        ("arz", "والكتاب", "و+ ال+ كتاب"),
    ],
)
def test_each_language_has_its_own_rules(language, text, tokens):
    assert tokenise(text, language=language) == tokens.split()


def test_every_table_of_rules_names_a_language_or_script_and_known_rules():
    tables = tomllib.loads((ROOT / "worker/mt_router/text/rules.toml").read_text(encoding="utf-8"))
    for name, table in tables.items():
        assert name in ("default", "Arab") or languages.primary(name) == name
        assert all(type(value) is type(TextRules._field_defaults[key]) for key, value in table.items())
        assert all(len(pair) == 2 for pair in table.get("folds", "").split())


@settings(max_examples=2000)
@given(ANY_TEXT | ARABIC)
@example("ｶﾞ 각 ㎒ ½")
def test_compiled_tokeniser_equals_the_plain_one(text):
    assert unmasked_tokens(text) == plain_tokens(text)


@given(ANY_TEXT)
def test_decomposed_text_gives_the_same_tokens(text):
    assert unmasked_tokens(unicodedata.normalize("NFD", text)) == unmasked_tokens(text)
