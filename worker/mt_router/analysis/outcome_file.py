"""The file of outcomes that a trial adds to, and resumes from."""

import os
from pathlib import Path
from typing import Any

import orjson

from mt_router.config.settings import Settings
from mt_router.corpora.jsonl import read_objects

Outcome = dict[str, Any]


def default_file(settings: Settings) -> Path:
    """Name a file that `[learning] outcomes` reads, if its first entry allows that."""
    written = next(iter(settings.learning.outcomes), "outcomes").replace("\\", "/").replace("**", ".")
    path = settings.folder / Path(written.replace("*", "trial")).expanduser()
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return path
    return (path.parent if "*" in Path(written).name else path) / "trial.jsonl"


def key_of(outcome: Outcome) -> bytes:
    """Return what two outcomes of the same text have in common."""
    return orjson.dumps([outcome.get(name) for name in ("source_lang", "target_lang", "tenant", "source", "reference")])


class OutcomeFile:
    """The file that a trial adds to. Each outcome is written as soon as it is whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def _mend_end(self) -> None:
        """End the last line, or drop it if a killed trial left it half written."""
        whole, _, last = self.path.read_bytes().rpartition(b"\n")
        try:
            if last.strip():
                orjson.loads(last.removeprefix(b"\xef\xbb\xbf"))
                self.add_line(b"")
        except orjson.JSONDecodeError:
            if last.startswith(b'{"source_lang":'[: len(last)]):
                os.truncate(self.path, len(whole) + bool(whole))

    def read(self) -> list[Outcome]:
        """Read the outcomes. The translations of a text that took several runs are joined in its first line."""
        if not self.path.exists():
            return []
        self._mend_end()
        outcomes, firsts = [], dict[bytes, Outcome]()
        for outcome in filter(None, read_objects(self.path, "those that `mt-router trial` writes")):
            own = outcome.get("translations")
            first = firsts.setdefault(key_of(outcome), outcome) if isinstance(own, dict) else outcome
            if first is outcome or "scores" in outcome or not first["translations"].keys().isdisjoint(own):
                outcomes.append(outcome)
            else:
                first["translations"] |= own
        return outcomes

    def add_line(self, line: bytes) -> None:
        """Append a line."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "ab") as file:
            file.write(line + b"\n")

    def compact(self) -> None:
        """Rewrite the file with one line for each text, in one step."""
        (partial := self.path.with_name(f".{self.path.name}.part")).touch(self.path.stat().st_mode)
        partial.write_bytes(b"".join(orjson.dumps(outcome) + b"\n" for outcome in self.read()))
        partial.replace(self.path)
