"""The [engines.NAME.connector] table."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from mt_router.config.keys import Keyed, is_loopback
from mt_router.messages import languages

Kind = Literal["libretranslate", "openai", "deepl", "apertium", "python", "transformers"]
Weighting = Literal["document", "sentence", "hybrid", "background"]
STRENGTH, DISCOUNT = 0.2, 0.6  # chosen on dev text; see docs/papers.md
_HTTP = {"url", "api_key_env", "api_key_file", "allow_plaintext"}
_OF_THE_MIXTURE = {"mixture", "strength", "foreign_strength", "discount"}
# The settings that only some kinds take, and those that each requires.
_TAKEN: dict[Kind, set[str]] = {
    "libretranslate": _HTTP | {"batch_size"},
    "openai": _HTTP | {"model", "instructions", "options"},
    "deepl": _HTTP | {"batch_size", "options"},
    "apertium": _HTTP,
    "python": {"callable", "batch_size"},
    "transformers": _OF_THE_MIXTURE | {"model", "revision", "prefix", "beams", "device", "precision", "batch_size"},
}
_REQUIRED = {
    "libretranslate": ["url"],
    "openai": ["url", "model"],
    "apertium": ["url"],
    "python": ["callable"],
    "transformers": ["model"],
}
_TASK = re.compile(r"(?i)\s*translate (?:from )?(\w[\w ]*?) (?:in)?to (\w[\w ]*?)\s*:\s*")  # as T5 was taught


def _url(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("write a URL that starts with http:// or https://")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("leave out any password or query; name a key with api_key_env or api_key_file")
    return url.rstrip("/")


def _callable(name: str) -> str:
    if not re.fullmatch(r"[\w.]+:[\w.]+", name):
        raise ValueError("write module:function, as in my_engine:translate")
    return name


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class Connector(Keyed):
    """How the router calls an engine itself."""

    kind: Annotated[Kind, BeforeValidator(_lower)] = Field(
        description="`libretranslate`, `openai`, `deepl`, `apertium`, `python` or `transformers`."
    )
    url: Annotated[str, AfterValidator(_url)] | None = Field(
        None, description="The server's address. For `deepl`, it follows from the key."
    )
    allow_plaintext: bool = Field(False, description="Let a key go to another machine without TLS.")
    model: str | None = Field(
        None, description="For `openai`, the model's name. For `transformers`, its hub name or folder."
    )
    instructions: str | None = Field(None, description="For `openai`, text to add to the system prompt.")
    options: dict[str, JsonValue] = Field({}, description="For `openai` and `deepl`, more fields for each request.")
    callable: Annotated[str, AfterValidator(_callable)] | None = Field(
        None, description="For `python`, the function, as `module:function`."
    )
    revision: str | None = Field(None, description="For `transformers`, the commit or tag of a model on the hub.")
    prefix: str | None = Field(None, description="For `transformers`, text that goes before each sentence.")
    beams: int = Field(4, ge=1, le=32, description="For `transformers`, the width of the beam search.")
    device: Annotated[str, BeforeValidator(_lower)] = Field(
        "auto", description="For `transformers`, a device such as `cpu` or `cuda:1`; `auto` is a GPU if there is one."
    )
    precision: Annotated[Literal["float32", "bfloat16"], BeforeValidator(_lower)] = Field(
        "float32", description="For `transformers`, `float32`, or `bfloat16`, which is faster on hardware that has it."
    )
    mixture: Annotated[Literal["off", Weighting], BeforeValidator(_lower)] = Field(
        "off",
        description="For `transformers`, the target models' weights: `off`, `background`, `document`, `sentence` or "
        "`hybrid`.",
    )
    strength: float = Field(STRENGTH, ge=0, le=1, description="What the mixture's log-probability is multiplied by.")
    foreign_strength: float = Field(0, ge=0, le=1, description="The same, for text that is unlike the corpora.")
    discount: float = Field(
        DISCOUNT, ge=0, le=1, description="How much of a subword's plain frequency is taken out of that probability."
    )
    concurrency: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="The most requests at once from one process; 4 by default, or 1 without a server.",
    )
    batch_size: int = Field(50, ge=1, le=1000, description="The most sentences in a request, where the API takes many.")
    requests_per_s: float | None = Field(None, gt=0, description="The most requests a second from one process.")
    timeout_s: float = Field(60, gt=0, description="How long a request may take; for `transformers`, 600 by default.")
    retries: int = Field(4, ge=0, le=20, description="How often a failed request is repeated before it is judged.")

    @property
    def is_in_process(self) -> bool:
        """Whether its engine runs in the process that calls it."""
        return self.kind in ("python", "transformers")

    @property
    def most_at_once(self) -> int:
        """The most requests at once. A function is not assumed to be safe in threads."""
        return self.concurrency or (1 if self.is_in_process else 4)

    @property
    def has_mixture(self) -> bool:
        """Whether it decodes with the bundle's target models."""
        return self.mixture != "off"

    @property
    def prefix_languages(self) -> tuple[str | None, str | None]:
        """The source and target that a prefix such as `translate English to German: ` names."""
        task = _TASK.fullmatch(self.prefix or "")
        return (languages.named(task[1]), languages.named(task[2])) if task else (None, None)

    @model_validator(mode="before")
    @classmethod
    def _with_time_to_decode(cls, fields: Any) -> Any:
        """Allow for a large model on a CPU, which takes minutes for a request."""
        is_local = isinstance(fields, dict) and _lower(fields.get("kind")) == "transformers"
        return {"timeout_s": 600} | fields if is_local else fields

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if foreign := self.model_fields_set & set().union(*_TAKEN.values()) - _TAKEN[self.kind]:
            raise ValueError(f"kind = '{self.kind}' takes no {min(foreign)}; remove it")
        if lacking := [name for name in _REQUIRED.get(self.kind, ()) if not getattr(self, name)]:
            raise ValueError(f"kind = '{self.kind}' needs {lacking[0]}; add it")
        if "mixture" not in self.model_fields_set and (idle := self.model_fields_set & _OF_THE_MIXTURE):
            raise ValueError(f'{min(idle)} has no effect without a mixture; add mixture = "hybrid"')
        if self.kind == "deepl" and not (self.has_key or self.url):
            raise ValueError("kind = 'deepl' needs api_key_env or api_key_file; add one")
        parts = urlsplit(self.url or "")
        if self.has_key and parts.scheme == "http" and not (self.allow_plaintext or is_loopback(parts.hostname or "")):
            raise ValueError(
                "the key would travel unencrypted; use https, or allow_plaintext = true on a trusted network"
            )
        return self
