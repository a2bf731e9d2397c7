"""Fits the two models that carry across sources, and measures them on deployments that were left out of the fit.

With --write, it replaces worker/mt_router/training/transfer.json, which every later build copies into its bundle.
"""

import json
import random
import sys
import warnings
from multiprocessing import Pool
from typing import NamedTuple

from harness import router_for, table

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from helpers.shared_data import runs_of, runs_within
from mt_router.model import familiarity, subjects
from mt_router.model.fit import fit_of
from mt_router.model.measures import WORDS, Measures
from mt_router.model.norms import Norms
from mt_router.model.probabilities import domain_probabilities, inputs_of
from mt_router.model.profile import Calibration, as_lists
from mt_router.model.scorer import score
from mt_router.routing.prior import BROAD_GAIN, LOSS
from mt_router.routing.verdicts import SHORT_FAMILIARITY, least_familiarity
from mt_router.text.batch import analyse
from mt_router.text.markup.masking import mask
from mt_router.training.calibration import TRANSFER
from sources import deployments, sources

# Lines, whether they are cut into pieces of a few words, and how many such documents each source gives.
SHAPES = ((1, False, 100), (3, False, 50), (10, False, 50), (40, False, 50), (2, True, 20), (6, True, 20))
OWN, SAME_SUBJECT, OTHER = range(3)
# Text of one of these is neither right nor wrong for a domain of another.
KINDRED = (
    {"news", "business", "sport", "culture", "government", "finance", "blog", "ted"},
    {"government", "law", "finance"},
    {"chat", "social", "forum", "reviews", "email", "newsgroup", "subtitles", "ted", "blog"},
)
FOLDS = 3


class Sample(NamedTuple):
    """Documents of every source, as one deployment scores them."""

    norms: Norms
    measures: Measures
    among_domains: np.ndarray
    is_large: bool  # It is built on the opus corpora.
    sources: np.ndarray
    shapes: np.ndarray
    kinds: np.ndarray
    labels: np.ndarray  # the subject's domain, or one past the last
    is_kindred: np.ndarray  # [document, domain]
    is_in_reach: np.ndarray  # Reach is measured on its source, with such a deployment.
    is_in_traffic: np.ndarray  # Likewise the gain on traffic.

    def weights(self, shares, allowed):
        """Give each kind of document its share at every length. Pieces count for less."""
        weights = np.zeros(len(self.kinds))
        allowed = allowed & (self.measures.counts[:, WORDS] >= 3)
        for shape, (_, is_cut, _) in enumerate(SHAPES):
            for kind, share in enumerate(shares):
                chosen = allowed & (self.shapes == shape) & (self.kinds == kind)
                weights[chosen] = share * (0.3 if is_cut else 1) / max(chosen.sum(), 1)
        return weights


def in_pieces(lines, words):
    text = " ".join(lines)
    if len(spaced := text.split()) * 12 < len(text):  # a script without spaces
        return [text[first : first + 2 * words] for first in range(0, len(text), 2 * words)]
    return [" ".join(spaced[first : first + words]) for first in range(0, len(spaced), words)]


def documents_from(lines, names, copies, chance):
    for shape, (length, is_cut, count) in enumerate(SHAPES):
        runs = runs_within(lines, names, length)
        runs = runs if len(runs) >= 5 else runs_of(lines, length)
        for run in chance.sample(runs, min(len(runs), copies * count)):
            yield shape, in_pieces(run, chance.randint(3, 6)) if is_cut else run


def sample_of(deployment):
    language, chance, rows = deployment.language, random.Random(0), []
    corpora = {subject: source.lines[: min(size, source.cut)] for subject, (source, size) in deployment.corpora.items()}
    profile = router_for({subject: {language: lines} for subject, lines in corpora.items()}).bundle.profiles[language]
    own, domains = {source.name for source, _ in deployment.corpora.values()}, list(corpora)
    for source in sources(language):
        lines, names = source.lines, source.documents
        kind = OWN if source.name in own else SAME_SUBJECT if source.subject in corpora else OTHER
        if kind == OWN:
            seen = set(corpora[source.subject])
            lines = [line for line in lines[source.cut :] if line not in seen]
            names = [""] * len(lines)
        label = domains.index(source.subject) if kind != OTHER else len(domains)
        kindred = [one != source.subject and any({one, source.subject} <= kin for kin in KINDRED) for one in domains]
        is_measured = deployment.is_large and kind != OWN and source.is_in_genres
        facts = (kind, label, kindred, is_measured, is_measured and language == "en" and source.is_in_traffic)
        for shape, document in documents_from(lines, names, 3 if kind == OWN else 1, chance):
            rows.append((list(mask(document)), source.name, shape, *facts))
    documents, *columns = zip(*rows, strict=True)
    text = analyse(documents, profile.tokeniser.rules)
    measures = score(profile.tables, text.tokens, text.document_offsets)
    among_domains = domain_probabilities(profile.calibration.documents, measures)
    return Sample(profile.calibration.norms, measures, among_domains, deployment.is_large, *map(np.array, columns))


def network_inputs(sample):
    return familiarity.features(sample.norms, sample.measures, sample.among_domains)


def network_weights(sample):
    """Large deployments count double. So do their long documents of a domain that was left out, which are few."""
    weights = sample.weights((0.5, 0.15, 0.35), ~sample.is_in_traffic)
    is_long = np.array([length >= 10 for length, _, _ in SHAPES])[sample.shapes]
    return (
        2 * (weights + sample.weights((0, 0, 2), is_long & np.char.endswith(sample.sources, ".opus")))
        if sample.is_large
        else weights
    )


def fit_network(samples, rows=300_000, members=4, units=12):
    """Fit several small networks, and join them into one that gives their mean log-odds."""
    inputs = np.concatenate([network_inputs(one) for one in samples])
    is_own = np.concatenate([one.kinds == OWN for one in samples])
    weights = np.concatenate([network_weights(one) for one in samples])
    chosen = np.random.default_rng(0).choice(len(inputs), rows, p=weights / weights.sum())
    least, most = np.quantile(inputs[chosen], [0.002, 0.998], axis=0)
    inputs = inputs[chosen].clip(least, most)
    means, spreads = inputs.mean(axis=0), inputs.std(axis=0)
    options = {"alpha": 0.05, "batch_size": 1024, "learning_rate_init": 0.005, "max_iter": 12}
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # Stopping early is meant.
        fitted = [
            MLPClassifier((units,), "tanh", random_state=seed, **options).fit(
                (inputs - means) / spreads, is_own[chosen]
            )
            for seed in range(members)
        ]
    hidden = np.hstack([one.coefs_[0] for one in fitted]) / spreads[:, None]
    biases = np.concatenate([one.intercepts_[0] for one in fitted]) - means @ hidden
    output = np.append([one.coefs_[1] for one in fitted], np.sum([one.intercepts_[1] for one in fitted])) / members
    return familiarity.Network._make(values.round(5) for values in (least, most, hidden, biases, output))


def subject_inputs(sample):
    return subjects.features(sample.norms, sample.measures, sample.among_domains)


def fit_subjects(samples, terms=2):
    """Maximise the likelihood of the subjects of foreign documents."""
    parts = []
    for one in samples:
        weights = one.weights(
            (0, 0.4, 0.6), ~one.is_in_reach & ~np.array([is_cut for _, is_cut, _ in SHAPES])[one.shapes]
        )
        if weights[one.kinds == SAME_SUBJECT].any():
            own = weights > 0
            inputs = np.einsum("rfd,rt->rdft", subject_inputs(one)[own], inputs_of(one.measures).terms[own, :terms])
            parts.append((inputs.reshape(*inputs.shape[:2], -1), one.labels[own], one.is_kindred[own], weights[own]))

    def loss(slopes):
        cost, gradient = 0.005 * slopes @ slopes, 0.01 * slopes
        for inputs, labels, is_kindred, weights in parts:
            errors = softmax(np.pad(np.where(is_kindred, -50, inputs @ slopes), ((0, 0), (0, 1))), axis=1)
            cost -= weights @ np.log(errors[np.arange(len(labels)), labels])
            errors[np.arange(len(labels)), labels] -= 1
            gradient += (weights[:, None] * errors[:, :-1]).ravel() @ inputs.reshape(-1, len(slopes))
        return cost, gradient

    best = minimize(loss, np.zeros(parts[0][0].shape[2]), jac=True, method="BFGS", options={"gtol": 1e-2})
    return subjects.SubjectLogit(best.x.reshape(-1, terms).round(5))


def rates(sample, network, logit):
    """At 1 and 10 lines, the share of each kind that a narrow specialist gets, and then a broad one. NaN for none."""
    fit = fit_of(Calibration(None, None, None, sample.norms, network, logit), sample.measures, sample.among_domains)
    rows, best = np.arange(len(sample.kinds)), fit.confidences.argmax(axis=1)
    is_sure = (fit.confidences[rows, best] >= 0.6) & ((best == sample.labels) | (sample.kinds == OTHER))
    is_familiar = fit.familiarity >= np.array(
        [least_familiarity(float(own), SHORT_FAMILIARITY) for own in sample.measures.tokens]
    )
    is_on_subject = (fit.familiar + fit.foreign)[rows, best] > LOSS / (BROAD_GAIN + LOSS)
    return [
        is_taken[chosen].mean() if (chosen := is_counted & (sample.shapes == shape)).any() else np.nan
        for is_taken in (is_sure & is_familiar, is_sure & (is_familiar | is_on_subject))
        for is_counted in (~sample.is_kindred[rows, best] & (sample.kinds == kind) for kind in range(3))
        for shape in (0, 2)
    ]


def report(samples):
    found = {}
    for fold in range(FOLDS):
        rest = [one for index, one in enumerate(samples) if index % FOLDS != fold]
        models = fit_network(rest), fit_subjects(rest)
        for one in samples[fold::FOLDS]:
            found.setdefault("Opus corpora" if one.is_large else "Smaller corpora", []).append(rates(one, *models))
    rows = [
        [f"{name} ({len(own)})", reach, *(f"{a:.0f} / {b:.0f}" for a, b in shares)]
        for name, own in found.items()
        for reach, shares in zip(("narrow", "broad"), 100 * np.nanmean(own, axis=0).reshape(2, 3, 2), strict=True)
    ]
    header = ["Deployments", "Reach", "Own source", "Same subject", "Other subjects"]
    table("Documents that a specialist gets, % at 1 / 10 lines, in deployments that the fit left out", header, rows)


def write(samples):
    models = {"familiarity": as_lists(fit_network(samples)), "subjects": as_lists(fit_subjects(samples))}
    TRANSFER.write_text(json.dumps(models).replace("], ", "],\n") + "\n")


if __name__ == "__main__":
    with Pool(2) as pool:
        scored = pool.map(sample_of, deployments(), 1)
    report(scored)
    if "--write" in sys.argv:
        write(scored)
