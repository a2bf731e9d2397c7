"""The tables in docs/results.md. With --dev, the last fifth of the training text stands in for the test text."""

import random
import sys
from functools import cache

from harness import decide, router_for, run_sections, scratch, table

import numpy as np

import gain
from helpers.shared_data import (
    GENRES,
    OPUS,
    SETS,
    SHARED,
    corpus,
    corpus_path,
    genre_split,
    held_out_split,
    lines_of,
    runs_of,
    training_files,
    unseen_test_lines,
)
from mt_router import Router
from mt_router.analysis import bleu
from mt_router.analysis.evaluate import Evaluation, calibration
from mt_router.analysis.labelled import Labelled
from peers import train_fasttext, train_svm

DEV = "--dev" in sys.argv
SPECIALISTS = ("medical", "law", "it", "koran")


@cache
def data(language):
    """Training lines, what `build` is given, and test lines."""
    folder, domains = SETS[language]
    training = {domain: corpus(folder, domain, "train", language) for domain in domains}
    if not DEV:
        return training, training_files(language), unseen_test_lines(language)
    kept, test = held_out_split(language)
    return kept, {domain: {language: lines} for domain, lines in kept.items()}, test


@cache
def default_router(language):
    return router_for(data(language)[1])


def routed(router, test, length, language):
    return {domain: decide(router, runs_of(lines, length), language) for domain, lines in test.items()}


def share(hits):
    return 100 * np.mean(list(hits))


def fell_back(decisions):
    return share(decision["engine"] == "general" for decision in decisions)


def right_domains(language, training, test, router):
    """The number of documents, and each classifier's share of right domains, at 1 and 3 lines."""
    predictors, counts, shares = (train_svm(training), train_fasttext(training)), [], []
    for length in (1, 3):
        labels, documents = zip(*((d, run) for d, lines in test.items() for run in runs_of(lines, length)), strict=True)
        answers = [[one["domain"] for one in decide(router, documents, language)]]
        answers += [predict([" ".join(run) for run in documents]) for predict in predictors]
        counts.append(len(labels))
        shares.append([share(np.array(given) == labels) for given in answers])
    return counts, np.transpose(shares)


def peers():
    results = {}
    for language in SETS:
        training, _, test = data(language)
        results[f"corpora, {language}"] = right_domains(language, training, test, default_router(language))
    for language in GENRES:
        training, test = genre_split(language, DEV)
        router = router_for({subject: {language: lines} for subject, lines in training.items()})
        results[f"genres, {language}"] = right_domains(language, training, test, router)
    rows = [
        [name, f"{counts[0]:,} / {counts[1]:,}", *(f"{a:.1f} / {b:.1f}" for a, b in shares)]
        for name, (counts, shares) in results.items()
    ]
    means = np.mean([shares for _, shares in results.values()], axis=0)
    rows.append(["Mean", "", *(f"{a:.1f} / {b:.1f}" for a, b in means)])
    table("Right domain, % at 1 / 3 lines", ["", "Documents", "mt-router", "Linear SVM", "fastText"], rows)


def confidence():
    rows = [["Calibration error"], ["Known documents that fall back, %"]]
    for language in SETS:
        errors, fallbacks = [], []
        for length in (1, 10):
            pairs = [
                (d, one)
                for d, own in routed(default_router(language), data(language)[2], length, language).items()
                for one in own
            ]
            right = np.array([one["domain"] == domain for domain, one in pairs])
            errors.append(f"{calibration(np.array([one['confidence'] for _, one in pairs]), right)['error']:.3f}")
            fallbacks.append(f"{fell_back(one for _, one in pairs):.1f}")
        rows[0].append(" / ".join(errors))
        rows[1].append(" / ".join(fallbacks))
    table("At 1 / 10 lines", ["", *SETS], rows)


def unknown():
    rows = []
    for language in ("en", "de"):
        _, given, test = data(language)
        caught, lost = [], []
        for out in OPUS:
            decisions = routed(router_for({d: files for d, files in given.items() if d != out}), test, 10, language)
            caught.append(fell_back(decisions.pop(out)))
            lost.append(fell_back(one for own in decisions.values() for one in own))
        for name, values in (("its documents", caught), ("known ones", lost)):
            rows.append([f"{language}: {name}", *(f"{value:.1f}" for value in (*values, np.mean(values)))])
    table("Fallback at 10 lines, %, with one domain left out", ["", *OPUS, "Mean"], rows)


def mixed_documents(test, seed=0, count=500):
    """Two or three runs of 3-8 lines from different domains, as lists of (domain, line number)."""
    chance = random.Random(seed)
    for _ in range(count):
        runs = [(domain, chance.randint(3, 8)) for domain in chance.sample(sorted(test), chance.randint(2, 3))]
        starts = [chance.randrange(len(test[domain]) - length) for domain, length in runs]
        yield [
            (domain, start + place)
            for (domain, length), start in zip(runs, starts, strict=True)
            for place in range(length)
        ]


def sentences_right(router, test, language):
    """The share of the sentences in mixed documents that get their own domain, in %."""
    documents = list(mixed_documents(test))
    decisions = decide(router, [[test[d][n] for d, n in one] for one in documents], language)
    given = [sentence["domain"] for decision in decisions for sentence in decision["sentences"]]
    return share(np.array(given) == [domain for one in documents for domain, _ in one])


def mixed():
    shares = (sentences_right(default_router(language), data(language)[2], language) for language in SETS)
    table("Mixed documents", ["", *SETS], [["Sentences right, %", *(f"{right:.1f}" for right in shares)]])


def small():
    training, given, test = data("en")

    def recalls(router):
        return {d: share(one["domain"] == d for one in own) for d, own in routed(router, test, 3, "en").items()}

    before, rows = (recalls(default_router("en")), [["Its recall, %"], ["Others' mean loss, points"], ["Worst loss"]])
    for cut in OPUS:
        after = recalls(router_for(given | {cut: {"en": training[cut][:300]}}))
        losses = [before[domain] - after[domain] for domain in OPUS if domain != cut]
        for row, value in zip(rows, (after[cut], np.mean(losses), max(losses)), strict=True):
            row.append(f"{value:.1f}")
    table("One domain cut to 300 lines; 3 lines a document", ["", *OPUS], rows)


def foreign():
    chance, rows = random.Random(0), []
    gibberish = [
        " ".join("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9))) for _ in range(12))
        for _ in range(300)
    ]
    numbers = [str(chance.randrange(10**9)) for _ in range(300)]
    french = corpus("europarl-fr-en", "europarl", "train", "fr")[:600]
    texts = {"gibberish": gibberish, "numbers": numbers, "fr": french}
    texts |= {language: [line for lines in data(language)[2].values() for line in lines[:120]] for language in SETS}
    for declared in SETS:
        figures = (
            " / ".join(
                f"{fell_back(decide(default_router(declared), runs_of(lines, n), declared)):.0f}" for n in (1, 3)
            )
            for lines in texts.values()
        )
        rows.append(
            [declared, *("-" if name == declared else figure for name, figure in zip(texts, figures, strict=True))]
        )
    table("Fallback, % at 1 / 3 lines, of text that is not in the declared language", ["Declared", *texts], rows)


@cache
def engine_router(extra=""):
    corpora = {domain: {"en": corpus("opus-de-en", domain, "train", "en")[:4700]} for domain in OPUS}
    return router_for(corpora, SPECIALISTS, extra)


@cache
def engine_data(split):
    """The labelled sets, and every engine's BLEU statistics on them."""
    folder, sets = scratch(), []
    for domain in OPUS:
        sides = {}
        for language in ("en", "de"):
            sides[language] = corpus("opus-de-en", domain, "train" if split == "dev" else split, language)[
                4700 * (split == "dev") :
            ]
            (folder / f"{domain}.{split}.{language}").write_text("\n".join(sides[language]) + "\n", encoding="utf-8")
        sets.append(Labelled(domain, folder / f"{domain}.{split}.en", sides["en"]))
    return sets, bleu.engine_statistics(engine_router().settings, sets, SHARED / "engines", "en", "de")


def engines():
    sets, statistics = engine_data("dev" if DEV else "test")
    plain = engine_router()
    rated = Router(plain.settings.model_copy(update={"quality": bleu.quality_table(*engine_data("dev"))}), plain.bundle)
    rows = []
    for name, router, rule in (
        ("Default", plain, "calibrated"),
        ("With the dev set's quality table", rated, "calibrated"),
        ("Highest likelihood", plain, "likelihood"),
        ("Heaviest weight", plain, "weight"),
        ("Lowest JS", plain, "js"),
    ):
        found = Evaluation(router, sets, "en", "de").quality(statistics, (1, 10), [rule])
        rows.append([name, *(f"{row['bleu']['value']:.2f} ({row['share_of_gain']:.1%})" for row in found["routing"])])
    floor, ceiling = found["engines"]["general"]["value"], found["true_labels"]["value"]
    title = f"BLEU (share of the gain); general {floor:.2f}, true labels {ceiling:.2f}"
    table(title, ["", "1 line", "10 lines"], rows)


def split():
    sets, statistics = engine_data("dev" if DEV else "test")
    lines, place = ({one.domain: one.lines for one in sets}, {one.domain: index for index, one in enumerate(sets)})
    documents, whole = list(mixed_documents(lines)), engine_router()
    parted = Router(
        whole.settings.model_copy(update={"routing": whole.settings.routing.model_copy(update={"split": True})}),
        whole.bundle,
    )
    flat = [pair for document in documents for pair in document]
    choices = {"Always general": ["general"] * len(flat)}
    for name, router in (("Whole documents", whole), ("Split", parted)):
        decisions = decide(router, [[lines[d][n] for d, n in document] for document in documents], "en")
        choices[name] = [decision["engine"] for decision in decisions for _ in decision["segments"]]
    choices["True label of each line"] = [domain if domain in SPECIALISTS else "general" for domain, _ in flat]
    scores = (
        np.array([statistics[e][place[d]][n] for e, (d, n) in zip(chosen, flat, strict=True)])
        for chosen in choices.values()
    )
    table("Mixed documents", ["", *choices], [["BLEU", *(f"{bleu.bleu(rows):.2f}" for rows in scores)]])


def other_sources():
    rows = []
    for language in ("en", "ar"):
        corpora = {domain: {language: corpus_path("ar-en", domain, "train", language)} for domain in SETS["ar"][1]}
        router = router_for(
            corpora | {"news": {language: corpus_path("newswire", f"newswire-{language}", "train", language)}}
        )
        news = corpus("ar-en", "news", "train" if DEV else "test", language)
        by_length = [decide(router, runs_of(news, length), language) for length in (1, 3, 10)]
        figures = [
            [share(one[key] == "news" for one in decisions) for decisions in by_length] for key in ("domain", "engine")
        ]
        rows.append([language, *(" / ".join(f"{value:.0f}" for value in row) for row in figures)])
    table(
        "Profiles from newswire, tested on ar-en news, % at 1 / 3 / 10 lines",
        ["", "Right domain", "Reaches the news engine"],
        rows,
    )
    rows = [["Falls back, %"], ["Reaches medical, law, it or koran, %"]]
    kinds = ("conversation", "ecommerce", "news", "social")
    for kind in kinds:
        documents = {}
        for name, line in zip(
            lines_of(corpus_path("wmt22-en", kind, "test", "docs")), corpus("wmt22-en", kind, "test", "en"), strict=True
        ):
            documents.setdefault(name, []).append(line)
        decisions = decide(default_router("en"), documents.values(), "en")
        rows[0].append(f"{fell_back(decisions):.0f}")
        rows[1].append(f"{share(one['engine'] in SPECIALISTS for one in decisions):.0f}")
    table("Whole wmt22-en documents against the six opus domains", ["", *kinds], rows)


if __name__ == "__main__":
    run_sections([peers, confidence, unknown, mixed, small, foreign, engines, split, other_sources, *gain.SECTIONS])
