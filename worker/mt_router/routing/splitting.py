"""Cuts a mixed document into one part for each run of sentences that suit the same engine."""

import hashlib
from dataclasses import replace
from itertools import pairwise

import orjson

from mt_router.messages.decision import Part
from mt_router.messages.document import Document, Format
from mt_router.routing.assessment import Assessment
from mt_router.routing.decoding import MOST_REPEATED_BYTES, fields_as_written
from mt_router.routing.eligibility import EligibleEngines
from mt_router.text.markup.icu import CHOICE

MOST_PARTS = 100


def _run_bounds(assessment: Assessment, eligible: EligibleEngines) -> list[int]:
    """Return where the runs start and the last one ends, in code points or in segments. One run has no bounds."""
    if (batch := assessment.batch) is None:
        return []
    domains = batch.sentence_domains[batch.sentences_of(assessment.row)].tolist()
    engines = [eligible.usual_engine(domain) for domain in domains]
    if len(set(engines)) < 2:
        return []
    bounds = [0, *(index for index in range(1, len(engines)) if engines[index] != engines[index - 1]), len(engines)]
    if isinstance(assessment.document.content, str):
        points = batch.sentence_bounds(assessment.row)
        return [points[bound] for bound in bounds]
    return bounds


def cut(assessment: Assessment, eligible: EligibleEngines, copies: int = 1) -> list[Document]:
    """Return the document's parts, or none if it must stay whole.

    It stays whole if it is one run, pinned, in the wrong language, or given its domain by a rule. So do HTML, Markdown
    and ICU messages, whose markup a cut would leave open. Its `copies`, one for each target, share the limit on
    repeated bytes.
    """
    document = assessment.document
    if document.format is not Format.TEXT or document.pin_engine or assessment.language_problem:
        return []
    spans = [] if eligible.ruling.domain else list(pairwise(_run_bounds(assessment, eligible)))
    if not spans or len(spans) > MOST_PARTS:
        return []
    fields = fields_as_written(document.raw)
    name = "text" if isinstance(document.content, str) else "segments"
    if name == "text" and CHOICE.search(fields[name]):
        return []
    if copies * (len(spans) - 1) * len(orjson.dumps(fields | {name: None})) > MOST_REPEATED_BYTES:
        return []
    whole = hashlib.blake2b(document.raw, digest_size=12).hexdigest()
    parts = []
    for index, (start, end) in enumerate(spans):
        part = Part(whole=whole, index=index, count=len(spans), start=start, end=end)
        raw = orjson.dumps(fields | {name: fields[name][start:end], "split_part": part})
        parts.append(replace(document, raw=raw, content=document.content[start:end]))
    return parts
