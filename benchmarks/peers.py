"""The classifiers that we are measured against."""

import random
import re

from harness import scratch

import fasttext
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|[^\w\s]")


def spaced(text):
    return " ".join(_TOKEN.findall(text.lower()))


def train_svm(training):
    """TF-IDF of word 1-2-grams and character 2-5-grams. Returns texts -> labels."""
    words = TfidfVectorizer(preprocessor=spaced, token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    model = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
    pairs = [(line, domain) for domain, lines in training.items() for line in lines]
    return model.fit(*zip(*pairs, strict=True)).predict


def train_fasttext(training):
    """25 epochs, rate 0.5, bigrams, 50 dimensions. Returns texts -> labels."""
    lines = [f"__label__{domain} {spaced(line)}\n" for domain, own in training.items() for line in own]
    random.Random(0).shuffle(lines)
    path = scratch() / "fasttext.txt"
    path.write_text("".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(str(path), epoch=25, lr=0.5, wordNgrams=2, dim=50, thread=1, verbose=0)
    return lambda texts: [labels[0].removeprefix("__label__") for labels in model.predict(list(map(spaced, texts)))[0]]
