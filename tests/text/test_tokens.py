import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers.reference import plain_tokens
from helpers.texts import ANY_TEXT
from mt_router import tokenise

ARABIC = st.text(st.sampled_from("والفبكهمنتسأة \u0640\u064e\u0654"), max_size=30)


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
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


@settings(max_examples=2000)
@given(ANY_TEXT | ARABIC)
@example("ｶﾞ 각 ㎒ ½")
def test_compiled_tokeniser_equals_the_plain_one(text):
    text = text.replace("{", "").replace("%", "")
    assert tokenise(text) == plain_tokens(text)


@given(ANY_TEXT)
def test_decomposed_text_gives_the_same_tokens(text):
    text = text.replace("{", "").replace("%", "")
    assert tokenise(unicodedata.normalize("NFD", text)) == tokenise(text)
