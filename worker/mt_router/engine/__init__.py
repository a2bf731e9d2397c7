"""What an MT engine needs to work behind the router. See docs/engines.md."""

from mt_router.engine.client import Delivery, EngineClient
from mt_router.engine.holds import Hold, hold
from mt_router.engine.joiner import Joined, Joiner, Overdue
from mt_router.engine.target_mixture import TargetMixture
from mt_router.translation.logits import MixtureLogitsProcessor
from mt_router.translation.mixing import SubwordMixture, Weights

__all__ = [
    "Delivery",
    "EngineClient",
    "Hold",
    "Joined",
    "Joiner",
    "MixtureLogitsProcessor",
    "Overdue",
    "SubwordMixture",
    "TargetMixture",
    "Weights",
    "hold",
]
