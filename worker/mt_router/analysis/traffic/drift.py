"""Finds the domains whose traffic has moved away from their corpora."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mt_router.analysis.traffic.samples import Excerpt, Reservoir
from mt_router.model.bundle import Bundle
from mt_router.text.markup.masking import visible
from mt_router.training.corpus import encode

MOST_EXCESS = 0.05  # of JS over held-out text of the same length, as in MtRouterDrift
MOST_NOVEL = 0.5  # JS tells little of short documents, but up to 40% of familiar lone lines fall back too.
_FEWEST_TEXTS = 20


class Drift(NamedTuple):
    """A domain whose documents are further from its profile than its own held-out text was."""

    language: str
    domain: str
    documents: int  # estimated from the sample
    excess: float
    novel_share: float  # that fell back as `unknown_domain`
    texts: list[str]  # those that are novel or past the limit, the furthest first


def find_drift(placed: Reservoir[Excerpt], bundle: Bundle) -> list[Drift]:
    """Compare the sampled documents that this bundle decided with its held-out text. Largest first."""
    by_domain = defaultdict[tuple[str, str], list[Excerpt]](list)
    for one in placed.items:
        if one.bundle == bundle.hash and one.js is not None and (profile := bundle.profile_for(one.language)):
            by_domain[profile.language, one.domain or ""].append(one)
    found = []
    for (language, domain), own in by_domain.items():
        profile, texts = bundle.profiles[language], [one.text for one in own]
        if (
            not (baseline := profile.calibration.baseline)
            or domain not in profile.domains
            or len(set(texts)) < _FEWEST_TEXTS
        ):
            continue
        tokens = encode(visible(texts), profile.tokeniser.rules).lengths() / np.maximum(
            [one.share for one in own], 1e-6
        )
        excesses = np.array([one.js for one in own]) - baseline.at(profile.domains.index(domain), tokens)[0]
        is_novel = np.array([one.is_novel for one in own])
        excess, novel_share = float(excesses.mean()), float(is_novel.mean())
        if excess > MOST_EXCESS or novel_share > MOST_NOVEL:
            order = np.argsort(-excesses, kind="stable")
            far = dict.fromkeys(texts[at] for at in order[(is_novel | (excesses > MOST_EXCESS))[order]].tolist())
            found.append(Drift(language, domain, round(len(own) * placed.weight), excess, novel_share, list(far)))
    return sorted(found, key=lambda one: -one.documents)
