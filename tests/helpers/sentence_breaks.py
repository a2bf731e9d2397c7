"""Real text whose sentence breaks are known, and ICU's splitter to set ours beside."""

from itertools import accumulate

from icu4py.breakers import SentenceBreaker

from helpers.shared_data import SHARED, lines_of, runs_of

# Files whose lines were cut by their publishers, and not by a rule.
SOURCES = {
    "en": ("corpora/ar-en/*.train.en", "corpora/wmt22-en/*.en", "genres/en/*.ewt.en"),
    "de": ("genres/de/*.wmt2?.de", "corpora/opus-de-en/*.train.de"),
    "ar": ("corpora/ar-en/*.train.ar",),
    "zh": ("corpora/zh-en/*.train.zh",),
    "ja": ("genres/ja/*.wmt22.ja", "genres/ja/*.ntrex.ja"),
    "hi": ("genres/hi/*.tico19.hi", "genres/hi/*.ntrex.hi"),
    "th": ("genres/th/*.ntrex.th",),
}
_ENDINGS = tuple(".?!。！？؟।")


def paragraphs(language, second_half=True):
    """Runs of ten lines, each with the space that follows it. Headings, which nothing ends, are left out."""
    runs = []
    for path in (path for pattern in SOURCES[language] for path in sorted(SHARED.glob(pattern))):
        lines = lines_of(path)
        half = lines[len(lines) // 2 :] if second_half else lines[: len(lines) // 2]
        ended = [line.strip() for line in half if language == "th" or line.rstrip(" \"'”’»“」)").endswith(_ENDINGS)]
        runs += runs_of([line + ("" if language in ("zh", "ja") else " ") for line in ended if line], 10)
    return runs


def icu_sentences(text, language):
    """ICU's sentences, with CLDR's abbreviations where it has some for the language."""
    return list(SentenceBreaker(text, f"{language}@ss=standard"))


def break_scores(split, texts, language):
    """The precision, recall and F1 of the breaks inside the texts."""
    right = found = true = 0
    for lines in texts:
        given, known = (
            set(accumulate(map(len, one[:-1]))) for one in (split("".join(lines), language=language), lines)
        )
        right, found, true = right + len(given & known), found + len(given), true + len(known)
    return right / max(found, 1), right / true, 2 * right / (found + true)
