"""The bundle on disk: a manifest with checksums, ARPA files, and arrays made from them for speed."""

import hashlib
import io
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.errors import BundleError
from mt_router.profiles.profile import Calibration, Profile
from mt_router.scoring.scorer import Arrays, Tables
from mt_router.text.tokens import SIGNATURE

FORMAT = 1
MANIFEST = "manifest.json"
_REMEDY = "run `mt-router build`, or `mt-router rollback`"
_MOST_TRIES, _SWAP_S = 20, 0.02
Manifest = dict[str, Any]
Read = TypeVar("Read")


@dataclass(frozen=True)
class Bundle:
    hash: str
    profiles: dict[str, Profile]


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content_hash(manifest: Manifest) -> str:
    content = {key: value for key, value in manifest.items() if key != "hash"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def save_profile(folder: Path, profile: Profile) -> dict[str, Any]:
    """Write all but the ARPA files, and return the profile's entry for the manifest."""
    for name, array in profile.tables.arrays._asdict().items():
        np.save(folder / profile.language / f"{name}.npy", array, allow_pickle=False)
    (folder / profile.language / "calibration.json").write_text(json.dumps(profile.calibration.to_json()))
    return {
        "domains": profile.domains,
        "order": profile.tables.order,
        "drop_punctuation": profile.tables.drop_punctuation,
        "split_clitics": profile.split_clitics,
    }


def seal(folder: Path, languages: dict[str, Any]) -> str:
    """Write the manifest over everything in `folder`, and return the bundle's hash."""
    files = {path.relative_to(folder).as_posix(): _checksum(path) for path in sorted(folder.glob("*/*"))}
    manifest: Manifest = {"format": FORMAT, "tokeniser": SIGNATURE, "languages": languages, "files": files}
    manifest["hash"] = content_hash = _content_hash(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
    return content_hash


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise BundleError(f"no bundle at {folder} ({MANIFEST}: {error.strerror}); run `mt-router build`") from None
    except (ValueError, RecursionError):
        manifest = None
    if isinstance(manifest, dict):
        for key, supported in (("format", FORMAT), ("tokeniser", SIGNATURE)):
            if manifest.get(key, supported) != supported:
                raise BundleError(
                    f"{folder} has {key} {manifest[key]} and this release reads {supported}; "
                    "use the release that built it, or run `mt-router build`"
                )
        if manifest.get("hash") == _content_hash(manifest):
            return manifest
    raise BundleError(f"{folder / MANIFEST} is damaged; {_REMEDY}")


def _read_checked(folder: Path, manifest: Manifest, name: str) -> Array:
    """The file's bytes, copied: a mapped file would change under a worker if someone overwrote it."""
    try:
        with open(folder / name, "rb") as file:
            size = file.seek(0, 2)
            file.seek(0)
            block = np.empty(size + 64, np.uint8)
            content = block[-block.ctypes.data % 64 :][:size]  # No row then straddles two cache lines.
            file.readinto(content.data)
    except OSError as error:
        raise BundleError(f"{folder / name}: {error.strerror}; {_REMEDY}") from None
    if hashlib.sha256(content.data).hexdigest() != manifest["files"].get(name):
        raise BundleError(f"{folder / name} is damaged (its checksum differs); {_REMEDY}")
    return content


def _read_array(folder: Path, manifest: Manifest, name: str) -> Array:
    content = _read_checked(folder, manifest, name)
    header = io.BytesIO(content[:4096].tobytes())
    np.lib.format.read_magic(header)
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    return content[header.tell() :].view(dtype).reshape(shape)


def verify(folder: Path, manifest: Manifest, ending: str = "") -> None:
    """Check the files whose names end in `ending`."""
    for name, expected in manifest["files"].items():
        try:
            if name.endswith(ending) and _checksum(folder / name) != expected:
                raise BundleError(f"{folder / name} is damaged (its checksum differs); {_REMEDY}")
        except OSError as error:
            raise BundleError(f"{folder / name}: {error.strerror}; {_REMEDY}") from None


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def despite_swaps(folder: Path, read: Callable[[], Read]) -> Read:
    """Call `read`, and again if it failed while `publish` or `rollback` was swapping the folder."""
    for _ in range(_MOST_TRIES - 1):
        before = _identity(folder)
        try:
            return read()
        except (BundleError, OSError):
            time.sleep(_SWAP_S)  # Where the swap is not atomic, the folder is absent for an instant.
            if _identity(folder) == before:
                raise
    return read()


def load_bundle(folder: Path) -> Bundle:
    return despite_swaps(folder, lambda: _read_bundle(folder))


def _read_bundle(folder: Path) -> Bundle:
    manifest, profiles = read_manifest(folder), {}
    verify(folder, manifest, ".arpa")
    for language, entry in manifest["languages"].items():
        arrays = Arrays._make(_read_array(folder, manifest, f"{language}/{name}.npy") for name in Arrays._fields)
        calibration = json.loads(_read_checked(folder, manifest, f"{language}/calibration.json").tobytes())
        profiles[language] = Profile(
            language,
            tuple(entry["domains"]),
            entry["split_clitics"],
            Tables(arrays, len(entry["domains"]), entry["order"], entry["drop_punctuation"]),
            Calibration.from_json(calibration),
        )
    return Bundle(manifest["hash"], profiles)
