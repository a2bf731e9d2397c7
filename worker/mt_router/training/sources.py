"""Groups the outcomes into clusters of like documents, and learns to tell a text's cluster by naive Bayes.

An engine's gain goes mostly with a text's source. One sentence's score is noisy, but its neighbours show its source
clearly. So it pays to learn the sources from whole documents, and the gains from whole clusters.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from mt_router.compiled.jit import Array

_MOST_CLUSTERS = 15
_PASSAGES_PER_CLUSTER = 8
# These were chosen by cross-validation within the text that is taught.
_SMOOTHING = 2000  # tokens of all the text that are added to each cluster's
_TEMPERATURE = 2.0  # what the log-likelihood is multiplied by, over the square root of the tokens


class Clusters(NamedTuple):
    """The clusters of some outcomes."""

    members: sparse.csr_matrix  # [outcome, cluster]
    slopes: Array  # [term, cluster and then corpus]
    priors: Array  # [cluster and then corpus]


def _membership(labels: Array) -> sparse.csr_matrix:
    labels = np.unique(labels, return_inverse=True)[1]
    return sparse.csr_matrix((np.ones(len(labels)), (np.arange(len(labels)), labels)))


def fit_clusters(counts: sparse.csr_matrix, passage_numbers: Array, corpora: sparse.csr_matrix) -> Clusters:
    """Cluster outcomes by the `[outcome, term]` counts of their passages.

    `corpora` has the counts in samples of some domains' corpora. They compete with the clusters for a text, so that
    what was measured on another source does not spread to familiar text.
    """
    passages = _membership(passage_numbers)
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(passages.T @ counts)
    wanted = int(np.clip(passages.shape[1] // _PASSAGES_PER_CLUSTER, 1, _MOST_CLUSTERS))
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # Like passages give fewer clusters.
        members = _membership(passages @ KMeans(wanted, n_init=5, random_state=0).fit_predict(vectors))
    totals = sparse.vstack([members.T @ counts, corpora]).toarray().T
    shares = totals.sum(axis=1, keepdims=True) / totals.sum()
    ratios = (totals / np.maximum(shares, 1e-12) + _SMOOTHING) / (totals.sum(axis=0) + _SMOOTHING)
    sizes = np.asarray(members.sum(axis=0)).ravel()
    priors = np.log(np.append(sizes / sizes.mean(), np.ones(corpora.shape[0])))
    return Clusters(members, _TEMPERATURE * np.log(ratios) * (shares > 0), priors)
