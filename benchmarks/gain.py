"""The accuracy benchmark's sections on text from other sources: gain, reach, honest confidence, and learning.

With --dev, only the first half of the traffic is read, and it is cut in two again for teaching.
"""

import sys
from functools import cache

from harness import decide, router_for, scratch, table

import numpy as np

import mt_router
from helpers.routing import with_settings
from helpers.shared_data import (
    OPUS,
    corpus,
    documents_of,
    genre_files,
    held_out_split,
    lines_of,
    runs_of,
    runs_within,
    training_files,
    write_project,
)
from helpers.traffic import (
    SPECIALISTS,
    awkward_documents,
    chrf,
    gain_over_general,
    genre_runs,
    online_engines,
    reach_and_strays,
    traffic,
    write_outcomes,
)
from mt_router.analysis.evaluate import calibration
from peers import sentence_margins, train_ridge

DEV = "--dev" in sys.argv
LENGTHS = (1, 10)


@cache
def untaught_router(language="en"):
    return router_for(training_files(language), SPECIALISTS)


def broad(router):
    engines = {name: one.model_dump() | {"reach": "broad"} for name, one in router.settings.engines.items()}
    return with_settings(router, engines)


def taught_router(config, outcomes):
    report = mt_router.build(mt_router.load_settings(write_outcomes(config, outcomes)))
    return mt_router.Router.from_config(config), report.lessons[0]


def _sets():
    return [one.halves()[0] for one in traffic()] if DEV else traffic()


def _true_engine(one):
    return subject if (subject := one.name.partition(".")[0]) in SPECIALISTS else "general"


def _gains(sets, router):
    return " / ".join(f"{gain_over_general(sets, router, length):+.2f}" for length in LENGTHS)


def _fixed_gain(sets, choose):
    return f"{chrf(sets, choose) - chrf(sets, lambda _: 'general'):+.2f}"


def untaught():
    sets, router = _sets(), untaught_router()
    rows = [[one.name, _gains([one], router), _fixed_gain([one], _true_engine)] for one in sets]
    rows.append(["All", _gains(sets, router), _fixed_gain(sets, _true_engine)])
    table("chrF over general, at 1 / 10 lines", ["", "mt-router", "True labels"], rows)


def _described(lesson):
    return "{}; held out {:+.2f} ({:+.2f} to {:+.2f})".format(lesson.learnt or "nothing", *lesson.gain)


def taught():
    first, second = zip(*(one.halves() for one in _sets()), strict=True)
    outcomes, rows = [outcome for one in first for outcome in one.outcomes()], []
    chance = np.random.default_rng(0)
    some = [
        one | {"translations": {name: one["translations"][name] for name in ("general", chance.choice(SPECIALISTS))}}
        for one in outcomes
    ]
    for name, own in (("All engines", outcomes), ("General and one other on each line", some)):
        router, lesson = taught_router(write_project(scratch(), training_files("en"), SPECIALISTS), own)
        rows.append([name, _gains(second, router), _described(lesson)])
    ridge = train_ridge(first)
    rows += [
        ["Untaught", _gains(second, untaught_router()), ""],
        ["Ridge on TF-IDF", " / ".join(_fixed_gain(second, lambda one, n=n: ridge(one, n)) for n in LENGTHS), ""],
        ["True labels", _fixed_gain(second, _true_engine), ""],
    ]
    table("chrF over general on the second halves, taught the first, at 1 / 10 lines", ["", "Gain", "Learnt"], rows)


def general_engines():
    rows = []
    for target in ("de", "ja", "zh"):
        halves = online_engines(target)
        for seen, unseen in (halves, halves[::-1]):
            singles = {name: chrf([unseen], lambda _, name=name: name) for name in unseen.translations}
            best, found = max(singles.values()), []
            for order in (list(singles), list(singles)[::-1]):
                engines = "".join(f'[engines.{name}]\ntopic = "{name}"\nfallback = true\n' for name in order)
                (config := scratch() / "router.toml").write_text(engines)
                router, lesson = taught_router(config, seen.outcomes())
                scores = (chrf([unseen], lambda one, n=n, own=router: one.routed(own, n)) - best for n in LENGTHS)
                found.append(" / ".join(f"{score:+.2f}" for score in scores))
            rows.append([unseen.name, f"{np.mean(list(singles.values())) - best:+.2f}", *found, lesson.learnt])
    header = ["", "Mean engine", "mt-router", "With the engines listed in reverse", "Learnt"]
    table("chrF over the best single engine on one half, taught the other, at 1 / 10 lines", header, rows)


def _reach(router, language, runs):
    engines = {name: [one["engine"] for one in decide(router, own, language)] for name, own in runs.items()}
    return "{:.1f} ({:.1f})".format(*reach_and_strays(engines))


def _svm_reach(language):
    """At the threshold that lets 5% of the strays through, which is chosen on those very strays."""
    margins = sentence_margins({domain: corpus("opus-de-en", domain, "train", language) for domain in OPUS})
    found = {name: margins(runs) for name, runs in genre_runs(language).items() if runs}
    strays = [row for name, own in found.items() if name.partition(".")[0] not in SPECIALISTS for row in own]
    least = np.quantile([top if domain in SPECIALISTS else -np.inf for domain, top in strays], 0.95, method="higher")
    engines = {name: [domain if top > least else "" for domain, top in own] for name, own in found.items()}
    return "{:.1f} ({:.1f})".format(*reach_and_strays(engines))


def reach():
    columns = [
        [
            _reach(untaught_router(language), language, genre_runs(language)),
            _reach(broad(untaught_router(language)), language, genre_runs(language)),
            _svm_reach(language),
        ]
        for language in ("en", "de")
    ]
    table("Reach (strays), %", ["", "en", "de"], zip(["narrow", "broad", "SVM's mean margin"], *columns, strict=True))


def corrections():
    """Owners correct the first 100 lines of each file, and runs of its later documents are measured."""
    rows = [["None"], ["Of it, law and medical text"], ["Of all text, the rest as null"]]
    for language in ("en", "de"):
        outcomes, runs = [], {}
        for path in genre_files(language):
            subject, lines, names = path.name.partition(".")[0], lines_of(path), documents_of(path)
            domain = subject if subject in SPECIALISTS else None
            outcomes += [{"source_lang": language, "source": line, "domain": domain} for line in lines[:100]]
            start = next((at for at in range(100, len(names)) if names[at] != names[99]), 100)
            runs[path.stem] = runs_within(lines[start:], names[start:], 10)[:60]
        runs = {name: own for name, own in runs.items() if own}
        routers = [untaught_router(language)] + [
            taught_router(write_project(scratch(), training_files(language), SPECIALISTS), own)[0]
            for own in ([one for one in outcomes if one["domain"]], outcomes)
        ]
        for row, router in zip(rows, routers, strict=True):
            row += [_reach(router, language, runs), _reach(broad(router), language, runs)]
    table("Reach (strays) after corrections, %", ["", "en, narrow", "en, broad", "de, narrow", "de, broad"], rows)


def honesty():
    rows = []
    for language in ("en", "de"):
        for length in LENGTHS:
            found = [
                (name.partition(".")[0], one["domain"], one["confidence"])
                for name, runs in genre_runs(language, length).items()
                for one in decide(untaught_router(language), runs, language)
            ]
            subjects, domains, confidences = map(np.array, zip(*found, strict=True))
            is_known, right = np.isin(subjects, OPUS), subjects == domains
            figures = (
                calibration(confidences[is_known], right[is_known])["error"],
                calibration(confidences, right)["error"],
                right[confidences >= 0.9].mean(),
                confidences[~is_known].mean(),
            )
            rows.append([f"{language}, {length}", *(f"{figure:.2f}" for figure in figures)])
    header = ["", "Error on known subjects", "On all", "Right, of those at 0.9 or more", "Mean on unknown subjects"]
    table("Calibration of confidence on other sources, by lines", header, rows)


def awkward():
    test = held_out_split("en")[1] if DEV else {one: corpus("opus-de-en", one, "test", "en") for one in OPUS}
    router = (
        router_for({d: {"en": own} for d, own in held_out_split("en")[0].items()}, SPECIALISTS)
        if DEV
        else untaught_router()
    )
    rows = [
        [name, f"{sum(one['engine'] != engine for one in decide(router, documents, 'en'))} of 99 miss their engine"]
        for name, (engine, documents) in awkward_documents(test["law"], test["medical"]).items()
    ]
    chat = decide(router, runs_of(corpus("wmt22-en", "conversation", "test", "en"), 1), "en")
    rows.append(
        ["One line of chat", f"{sum(one['engine'] in SPECIALISTS for one in chat)} of {len(chat)} reach a specialist"]
    )
    large = {domain: training_files("en")[domain] for domain in SPECIALISTS}
    news = runs_of(corpus("wmt22-en", "news", "test", "en"), 6)
    for small in ("ted", "subtitles"):
        router = router_for(large | {small: {"en": corpus("opus-de-en", small, "train", "en")[:40]}})
        taken = sum(one["engine"] == small for one in decide(router, news, "en"))
        rows.append(
            [f"40 lines of {small} beside four large domains", f"It takes {taken} of {len(news)} news documents"]
        )
    table("Awkward documents", ["", "Result"], rows)


SECTIONS = [untaught, awkward, reach, honesty, taught, general_engines, corrections]
