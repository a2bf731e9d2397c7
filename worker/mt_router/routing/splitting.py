"""Cuts a mixed document into one part per run of sentences that suit the same engine."""

import hashlib
import json
from dataclasses import replace
from itertools import pairwise

import orjson

from mt_router.routing.assessment import Assessment
from mt_router.routing.documents import Document
from mt_router.routing.messages import Part
from mt_router.routing.policy import Policy

MOST_PARTS = 100  # Each part repeats the document's other fields,
_MOST_REPEATED = 32 << 20  # which may come to this many bytes in all.


def _bounds(document: Document, assessment: Assessment, index: int, policy: Policy) -> list[int]:
    """Where the runs start and the last one ends, in code points or in segments."""
    first, last = assessment.text.document_offsets[index : index + 2]
    engines = [policy.engine_for(domain) for domain in assessment.sentence_domains[first:last].tolist()]
    bounds = [0, *(place for place in range(1, len(engines)) if engines[place] != engines[place - 1]), len(engines)]
    if isinstance(document.content, str):
        points = assessment.text.point_offsets[first:]
        return [int(points[bound] - points[0]) for bound in bounds]
    return bounds


def cut(document: Document, assessment: Assessment, index: int, policy: Policy) -> list[Document]:
    """No parts for a document of one run, a pinned one, or HTML, whose elements a cut would leave open."""
    bounds = [] if document.is_html or document.pin_engine else _bounds(document, assessment, index, policy)
    if not 2 <= len(bounds) - 1 <= MOST_PARTS:
        return []
    fields = json.loads(
        document.raw, parse_int=orjson.Fragment, parse_float=orjson.Fragment
    )  # Numbers stay as written.
    name = "text" if isinstance(document.content, str) else "segments"
    if (len(bounds) - 2) * len(orjson.dumps(fields | {name: None})) > _MOST_REPEATED:
        return []
    whole = hashlib.blake2b(document.raw, digest_size=12).hexdigest()
    parts = []
    for place, (start, end) in enumerate(pairwise(bounds)):
        part = Part(whole=whole, index=place, count=len(bounds) - 1, start=start, end=end)
        raw = orjson.dumps(fields | {name: fields[name][start:end], "split_part": part})
        parts.append(replace(document, raw=raw, content=document.content[start:end]))
    return parts
