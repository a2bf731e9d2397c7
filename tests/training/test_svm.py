import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from mt_router.training import svm


def test_the_weights_are_liblinears():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=200)
    counts = sparse.csr_matrix(random.random((200, 30)) < 0.1 + 0.6 * (np.arange(30) % 3 == labels[:, None]))
    scales, costs = 1 / np.sqrt(counts.getnnz(axis=1)), random.uniform(0.5, 1, 200)
    one_feature_each = np.arange(30, dtype=np.int32), np.ones(30, np.float32), np.arange(31, dtype=np.int32)
    examples = svm.Examples(counts.indices, counts.indptr.astype(np.int64), scales, *one_feature_each)
    features = counts.toarray() * scales[:, None]
    expected = [
        LinearSVC(fit_intercept=False, tol=1e-8).fit(features, labels == label, costs).coef_[0] for label in range(3)
    ]
    assert pytest.approx(np.array(expected), abs=0.02) == svm.train(examples, labels, 3, 30, costs)[:, :3].T
