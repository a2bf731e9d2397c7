"""The [kafka] section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from mt_router.config.client_options import ClientOptions
from mt_router.config.fields import RelativePath, Section, Topic


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


class Tls(Section):
    """The `[kafka.tls]` table."""

    enabled: bool | None = Field(
        None, description="Use TLS with the system's CAs. Setting any file below also turns TLS on."
    )
    ca_file: RelativePath | None = Field(None, description="The CA that signed the brokers' certificates, as PEM.")
    cert_file: RelativePath | None = Field(None, description="The client certificate for mutual TLS, as PEM.")
    key_file: RelativePath | None = Field(None, description="The client certificate's private key, as PEM.")
    key_password: SecretStr | None = Field(None, description="The key's password.")
    key_password_file: RelativePath | None = Field(None, description="A file that holds the key's password.")

    @property
    def is_on(self) -> bool:
        """Whether connections are encrypted."""
        return bool(self.ca_file or self.cert_file) if self.enabled is None else self.enabled

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file; set both for mutual TLS")
        return self


Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]


class Sasl(Section):
    """The `[kafka.sasl]` table."""

    mechanism: Annotated[Mechanism, BeforeValidator(_upper)] = Field(
        description="`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`."
    )
    username: str | None = Field(None, description="The user's name, for PLAIN and SCRAM.")
    password: SecretStr | None = Field(
        None, description="The password, for PLAIN and SCRAM. Set it from the environment."
    )
    password_file: RelativePath | None = Field(None, description="A file that holds the password.")
    token: SecretStr | None = Field(None, description="The token, for OAUTHBEARER. Set it from the environment.")
    token_file: RelativePath | None = Field(None, description="A file that holds the token; read at each login.")
    allow_plaintext: bool = Field(False, description="Let PLAIN and OAUTHBEARER send their secret without TLS.")

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        if self.mechanism == "OAUTHBEARER":
            if bool(self.token) == bool(self.token_file):
                raise ValueError("OAUTHBEARER needs one of token and token_file")
        elif not self.username or bool(self.password) == bool(self.password_file):
            raise ValueError(f"{self.mechanism} needs username, and one of password and password_file")
        return self


class Kafka(Section):
    """The `[kafka]` table."""

    bootstrap_servers: Annotated[str, BeforeValidator(_joined)] = Field(
        "localhost:9092",
        pattern=r"^\s*[^\s,/]+(\s*,\s*[^\s,/]+)*\s*$",
        description="The brokers, as `host:port` with commas between them.",
    )
    input_topic: Topic = Field("mt.documents", description="Where documents arrive.")
    dead_letter_topic: Topic = Field("mt.dead-letters", description="Where rejected records go.")
    result_topic: Topic = Field("mt.translations", description="Where `run-engines` writes results.")
    join_timeout_s: float = Field(
        7 * 86_400, gt=0, description="How long a split document waits for its parts; the engine topics' retention."
    )
    replay_topic: Topic | None = Field(
        None, description="Where replay keeps its progress. By default the dead-letter topic's name with `.replayed`."
    )
    group_id: str = Field("mt-router", min_length=1, description="The consumer group; prefixes transactional ids.")
    delivery: Literal["exactly_once", "at_least_once"] = Field(
        "exactly_once", description="`at_least_once` is for brokers without transactions."
    )
    batch_size: int = Field(750, ge=1, description="The most records in one transaction.")
    batch_bytes: int = Field(
        4 << 20, ge=1, description="A transaction also ends at the record that reaches this many uncompressed bytes."
    )
    session_timeout_s: float = Field(10, gt=0, description="How long a dead worker keeps its partitions.")
    transaction_timeout_s: float = Field(
        10, gt=0, description="How long a dead worker's open transaction blocks readers."
    )
    max_poll_interval_s: float = Field(120, gt=0, description="The longest a batch may take before it is redone.")
    partitions: int = Field(6, ge=1, description="The partitions of each topic that `topics` creates.")
    replication_factor: int | None = Field(
        None,
        ge=1,
        description="The replicas of each topic that `topics` creates; by default 3, or every broker if fewer.",
    )
    max_input_bytes: int = Field(
        2 << 20, ge=1024, description="The `max.message.bytes` that `topics` gives the input topic."
    )
    tls: Tls = Tls()
    sasl: Sasl | None = None
    options: ClientOptions = ClientOptions()

    @property
    def replay_progress_topic(self) -> str:
        """The topic that records which dead letters were sent back."""
        return self.replay_topic or f"{self.dead_letter_topic[:240]}.replayed"

    @property
    def parts_topic(self) -> str:
        """The topic in which translated parts wait for the rest of their document."""
        return f"{self.result_topic[:240]}.parts"

    @model_validator(mode="after")
    def _secrets_stay_secret(self) -> Self:
        readable = self.sasl and not self.sasl.allow_plaintext and not self.sasl.mechanism.startswith("SCRAM")
        if readable and not self.tls.is_on:
            raise ValueError(
                "this SASL mechanism would send its secret unencrypted; "
                "set tls.enabled = true, or sasl.allow_plaintext = true on a trusted network"
            )
        return self
