"""Puts a finished bundle in place in one step, and keeps the one before it."""

import ctypes
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mt_router.errors import BundleError
from mt_router.model.manifest import MANIFEST, RECORD, read_manifest, verify

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_BUNDLE_ENDINGS = (".arpa", ".npy", "calibration.json", MANIFEST, RECORD, ".DS_Store")


def previous_of(bundle: Path) -> Path:
    """Return the folder in which the bundle before this one is kept."""
    return bundle.with_name(bundle.name + ".previous")


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders. It is atomic on Linux's local file systems; elsewhere `second` is absent for an instant."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if rename and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0:
        return
    aside = second.with_name(f".{second.name}.{uuid.uuid4().hex}")
    second.rename(aside)
    first.rename(second)
    aside.rename(first)


def _sound_hash(folder: Path) -> str | None:
    """Return the hash of the bundle in `folder`, or None if it is missing or damaged."""
    try:
        manifest = read_manifest(folder)
        verify(folder, manifest)
    except BundleError:
        return None
    return manifest["hash"]


def _refuse_to_overwrite(folder: Path) -> None:
    files = (path for path in folder.rglob("*") if not path.is_dir())
    other = folder if folder.is_file() else next((f for f in files if not f.name.endswith(_BUNDLE_ENDINGS)), None)
    if other:
        raise BundleError(f"{other} is no part of a bundle and would be lost; move it, or choose another folder")


@contextmanager
def staged(bundle: Path, keep_previous: bool = True) -> Iterator[Path]:
    """Yield an empty folder, which becomes `bundle` if the block succeeds."""
    bundle = bundle.resolve()
    previous, stage = previous_of(bundle), bundle.with_name(f".{bundle.name}.{uuid.uuid4().hex}")
    try:
        for replaced in (bundle, previous) if keep_previous else (bundle,):
            _refuse_to_overwrite(replaced)
        stage.mkdir(parents=True)
        yield stage
        for path in stage.rglob("*.*"):
            with open(path, "rb+") as file:
                os.fsync(file.fileno())
        if not bundle.exists():
            stage.rename(bundle)
            return
        _exchange(stage, bundle)
        # Neither a damaged bundle nor a repeat of the new one may push out the way back.
        if keep_previous and _sound_hash(stage) not in (None, read_manifest(bundle)["hash"]):
            shutil.rmtree(previous, ignore_errors=True)
            stage.rename(previous)
    except OSError as error:
        raise BundleError(f"cannot write the bundle {bundle}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def publish(candidate: Path, bundle: Path) -> str:
    """Check a candidate, make a copy of it the live bundle, and return its hash."""
    manifest = read_manifest(candidate)
    verify(candidate, manifest)
    with staged(bundle) as stage:
        for name in (*manifest["files"], MANIFEST, *[RECORD] * (candidate / RECORD).is_file()):
            (stage / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(candidate / name, stage / name)
        verify(stage, manifest)
    return manifest["hash"]


def roll_back(bundle: Path) -> str:
    """Swap the bundle with the previous one, so that a second call undoes the first."""
    bundle = bundle.resolve()
    previous = previous_of(bundle)
    if (content_hash := _sound_hash(previous)) is None:
        raise BundleError(f"there is no sound bundle at {previous} to go back to; run `mt-router build`")
    if bundle.exists():
        _exchange(previous, bundle)
    else:
        previous.rename(bundle)
    return content_hash
