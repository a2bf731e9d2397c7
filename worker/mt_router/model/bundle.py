"""Saves and loads a bundle: for each language, ARPA files, the arrays made from them, and a calibration."""

import hashlib
import io
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

import numpy as np

from mt_router.compiled.jit import Array, offsets_of
from mt_router.compiled.memory import CACHE_LINE
from mt_router.errors import BundleError
from mt_router.messages import languages
from mt_router.model.learnt import GainTables, LearntGains
from mt_router.model.manifest import GainsEntry, Manifest, ProfileEntry, damaged, read_manifest, tokeniser_of, verify
from mt_router.model.migration import StoredProfile, migrate
from mt_router.model.naming import assembled, by_name
from mt_router.model.profile import Calibration, Profile
from mt_router.model.scorer import Arrays, Tables
from mt_router.text.markup.masking import Mask
from mt_router.text.rules import TextRules
from mt_router.text.tokeniser import MASKS

_MOST_TRIES, _SWAP_S = 20, 0.02  # A swap is three renames at most, which take far less than this.
_GAINS_FILE = "learnt-gains/{}-{}.npy"


def _closest_profile(profiles: dict[str, Profile], tag: str | None) -> Profile | None:
    """Find the profile that scores text of this language."""
    language = languages.closest(tag, profiles) if tag else None
    return profiles[language] if language else None


class Bundle:
    """A loaded bundle: its content hash, its masks, a profile for each language, and what outcomes taught it."""

    def __init__(
        self, content_hash: str, mask: Mask, profiles: dict[str, Profile], gains: Sequence[LearntGains] = ()
    ) -> None:
        self.hash, self.mask, self.profiles = content_hash, mask, profiles
        self.gains: dict[str, dict[str, LearntGains]] = {}  # by source, and then target
        for learnt in gains:
            self.gains.setdefault(learnt.source, {})[learnt.target] = learnt
        # A cached method would make a cycle, and a replaced bundle would stay in memory until a full collection.
        self.profile_for = lru_cache(maxsize=1024)(partial(_closest_profile, profiles))

    def gains_from(self, source: str | None) -> dict[str, LearntGains]:
        """Return what was learnt for each target of a source language, which goes by its profile if it has one."""
        if not (source and self.gains):
            return {}
        if profile := self.profile_for(source):
            return self.gains.get(profile.language, {})
        return self.gains.get(languages.closest(source, self.gains.keys() - self.profiles.keys()) or "", {})

    def gains_for(self, source: str | None, target: str | None) -> LearntGains | None:
        """Return what was learnt for a language pair. An unstated target takes the source's only one."""
        by_target = self.gains_from(source)
        return by_target.get(languages.closest_target(target, by_target) or "")


def save_arrays(folder: Path, nest: tuple[object, ...]) -> None:
    """Write a file for each array in a nest of them."""
    for name, array in by_name(nest):
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def save_profile(folder: Path, profile: Profile) -> ProfileEntry:
    """Write all but the ARPA files, and return the profile's entry for the manifest."""
    save_arrays(folder / profile.language, profile.tables.arrays)
    (folder / profile.language / "calibration.json").write_text(json.dumps(profile.calibration.to_json()))
    return ProfileEntry(
        domains=list(profile.domains),
        order=profile.tables.order,
        drop_punctuation=profile.tables.drop_punctuation,
        text_rules=profile.tokeniser.rules._asdict(),
    )


def save_corrections(folder: Path, language: str, table: Array) -> None:
    """Replace the corrections of a saved profile."""
    np.save(folder / language / "corrections.npy", table, allow_pickle=False)


def save_gains(folder: Path, gains: Sequence[LearntGains]) -> list[GainsEntry]:
    """Write what was learnt for each language pair, and return the entries for the manifest."""
    for number, learnt in enumerate(gains):
        for name, array in learnt.tables._asdict().items():
            (path := folder / _GAINS_FILE.format(number, name)).parent.mkdir(exist_ok=True)
            np.save(path, np.ascontiguousarray(array), allow_pickle=False)
    return [
        GainsEntry(source=one.source, target=one.target, outcomes=one.outcomes, text_rules=one.rules._asdict())
        for one in gains
    ]


def _read_checked(folder: Path, manifest: Manifest, names: Sequence[str]) -> list[Array]:
    """Copy the files' bytes into memory and check them. A mapped file would change if someone overwrote it.

    They share one block, for which NumPy asks the system for huge pages. Look-ups all over it then cost far less.
    """
    try:
        sizes = [(folder / name).stat().st_size for name in names]
        starts = offsets_of([-(-size // CACHE_LINE) * CACHE_LINE for size in sizes])  # No row straddles two lines.
        block = np.empty(starts[-1] + CACHE_LINE, np.uint8)
        block = block[-block.ctypes.data % CACHE_LINE :]
        contents = [block[start : start + size] for start, size in zip(starts, sizes, strict=False)]
        for name, content in zip(names, contents, strict=True):
            with open(folder / name, "rb") as file:
                file.readinto(content.data)
            if hashlib.sha256(content.data).hexdigest() != manifest["files"].get(name):
                raise damaged(folder / name)
    except OSError as error:
        raise damaged(Path(error.filename or folder), str(error.strerror)) from None
    return contents


def _as_array(content: Array) -> Array:
    header = io.BytesIO(content[:4096].tobytes())
    np.lib.format.read_magic(header)
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    return content[header.tell() :].view(dtype).reshape(shape)


def read_arrays(folder: Path, manifest: Manifest, subfolder: str) -> dict[str, Array]:
    """Read and check the arrays in one of a bundle's folders, by name."""
    paths = [path for path in map(PurePosixPath, manifest["files"]) if path.match(f"{subfolder}/*.npy")]
    contents = _read_checked(folder, manifest, list(map(str, paths)))
    return {path.stem: _as_array(content) for path, content in zip(paths, contents, strict=True)}


def _read_stored(folder: Path, manifest: Manifest, language: str) -> StoredProfile:
    """Read one language's files, whatever their format names them."""
    (calibration,) = _read_checked(folder, manifest, [f"{language}/calibration.json"])
    arrays = read_arrays(folder, manifest, language)
    return StoredProfile(dict(manifest["languages"][language]), arrays, json.loads(calibration.tobytes()))


def _read_gain_tables(folder: Path, manifest: Manifest, number: int) -> GainTables:
    names = [_GAINS_FILE.format(number, name) for name in GainTables._fields]
    return GainTables._make(map(_as_array, _read_checked(folder, manifest, names)))


def _read_bundle(folder: Path) -> Bundle:
    manifest, profiles = read_manifest(folder), {}
    with ThreadPoolExecutor(1) as other_core:
        checked = other_core.submit(verify, folder, manifest, ".arpa")
        stored = {language: _read_stored(folder, manifest, language) for language in manifest["languages"]}
        checked.result()
    for language in manifest["languages"]:
        entry, arrays, calibration = migrate(stored.pop(language), manifest["format"])
        tokeniser = tokeniser_of(manifest, language)
        options = entry["order"], entry["drop_punctuation"], tokeniser.rules, entry.get("takes_shortcuts", True)
        tables = Tables(assembled(Arrays, arrays), len(entry["domains"]), *options)
        profiles[language] = Profile(
            language, tuple(entry["domains"]), tokeniser, tables, Calibration.from_json(calibration)
        )
    gains = [
        LearntGains(
            entry["source"],
            entry["target"],
            dict(sorted(entry["outcomes"].items())),
            TextRules(**entry["text_rules"]),
            _read_gain_tables(folder, manifest, number),
        )
        for number, entry in enumerate(manifest.get("gains", ()))
    ]
    return Bundle(manifest["hash"], MASKS[manifest["tokeniser"]], profiles, gains)


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def despite_swaps[Read](folder: Path, read: Callable[[], Read]) -> Read:
    """Call `read`, and again if it failed while `publish` or `rollback` was swapping the folder."""
    for _ in range(_MOST_TRIES - 1):
        before = _identity(folder)
        try:
            return read()
        except BundleError, OSError:
            time.sleep(_SWAP_S)  # Where the swap is not atomic, the folder is absent for an instant.
            if _identity(folder) == before:
                raise
    return read()


def load_bundle(folder: Path) -> Bundle:
    """Load and check a bundle of any released format. Raises `BundleError`."""
    return despite_swaps(folder, lambda: _read_bundle(folder))
