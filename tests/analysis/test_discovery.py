import numpy as np
import pytest

from helpers.bilingual import SAMPLE, mirrored, write
from helpers.commands import cli_here
from helpers.shared_data import corpus, lines_of
from mt_router import build, load_settings
from mt_router.analysis.discovery import Method, discover

FOUR = ("medical", "law", "it", "koran")


def purity(labels, truth):
    return sum(np.bincount(truth[labels == label]).max() for label in set(labels)) / len(truth)


@pytest.fixture(scope="module")
def memory(shared):
    order = np.random.default_rng(0).permutation(20_000)
    sides = {
        side: np.array([line for d in FOUR for line in corpus("opus-de-en", d, "train", side)], object)[order].tolist()
        for side in ("en", "de")
    }
    return sides, order // 5000


def test_cluster_finds_the_domains_and_writes_each_ones_text(memory, tmp_path):
    sides, truth = memory
    files = [write(tmp_path / side, lines) for side, lines in sides.items()]
    cli_here("cluster", *files, "--source-lang", "en", "--target-lang", "de", "-k", 4, "--out", tmp_path / "out")
    labels = np.array(lines_of(tmp_path / "out/labels.txt"), int)
    assert purity(labels, truth) >= 0.92
    assert lines_of(tmp_path / "out/cluster-2.de.txt") == [
        line for line, label in zip(sides["de"], labels, strict=True) if label == 2
    ]
    assert "commission" in (tmp_path / "out/words.txt").read_text(encoding="utf-8")
    assert (discover(sides, 4, Method.LIKELIHOOD).labels == labels).all()


def test_the_same_seed_gives_the_same_clusters_and_they_build(tmp_path):
    source = [line for lines in SAMPLE.values() for line in lines]
    sides = {"en": source, "de": mirrored(source)}
    files = [write(tmp_path / side, lines) for side, lines in sides.items()]
    cli_here("cluster", *files, "--source-lang", "en", "--target-lang", "de", "-k", 3, "--out", tmp_path / "out")
    assert (
        list(map(int, lines_of(tmp_path / "out/labels.txt"))) == discover(sides, 3, Method.LIKELIHOOD).labels.tolist()
    )
    assert len(build(load_settings(tmp_path / "out/router.toml")).corpora) == 6


@pytest.mark.parametrize(
    ("method", "floor"), [(Method.LIKELIHOOD, 0.92), (Method.DIRECT, 0.35), (Method.DEV, 0.7), (Method.TEST, 0.7)]
)
def test_each_method_works_on_source_text_alone(memory, method, floor):
    sides, truth = memory
    guide = {"en": sides["en"][:3000]} if method in (Method.DEV, Method.TEST) else None
    assert purity(discover({"en": sides["en"]}, 4, method, guide).labels, truth) > floor


def test_cluster_suggests_k_and_labels_every_line(tmp_path):
    source = write(tmp_path / "all.txt", ["", *(line for lines in SAMPLE.values() for line in lines)])
    assert "Suggested k" in cli_here("cluster", source, "--source-lang", "en", "--out", tmp_path / "out").stdout
    assert len(lines_of(tmp_path / "out/labels.txt")) == 451


def test_sides_of_unequal_length_are_refused(tmp_path):
    source = write(tmp_path / "a", ["x"] * 451)
    uneven = cli_here(
        "cluster",
        source,
        write(tmp_path / "b", ["x"]),
        "--source-lang",
        "en",
        "--target-lang",
        "de",
        "--out",
        tmp_path / "out",
    )
    assert "has 451 lines" in uneven.stderr
