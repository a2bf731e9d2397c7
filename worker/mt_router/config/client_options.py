"""The [kafka.options] section: further options for kafka-python's clients, under its own names."""

from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, field_validator, model_validator

from mt_router.config.fields import Section

Amount = Annotated[int | None, Field(ge=0, lt=2**31)]
TimeOut = Annotated[int | None, Field(ge=100, lt=2**31)]  # Less is a mistake for seconds.

_REFUSED = {
    "it would break the delivery guarantee": (
        "acks allow_auto_create_topics api_version auto_commit_interval_ms auto_offset_reset check_crcs "
        "enable_auto_commit enable_idempotence group_instance_id isolation_level key_deserializer key_serializer "
        "max_in_flight_requests_per_connection partition_assignment_strategy partitioner receive_message_max_bytes "
        "retries transactional_id value_deserializer value_serializer"
    ),
    "[kafka] has a setting of its own for it": (
        "batch_size bootstrap_servers group_id heartbeat_interval_ms max_poll_interval_ms max_poll_records "
        "session_timeout_ms transaction_timeout_ms"
    ),
    "[kafka.tls] and [kafka.sasl] set it": (
        "security_protocol sasl_mechanism sasl_oauth_token_provider sasl_plain_password sasl_plain_username "
        "ssl_cafile ssl_certfile ssl_check_hostname ssl_context ssl_keyfile ssl_password"
    ),
    "it would have no effect here": (
        "consumer_timeout_ms default_offset_commit_callback exclude_internal_topics kafka_client metric_group_prefix "
        "metric_reporters metrics_enabled metrics_num_samples metrics_sample_window_ms receive_buffer_bytes "
        "sasl_kerberos_domain_name sasl_kerberos_name sasl_kerberos_service_name selector send_buffer_bytes "
        "socket_options socks5_proxy ssl_ciphers ssl_crlfile"
    ),
}
REFUSED = {name: reason for reason, names in _REFUSED.items() for name in names.split()}


class ClientOptions(Section):
    """The options that are safe to pass on."""

    client_id: str | None = Field(None, description="Names us in the brokers' logs and quotas; `mt-router` if absent.")
    client_rack: str | None = Field(None, description="Read from a replica in this rack, where brokers allow it.")
    client_dns_lookup: Literal["use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"] | None = Field(
        None, description="`use_all_dns_ips` or `resolve_canonical_bootstrap_servers_only`."
    )
    proxy_url: SecretStr | None = Field(None, description="A SOCKS5 or HTTP proxy to reach the brokers through.")
    compression_type: Literal["gzip", "snappy", "lz4", "zstd"] | None = Field(
        None, description="Compress what we write: `gzip`, `snappy`, `lz4` or `zstd`."
    )
    bootstrap_timeout_ms: TimeOut = Field(
        None, description="The time-out of a client's first connection; 5,000 if absent."
    )
    request_timeout_ms: TimeOut = Field(None, description="The time-out of one request; 15,000 if absent.")
    connections_max_idle_ms: Amount = Field(None, description="Close a connection that is idle this long.")
    metadata_max_age_ms: Amount = Field(None, description="How soon new partitions are noticed; 5,000 if absent.")
    reconnect_backoff_ms: Amount = Field(None, description="The first pause after a failed connection.")
    reconnect_backoff_max_ms: Amount = Field(
        None, description="The longest pause between attempts to connect; 1,000 if absent."
    )
    retry_backoff_ms: Amount = Field(None, description="The pause before a request is sent again.")
    fetch_min_bytes: Amount = Field(None, description="The least that a fetch waits for.")
    fetch_max_wait_ms: Amount = Field(None, description="How long a fetch waits for `fetch_min_bytes`.")
    fetch_max_bytes: Amount = Field(None, description="The most compressed bytes that a fetch brings; 2 MiB if absent.")
    max_partition_fetch_bytes: Amount = Field(
        None, description="The most compressed bytes that a fetch brings from one partition."
    )
    enable_incremental_fetch_sessions: bool | None = Field(
        None, description="Turn this off for brokers that lack fetch sessions."
    )
    linger_ms: Amount = Field(None, description="How long a write waits for others. A commit ends the wait.")
    max_request_size: Amount = Field(None, description="The most bytes of batches in one request; 16 MiB if absent.")
    max_block_ms: TimeOut = Field(
        None, description="The time-out of a producer's start, and of its look-up of a topic."
    )
    delivery_timeout_ms: TimeOut = Field(None, description="The time-out of one write, with its retries.")

    @model_validator(mode="before")
    @classmethod
    def _none_is_refused(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if reason := REFUSED.get(name.replace(".", "_")):
                raise ValueError(f"remove {name}; {reason}")
        return values

    @field_validator("proxy_url")
    @classmethod
    def _has_a_known_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("socks5://", "socks5h://", "http://")):
            raise ValueError("start it with socks5://, socks5h:// or http://")
        return url

    def given(self) -> dict[str, Any]:
        """Return the options that the user set."""
        values = self.model_dump(exclude_none=True)
        return {name: one.get_secret_value() if isinstance(one, SecretStr) else one for name, one in values.items()}
