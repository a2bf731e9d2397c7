"""Tells a blend of known domains from a document of none."""

from collections.abc import Sequence

import numpy as np

from mt_router.routing.assessment import Assessment, Assessor
from mt_router.routing.messages import Reason
from mt_router.text.batch import Content, analyse


def sentences_of(assessment: Assessment, index: int, content: Content) -> list[str]:
    if not isinstance(content, str):
        return content
    first, last = assessment.text.document_offsets[index : index + 2]
    offsets = (assessment.text.point_offsets[first : last + 1] - assessment.text.point_offsets[first]).tolist()
    return [content[offsets[place] : offsets[place + 1]] for place in range(last - first)]


def blends(assessor: Assessor, assessment: Assessment, contents: Sequence[Content]) -> dict[int, list[float]]:
    """Documents that fit no one domain although each domain's sentences do, with the domains' token shares."""
    shares, parts, owners = {}, [], []
    for index, doubt in enumerate(assessment.doubts):
        if doubt is not Reason.UNKNOWN_DOMAIN:
            continue
        span = slice(*assessment.text.document_offsets[index : index + 2])
        domains, tokens = assessment.sentence_domains[span], assessment.scores.sentences.tokens[span]
        if (domains != domains[0]).any():
            sentences = sentences_of(assessment, index, contents[index])
            shares[index] = (np.bincount(domains, tokens, len(assessor.profile.domains)) / tokens.sum()).tolist()
            for domain in np.unique(domains):
                parts.append([sentences[place] for place in np.flatnonzero(domains == domain)])
                owners.append(index)
    if parts:
        doubts = assessor.assess(analyse(parts, assessor.profile.split_clitics), parts).doubts
        for index, doubt in zip(owners, doubts, strict=True):
            if doubt:
                shares.pop(index, None)
    return shares
