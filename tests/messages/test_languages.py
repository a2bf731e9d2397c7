import pytest

from mt_router.messages import languages


@pytest.mark.parametrize(
    ("served", "tag", "expected"),
    [
        ("pt", "PT_br", True),
        ("pt-BR", "pt-PT", False),
        ("pt-br", "pt", False),
        ("zh-hant", "ZH-Hant-TW", True),
        ("fi", "fil", False),
    ],
)
def test_language_ranges(served, tag, expected):
    assert languages.covers(languages.canonical(served), languages.canonical(tag)) is expected
