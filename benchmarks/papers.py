"""The tables in docs/papers.md: both papers' experiments on the public corpora."""

import json
from itertools import product

from harness import built, run_sections, table

import numpy as np

from helpers.shared_data import OPUS, SHARED, corpus, lines_of
from mt_router import Router
from mt_router.analysis import bleu
from mt_router.analysis.compare import Options, all_pairs, pairwise_js, streams_of, subsets
from mt_router.analysis.discovery import Method, discover
from mt_router.engine import TargetMixture

FOUR = ("medical", "law", "it", "koran")
WEIGHTINGS = ("background", "document", "sentence", "hybrid")
STRENGTHS = (0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)


def three_domains(language, split="train"):
    texts = [(domain, corpus("ar-en", domain, split, language)) for domain in ("government", "manuals")]
    return [*texts, ("newswire", corpus("newswire", f"newswire-{language}", split, language))]


def span(values):
    return f"{np.min(values):.2f}-{np.max(values):.2f}"


def divergence():
    variants = [
        ("en", "", Options()),
        ("en", ", no punctuation", Options(drop_punctuation=True)),
        ("ar", "", Options()),
    ]
    variants += [
        ("ar", ", no punctuation", Options(drop_punctuation=True)),
        ("ar", ", clitics attached", Options(split_clitics=False)),
    ]
    rows = []
    for language, name, options in variants:
        streams = streams_of(three_domains(language), language, options)
        matrices = [np.array(matrix["js"]) for matrix in all_pairs(streams, (10_000, 25_000))]
        whole = np.array(
            [
                [pairwise_js(streams, subsets(a[:10_000], 10_000), b[None, 10_000:110_000]).mean() for b in streams.ids]
                for a in streams.ids
            ]
        )
        cells = [f"{span(js.diagonal())} / {span(js[~np.eye(3, dtype=bool)])}" for js in (*matrices, whole)]
        rows.append([language + name, *cells, f"{min(map(len, streams.ids)) // 1000}k"])
    table(
        "JS within / across domains",
        ["", "10k v 10k", "10k v 25k", "25k v 25k", "10k v the rest, up to 100k", "Smallest corpus"],
        rows,
    )


def routing():
    rows = []
    for language in ("en", "ar"):
        tests = three_domains(language, "test") + [
            (f"{d} (unseen)", corpus("ar-en", d, "test", language)) for d in ("news", "medical", "quran")
        ]
        streams = streams_of(three_domains(language) + tests, language, Options())
        size = min(map(len, streams.ids[:3]))
        router = Router.from_config(built({domain: {language: lines} for domain, lines in three_domains(language)}))
        for (name, lines), ids in zip(tests, streams.ids[3:], strict=True):
            js = pairwise_js(streams, ids[None, :10_000], np.array([own[:size] for own in streams.ids[:3]]))[0]
            decision = router.route(
                {"id": 0, "source_lang": language, "segments": lines[: len(lines) * 10_000 // len(ids)]}
            )
            rows.append(
                [
                    f"{language} {name}",
                    *(f"**{v:.3f}**" if v == js.min() else f"{v:.3f}" for v in js),
                    decision["engine"],
                ]
            )
    table("JS of 10k-token test sets against profiles of equal size", ["", *streams.names[:3], "Our default"], rows)


def clusterings(train, dev, test_source, truth=None, extra=""):
    """For each way to cluster, a built project of 5-gram models. Each argument maps language to lines."""
    source = next(iter(train))
    guides = {Method.DIRECT: None, Method.DEV: dev, Method.TEST: {source: test_source}, Method.LIKELIHOOD: None}
    found = {method.value: discover(train, 4, method, guide).labels for method, guide in guides.items()}
    for name, labels in (found | ({} if truth is None else {"true domains": truth})).items():
        corpora = {
            f"c{k}": {side: [lines[n] for n in np.flatnonzero(labels == k)] for side, lines in train.items()}
            for k in sorted(set(labels))
        }
        yield name, labels, built(corpora, extra=f"{extra}[profiles]\norder = 5\n")


def weighted(config, source, target, lines):
    """The target mixture, and each weighting's weights for each line. All are one document, as in the paper."""
    mixture = TargetMixture(config.parent / "bundle", target)
    decision = Router.from_config(config).route({"id": 0, "source_lang": source, "segments": lines})
    return mixture, {way: [mixture.weights(decision, n, way) for n in range(len(lines))] for way in WEIGHTINGS}


def perplexities(config, test):
    (source, lines), (target, truths) = test.items()
    mixture, weights = weighted(config, source, target, lines)
    tokens = list(map(mixture.token_probabilities, truths))
    return [
        np.exp(-np.log(np.concatenate(list(map(np.matmul, tokens, weights[way], strict=True)))).mean())
        for way in WEIGHTINGS
    ]


def opus_mix(split, first, last, domains=FOUR):
    return {
        side: [line for d in domains for line in corpus("opus-de-en", d, split, side)[first:last]]
        for side in ("en", "de")
    }


def perplexity():
    sets = {}
    for folder, target in (("europarl-fr-en", "fr"), ("europarl-de-es-en", "de"), ("europarl-de-es-en", "es")):
        train, test = (
            {side: corpus(folder, "europarl", split, side) for side in ("en", target)} for split in ("train", "test")
        )
        cut = len(train["en"]) * 4 // 5
        sets[f"Europarl en-{target}"] = (
            {s: own[:cut] for s, own in train.items()},
            {s: own[cut:] for s, own in train.items()},
            test,
            None,
        )
    sets["opus en-de"] = (
        opus_mix("train", 0, 4700),
        opus_mix("train", 4700, None),
        opus_mix("test", 0, None),
        np.repeat(range(4), 4700),
    )
    rows = []
    for name, (train, dev, test, truth) in sets.items():
        for method, _, config in clusterings(train, dev, test["en"], truth):
            values = perplexities(config, test)
            rows.append([name, method, *(f"{value:.0f}" for value in values), f"{values[-1] / values[0] - 1:+.0%}"])
    table("Target-side perplexity", ["Text", "Clustering", *WEIGHTINGS, "Hybrid against background"], rows)


def nbest(split):
    """The source lines, the hypotheses and their BLEU statistics."""
    sources, lists, statistics = [], [], []
    for domain in FOUR:
        sides = opus_mix("train", 4700, None, [domain]) if split == "dev" else opus_mix("test", 0, None, [domain])
        for entry in map(json.loads, lines_of(SHARED / f"engines/nbest/{domain}.{split}.jsonl")):
            texts = [one["text"] for one in entry["hypotheses"]]
            sources.append(sides["en"][entry["line"] - 1])
            lists.append(entry["hypotheses"])
            statistics.append(bleu.line_statistics(texts, [sides["de"][entry["line"] - 1]] * len(texts), "de"))
    return sources, lists, statistics


def reranked(config, sources, lists, statistics):
    """BLEU for each weighting and strength."""
    mixture, weights = weighted(config, "en", "de", sources)
    tokens = [[mixture.token_probabilities(one["text"]) for one in hypotheses] for hypotheses in lists]
    own = [np.array([one["score"] for one in hypotheses]) for hypotheses in lists]
    ours = {
        way: [np.array([np.log(p @ w).mean() for p in line]) for line, w in zip(tokens, weights[way], strict=True)]
        for way in WEIGHTINGS
    }
    return {
        (way, strength): bleu.bleu(
            np.array([rows[(a + strength * b).argmax()] for rows, a, b in zip(statistics, own, ours[way], strict=True)])
        )
        for way, strength in product(WEIGHTINGS, STRENGTHS)
    }


def reranking():
    dev, test, rows = nbest("dev"), nbest("test"), []
    for method, _, config in clusterings(
        opus_mix("train", 0, 4700), opus_mix("train", 4700, None), test[0], np.repeat(range(4), 4700)
    ):
        tuning, scores = reranked(config, *dev), reranked(config, *test)
        best = {way: max(STRENGTHS, key=lambda strength: tuning[way, strength]) for way in WEIGHTINGS}
        rows.append([method, *(f"{scores[pair]:.2f} ({pair[1]})" for pair in best.items())])
    table(
        f"BLEU after reranking (strength tuned on dev); without it {scores['background', 0]:.2f}",
        ["Clustering", *WEIGHTINGS],
        rows,
    )


def purity():
    rows = []
    for domains, sides in product((FOUR, OPUS), (("en", "de"), ("en",))):
        order = np.random.default_rng(0).permutation(5000 * len(domains))
        bitext = {
            side: [lines[n] for n in order]
            for side, lines in opus_mix("train", 0, None, domains).items()
            if side in sides
        }
        guide, cells = {side: lines[:2000] for side, lines in bitext.items()}, []
        for method in Method:
            labels = discover(
                bitext, len(domains), method, guide if method in (Method.DEV, Method.TEST) else None
            ).labels
            cells.append(
                f"{100 * sum(np.bincount(order[labels == k] // 5000).max() for k in set(labels)) / len(order):.1f}"
            )
        rows.append(
            [
                f"{len(domains)} domains, {' and '.join(sides)}",
                *cells,
                len(discover(bitext, None, Method.LIKELIHOOD).words),
            ]
        )
    table("Purity, %", ["", *Method, "Suggested k"], rows)


if __name__ == "__main__":
    run_sections([divergence, routing, purity, perplexity, reranking])
