"""TLS and SASL options for kafka-python. Files are read anew for each client, so secrets can rotate."""

import ssl
from pathlib import Path
from typing import Any

from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import SecretStr

from mt_router.config.kafka import Kafka, Sasl, Tls
from mt_router.errors import ConfigError


def _secret(value: SecretStr | None, file: Path | None) -> str:
    if file is None:
        return value.get_secret_value() if value else ""
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise ConfigError(f"cannot read the secret in {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"cannot read the secret in {file}: not UTF-8") from None


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, sasl: Sasl) -> None:
        self._sasl = sasl

    def token(self) -> str:
        return _secret(self._sasl.token, self._sasl.token_file)


def _ssl_context(tls: Tls) -> ssl.SSLContext:
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            key = "cert_file or key_file"
            context.load_cert_chain(tls.cert_file, tls.key_file, _secret(tls.key_password, tls.key_password_file))
    except OSError as error:
        raise ConfigError(f"kafka.tls.{key}: {error.strerror}; check the path, PEM format and password") from None
    return context


def security_options(kafka: Kafka) -> dict[str, Any]:
    """Return kafka-python's options for the configured TLS and SASL."""
    protocol = "SSL" if kafka.tls.is_on else "PLAINTEXT"
    options: dict[str, Any] = {"security_protocol": f"SASL_{protocol}" if kafka.sasl else protocol}
    if kafka.tls.is_on:
        options["ssl_context"] = _ssl_context(kafka.tls)
    if sasl := kafka.sasl:
        options["sasl_mechanism"] = sasl.mechanism
        if sasl.mechanism == "OAUTHBEARER":
            options["sasl_oauth_token_provider"] = provider = _TokenProvider(sasl)
            provider.token()  # An unreadable file is reported here, not as a failed login.
        else:
            options["sasl_plain_username"] = sasl.username
            options["sasl_plain_password"] = _secret(sasl.password, sasl.password_file)
    return options
