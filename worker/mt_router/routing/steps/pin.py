"""The step for a document that names its own engine."""

from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Cause, Rejection
from mt_router.routing.assessment import Assessment
from mt_router.routing.step import Shortlist, Step, Unavailable


class Pin(Step):
    """Narrows to the engine in `pin_engine`, and rejects a pin that is not eligible."""

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if (pin := assessment.document.pin_engine) is None:
            return None
        if pin not in self.settings.engines:
            raise Rejection(Cause.INVALID_PIN, "pin_engine names no configured engine")
        if not self.eligible.ruling.allows(pin):
            raise Rejection(Cause.INVALID_PIN, f"pin_engine: {pin} is barred by {self.eligible.confined_by}")
        if pin not in self.eligible.names:
            message = f"pin_engine: {pin} does not serve {self.eligible.language_pair} for this tenant"
            raise Rejection(Cause.INVALID_PIN, message)
        return Shortlist([pin], Reason.PINNED, "the document names this engine in pin_engine", is_final=True)
