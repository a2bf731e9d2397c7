"""A Hugging Face tokeniser, as the target models see it. Nothing here needs PyTorch."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from mt_router.config.connector import Connector
from mt_router.errors import ConfigError, RouterError

_PROBE = "Größe, café & 25.5% – “Привет” مرحبا 你好 [1]."  # shows how a tokeniser normalises and cuts
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_LONGEST_CAUSE = 300  # characters


class ModelSource(NamedTuple):
    """Where a model's files are."""

    name: str  # a folder's path, or a name on the hub
    revision: str | None
    is_folder: bool
    table: str  # where router.toml names it, for messages

    @classmethod
    def of(cls, config: Connector, folder: Path, table: str) -> ModelSource:
        """Take `model` as a folder beside router.toml if there is one, and else as a name on the hub."""
        name = config.model or ""
        if (path := folder / Path(name).expanduser()).is_dir():
            return cls(str(path.resolve()), None, True, table)
        if not _HUB_NAME.fullmatch(name):
            raise ConfigError(f"{table}.model: there is no folder {path}, and this is no name on the hub")
        return cls(name, config.revision, False, table)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Turn any failure to load its files into a `ConfigError` that names the table of router.toml."""
        if not find_spec("transformers"):
            raise ConfigError(f"{self.table}: kind = 'transformers' needs its extra; install mt-router[transformers]")
        try:
            yield
        except RouterError:
            raise
        except Exception as error:
            what = "cannot be loaded" if self.is_folder else "is no folder, and cannot be loaded from the hub"
            cause = " ".join(str(error).split())[:_LONGEST_CAUSE] or type(error).__name__
            raise ConfigError(f"{self.table}.model: {self.name} {what}: {cause}") from None

    def tokenizer(self) -> Any:
        """Load its tokeniser, with no code of the model's own."""
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.name, revision=self.revision, trust_remote_code=False)
        if len(tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)) < 2:  # It makes one up from no files.
            raise OSError("it has no tokeniser files; save the tokeniser beside the model")
        return tokenizer


def markers_of(tokenizer: Any) -> dict[str, int]:
    """Return the tokens that are no text, such as padding, languages and the unknown, with their ids."""
    special = dict(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True))
    return special | dict(getattr(tokenizer, "lang_token_to_id", {}))  # M2M-100 may not count its languages as special.


class Subwords:
    """Cuts target text into a tokeniser's subwords."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self.end = tokenizer, int(tokenizer.eos_token_id)
        markers = sorted(markers_of(tokenizer).values())
        self.starts = [marker for marker in markers if marker != tokenizer.unk_token_id]  # A sentence follows them.
        self.count = max(len(tokenizer), markers[-1] + 1)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids, without markers. Text that spells a marker stays text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        # A multilingual one cuts all languages alike, and would first want the target named.
        side = "text" if hasattr(self._tokenizer, "src_lang") else "text_target"
        return self._tokenizer(**{side: list(texts)}, **options)["input_ids"] if texts else []

    @cached_property
    def brackets(self) -> tuple[list[int], list[int]]:
        """The ids of the subwords that have a `[`, and of those that have a `]`."""
        vocabulary = self._tokenizer.get_vocab()
        opening, closing = ([own for subword, own in vocabulary.items() if bracket in subword] for bracket in "[]")
        return opening, closing

    @cached_property
    def fingerprint(self) -> str:
        """A hash that differs between tokenisers whose ids mean different things."""
        described = sorted(self._tokenizer.get_vocab().items()), self.end, self.encode([_PROBE])
        return hashlib.sha256(ascii(described).encode()).hexdigest()[:12]
