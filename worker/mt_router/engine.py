"""What an MT engine needs to work behind the router. See docs/engines.md."""

from mt_router.profiles.target_mixture import TargetMixture
from mt_router.stream.client import Delivery, EngineClient
from mt_router.stream.joiner import Joined, Joiner, Overdue

__all__ = ["Delivery", "EngineClient", "Joined", "Joiner", "Overdue", "TargetMixture"]
