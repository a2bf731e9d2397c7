"""A key that is named in router.toml, and kept in the environment or in a file."""

import ipaddress
import os
from typing import Any, Self

from pydantic import Field, model_validator

from mt_router.config.fields import RelativePath, Section
from mt_router.errors import ConfigError


def is_loopback(host: str) -> bool:
    """Tell whether a host name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Keyed(Section):
    """A table that may name a key."""

    api_key_env: str | None = Field(None, description="The environment variable that holds the key.")
    api_key_file: RelativePath | None = Field(None, description="A file that holds the key.")

    @property
    def has_key(self) -> bool:
        """Whether a key is named."""
        return bool(self.api_key_env or self.api_key_file)

    @model_validator(mode="before")
    @classmethod
    def _holds_no_key(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.keys().isdisjoint(("api_key", "key", "auth_key", "token")):
            raise ValueError("a key cannot be written here; name its variable in api_key_env, or its api_key_file")
        return values

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.api_key_env and self.api_key_file:
            raise ValueError("set only one of api_key_env and api_key_file")
        return self

    def read_key(self, table: str) -> str | None:
        """Read the key, if one is named. No error quotes the key, or `api_key_env`, into which it may be pasted."""
        if self.api_key_file:
            source = f"{table}.api_key_file: {self.api_key_file}"
            try:
                key = self.api_key_file.read_text(encoding="utf-8-sig", errors="replace").strip()
            except OSError as error:
                raise ConfigError(f"{source}: {error.strerror}") from None
        elif self.api_key_env:
            source, key = f"{table}.api_key_env: the variable that it names", os.getenv(self.api_key_env, "").strip()
        else:
            return None
        if not key:
            raise ConfigError(f"{source} holds no key")
        if not (key.isascii() and key.isprintable()):
            raise ConfigError(f"{source} must hold only the key, as one line of ASCII")
        return key
