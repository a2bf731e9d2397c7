"""Tells a blend of known domains from a document of no known domain."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mt_router.messages.document import Content
from mt_router.routing.scoring import ProfileScorer, ScoredBatch
from mt_router.text.batch import analyse


def _sentences(batch: ScoredBatch, row: int, content: Content) -> list[str]:
    if isinstance(content, str):
        return [content[start:end] for start, end in pairwise(batch.sentence_bounds(row))]
    return content


def find_blends(scorer: ProfileScorer, batch: ScoredBatch, contents: Sequence[Content]) -> dict[int, list[float]]:
    """Find the novel documents whose sentences fit once they are grouped by domain.

    Returns the row of each, with each domain's share of its tokens.
    """
    shares, groups, owners = {}, [], []
    for row in np.flatnonzero(batch.is_novel).tolist():
        span = batch.sentences_of(row)
        domains, tokens = batch.sentence_domains[span], batch.scores.sentences.tokens[span]
        if (domains != domains[0]).any():
            sentences = _sentences(batch, row, contents[row])
            shares[row] = (np.bincount(domains, tokens, len(batch.profile.domains)) / tokens.sum()).tolist()
            for domain in np.unique(domains):
                groups.append([sentences[index] for index in np.flatnonzero(domains == domain)])
                owners.append(row)
    if not groups:
        return {}
    fits = scorer.score(analyse(groups, batch.profile.tokeniser.rules), groups).fits
    misfits = set(np.array(owners)[~fits].tolist())
    return {row: own for row, own in shares.items() if row not in misfits}
