"""The result of the assess stage: what the scores say about a document, before any engine is considered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mt_router.messages.decision import Reason
from mt_router.messages.document import Document
from mt_router.routing.gains import UNREAD, Reading
from mt_router.routing.scoring import ScoredBatch


@dataclass(slots=True)
class BestDomain:
    """The domain that a decision reports, with the figures that metrics and reports need."""

    language: str  # of the profile that scored the document
    domain: str
    confidence: float
    js: float
    tokens: float


@dataclass(slots=True)
class Assessment:
    """All that the policy's steps know about a document. One without a profile has no scores."""

    document: Document
    language_problem: Reason | None = None  # why its language rules out every specialist
    words: int = 0
    known_words: int = 0  # those that occur in some corpus
    novelty: float = 0.0  # how unlike the corpora it is; above 1, too much so for a narrow specialist
    is_novel: bool = False  # It is unlike every domain, and no blend of them.
    domain: int = 0  # the one to route by, as an index into the profile's domains
    probabilities: Sequence[float] = ()  # of each domain; for a blend, each domain's share of the familiar tokens
    best: BestDomain | None = None  # the most probable domain, which for a blend may not be `domain`
    batch: ScoredBatch | None = None  # the full scores of the documents that were scored with it
    row: int = 0  # its own row in `batch` and in `reading`
    reading: Reading = UNREAD  # what the expected gains are made from
    is_blend: bool = False  # It fits no one domain, but each domain's sentences fit that domain.
    parts: Sequence[Assessment] = ()  # the runs that it could be split into
    targets: Sequence[Assessment] = ()  # If `target_lang` is a list, one for each language, with these same scores.

    def taken_as(self, domain: int, domains: int) -> Assessment:
        """Return the assessment of this document as surely of one among so many domains. Its scores stay."""
        certain = [float(index == domain) for index in range(domains)]
        return replace(
            self, language_problem=None, is_novel=False, is_blend=False, domain=domain, probabilities=certain
        )
