import csv
import json
from collections import Counter

import numpy as np
import pytest
from scipy.spatial import distance

from helpers import reference
from helpers.bilingual import SAMPLE, write
from helpers.commands import cli_here
from helpers.shared_data import ROOT, lines_of
from mt_router import tokenise
from mt_router.analysis.measures import all_measures


def test_measures():
    first, second = np.array([3, 1, 0, 0]), np.array([1, 1, 2, 0])
    p, q, found = first / 4, second / 4, all_measures(first, second)
    assert found["js"] == pytest.approx(distance.jensenshannon(p, q, 2) ** 2)
    assert [1 - found["cosine"], found["variational"], found["euclidean"]] == pytest.approx(
        [f(p, q) for f in (distance.cosine, distance.cityblock, distance.euclidean)]
    )
    assert found["kl"] == pytest.approx((3.5 * np.log2(3.5 / 1.5) + 0.5 * np.log2(0.5 / 2.5)) / 5.5)
    assert found["skew"] == pytest.approx(0.75 * np.log2(0.75 / 0.255))
    assert found["renyi"] == pytest.approx(found["kl"], rel=0.02)
    assert found["bhattacharyya"] == pytest.approx(-np.log2(np.sqrt(3 / 16) + 0.25))
    assert all_measures(np.array([1, 0]), np.array([0, 1]))["bhattacharyya"] is None


def test_compare_two_corpora():
    files = [ROOT / f"profiles/{name}.train.en" for name in ("news", "manuals")]
    counts = [Counter(token for line in lines_of(file) for token in tokenise(line)) for file in files]
    plain, dropped = (
        json.loads(cli_here("compare", *files, "--lang", "en", "--json", *options).stdout)
        for options in ([], ["--drop-punctuation", "--drop-stop-words", "--sort", "alphabet"])
    )
    assert plain["js"] == pytest.approx(reference.js(counts[0], counts[1], counts[1].total()))
    assert (plain["a"]["tokens"], plain["types"]["shared"]) == (counts[0].total(), len(counts[0] & counts[1]))
    assert [one["word"] for one in plain["words"]["shared"][:2]] == ["the", "."]
    assert dropped["js"] > plain["js"]
    assert (words := [one["word"] for one in dropped["words"]["only_a"]]) == sorted(words)


def test_compare_all_pairs(tmp_path):
    files = [write(tmp_path / f"={name}$^$.txt", lines) for name, lines in SAMPLE.items()]
    options = ("--sizes", "300,900", "--csv", tmp_path / "js.csv", "--heat-map", tmp_path / "js.png")
    small, _, large = (
        np.array(m["js"])
        for m in json.loads(cli_here("compare", *files, "--lang", "en", "--json", *options).stdout)["matrices"]
    )
    assert large.argmin(axis=1).tolist() == [0, 1, 2]
    assert (large < small).all()
    assert next(csv.reader(lines_of(tmp_path / "js.csv")))[3].startswith("'=government")
    assert (tmp_path / "js.png").read_bytes().startswith(b"\x89PNG")
