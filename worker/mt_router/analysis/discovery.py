"""`cluster`: from one unlabelled memory to a folder that builds as it is."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.template import router_toml
from mt_router.corpora.reading import is_one_language, read_aligned
from mt_router.errors import ConfigError, CorpusError
from mt_router.text.markup.masking import visible
from mt_router.text.rules import rules_for
from mt_router.training import clustering
from mt_router.training.corpus import Corpus, encode
from mt_router.training.guided_clustering import by_guide

Bitext = dict[str, list[str]]  # language -> lines, the source first


class Method(StrEnum):
    """A way to cluster."""

    LIKELIHOOD = "likelihood"
    DIRECT = "direct"
    DEV = "dev"
    TEST = "test"


class Discovery(NamedTuple):
    """Each line's cluster, and each cluster's telling words."""

    labels: Array
    words: list[list[str]]
    agreement: dict[int, float]  # empty unless the number of clusters was suggested


def read_bitext(files: Sequence[Path], source_lang: str, target_lang: str | None) -> Bitext:
    """Read two aligned files, one bilingual file, or the source's file alone."""
    bitext = {source_lang: read_aligned(files[0], source_lang)}
    if len(files) > 1 and (not target_lang or target_lang == source_lang):
        raise ConfigError(f"name the language of {files[1]} with --target-lang, other than the source's")
    if target_lang and (len(files) > 1 or not is_one_language(files[0], source_lang)):
        bitext[target_lang] = read_aligned(files[-1], target_lang)
        if len(bitext[target_lang]) != len(bitext[source_lang]):
            sizes = f"{files[0]} has {len(bitext[source_lang])} lines and {files[-1]} has {len(bitext[target_lang])}"
            raise CorpusError(f"{sizes}; a bitext needs the same number on both sides")
    for (language, lines), file in zip(bitext.items(), (files[0], files[-1]), strict=False):
        if not any(map(str.strip, lines)):
            raise CorpusError(f"{file}: no {language} text")
    return bitext


def _encoded(bitext: Bitext) -> list[Corpus]:
    return [encode(visible(lines), rules_for(language)) for language, lines in bitext.items()]


def discover(
    bitext: Bitext, clusters: int | None, method: Method, guide: Bitext | None = None, seed: int = 0
) -> Discovery:
    """Cluster the lines. Clusters are numbered from 0, largest first, and an empty one is dropped."""
    sides = _encoded(bitext)
    guides = _encoded(guide or {})[: 1 if method is Method.TEST else None]
    if bool(guides) != (method in (Method.DEV, Method.TEST)):
        raise ConfigError("--method dev and --method test need --guide, and the other methods take none")
    for corpus in (sides[0], *guides[:1]):
        if (count := np.count_nonzero(corpus.lengths())) < max(clusters or 0, 4):
            raise CorpusError(f"{count} lines of text are too few to cluster; bring more or lower -k")
    agreement = {} if clusters else clustering.stabilities(clustering.bags_of(guides or sides), seed)
    clusters = clusters or clustering.suggest(agreement)
    if guides:
        labels = by_guide(sides, guides, clusters, seed)
    else:
        find = clustering.by_cosine if method is Method.DIRECT else clustering.by_likelihood
        labels = find(clustering.bags_of(sides), clusters, seed)
    sizes = np.bincount(labels, sides[0].lengths() > 0)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    labels = np.where(sizes > 0, ranks, 0)[labels]
    return Discovery(labels, clustering.telling_words(sides[0], labels), agreement)


def write_clusters(out: Path, bitext: Bitext, found: Discovery) -> None:
    """Write the labels, each cluster's text and words, and a router.toml into `out`."""

    def write(name: str, lines: Sequence[object]) -> None:
        with open(out / name, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)

    out.mkdir(parents=True, exist_ok=True)
    write("labels.txt", found.labels.tolist())
    write("words.txt", [f"cluster-{number}: {' '.join(words)}" for number, words in enumerate(found.words)])
    corpora: dict[str, dict[str, list[str]]] = {}
    for number in range(len(found.words)):
        for language, lines in bitext.items():
            chosen, name = (
                [lines[line] for line in np.flatnonzero(found.labels == number)],
                f"cluster-{number}.{language}.txt",
            )
            write(name, chosen)
            if any(map(str.strip, chosen)):
                corpora.setdefault(f"cluster-{number}", {})[language] = [name]
    write("router.toml", router_toml(corpora).splitlines())
