"""Our estimates against lmplz, and against arithmetic done by hand."""

import gzip

import numpy as np
import pytest

from helpers.shared_data import lines_of, write_project
from mt_router import build, load_settings


def read_arpa(lines):
    rows = (line.rstrip("\n").split("\t") for line in lines)
    return {row[1]: [float(row[0]), float(row[2]) if len(row) > 2 else 0.0] for row in rows if len(row) > 1}


def built_model(folder, corpora, order):
    config = write_project(folder, corpora, extra=f"[profiles]\norder = {order}\n")
    build(load_settings(config))
    return read_arpa(lines_of(folder / "bundle/en/law.arpa"))


@pytest.mark.parametrize(("oracle", "order", "vocabulary"), [("o3", 3, 0), ("o5", 5, 0), ("o3.pad50000", 3, 50000)])
def test_models_match_lmplz(shared, tmp_path, oracle, order, vocabulary):
    corpora = {"law": {"en": shared / "oracles/law.tok.txt"}}
    if vocabulary:  # Another domain pads the shared vocabulary, which counts <unk> and </s>.
        own = len(set(corpora["law"]["en"].read_text(encoding="utf-8").split())) + 2
        corpora["padding"] = {
            "en": [" ".join(run) for run in np.array_split([f"pad{n}" for n in range(vocabulary - own)], 500)]
        }
    ours = built_model(tmp_path, corpora, order)
    with gzip.open(shared / f"oracles/law.{oracle}.arpa.gz", "rt", encoding="utf-8") as file:
        theirs = read_arpa(file)
    assert ours.keys() == theirs.keys()
    assert np.abs(np.array([ours[ngram] for ngram in theirs]) - list(theirs.values())).max() < 1e-5


def test_a_model_small_enough_to_check_by_hand(tmp_path):
    # Adjusted counts: a 1, b 2, </s> 1. Fixed discounts free 0.5 + 1 + 0.5 of 4, spread over 4 words.
    model = built_model(tmp_path, {"law": {"en": ["a b", "b"]}}, 2)
    assert 10 ** model["<unk>"][0] == pytest.approx(0.5 / 4)
    assert 10 ** model["b"][0] == pytest.approx((2 - 1) / 4 + 0.5 / 4)
    assert 10 ** model["a b"][0] == pytest.approx(0.5 + 0.5 * 0.375)
