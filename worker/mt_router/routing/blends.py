"""Tells a blend of known domains from a document of no known domain."""

from collections.abc import Sequence

import numpy as np

from mt_router.compiled.jit import lengths_of
from mt_router.messages.document import Content
from mt_router.model.fit import Fit
from mt_router.routing.gains import Reading
from mt_router.routing.scoring import ProfileScorer, ScoredBatch, sentences_in
from mt_router.text.batch import analyse

_FAMILIAR_SHARE = 0.5  # of a blend's tokens; the rest may be foreign, as a footer or a quotation is


def find_blends(scorer: ProfileScorer, batch: ScoredBatch, contents: Sequence[Content]) -> dict[int, list[float]]:
    """Find the novel documents that are mostly familiar once their sentences are grouped by domain.

    Returns the row of each, with the share of its tokens that are familiar text of each domain.
    """
    rows, groups, owners, domains_of, sizes = list[int](), [], [], [], []
    for row in np.flatnonzero(batch.is_novel & (lengths_of(batch.text.document_offsets) > 1)).tolist():
        span = batch.sentences_of(row)
        domains, tokens = batch.sentence_domains[span], batch.scores.sentences.tokens[span]
        if (domains != domains[0]).any():
            sentences, shares = (
                sentences_in(batch.text, row, contents[row]),
                np.bincount(domains, tokens) / tokens.sum(),
            )
            for domain in np.flatnonzero(shares).tolist():
                groups.append([sentences[index] for index in np.flatnonzero(domains == domain)])
                owners.append(len(rows))
                domains_of.append(domain)
                sizes.append(shares[domain])
            rows.append(row)
    if not groups:
        return {}
    familiarity = scorer.score(analyse(groups, batch.profile.tokeniser.rules), groups).fit.familiarity
    familiar = np.zeros((len(rows), len(batch.profile.domains)))
    familiar[owners, domains_of] = familiarity * sizes
    # A bundle of format 1 takes a group as familiar or not, and needs all of them to be.
    needed = 1 - 1e-9 if batch.profile.calibration.novelty else _FAMILIAR_SHARE
    return {row: own.tolist() for row, own in zip(rows, familiar, strict=True) if own.sum() >= needed}


def read(scorer: ProfileScorer, batch: ScoredBatch, contents: Sequence[Content]) -> Reading:
    """Return the batch's fit, in which a blend has its shares of familiar tokens."""
    fit, is_blend = Fit._make(map(np.copy, batch.fit)), np.zeros(len(contents), bool)
    for row, shares in find_blends(scorer, batch, contents).items():
        fit.familiar[row], fit.confidences[row] = shares, np.divide(shares, sum(shares))
        fit.foreign[row], is_blend[row] = 0, True
    return Reading(batch.text, fit, is_blend)
