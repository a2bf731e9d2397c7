"""The step that gives a share of an engine's documents to one that is on trial."""

from hashlib import blake2b

from mt_router.config.settings import Settings
from mt_router.messages.document import Document
from mt_router.messages.outcome import joined
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator
from mt_router.routing.step import Shortlist, Step, Unavailable

_WHY = "it is among the {:.3g}% of the documents of {} that go to its canary"


def _lot(document: Document, engine: str) -> float:
    """Draw a number from 0 to 1, which is the same in every process for the same id and text.

    The text counts because some senders, such as LibreTranslate's clients, give every document the same id.
    """
    digest = blake2b(f"{engine}\n{document.id}\n{joined(document.content)}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / (1 << 48)


class Canary(Step):
    """Puts the leading engine's canary first for a share of the documents, if it is eligible and none is pinned."""

    always_runs = True

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        engines, names = settings.engines, self.eligible.names
        self._canaries = {
            name: canary
            for name in names
            if (canary := engines[name].canary) and canary.engine in names and not engines[canary.engine].drained
        }
        self.is_needed = bool(self._canaries)

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        document, leader = assessment.document, next(iter(shortlist.engines), "")
        if not (canary := self._canaries.get(leader)) or document.pin_engine or _lot(document, leader) >= canary.share:
            return None
        if canary.engine in unavailable.closed and canary.engine not in unavailable.diverted:
            return None  # It would become a dead letter, though its own engine could take it.
        engines = [canary.engine, *(name for name in shortlist.engines if name != canary.engine)]
        return Shortlist(engines, shortlist.reason, _WHY, (100 * canary.share, leader), canary_for=leader)
