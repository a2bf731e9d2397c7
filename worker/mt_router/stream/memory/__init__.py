"""A backend without a broker, for tests of what stands on `backend.py`. It is no basis for any delivery guarantee."""

from mt_router.stream.memory.clients import Memory
from mt_router.stream.memory.cluster import MemoryCluster

__all__ = ["Memory", "MemoryCluster"]
