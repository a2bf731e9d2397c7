"""A bundle's manifest: its format, its tokeniser, its languages and the checksum of every file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from mt_router.errors import BundleError
from mt_router.model import migration
from mt_router.text import tokeniser
from mt_router.text.rules import TextRules

MANIFEST = "manifest.json"
RECORD = "made-from.json"  # Only the next build and `report` read it.


class CorpusSize(TypedDict):
    """How much distinct text a domain was built from."""

    lines: int
    tokens: int


class ProfileEntry(TypedDict):
    """The manifest's record of one language."""

    domains: list[str]
    order: int
    drop_punctuation: bool
    text_rules: dict[str, Any]  # the fields of its `TextRules`
    sizes: NotRequired[dict[str, CorpusSize]]


class GainsEntry(TypedDict):
    """The manifest's record of what was learnt about the engines of one language pair."""

    source: str
    target: str
    outcomes: dict[str, int]  # engine -> how many measured it
    text_rules: dict[str, Any]


class SubwordsEntry(TypedDict):
    """The manifest's record of one target language's models on one tokeniser's subwords."""

    language: str
    model: str  # whose tokeniser it was, as router.toml named it
    fingerprint: str  # of that tokeniser
    domains: list[str]
    order: int


class Manifest(TypedDict):
    """The content of manifest.json. `hash` covers all the other fields, and so every file."""

    format: int
    tokeniser: str
    languages: dict[str, ProfileEntry]
    gains: NotRequired[list[GainsEntry]]
    subwords: NotRequired[list[SubwordsEntry]]
    files: dict[str, str]  # path -> SHA-256
    hash: str


def damaged(path: Path, cause: str = "its checksum differs") -> BundleError:
    """Word the error for a file of a bundle that cannot be used."""
    return BundleError(f"{path} is damaged ({cause}); run `mt-router build`, or `mt-router rollback`")


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content_hash(manifest: Mapping[str, object]) -> str:
    content = {key: value for key, value in manifest.items() if key != "hash"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def write_manifest(
    folder: Path,
    languages: dict[str, ProfileEntry],
    gains: Sequence[GainsEntry] = (),
    subwords: Sequence[SubwordsEntry] = (),
) -> str:
    """Write the manifest over everything in `folder`, and return the bundle's hash."""
    files = {path.relative_to(folder).as_posix(): _checksum(path) for path in sorted(folder.glob("*/*"))}
    manifest = Manifest(format=migration.FORMAT, tokeniser=tokeniser.LATEST, languages=languages, files=files, hash="")
    if gains:
        manifest["gains"] = list(gains)
    if subwords:
        manifest["subwords"] = list(subwords)
    manifest["hash"] = _content_hash(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
    return manifest["hash"]


def read_manifest(folder: Path) -> Manifest:
    """Read and check the manifest. Raises `BundleError` if it is missing, damaged or from a later release."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise BundleError(f"no bundle at {folder} ({MANIFEST}: {error.strerror}); run `mt-router build`") from None
    except ValueError, RecursionError:
        manifest = None
    if not isinstance(manifest, dict):
        raise damaged(folder / MANIFEST, "it is no JSON object")
    for key, readable in (("format", migration.readable_formats()), ("tokeniser", list(tokeniser.MASKS))):
        if key in manifest and manifest[key] not in readable:
            raise BundleError(
                f"{folder} has {key} {manifest[key]} and this release reads {', '.join(map(str, readable))}; "
                "upgrade mt-router, or run `mt-router build`"
            )
    if manifest.get("hash") != _content_hash(manifest):
        raise damaged(folder / MANIFEST)
    return cast(Manifest, manifest)


def tokeniser_of(manifest: Manifest, language: str) -> tokeniser.Tokeniser:
    """Return the masks and rules that one language of the bundle was built with."""
    stored = migration.StoredProfile(dict(manifest["languages"][language]), {}, {})
    entry = migration.migrate(stored, manifest["format"]).entry
    return tokeniser.Tokeniser(TextRules(**entry["text_rules"]), manifest["tokeniser"])


def verify(folder: Path, manifest: Manifest, ending: str = "") -> None:
    """Check the files whose names end in `ending` against their checksums. Raises `BundleError`."""
    for name, expected in manifest["files"].items():
        try:
            if name.endswith(ending) and _checksum(folder / name) != expected:
                raise damaged(folder / name)
        except OSError as error:
            raise damaged(folder / name, str(error.strerror)) from None
