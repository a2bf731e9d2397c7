"""Field types that several sections share."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

from mt_router.messages import languages

BACKGROUND = "background"


class Section(BaseModel):
    """A table of router.toml. It is immutable, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def _language(tag: str) -> str:
    if (result := languages.canonical(tag)) is None:
        raise ValueError(f"{tag!r} is not a language tag; write one such as 'en' or 'pt-BR'")
    return result


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("use up to 64 letters, digits, '_', '-' and '.' in a name")
    return name


def _domain(name: str) -> str:
    if name.lower() == BACKGROUND:
        raise ValueError(f"'{BACKGROUND}' names the model of all domains together; choose another name")
    return name


def _topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError("Kafka allows up to 249 ASCII letters, digits, '.', '_' and '-' in a topic name")
    return name


def _located(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Language = Annotated[str, AfterValidator(_language)]
Name = Annotated[str, AfterValidator(_name)]
DomainName = Annotated[Name, AfterValidator(_domain)]
Topic = Annotated[str, AfterValidator(_topic)]
RelativePath = Annotated[Path, AfterValidator(_located)]
OneOrMore = BeforeValidator(_listed)
