import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt_router.messages import languages


@pytest.mark.parametrize(
    ("served", "tag", "expected"),
    [
        ("pt", "PT_br", True),
        ("pt-BR", "pt-PT", False),
        ("pt-br", "pt", False),
        ("zh-hant", "ZH-Hant-TW", True),
        ("fi", "fil", False),
        ("en", "eng", True),
        ("ger", "deu-AT", True),
        ("he", "iw-IL", True),
        ("id", "in", True),
        ("fil", "tl", True),
        ("ar", "arb", True),
        ("no", "nb-NO", True),
        ("nb", "nor", True),
        ("nb", "nn", False),
        ("zh-Hans", "zh-CN", True),
        ("zh-CN", "zh-Hans", True),
        ("zh-CN", "zh", True),
        ("zh-Hans", "cmn_Hans_SG", True),
        ("zh-Hant", "zh-TW", True),
        ("zh-TW", "zh-Hant", True),
        ("zh-Hant", "zh-HK", True),
        ("zh-Hant", "zh-CHT", True),
        ("zh-HK", "zh-TW", False),
        ("zh-Hans", "zh-TW", False),
        ("zh-Hant", "zh", False),
        ("zh", "zh-TW", True),
        ("sr-Latn", "sr-Cyrl", False),
        ("sr-Cyrl", "sr-Latn-RS", False),
        ("sr-RS", "sr-Latn-RS", False),
        ("sr-Cyrl", "sr", True),
        ("sr-Latn", "sh", True),
        ("en-US", "en-Latn-US", True),
        ("es-419", "es-MX", True),
        ("es-419", "es-ES", False),
        ("de", "de-1-x", True),
        ("es-419", "es-12", False),
    ],
)
def test_language_ranges(served, tag, expected):
    assert languages.covers(languages.canonical(served), languages.canonical(tag)) is expected


@pytest.mark.parametrize(
    ("tag", "available", "found"),
    [
        ("pt-BR", ["pt", "pt-BR", "pt-PT"], "pt-BR"),
        ("pt-AO", ["pt-PT", "pt-BR"], "pt-BR"),
        ("zh-TW", ["zh", "zh-Hant"], "zh-Hant"),
        ("zh", ["zh-Hant", "zh-CN"], "zh-CN"),
        ("zh", ["zh-TW"], "zh-TW"),
        ("zh-Hans", ["zh-TW"], None),
        ("sr-Latn", ["sr-Cyrl"], None),
        ("he", ["iw"], "iw"),
    ],
)
def test_the_closest_profile(tag, available, found):
    assert languages.closest(tag, available) == found


def test_a_broader_tag_counts_only_in_the_same_script():
    assert languages.related("pt-BR", ["pt", "pt-PT"]) == ["pt"]
    assert languages.related("zh-Hant", ["zh"]) == []


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("German", "de"),
        ("Deutsch", "de"),
        ("日本語", "ja"),
        ("Chinese (Traditional)", "zh-Hant"),
        ("Simplified Chinese", "zh-Hans"),
        ("Portuguese (Brazil)", "pt-BR"),
        ("English (US)", "en-US"),
        ("Serbian (Latin)", "sr-Latn"),
        ("English draft", None),
        ("Label", None),
    ],
)
def test_languages_by_name(name, tag):
    assert languages.named(name) == tag


@given(st.from_regex(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,4}", fullmatch=True))
def test_every_tag_covers_itself(written):
    assert languages.covers(tag := languages.canonical(written), tag)
