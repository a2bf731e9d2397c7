"""The classifiers that we are measured against."""

import random
import re

from harness import scratch

import fasttext
import numpy as np
from sacrebleu.metrics import CHRF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|[^\w\s]")


def spaced(text):
    return " ".join(_TOKEN.findall(text.lower()))


def _features():
    """TF-IDF of word 1-2-grams and character 2-5-grams."""
    words = TfidfVectorizer(preprocessor=spaced, token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    return make_union(words, characters)


def _svm(training):
    pairs = [(line, domain) for domain, lines in training.items() for line in lines]
    return make_pipeline(_features(), LinearSVC(random_state=0)).fit(*zip(*pairs, strict=True))


def train_svm(training):
    """Returns texts -> labels."""
    return _svm(training).predict


def train_fasttext(training):
    """25 epochs, rate 0.5, bigrams, 50 dimensions. Returns texts -> labels."""
    lines = [f"__label__{domain} {spaced(line)}\n" for domain, own in training.items() for line in own]
    random.Random(0).shuffle(lines)
    path = scratch() / "fasttext.txt"
    path.write_text("".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(str(path), epoch=25, lr=0.5, wordNgrams=2, dim=50, thread=1, verbose=0)
    return lambda texts: [labels[0].removeprefix("__label__") for labels in model.predict(list(map(spaced, texts)))[0]]


def sentence_margins(training):
    """Returns a function that gives each run's best domain by the mean of its lines' SVM margins, and that mean."""
    model = _svm(training)

    def best(runs):
        means = (model.decision_function(run).mean(axis=0) for run in runs)
        return [(model.classes_[own.argmax()], own.max()) for own in means]

    return best


def train_ridge(sets):
    """Regresses each engine's chrF gain on TF-IDF. Returns a function that gives each line's engine, in runs."""
    engines, metric = list(sets[0].translations), CHRF()
    scores = np.array(
        [[metric._compute_f_score(own.tolist()) for own in line] for one in sets for line in one.statistics]
    )
    model = make_pipeline(_features(), Ridge(alpha=10))
    model.fit([line for one in sets for line in one.sources], scores - scores[:, :1])

    def choose(one, length):
        gains = model.predict(one.sources)
        runs = (gains[first : first + length] for first in range(0, len(gains), length))
        return [engines[run.mean(axis=0).argmax()] for run in runs for _ in run]

    return choose
