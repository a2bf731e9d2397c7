"""Keeps a record of what a bundle was made from, so that the next build redoes only what has changed.

The record is no part of the bundle's hash. Without it, or if anything about it is in doubt, a build does everything.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np
from llvmlite.binding import get_host_cpu_name
from pydantic import TypeAdapter

from mt_router.compiled.sources import fingerprint
from mt_router.errors import BundleError
from mt_router.model.bundle import Bundle, load_bundle
from mt_router.model.manifest import RECORD, Manifest, ProfileEntry, read_manifest, verify
from mt_router.training.calibration import TRANSFER
from mt_router.training.validation import Lesson

_LIBRARIES = ("langcodes", "numba", "numpy", "py3langid", "regex", "sacrebleu", "scikit-learn", "scipy", "wordfreq")


@dataclass
class Stage:
    """One part of a bundle: a digest of what it was made from, and what it reported."""

    digest: str
    warnings: list[str] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)


@dataclass
class Record:
    """The stages of a build, by language."""

    hash: str = ""  # of its bundle
    profiles: dict[str, Stage] = field(default_factory=dict)
    learning: dict[str, Stage] = field(default_factory=dict)
    subwords: dict[str, Stage] = field(default_factory=dict)  # by their folders

    def write(self, folder: Path) -> None:
        """Put the record beside the manifest."""
        (folder / RECORD).write_bytes(TypeAdapter(Record).dump_json(self, indent=1))


@cache
def _maker() -> tuple[object, ...]:
    """Describe all else that a bundle's bytes depend on: our code, the libraries and the processor."""
    code = fingerprint(f"{__package__}.build") or uuid4()
    processor = get_host_cpu_name(), os.environ.get("NUMBA_CPU_NAME")
    return code, TRANSFER.read_bytes(), sys.version, *map(version, _LIBRARIES), processor


def digest_of(*inputs: object) -> str:
    """Hash a stage's inputs, which are arrays or have a `repr` that says everything."""
    digest = hashlib.sha256(repr(_maker()).encode())
    for one in inputs:
        digest.update(hashlib.sha256(one.tobytes() if isinstance(one, np.ndarray) else ascii(one).encode()).digest())
    return digest.hexdigest()


def read_record(folder: Path) -> tuple[Record, Manifest] | None:
    """Read a bundle's record and manifest, if both are sound and belong together."""
    with suppress(OSError, ValueError, BundleError):
        record = TypeAdapter(Record).validate_json((folder / RECORD).read_bytes())
        if record.hash == (manifest := read_manifest(folder))["hash"]:
            return record, manifest
    return None


class EarlierBuild:
    """The first of some bundles that has a sound record."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._record = Record()
        for folder in folders:
            if found := read_record(folder):
                self._folder, (self._record, self._manifest) = folder, found
                return

    def _copy(self, subfolder: str, out: Path) -> bool:
        files = {name: own for name, own in self._manifest["files"].items() if name.startswith(f"{subfolder}/")}
        try:
            for name in files:
                shutil.copyfile(self._folder / name, out / name)
            verify(out, self._manifest | {"files": files})
        except OSError, BundleError:
            return False
        return True

    def copy_profile(self, language: str, digest: str, out: Path) -> tuple[Stage, ProfileEntry] | None:
        """Copy a language's files into the folder `out`, if they were made from the same and are undamaged."""
        if (stage := self._record.profiles.get(language)) and stage.digest == digest and self._copy(language, out):
            return stage, self._manifest["languages"][language]
        return None

    def copy_subwords(self, subfolder: str, digest: str, out: Path) -> bool:
        """Do the same for some subword models, and tell whether they were copied."""
        return self._record.subwords.get(subfolder) == Stage(digest) and self._copy(subfolder, out)

    @cached_property
    def _bundle(self) -> Bundle | None:
        with suppress(BundleError):
            if (bundle := load_bundle(self._folder)).hash == self._record.hash:
                return bundle
        return None

    def learning(self, language: str, digest: str) -> tuple[Stage, Bundle] | None:
        """Return the bundle, if what it learnt from a language's outcomes was made from the same."""
        if (stage := self._record.learning.get(language)) is None or stage.digest != digest or not self._bundle:
            return None
        return stage, self._bundle
