import numpy as np

from helpers.shared_data import ROOT, lines_of
from mt_router.text.rules import rules_for
from mt_router.training.corpus import encode
from mt_router.training.folds import assign_folds, repeated_across

NEWS = lines_of(ROOT / "profiles/news.train.en")


def test_folds_share_no_documents_or_near_repeats():
    documents = np.arange(150) % 10
    folds = assign_folds(np.zeros(150, int), documents)
    assert len(set(folds)) == 5
    assert all(len(set(folds[documents == document])) == 1 for document in range(10))
    lines = [*NEWS, NEWS[1].replace("8", "12").upper()]
    repeated = repeated_across(encode(lines, rules_for("en")), assign_folds(np.zeros(151, int), np.arange(151)))
    assert np.flatnonzero(repeated).tolist() == [1, 150]
