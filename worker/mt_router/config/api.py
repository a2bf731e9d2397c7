"""The [api] section."""

from typing import Self

from pydantic import Field, model_validator

from mt_router.config.fields import Name, Section
from mt_router.config.keys import Keyed


class ApiKey(Keyed):
    """An `[api.keys.NAME]` table."""

    tenant: str | None = Field(None, min_length=1, description="The tenant of every request made with this key.")

    @model_validator(mode="after")
    def _names_a_key(self) -> Self:
        if not self.has_key:
            raise ValueError("name the key with api_key_env or api_key_file")
        return self


class Api(Section):
    """The `[api]` table."""

    host: str = Field("127.0.0.1", description="The address that `api` listens on. Any but loopback needs keys.")
    port: int = Field(8080, ge=0, le=65535, description="Its port; 0 picks a free one.")
    keys: dict[Name, ApiKey] = Field({})
    max_requests: int = Field(64, ge=1, description="The most requests in progress. More are refused at once.")
    wait_s: float = Field(10, ge=0, description="Requests wait for an engine until it has failed for this long.")
    timeout_s: float = Field(300, gt=0, description="How long a request may take in all.")
