"""Our sentence splitter beside ICU's. With --dev, the first half of each file stands in for the second.

Ten lines of real text are joined, and the joins are the true breaks. Some lines hold more than one sentence, which
costs both splitters the same precision.
"""

import sys

from harness import table

from helpers.sentence_breaks import SOURCES, break_scores, icu_sentences, paragraphs
from mt_router import split_sentences

DEV = "--dev" in sys.argv


def measured(split, texts, language):
    return " / ".join(f"{100 * score:.1f}" for score in break_scores(split, texts, language))


if __name__ == "__main__":
    rows = []
    for language in SOURCES:
        texts = paragraphs(language, second_half=not DEV)
        ours, theirs = (measured(split, texts, language) for split in (split_sentences, icu_sentences))
        rows.append([language, f"{sum(len(lines) - 1 for lines in texts):,}", ours, theirs])
    table("Precision / recall / F1, %", ["", "Breaks", "mt-router", "ICU"], rows)
