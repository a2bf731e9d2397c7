"""Brings a profile of an earlier bundle format up to the present one, as it is loaded.

A migration works in memory, from the bundle alone. It needs no corpus and writes no file, so the bundle keeps its
hash, and workers of the earlier release can go on reading the same folder.

To change what a bundle stores, or what its numbers mean, raise `FORMAT` and add the step from the format before.
The bundles in tests/released must then route as they did.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from mt_router.compiled.jit import Array

FORMAT = 1  # what `build` writes


class StoredProfile(NamedTuple):
    """One language's checked files, in the shape that their format gives them."""

    entry: dict[str, Any]  # its part of the manifest
    arrays: dict[str, Array]  # its .npy files, by stem
    calibration: dict[str, Any]


STEPS: dict[int, Callable[[StoredProfile], StoredProfile]] = {}  # format -> the step to the next format


def readable_formats() -> list[int]:
    """List the formats that this release opens."""
    return [*sorted(STEPS), FORMAT]


def migrate(stored: StoredProfile, from_format: int) -> StoredProfile:
    """Apply, in order, each step between `from_format` and the present format."""
    for earlier in range(from_format, FORMAT):
        stored = STEPS[earlier](stored)
    return stored
